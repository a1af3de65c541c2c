"""Which instances and variants a profile keeps. Every call that has an instance without it still has one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from ..model.jobs import Outcome
from ..spec.hints import ONE, Assumptions, implies
from .checking import CheckedBuild
from .coverage import conditions_of, is_covered, least_shared_memory
from .profile import Recorded
from .recorded_variants import with_variants_for
from .specialisation import with_hints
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
        plan = self._instance_plan_of(position)
        recorded = self._profile.recorded.get(position) or Recorded()
        calls = self._profile.library.hints_at(position)
        variants = list(plan.variants)
        if recorded.variants:
            seen = [hints for _, hints in recorded.variants]
            worthwhile = [each for each in plan.variants if each.promised_only or self._is_worth_it(each, plan, seen)]
            variants = [_clear_of(seen, each) for each in worthwhile]
            for number, hints in recorded.variants:
                _insert(variants, plan.variant_with(number, hints))
        elif calls or (self._profile.library and not self._profile.record.calls):
            variants = [each for each in variants if each.promised_only]
        if calls:
            variants = with_variants_for(calls, plan, variants)
        self._kept[position] = replace(plan, variants=tuple(variants), keys=tuple(recorded.keys))

    def _is_worth_it(self, variant: VariantPlan, plan: InstancePlan, seen: Sequence[Assumptions]) -> bool:
        """Whether it keeps calls near the recorded ones fast."""
        if self.lean:
            return False
        weaker = [each for each in plan.variants if each is not variant and implies(variant.hints, each.hints)]
        serves_one = any(implies(hints, variant.hints) for hints in seen)
        if variant.fast:
            return not any(each.fast for each in weaker) or (serves_one and not _is_the_jits(variant.hints))
        return serves_one and _is_the_jits(variant.hints) and not any(each.fast for each in weaker)


def _is_the_jits(hints: Assumptions) -> bool:
    return set(hints.values()) <= {ONE, 16}


def _clear_of(seen: Sequence[Assumptions], variant: VariantPlan) -> VariantPlan:
    """A recorded size that is no multiple of 16 may be one of 8. Its call must still get the JIT's variant."""
    smaller = {name: 16 for name, value in variant.hints.items() if value not in (ONE, 16)}
    at_best = ((smaller | hints, hints) for hints in seen)
    catches_one = any(implies(best, variant.hints) and not implies(hints, variant.hints) for best, hints in at_best)
    if variant.promised_only or not catches_one:
        return variant
    hints = variant.hints | smaller
    return replace(variant, hints=hints, job=replace(variant.job, entries=with_hints(variant.job.entries, hints)))


def _insert(variants: list[VariantPlan], new: VariantPlan) -> None:
    """As late as its own call allows, so that no other call is drawn to it from a variant with a hint that it lacks."""
    index = next(index for index, variant in enumerate(variants) if implies(new.hints, variant.hints))
    if variants[index].job == new.job:
        variants[index] = replace(variants[index], fast=True, recorded=True)
    else:
        variants.insert(index, new)
