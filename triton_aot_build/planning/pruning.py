"""Which instances and rungs a profile keeps. Every call that has an instance without it still has one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from ..model.jobs import Outcome
from .checking import ArchOutline
from .coverage import conditions_of, is_covered, least_shared_memory
from .specialisation import Hints
from .variants import Ladder, Rung, excess


class Pruning:
    """One kernel on one architecture. Whether an instance can be relied on shows only once it is compiled,
    so stand-ins are added in rounds."""

    def __init__(self, part: ArchOutline, ladder_of: Callable[[int], Ladder], lean: bool) -> None:
        """`lean` keeps only what was recorded and what correctness needs."""
        assert part.profile
        self._part, self._profile, self._ladder_of, self.lean = part, part.profile, ladder_of, lean
        self._kept: dict[int, Ladder] = {}  # by position in the drafts
        self._reliable: dict[int, bool] = {}
        self._open_cases: list[list[int]] = []  # the drafts of each, in the order to call on them
        drafts, recorded = part.drafts, self._profile.recorded
        for _, group in groupby(range(len(drafts)), key=lambda position: drafts[position].selection):
            case = list(group)
            winners = {drafts[position].algo for position in case if position in recorded}
            wanted = set() if lean else winners | self._profile.untried
            for position in case:
                if position in recorded or drafts[position].algo in wanted or not self._profile.may_drop:
                    self._keep(position)
            self._open_cases.append(sorted(case, key=lambda position: drafts[position].algo not in winners))
        self._add_stand_ins()

    @property
    def ladders(self) -> list[Ladder]:
        return [self._kept[position] for position in sorted(self._kept)]

    @property
    def awaited(self) -> list[Ladder]:
        """Those that must be compiled before the rest can be dropped."""
        return [self._kept[position] for position in self._unjudged()]

    def advance(self, outcome_of: Callable[[Rung], Outcome]) -> None:
        for position in self._unjudged():
            self._reliable[position] = all(
                self._runs_everywhere(outcome_of(rung)) for rung in self._kept[position].rungs
            )
        self._add_stand_ins()

    def _unjudged(self) -> list[int]:
        return [each for case in self._open_cases for each in case if each in self._kept and each not in self._reliable]

    def _runs_everywhere(self, outcome: Outcome) -> bool:
        binary, arch = outcome.binary, self._part.arch
        if binary is None:
            return outcome.failure is not None and not outcome.failure.lasting  # which ends the build anyway
        return not excess(binary, arch) and binary.shared <= least_shared_memory(arch)

    def _add_stand_ins(self) -> None:
        drafts = self._part.drafts
        for case in self._open_cases:
            offers = [
                conditions_of(drafts[each]) for each in case if each in self._kept and self._reliable.get(each, True)
            ]
            for position in case:
                if position not in self._kept and not is_covered(wanted := conditions_of(drafts[position]), offers):
                    self._keep(position)
                    offers.append(wanted)
        self._open_cases = [case for case in self._open_cases if not self._kept.keys() >= set(case)]

    def _keep(self, position: int) -> None:
        ordinary = self._ladder_of(position)
        if recorded := self._profile.recorded.get(position):
            seen = [hints for _, hints in recorded.variants]
            rungs = [rung for rung in ordinary.rungs if rung.promised_only or self._is_worth_it(rung, ordinary, seen)]
            for number, hints in recorded.variants:
                _insert(rungs, ordinary.rung_with(number, hints))
            ordinary = replace(ordinary, rungs=tuple(rungs), keys=tuple(recorded.keys))
        self._kept[position] = ordinary

    def _is_worth_it(self, rung: Rung, ladder: Ladder, seen: Sequence[Hints]) -> bool:
        """Whether it keeps calls near the recorded ones fast."""
        if self.lean or any(other.fast and other.hints.items() < rung.hints.items() for other in ladder.rungs):
            return False
        return rung.fast or any(rung.hints.items() <= hints.items() for hints in seen)


def _insert(rungs: list[Rung], new: Rung) -> None:
    """As late as its own call allows, so that no other call is drawn to it from a rung with a hint that it lacks."""
    index = next(index for index, rung in enumerate(rungs) if rung.hints.items() <= new.hints.items())
    if rungs[index].job == new.job:
        rungs[index] = replace(rungs[index], fast=True, recorded=True)
    else:
        rungs.insert(index, new)
