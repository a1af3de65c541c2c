"""An instance's variants as compile jobs."""

from dataclasses import dataclass, replace

from ..model.jobs import Job, Usage
from ..model.manifest import Binary
from ..spec.archs import Arch
from ..spec.hints import Assumptions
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
