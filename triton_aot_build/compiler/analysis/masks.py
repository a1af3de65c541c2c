"""Finds where a round size pays although it widens no access.

A thread that moves single elements holds dozens of rows of a tile, and tests the mask for each. If the size that masks
the rows is a multiple of 16, 16 rows share a test, which saves instructions and often many registers.
"""

from collections.abc import Collection, Sequence

from ...model.jobs import Guess
from ...spec.hints import Assumptions, implies
from .accesses import Traffic
from .likely_calls import Call

_LEAST_SHARE = 0.004  # of the likely calls


def round_bounds(traffic: Traffic, assumes: Assumptions, facts: Assumptions) -> Assumptions:
    """What a variant could also assume of a call, to share the tests of its main accesses."""
    bounds = {name for tile in traffic.main_tiles for name in tile.row_bounds(assumes)}
    return {name: 16 for name in sorted(bounds - assumes.keys()) if facts.get(name) == 16}


def with_round_rows(
    traffic: Traffic, guesses: Sequence[Guess], calls: Sequence[Call], sizes: Collection[str]
) -> Assumptions | None:
    """The guess that most calls would gain from having with round `sizes`, with those added."""
    cheapest_first = sorted(guesses, key=lambda guess: guess.cost)
    added = [round_bounds(traffic, guess.assumes, dict.fromkeys(sizes, 16)) for guess in cheapest_first]
    if not any(added):
        return None
    served: dict[int, float] = dict.fromkeys(range(len(added)), 0.0)
    for call in calls:
        at = next(at for at, guess in enumerate(cheapest_first) if implies(call.facts, guess.assumes))
        # A call that could have wide accesses has more to gain from those.
        unavoidable = {name for tile in traffic.main_tiles for name in tile.row_bounds(call.facts)}
        if added[at] and unavoidable >= added[at].keys() and implies(call.facts, added[at]):
            served[at] += call.odds
    best = max(served, key=served.__getitem__)
    if served[best] < _LEAST_SHARE * sum(call.odds for call in calls):
        return None
    return cheapest_first[best].assumes | added[best]
