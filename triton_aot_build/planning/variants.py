"""An instance's variants as compile jobs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..model.jobs import Job, Usage
from ..model.manifest import Binary, Variant
from ..spec.archs import Arch
from ..spec.hints import MULTIPLES, ONE, Assumptions, implies
from ..spec.signature import promises
from .instances import InstanceSpec
from .specialisation import with_hints

_MAX_THREADS = 1024
_MAX_TENSOR_MEMORY = 512  # columns


@dataclass(frozen=True)
class VariantPlan:
    hints: Assumptions
    fast: bool  # it has every hint that matters
    promised_only: bool  # the last resort of its signature
    job: Job
    recorded: bool = False  # a call in the profile runs it


@dataclass(frozen=True)
class InstancePlan:
    spec: InstanceSpec
    variants: tuple[VariantPlan, ...]  # each before all that assume only a part of what it does
    keys: tuple[tuple[int, ...], ...] = ()  # at which a profile saw it win
    usages: tuple[Usage | None, ...] = ()  # for each of the spec's signatures
    inexact_ones: tuple[str, ...] = ()  # arguments that may give another result than the JIT's when they are 1

    def variant_with(self, signature: int, hints: Assumptions) -> VariantPlan:
        """For a recorded call."""
        job = replace(self.variants[0].job, entries=with_hints(self.spec.signatures[signature], hints))
        return VariantPlan(hints, fast=True, promised_only=False, job=job, recorded=True)


def with_large_sizes(variants: Sequence[Variant], usages: Iterable[Usage]) -> tuple[Variant, ...]:
    """Has an operand's tile that wraps round a small size run as under the JIT, which calls 8 or 24 odd.

    Such a tile reads the same few lines many times. The JIT's narrow loads find them in L1, which wide copies bypass.
    """
    wrapping = [each for usage in usages for each in usage.wrapping]
    hints = [promises(variant.entries) for variant in variants]

    def may_skip(position: int, size: str, stride: str) -> bool:
        assumes, layout = hints[position], {stride: ONE} if stride else {}
        on_odd_sizes = [each for each in hints[position + 1 :] if size not in each]
        return (
            assumes.get(size) in MULTIPLES[1:]
            and implies(assumes, layout)
            and any(implies(each, layout) for each in on_odd_sizes)
            and any(implies(assumes, each) for each in on_odd_sizes)  # so every call that skips it finds another
        )

    return tuple(
        replace(variant, large_sizes=tuple(sorted({size for size, stride in wrapping if may_skip(at, size, stride)})))
        for at, variant in enumerate(variants)
    )


def excess(binary: Binary, arch: Arch) -> str:
    """Why the card cannot launch it; empty if it can."""
    for needed, limit, what in (
        (binary.shared, arch.shared_memory, "bytes of shared memory"),
        (binary.threads, _MAX_THREADS, "threads in a block"),
        (binary.tensor_memory, _MAX_TENSOR_MEMORY, "columns of tensor memory"),
    ):
        if needed > limit:
            return f"it needs {needed} {what}, and the card has {limit}"
    return ""
