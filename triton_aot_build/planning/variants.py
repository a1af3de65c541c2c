"""An instance's variants as compile jobs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..model.jobs import Job, Usage
from ..model.manifest import Binary, Variant
from ..spec.archs import Arch
from ..spec.hints import ONE, Assumptions, implies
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
    """Has small sizes pass over the variants that copy 16 bytes at a time from a tile which wraps round them.

    Such a tile reads the same few lines many times, and those copies bypass L1, where narrower ones would find them.
    """
    copies = [copy for usage in usages for copy in usage.wrapping_copies]
    hints = [promises(variant.entries) for variant in variants]

    def large_sizes(position: int) -> Iterable[str]:
        stand_ins = [each for each in hints[position + 1 :] if implies(hints[position], each)]  # for all its calls
        for widest in copies:
            layout = {name: ONE for name, value in widest.items() if value == ONE}
            has_narrower = any(implies(each, layout) and not implies(each, widest) for each in stand_ins)
            if implies(hints[position], widest) and has_narrower:
                yield from (name for name in widest.keys() - layout.keys() if hints[position][name] < 16)

    return tuple(replace(each, large_sizes=tuple(sorted(set(large_sizes(at))))) for at, each in enumerate(variants))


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
