"""Chooses the variants of an instance: as many of the analysis's guesses as its share of the build allows."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from ..model.jobs import Guess, Usage
from ..spec.hints import ONE, Assumptions, implies, promise
from ..spec.signature import Entry, Runtime, map_runtime, promises, runtime_arguments
from .instances import InstanceSpec

T = TypeVar("T")

# The most variants of an instance: for a kernel with one algo, with several, and with dozens.
_WITH_LAYOUTS = (30, 20, 16)
_WITH_STRIDES = (10, 6, 4)
_WITH_SIZES_ONLY = (4, 3, 3)
_DOZENS = 24
_MOST_SMALL_GAINS = 3
_MOST_DOUBLINGS = 4  # unless the declaration gives MAX_VARIANTS


def with_hints(entries: dict[str, Entry], hints: Assumptions) -> dict[str, Entry]:
    """The entries as a job takes them."""
    return map_runtime(entries, lambda name, entry: replace(entry, hint=promise(hints.get(name, 0))))


def least_variants(spec: InstanceSpec) -> int:
    return sum(1 + bool(_open_arguments(entries)) for entries in spec.signatures)


def needs_analysis(entries: dict[str, Entry]) -> bool:
    return any(not entry.hint for entry in _open_arguments(entries).values())


def has_too_many_ones(usage: Usage, room: int, is_room_given: bool) -> bool:
    """Each of its `exact_ones` doubles the variants, and an integer filter has one for every weight."""
    count = len(usage.exact_ones)
    return (count > _MOST_DOUBLINGS and not is_room_given) or (count > 0 and 2 << count > room)


def guesses_for(
    spec: InstanceSpec, entries: dict[str, Entry], usage: Usage | None, num_algos: int, room: int
) -> list[Guess]:
    """The cheapest first, down to one that assumes only the promises. `room` is its share of MAX_VARIANTS."""
    promised = promises(entries)
    if usage is None:
        best = _all_that_is_likely(spec, entries) | promised
        return _distinct([Guess(best, 1.0, fallback=False), Guess(promised, 1.0, fallback=True)])
    usage = _of_arguments(usage, runtime_arguments(entries))
    limits = _WITH_LAYOUTS if usage.has_layouts else _WITH_STRIDES if usage.has_strides else _WITH_SIZES_ONLY
    limit = limits[0 if num_algos == 1 else 1 if num_algos <= _DOZENS else 2]
    # The JIT's own variants and the other small gains widen no access, so they give way to other layouts.
    first, odd_sizes, *others = usage.guesses
    small_gains = [*usage.as_the_jit[: max(1, _MOST_SMALL_GAINS - len(usage.small_gains))], *usage.small_gains]
    if not usage.has_layouts:
        others, limit = [*small_gains, *others], limit + len(small_gains)
    elif num_algos == 1:
        others[limit // 2 : limit // 2] = small_gains
    wanted = [each for each in _distinct([first, odd_sizes, *others]) if each.assumes != promised]
    one_trip = list(filter(None, [usage.one_trip]))
    if num_algos == 1:
        wanted = _with_room_for([*usage.rare_calls, *one_trip], wanted, limit - 1)
    elif num_algos <= _DOZENS:  # having no loop, `one_trip` compiles in half the time of the others, and comes on top
        wanted, limit = _with_room_for(usage.rare_calls, wanted, limit - 1) + one_trip, limit + len(one_trip)
    kept = wanted[: max(1, min(limit, room >> len(usage.exact_ones)) - 1)]
    is_fallback = all(each.fallback for each in (first, odd_sizes, *others) if each.assumes == promised)
    guesses = [*sorted(kept, key=lambda each: each.cost), Guess(promised, 1.0, is_fallback)]
    for names in usage.exact_ones:
        guesses += [replace(each, assumes=each.assumes | dict.fromkeys(names, ONE)) for each in guesses]
    return _distinct(guesses)


def specific_first(variants: Iterable[tuple[Assumptions, T]]) -> list[T]:
    """In the given order, except that none follows one which serves all its calls."""
    ordered: list[tuple[Assumptions, T]] = []
    for assumes, variant in variants:
        general = (index for index, (other, _) in enumerate(ordered) if implies(assumes, other))
        ordered.insert(next(general, len(ordered)), (assumes, variant))
    return [variant for _, variant in ordered]


def _with_room_for(extras: Sequence[Guess], ranked: list[Guess], places: int) -> list[Guess]:
    """The extras take the last places, but not that of the best variant for multiples of 2, which beats the JIT."""
    kept = ranked[:places]
    extras = [each for each in extras if each not in kept]
    spared = next((each for each in kept if 2 in each.assumes.values()), None)
    contested = [each for each in reversed(kept) if each != spared]
    dropped = contested[: max(0, len(kept) + len(extras) - places)]
    return [each for each in kept if each not in dropped] + extras


def _of_arguments(usage: Usage, arguments: Collection[str]) -> Usage:
    """Leaves out the constants that the library passes, whose hints are the same in every variant."""

    def trimmed(guess: Guess) -> Guess:
        return replace(guess, assumes={name: value for name, value in guess.assumes.items() if name in arguments})

    return replace(
        usage,
        guesses=tuple(map(trimmed, usage.guesses)),
        as_the_jit=tuple(map(trimmed, usage.as_the_jit)),
        small_gains=tuple(map(trimmed, usage.small_gains)),
        rare_calls=tuple(map(trimmed, usage.rare_calls)),
        one_trip=usage.one_trip and trimmed(usage.one_trip),
    )


def _all_that_is_likely(spec: InstanceSpec, entries: dict[str, Entry]) -> Assumptions:
    return {
        name: entry.hint.value or 16
        for name, entry in _open_arguments(entries).items()
        if entry.hint or name not in spec.never_aligned
    }


def _open_arguments(entries: dict[str, Entry]) -> dict[str, Runtime]:
    """Those that the build may specialise on."""
    return {
        name: entry
        for name, entry in runtime_arguments(entries).items()
        if entry.hint.kind == "likely" or (not entry.hint and (entry.is_integer or entry.kind == "pointer"))
    }


def _distinct(guesses: Iterable[Guess]) -> list[Guess]:
    first_of_each: dict[frozenset[tuple[str, int]], Guess] = {}
    for guess in guesses:
        first_of_each.setdefault(frozenset(guess.assumes.items()), guess)
    return list(first_of_each.values())
