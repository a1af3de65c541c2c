"""Turns checked kernels into compile jobs. Every process of a build works out the same plan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..model.jobs import Job, Usage
from ..spec.declaration import DEFAULT_MAX_VARIANTS, about_kernel
from ..spec.hints import ONE
from ..spec.recorded_declaration import RecordedDeclaration
from ..spec.settings import Settings
from ..spec.signature import promises
from .analyses import Usages, analyse_all, group_of, job_options
from .checking import CheckedBuild, CheckedKernel, check_count
from .pruning import Pruning
from .runner_protocol import Results
from .specialisation import guesses_for, has_too_many_ones, needs_analysis, specific_first, with_hints
from .variants import InstancePlan, VariantPlan


@dataclass(frozen=True)
class Plan:
    checked: CheckedKernel
    instance_plans: tuple[list[InstancePlan], ...]  # for each of `checked.archs`


def plan_library(kernels: Sequence[CheckedKernel], settings: Settings, results: Results) -> list[Plan]:
    def planners_for(usages: Usages) -> list[list[_BuildPlanner]]:
        return [[_BuildPlanner(kernel, build, usages, settings) for build in kernel.archs] for kernel in kernels]

    def likely_jobs(usages: Usages) -> list[Job]:
        return _slow_first(plan for each in planners_for(usages) for planner in each for plan in planner.instance_plans)

    planners = planners_for(analyse_all(kernels, settings, results, likely_jobs))
    every = [planner for each in planners for planner in each]
    # A profile drops a config only once its stand-ins have compiled. All kernels go together, to keep every core busy.
    while waiting := [planner.pruning for planner in every if planner.pruning and planner.pruning.awaited]:
        awaited = _slow_first(plan for pruning in waiting for plan in pruning.awaited)
        results.expect(awaited + _slow_first(plan for planner in every for plan in planner.instance_plans))
        for pruning in waiting:
            pruning.advance(lambda variant: results.result(variant.job).outcome)
        for planner in every:
            planner.keep_within_limit()
    pairs = zip(kernels, planners, strict=True)
    return [Plan(kernel, tuple(planner.instance_plans for planner in each)) for kernel, each in pairs]


def jobs_of(plans: Sequence[Plan]) -> list[Job]:
    return _slow_first(each for plan in plans for instance_plans in plan.instance_plans for each in instance_plans)


def _slow_first(instance_plans: Iterable[InstancePlan]) -> list[Job]:
    """So that no core is left with a slow one at the end. Matrix products are what takes long."""
    ordered = sorted(instance_plans, key=lambda each: -each.variants[0].job.capsule.code.count("dot("))
    return [variant.job for each in ordered for variant in each.variants]


class _BuildPlanner:
    """Plans a kernel's instances for one architecture."""

    def __init__(self, kernel: CheckedKernel, build: CheckedBuild, usages: Usages, settings: Settings) -> None:
        self._kernel, self._build, self._usages, self._settings = kernel, build, usages, settings
        signatures = sum(len(spec.signatures) for spec in build.specs)
        drops_most = build.profile and build.profile.may_drop
        self._room = kernel.declaration.max_variants // (1 if drops_most else signatures)
        with about_kernel(kernel.declaration.name):
            self.pruning = Pruning(build, self._plan, lean=False) if build.profile else None
            self._unpruned = [] if self.pruning else list(map(self._plan, range(len(build.specs))))
        self.keep_within_limit()

    @property
    def instance_plans(self) -> list[InstancePlan]:
        return self.pruning.instance_plans if self.pruning else self._unpruned

    def keep_within_limit(self) -> None:
        declaration = self._kernel.declaration
        with about_kernel(declaration.name):
            if self.pruning and not self.pruning.lean and self._count() > declaration.max_variants:
                self.pruning = Pruning(self._build, self._plan, lean=True)
            kept = replace(self._build, specs=[each.spec for each in self.instance_plans])
            check_count(self._count(), declaration, self._kernel.interface, kept, exact=True)

    def _count(self) -> int:
        return sum(len(each.variants) for each in self.instance_plans)

    def _plan(self, position: int) -> InstancePlan:
        build, spec = self._build, self._build.specs[position]
        options = job_options(spec.options, self._settings)
        variants: dict[frozenset[tuple[str, int]], VariantPlan] = {}
        usages = tuple(
            self._usages.get(group_of(build, spec, entries)) if needs_analysis(entries) else None
            for entries in spec.signatures
        )
        # Signatures that promise more come first. A contiguous axis is worth more than any alignment.
        analysed = zip(spec.signatures, usages, strict=True)
        inexact: set[str] = set()
        for entries, usage in sorted(analysed, key=lambda pair: _worth(promises(pair[0]).values()), reverse=True):
            if usage and self._may_lack_ones(usage):
                inexact.update(*usage.exact_ones)
                usage = replace(usage, exact_ones=())
            for guess in guesses_for(spec, entries, usage, len(build.algos), self._room):
                hinted = with_hints(entries, guess.assumes)
                job = Job(
                    "binary", build.facts.capsule, build.arch.target, hinted, options, self._kernel.declaration.name
                )
                plan = VariantPlan(guess.assumes, not guess.fallback, guess.assumes == promises(entries), job)
                if plan.promised_only or frozenset(plan.hints.items()) not in variants:
                    variants[frozenset(plan.hints.items())] = plan
        fast_first = sorted(variants.values(), key=lambda plan: not plan.fast)
        ordered = tuple(specific_first((plan.hints, plan) for plan in fast_first))
        return InstancePlan(spec, ordered, usages=usages, inexact_ones=tuple(sorted(inexact)))

    def _may_lack_ones(self, usage: Usage) -> bool:
        declaration = self._kernel.declaration
        if isinstance(declaration, RecordedDeclaration):  # a served launch must give the JIT's result, at any cost
            return False
        return has_too_many_ones(usage, self._room, declaration.max_variants != DEFAULT_MAX_VARIANTS)


def _worth(promised: Iterable[int]) -> tuple[int, int]:
    values = list(promised)
    return values.count(ONE), sum(values)
