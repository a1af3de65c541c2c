"""Chooses the variants of an instance, from all that the JIT would assume down to nothing."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Protocol, TypeVar

from ..model.jobs import Guess, Usage
from ..spec.hints import ANY, NO_HINT, ONE, Assumptions, promise
from ..spec.signature import Entry, Runtime, map_runtime, promises, runtime_arguments
from .instances import InstanceSpec

MAX_VARIANTS_PER_INSTANCE = 8


def with_hints(entries: dict[str, Entry], hints: Assumptions) -> dict[str, Entry]:
    """The entries as a job takes them."""
    return map_runtime(entries, lambda name, entry: replace(entry, hint=promise(hints.get(name, 0))))


def least_variants(spec: InstanceSpec) -> int:
    return sum(1 + bool(_open_arguments(entries)) for entries in spec.signatures)


def needs_analysis(entries: dict[str, Entry]) -> bool:
    return any(not entry.hint for entry in _open_arguments(entries).values())


def analysed_entries(spec: InstanceSpec, entries: dict[str, Entry]) -> dict[str, Entry]:
    """With no alignment, and :any on each integer that may not be guessed to be 1."""

    def analysed(name: str, entry: Runtime) -> Runtime:
        if entry.hint.value == ONE:
            return replace(entry, hint=promise(ONE))
        never_one = entry.is_integer and (entry.hint or name not in spec.guessable_strides)
        return replace(entry, hint=ANY if never_one else NO_HINT)

    return map_runtime(entries, analysed)


def variants(spec: InstanceSpec, entries: dict[str, Entry], usage: Usage | None) -> list[tuple[Assumptions, bool]]:
    """Each with whether it has all the hints that matter. The last assumes only what was promised."""
    promised, open_arguments = promises(entries), _open_arguments(entries)
    likely = {name: entry.hint.value for name, entry in open_arguments.items() if entry.hint}
    alignable = [
        name
        for name, entry in open_arguments.items()
        if entry.hint.value > ONE or (not entry.hint and name not in spec.never_aligned)
    ]
    pointers = [name for name in alignable if open_arguments[name].kind == "pointer"]

    def variant(guess: Guess | None, aligned: Collection[str]) -> Assumptions:
        units = [*(guess.units if guess else ()), *(name for name, hint in likely.items() if hint == ONE)]
        return {name: 16 for name in alignable if name in aligned} | dict.fromkeys(units, ONE) | promised

    if usage is None:
        best = variant(None, alignable)
        return [(hints, hints == best) for hints in _distinct([best, promised])]
    everything = {*usage.sizes_and_addresses, *likely}
    first, transposed = usage.guesses[0], [guess for guess in usage.guesses if guess.transposed]
    # In order of worth, since the end is cut off. Those with only pointers aligned are the JIT's on odd sizes.
    wanted = [variant(guess, aligned) for guess in usage.guesses for aligned in (everything, guess.aligned)]
    fast = list(wanted)
    wanted += [variant(usage.unguessed, usage.unguessed.aligned)] if usage.unguessed.aligned else []
    wanted += [variant(first, everything.intersection(pointers))]
    wanted += [variant(guess, guess.aligned_for_loads) for guess in transposed]
    wanted += [variant(guess, everything.intersection(pointers)) for guess in transposed]
    wanted += [variant(first, first.aligned) | dict.fromkeys(usage.row_counts, ONE)]  # a single row, as in decoding
    kept = [hints for hints in _distinct(wanted) if hints != promised][: MAX_VARIANTS_PER_INSTANCE - 1]
    instance_plan = [(hints, any(enough.items() <= hints.items() for enough in fast)) for hints in (*kept, promised)]
    for names in usage.exact_ones:
        instance_plan = [
            *((hints | dict.fromkeys(names, ONE), is_fast) for hints, is_fast in instance_plan),
            *instance_plan,
        ]
    return instance_plan


class _Ranked(Protocol):
    @property
    def hints(self) -> Assumptions: ...
    @property
    def fast(self) -> bool: ...


R = TypeVar("R", bound=_Ranked)


def in_order(unordered: Collection[R]) -> list[R]:
    """Best first, and never one before another that assumes all that it does and more."""

    def merit(variant: R) -> tuple[int, bool, int]:
        below_a_slow_one = any(variant.hints.items() < other.hints.items() for other in unordered if not other.fast)
        # A contiguous axis is worth more than any alignment.
        return (
            sum(hint == ONE for hint in variant.hints.values()),
            variant.fast and not below_a_slow_one,
            len(variant.hints),
        )

    return sorted(unordered, key=merit, reverse=True)


def _open_arguments(entries: dict[str, Entry]) -> dict[str, Runtime]:
    """Those that the build may specialise on."""
    return {
        name: entry
        for name, entry in runtime_arguments(entries).items()
        if entry.hint.kind == "likely" or (not entry.hint and (entry.is_integer or entry.kind == "pointer"))
    }


def _distinct(instance_plan: Iterable[Assumptions]) -> list[Assumptions]:
    return list({frozenset(hints.items()): hints for hints in instance_plan}.values())
