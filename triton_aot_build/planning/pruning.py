"""Which instances and variants a profile keeps. Every call that has an instance without it still has one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from ..model.jobs import Outcome
from ..spec.hints import Assumptions
from .checking import CheckedBuild
from .coverage import conditions_of, is_covered, least_shared_memory
from .variants import InstancePlan, VariantPlan, excess


class Pruning:
    """One kernel on one architecture. Whether an instance can be relied on shows only once it is compiled,
    so stand-ins are added in rounds."""

    def __init__(self, part: CheckedBuild, instance_plan_of: Callable[[int], InstancePlan], lean: bool) -> None:
        """`lean` keeps only what was recorded and what correctness needs."""
        assert part.profile
        self._part, self._profile, self._instance_plan_of, self.lean = part, part.profile, instance_plan_of, lean
        self._kept: dict[int, InstancePlan] = {}  # by position in the specs
        self._reliable: dict[int, bool] = {}
        self._open_cases: list[list[int]] = []  # the specs of each, in the order to call on them
        specs, recorded = part.specs, self._profile.recorded
        for _, group in groupby(range(len(specs)), key=lambda position: specs[position].selection):
            case = list(group)
            winners = {specs[position].algo for position in case if position in recorded}
            wanted = set() if lean else winners | self._profile.untried
            for position in case:
                if position in recorded or specs[position].algo in wanted or not self._profile.may_drop:
                    self._keep(position)
            self._open_cases.append(sorted(case, key=lambda position: specs[position].algo not in winners))
        self._add_stand_ins()

    @property
    def instance_plans(self) -> list[InstancePlan]:
        return [self._kept[position] for position in sorted(self._kept)]

    @property
    def awaited(self) -> list[InstancePlan]:
        """Those that must be compiled before the rest can be dropped."""
        return [self._kept[position] for position in self._unjudged()]

    def advance(self, outcome_of: Callable[[VariantPlan], Outcome]) -> None:
        for position in self._unjudged():
            self._reliable[position] = all(
                self._runs_everywhere(outcome_of(variant)) for variant in self._kept[position].variants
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
        specs = self._part.specs
        for case in self._open_cases:
            offers = [
                conditions_of(specs[each]) for each in case if each in self._kept and self._reliable.get(each, True)
            ]
            for position in case:
                if position not in self._kept and not is_covered(wanted := conditions_of(specs[position]), offers):
                    self._keep(position)
                    offers.append(wanted)
        self._open_cases = [case for case in self._open_cases if not self._kept.keys() >= set(case)]

    def _keep(self, position: int) -> None:
        ordinary = self._instance_plan_of(position)
        if recorded := self._profile.recorded.get(position):
            seen = [hints for _, hints in recorded.variants]
            variants = [
                variant
                for variant in ordinary.variants
                if variant.promised_only or self._is_worth_it(variant, ordinary, seen)
            ]
            for number, hints in recorded.variants:
                _insert(variants, ordinary.variant_with(number, hints))
            ordinary = replace(ordinary, variants=tuple(variants), keys=tuple(recorded.keys))
        self._kept[position] = ordinary

    def _is_worth_it(self, variant: VariantPlan, instance_plan: InstancePlan, seen: Sequence[Assumptions]) -> bool:
        """Whether it keeps calls near the recorded ones fast."""
        if self.lean or any(
            other.fast and other.hints.items() < variant.hints.items() for other in instance_plan.variants
        ):
            return False
        return variant.fast or any(variant.hints.items() <= hints.items() for hints in seen)


def _insert(variants: list[VariantPlan], new: VariantPlan) -> None:
    """As late as its own call allows, so that no other call is drawn to it from a variant with a hint that it lacks."""
    index = next(index for index, variant in enumerate(variants) if variant.hints.items() <= new.hints.items())
    if variants[index].job == new.job:
        variants[index] = replace(variants[index], fast=True, recorded=True)
    else:
        variants.insert(index, new)
