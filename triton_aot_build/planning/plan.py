"""Turns checked kernels into compile jobs. Every process of a build works out the same plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..model.jobs import Job, Usage, capsule_digest
from ..spec.declaration import about_kernel
from ..spec.settings import Settings
from ..spec.signature import Entry, promises, runtime_arguments
from ..support.errors import BuildError
from . import specialisation
from .checking import CheckedBuild, CheckedKernel, check_count
from .instances import InstanceSpec
from .pruning import Pruning
from .results import Results
from .variants import InstancePlan, VariantPlan

_MAX_ANALYSIS_ATTEMPTS = 4


@dataclass(frozen=True)
class Plan:
    checked: CheckedKernel
    instance_plans: tuple[list[InstancePlan], ...]  # for each of `checked.archs`


def plan_library(kernels: Sequence[CheckedKernel], settings: Settings, results: Results) -> list[Plan]:
    candidates = []
    for checked in kernels:
        with about_kernel(checked.declaration.name):
            candidates.append(_analysis_jobs(checked))
    results.expect([jobs[0] for groups in candidates for jobs in groups.values()])
    parts: list[list[_BuildPlanner]] = []
    for checked, groups in zip(kernels, candidates, strict=True):
        usages = {group: _first_usage(jobs, results) for group, jobs in groups.items()}
        with about_kernel(checked.declaration.name):
            parts.append([_BuildPlanner(checked, part, usages, settings) for part in checked.archs])
    every = [part for each in parts for part in each]
    # A profile drops a config only once its stand-ins have compiled. All kernels go together, to keep every core busy.
    while waiting := [part.pruning for part in every if part.pruning and part.pruning.awaited]:
        awaited = _slow_first([each for pruning in waiting for each in pruning.awaited])
        results.expect(awaited + _slow_first([each for part in every for each in part.instance_plans]))
        for pruning in waiting:
            pruning.advance(lambda variant: results.result(variant.job).outcome)
        for part in every:
            with about_kernel(part.name):
                part.keep_within_limit()
    return [
        Plan(checked, tuple(part.instance_plans for part in each)) for checked, each in zip(kernels, parts, strict=True)
    ]


class _BuildPlanner:
    """Plans a kernel's instances for one architecture."""

    def __init__(
        self, checked: CheckedKernel, part: CheckedBuild, usages: dict[str, Usage | None], settings: Settings
    ) -> None:
        self._checked, self._part, self.name = checked, part, checked.declaration.name
        self._instance_plan_of = lambda position: _instance_plan(checked, part, part.specs[position], usages, settings)
        self.pruning = Pruning(part, self._instance_plan_of, lean=False) if part.profile else None
        self._unpruned = [] if self.pruning else list(map(self._instance_plan_of, range(len(part.specs))))
        self.keep_within_limit()

    @property
    def instance_plans(self) -> list[InstancePlan]:
        return self.pruning.instance_plans if self.pruning else self._unpruned

    def keep_within_limit(self) -> None:
        declaration = self._checked.declaration
        if self.pruning and not self.pruning.lean and self._count() > declaration.max_variants:
            self.pruning = Pruning(self._part, self._instance_plan_of, lean=True)
        kept = replace(self._part, specs=[each.spec for each in self.instance_plans])
        check_count(self._count(), declaration, self._checked.interface, kept, exact=True)

    def _count(self) -> int:
        return sum(len(each.variants) for each in self.instance_plans)


def jobs_of(plans: Sequence[Plan]) -> list[Job]:
    return _slow_first([each for plan in plans for instance_plans in plan.instance_plans for each in instance_plans])


def _slow_first(instance_plans: Sequence[InstancePlan]) -> list[Job]:
    """So that no core is left with a slow one at the end. Matrix products are what takes long."""
    ordered = sorted(instance_plans, key=lambda each: -each.variants[0].job.capsule.code.count("dot("))
    return [variant.job for each in ordered for variant in each.variants]


def _group(part: CheckedBuild, spec: InstanceSpec, entries: dict[str, Entry]) -> str:
    """Instances that differ only in sizes, types and options use their arguments alike, and share an analysis."""
    algo = part.algos[spec.algo]
    switches = {
        name: text
        for name, text in spec.constants.items()
        # A small integer from a choice or a heuristic is a mode, not a size.
        if (len(text) == 1 and name not in algo.signatures[0]) or not (text[-1].isdigit() or text.startswith("tl."))
    }
    hints = [
        (each.hint, each.under_2gb)
        for each in runtime_arguments(specialisation.analysed_entries(spec, entries)).values()
    ]
    return repr((capsule_digest(part.facts.capsule), algo.family, switches, hints))


def _analysis_jobs(checked: CheckedKernel) -> dict[str, list[Job]]:
    """For each group, the instances to try in turn, since a config may not compile."""
    members: dict[str, list[tuple[CheckedBuild, InstanceSpec, dict[str, Entry]]]] = {}
    for part in checked.archs:
        for spec in part.specs:
            for entries in filter(specialisation.needs_analysis, spec.signatures):
                members.setdefault(_group(part, spec, entries), []).append((part, spec, entries))

    def attempts(group: list[tuple[CheckedBuild, InstanceSpec, dict[str, Entry]]]) -> Iterator[Job]:
        step = max(1, (len(group) - 1) // (_MAX_ANALYSIS_ATTEMPTS - 1))
        for part, spec, entries in group[::step]:
            hinted = specialisation.analysed_entries(spec, entries)
            yield Job("usage", part.facts.capsule, part.arch.target, hinted, spec.options, checked.declaration.name)

    return {name: list(attempts(group)) for name, group in members.items()}


def _first_usage(jobs: list[Job], results: Results) -> Usage | None:
    for job in jobs:
        outcome = results.result(job).outcome
        if outcome.failure is None:
            return outcome.usage
        if not outcome.failure.lasting:  # going on without it would make the library depend on luck
            with about_kernel(job.label):
                raise BuildError(f"analysing it failed: {outcome.failure.reason}.", outcome.failure.detail)
    return None


def _instance_plan(
    checked: CheckedKernel, part: CheckedBuild, spec: InstanceSpec, usages: dict[str, Usage | None], settings: Settings
) -> InstancePlan:
    options = ({"line_info": "True"} if settings.line_info else {}) | spec.options
    variants: dict[str, VariantPlan] = {}
    for entries in spec.signatures:
        usage = usages[_group(part, spec, entries)] if specialisation.needs_analysis(entries) else None
        for hints, fast in specialisation.variants(spec, entries, usage):
            hinted = specialisation.with_hints(entries, hints)
            job = Job("binary", part.facts.capsule, part.arch.target, hinted, options, checked.declaration.name)
            promised_only = hints == promises(entries)
            if promised_only or repr(hinted) not in variants:
                variants[repr(hinted)] = VariantPlan(hints, fast, promised_only, job)
    return InstancePlan(spec, tuple(specialisation.in_order(variants.values())))
