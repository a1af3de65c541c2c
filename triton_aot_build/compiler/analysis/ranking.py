"""Ranks the possible variants of a kernel by how much each speeds up its likely calls."""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator, Sequence

from ...model.jobs import Guess
from ...spec.hints import ONE, Assumptions, as_bits
from .accesses import Tile, Traffic, needs_of
from .likely_calls import Call

_SHORTLIST = 56
_LEAST_GAIN = 0.008  # in the geometric mean of the likely calls' speed
_BELOW_THE_JIT = 5.0  # losing to the JIT counts this much more than a lead over it that we do not take
_WITHOUT_AN_UNEXPLAINED = 1.5

_Losses = dict[int, float]  # for each call that a variant can serve, what it adds to the logarithm of the mean time


class Ranking:
    def __init__(self, traffic: Traffic, unexplained: Collection[str], fixed: Assumptions, best: Assumptions) -> None:
        """`unexplained` matter in a way that we cannot see. `fixed` is in every guess, and `best` is a round call."""
        self._traffic, self._unexplained, self._fixed = traffic, unexplained, fixed
        self._best_costs = [tile.cost(best, best) for tile in traffic.main_tiles]

    def guess(self, assumes: Assumptions) -> Guess:
        assumes = dict(sorted((assumes | self._fixed).items()))
        costs = zip((tile.cost(assumes, {}) for tile in self._traffic.main_tiles), self._best_costs, strict=True)
        slower = any(cost > best for cost, best in costs) or any(name not in assumes for name in self._unexplained)
        return Guess(assumes, self._cost(assumes, {}), slower)

    def needed_by(self, facts: Assumptions) -> tuple[Assumptions, Assumptions]:
        """The least that makes each access as wide as this call allows, then with only the main ones aligned."""
        everything, main, _ = self._candidates(facts)
        return everything, main

    def of_inputs(self, facts: Assumptions) -> Assumptions:
        """All that the call allows of the main tensors that are read."""
        return self._needs_of((tile for tile in self._traffic.main_tiles if tile.is_load), facts)

    def without_each_input(self, facts: Assumptions) -> list[Assumptions]:
        """For each main tensor that is read, all that the call allows of the others."""
        inputs = dict.fromkeys(tile.pointers for tile in self._traffic.main_tiles if tile.is_load)
        others = ([tile for tile in self._traffic.tiles if tile.pointers != pointers] for pointers in inputs)
        return [self._needs_of(tiles, facts) for tiles in others]

    def rank(self, calls: Sequence[Call], built: Sequence[Assumptions]) -> list[Guess]:
        """What adds most to the variants that are `built` anyway, the most valuable first."""
        names = sorted({name for call in calls for name in call.facts}.union(*built))
        positions = {name: position for position, name in enumerate(names)}
        facts = [as_bits(call.facts, positions) for call in calls]
        jits = [
            math.log(self._cost({n: v for n, v in call.facts.items() if v in (ONE, 16)}, call.facts)) for call in calls
        ]
        layouts = [frozenset(name for name, value in call.facts.items() if value == ONE) for call in calls]
        total = sum(call.odds for call in calls)

        def losses(assumes: Assumptions) -> _Losses:
            assumed, by_layout, found = as_bits(assumes, positions), {}, {}
            for at in (index for index, bits in enumerate(facts) if not assumed & ~bits):
                if layouts[at] not in by_layout:
                    by_layout[layouts[at]] = math.log(self._cost(assumes, calls[at].facts))
                cost = by_layout[layouts[at]]
                found[at] = calls[at].odds / total * (cost + _BELOW_THE_JIT * max(0.0, cost - jits[at]))
            return found

        floor = losses({})
        for offer in map(losses, built):
            floor |= {at: min(loss, floor[at]) for at, loss in offer.items()}
        distinct = {frozenset(each.items()): each for call in calls for each in self._candidates(call.facts)}
        candidates = sorted(distinct.values(), key=len)  # of two that gain the same, the one that assumes less
        offers = list(map(losses, candidates))
        shortlist = {at: offers[at] for at in _best_additions(offers, floor)}
        return [self.guess(candidates[at]) for at in _most_missed_first(shortlist, floor)]

    def _cost(self, assumes: Assumptions, facts: Assumptions) -> float:
        lacks_one = any(name not in assumes for name in self._unexplained)
        return round(
            self._traffic.cost(assumes | self._fixed, facts) * (_WITHOUT_AN_UNEXPLAINED if lacks_one else 1), 6
        )

    def _needs_of(self, tiles: Iterable[Tile], facts: Assumptions) -> Assumptions:
        return needs_of(tiles, self._traffic.for_any_row_count(facts)) | self._unexplained_in(facts)

    def _unexplained_in(self, facts: Assumptions) -> Assumptions:
        return {name: facts[name] for name in self._unexplained if name in facts}

    def _candidates(self, facts: Assumptions) -> Iterator[Assumptions]:
        """All that the call allows, then the same with less and less of its minor tensors."""
        unexplained, facts = self._unexplained_in(facts), self._traffic.for_any_row_count(facts)
        everything, main = (needs_of(tiles, facts) for tiles in (self._traffic.tiles, self._traffic.main_tiles))
        yield everything | unexplained
        yield {name: value for name, value in everything.items() if value == ONE} | main | unexplained
        yield main | unexplained


def _best_additions(offers: Sequence[_Losses], floor: _Losses) -> Iterator[int]:
    """Greedily, each offer that gains most over those before it."""
    now = dict(floor)

    def gain(at: int) -> float:
        return sum(now[call] - loss for call, loss in offers[at].items() if loss < now[call])

    # A gain only shrinks as others are taken, so an old one is a bound.
    queue = sorted((-gain(at), at) for at in range(len(offers)))
    for _ in range(_SHORTLIST):
        while queue and (current := gain(queue[0][1])) < -queue[0][0]:
            heapq.heapreplace(queue, (-current, queue[0][1]))
        if not queue or -queue[0][0] < _LEAST_GAIN / 10:
            return
        at = heapq.heappop(queue)[1]
        now |= {call: min(loss, now[call]) for call, loss in offers[at].items()}
        yield at


def _most_missed_first(offers: dict[int, _Losses], floor: _Losses) -> list[int]:
    """Greedy picks start with compromises that later ones make needless, so they are ranked by taking them away."""
    options = {
        call: sorted((offer[call], at) for at, offer in offers.items() if offer.get(call, loss) < loss)
        for call, loss in floor.items()
    }
    remaining, ranked = set(offers), []
    while remaining:
        missed = dict.fromkeys(sorted(remaining), 0.0)
        for call, best_first in options.items():
            if best_first:
                missed[best_first[0][1]] += (best_first[1][0] if best_first[1:] else floor[call]) - best_first[0][0]
        least = min(missed, key=missed.__getitem__)
        remaining.remove(least)
        options = {
            call: [each for each in best_first if each[1] != least]
            for call, best_first in options.items()
            if best_first
        }
        if missed[least] >= _LEAST_GAIN:
            ranked.append(least)
    return ranked[::-1]
