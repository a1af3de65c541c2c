"""The variants of an instance: a short ladder from all that the JIT would assume down to nothing."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Protocol, TypeVar

from ..model.jobs import Guess, Usage
from ..spec.signature import Entry, Runtime, map_runtime, runtime_arguments
from .instances import Draft

MAX_RUNGS = 8

Hints = dict[str, str]  # by argument: 16 or 1


def promises(entries: dict[str, Entry]) -> Hints:
    return {name: entry.hint for name, entry in runtime_arguments(entries).items() if entry.hint in ("16", "1")}


def with_hints(entries: dict[str, Entry], hints: Hints) -> dict[str, str]:
    """The entries as a job takes them."""
    hinted = map_runtime(entries, lambda name, entry: replace(entry, hint=hints.get(name, "")))
    return {name: str(entry) for name, entry in hinted.items()}


def least_rungs(draft: Draft) -> int:
    return sum(1 + bool(_open_arguments(entries)) for entries in draft.signatures)


def needs_analysis(entries: dict[str, Entry]) -> bool:
    return any(not entry.hint for entry in _open_arguments(entries).values())


def analysed_entries(draft: Draft, entries: dict[str, Entry]) -> dict[str, str]:
    """With no alignment, and :any on each integer that may not be guessed to be 1."""
    hints = {}
    for name, entry in runtime_arguments(entries).items():
        if entry.hint in ("1", "1?"):
            hints[name] = "1"
        elif entry.is_integer and (entry.hint or name not in draft.guessable_strides):
            hints[name] = "any"
    return with_hints(entries, hints)


def rungs(draft: Draft, entries: dict[str, Entry], usage: Usage | None) -> list[tuple[Hints, bool]]:
    """Each with whether it has all the hints that matter. The last assumes only what was promised."""
    promised, open_arguments = promises(entries), _open_arguments(entries)
    likely = {name: entry.hint[:-1] for name, entry in open_arguments.items() if entry.hint}
    alignable = [
        name
        for name, entry in open_arguments.items()
        if entry.hint == "16?" or (not entry.hint and name not in draft.never_aligned)
    ]
    pointers = [name for name in alignable if open_arguments[name].kind == "pointer"]

    def rung(guess: Guess | None, aligned: Collection[str]) -> Hints:
        units = [*(guess.units if guess else ()), *(name for name, hint in likely.items() if hint == "1")]
        return {name: "16" for name in alignable if name in aligned} | dict.fromkeys(units, "1") | promised

    if usage is None:
        best = rung(None, alignable)
        return [(hints, hints == best) for hints in _distinct([best, promised])]
    everything = {*usage.sizes_and_addresses, *likely}
    first, transposed = usage.guesses[0], [guess for guess in usage.guesses if guess.transposed]
    # In order of worth, since the end is cut off. Those with only pointers aligned are the JIT's on odd sizes.
    wanted = [rung(guess, aligned) for guess in usage.guesses for aligned in (everything, guess.aligned)]
    fast = list(wanted)
    wanted += [rung(usage.unguessed, usage.unguessed.aligned)] if usage.unguessed.aligned else []
    wanted += [rung(first, everything.intersection(pointers))]
    wanted += [rung(guess, guess.aligned_for_loads) for guess in transposed]
    wanted += [rung(guess, everything.intersection(pointers)) for guess in transposed]
    wanted += [rung(first, first.aligned) | dict.fromkeys(usage.row_counts, "1")]  # a single row, as in decoding
    kept = [hints for hints in _distinct(wanted) if hints != promised][: MAX_RUNGS - 1]
    ladder = [(hints, any(enough.items() <= hints.items() for enough in fast)) for hints in (*kept, promised)]
    for names in usage.exact_ones:
        ladder = [*((hints | dict.fromkeys(names, "1"), is_fast) for hints, is_fast in ladder), *ladder]
    return ladder


class _Ranked(Protocol):
    @property
    def hints(self) -> Hints: ...
    @property
    def fast(self) -> bool: ...


R = TypeVar("R", bound=_Ranked)


def in_order(unordered: Collection[R]) -> list[R]:
    """Best first, and never one before another that assumes all that it does and more."""

    def merit(rung: R) -> tuple[int, bool, int]:
        below_a_slow_one = any(rung.hints.items() < other.hints.items() for other in unordered if not other.fast)
        # A contiguous axis is worth more than any alignment.
        return sum(hint == "1" for hint in rung.hints.values()), rung.fast and not below_a_slow_one, len(rung.hints)

    return sorted(unordered, key=merit, reverse=True)


def _open_arguments(entries: dict[str, Entry]) -> dict[str, Runtime]:
    """Those that the build may specialise on."""
    return {
        name: entry
        for name, entry in runtime_arguments(entries).items()
        if entry.hint.endswith("?") or (not entry.hint and (entry.is_integer or entry.kind == "pointer"))
    }


def _distinct(ladder: Iterable[Hints]) -> list[Hints]:
    return list({frozenset(hints.items()): hints for hints in ladder}.values())
