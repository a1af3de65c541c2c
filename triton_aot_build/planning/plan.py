"""Turns an outline into compile jobs. Every process of a build works out the same plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..execution.runner import Runner
from ..model.jobs import Job, Usage, capsule_digest
from ..spec.declaration import about_kernel
from ..spec.settings import Settings
from ..spec.signature import Entry
from ..support.errors import BuildError
from . import specialisation as ladder
from .checking import ArchOutline, Outline, check_count
from .instances import Draft
from .pruning import Pruning
from .variants import Ladder, Rung

_MAX_ANALYSIS_ATTEMPTS = 4


@dataclass(frozen=True)
class Plan:
    outline: Outline
    ladders: tuple[list[Ladder], ...]  # for each of `outline.archs`


def plan_library(outlines: Sequence[Outline], settings: Settings, runner: Runner) -> list[Plan]:
    candidates = []
    for outline in outlines:
        with about_kernel(outline.declaration.name):
            candidates.append(_analysis_jobs(outline))
    runner.help_with([jobs[0] for groups in candidates for jobs in groups.values()])
    parts: list[list[_Part]] = []
    for outline, groups in zip(outlines, candidates, strict=True):
        usages = {group: _first_usage(jobs, runner) for group, jobs in groups.items()}
        with about_kernel(outline.declaration.name):
            parts.append([_Part(outline, part, usages, settings) for part in outline.archs])
    every = [part for each in parts for part in each]
    # A profile drops a config only once its stand-ins have compiled. All kernels go together, to keep every core busy.
    while waiting := [part.pruning for part in every if part.pruning and part.pruning.awaited]:
        awaited = _slow_first([each for pruning in waiting for each in pruning.awaited])
        runner.help_with(awaited + _slow_first([each for part in every for each in part.ladders]))
        for pruning in waiting:
            pruning.advance(lambda rung: runner.result(rung.job).outcome)
        for part in every:
            with about_kernel(part.name):
                part.keep_within_limit()
    return [Plan(outline, tuple(part.ladders for part in each)) for outline, each in zip(outlines, parts, strict=True)]


class _Part:
    """A kernel's ladders for one architecture."""

    def __init__(
        self, outline: Outline, part: ArchOutline, usages: dict[str, Usage | None], settings: Settings
    ) -> None:
        self._outline, self._part, self.name = outline, part, outline.declaration.name
        self._ladder_of = lambda position: _ladder(outline, part, part.drafts[position], usages, settings)
        self.pruning = Pruning(part, self._ladder_of, lean=False) if part.profile else None
        self._unpruned = [] if self.pruning else list(map(self._ladder_of, range(len(part.drafts))))
        self.keep_within_limit()

    @property
    def ladders(self) -> list[Ladder]:
        return self.pruning.ladders if self.pruning else self._unpruned

    def keep_within_limit(self) -> None:
        declaration = self._outline.declaration
        if self.pruning and not self.pruning.lean and self._count() > declaration.max_variants:
            self.pruning = Pruning(self._part, self._ladder_of, lean=True)
        kept = replace(self._part, drafts=[each.draft for each in self.ladders])
        check_count(self._count(), declaration, self._outline.interface, kept, exact=True)

    def _count(self) -> int:
        return sum(len(each.rungs) for each in self.ladders)


def jobs_of(plans: Sequence[Plan]) -> list[Job]:
    return _slow_first([each for plan in plans for ladders in plan.ladders for each in ladders])


def _slow_first(ladders: Sequence[Ladder]) -> list[Job]:
    """So that no core is left with a slow one at the end. Matrix products are what takes long."""
    ordered = sorted(ladders, key=lambda each: -each.rungs[0].job.capsule.code.count("dot("))
    return [rung.job for each in ordered for rung in each.rungs]


def _group(part: ArchOutline, draft: Draft, entries: dict[str, Entry]) -> str:
    """Instances that differ only in sizes, types and options use their arguments alike, and share an analysis."""
    algo = part.algos[draft.algo]
    switches = {
        name: text
        for name, text in draft.constants.items()
        # A small integer from a choice or a heuristic is a mode, not a size.
        if (len(text) == 1 and name not in algo.signatures[0]) or not (text[-1].isdigit() or text.startswith("tl."))
    }
    hints = [text.partition(":")[2] for text in ladder.analysed_entries(draft, entries).values()]
    return repr((capsule_digest(part.facts.capsule), algo.family, switches, hints))


def _analysis_jobs(outline: Outline) -> dict[str, list[Job]]:
    """For each group, the instances to try in turn, since a config may not compile."""
    members: dict[str, list[tuple[ArchOutline, Draft, dict[str, Entry]]]] = {}
    for part in outline.archs:
        for draft in part.drafts:
            for entries in filter(ladder.needs_analysis, draft.signatures):
                members.setdefault(_group(part, draft, entries), []).append((part, draft, entries))

    def attempts(group: list[tuple[ArchOutline, Draft, dict[str, Entry]]]) -> Iterator[Job]:
        step = max(1, (len(group) - 1) // (_MAX_ANALYSIS_ATTEMPTS - 1))
        for part, draft, entries in group[::step]:
            texts = ladder.analysed_entries(draft, entries)
            yield Job("usage", part.facts.capsule, part.arch.name, texts, draft.options, outline.declaration.name)

    return {name: list(attempts(group)) for name, group in members.items()}


def _first_usage(jobs: list[Job], runner: Runner) -> Usage | None:
    for job in jobs:
        outcome = runner.result(job).outcome
        if outcome.failure is None:
            return outcome.usage
        if not outcome.failure.lasting:  # going on without it would make the library depend on luck
            with about_kernel(job.label):
                raise BuildError(f"analysing it failed: {outcome.failure.reason}.", outcome.failure.detail)
    return None


def _ladder(
    outline: Outline, part: ArchOutline, draft: Draft, usages: dict[str, Usage | None], settings: Settings
) -> Ladder:
    options = ({"line_info": "True"} if settings.line_info else {}) | draft.options
    rungs: dict[str, Rung] = {}
    for entries in draft.signatures:
        usage = usages[_group(part, draft, entries)] if ladder.needs_analysis(entries) else None
        for hints, fast in ladder.rungs(draft, entries, usage):
            texts = ladder.with_hints(entries, hints)
            job = Job("binary", part.facts.capsule, part.arch.name, texts, options, outline.declaration.name)
            promised_only = hints == ladder.promises(entries)
            if promised_only or repr(texts) not in rungs:
                rungs[repr(texts)] = Rung(hints, fast, promised_only, job)
    return Ladder(draft, tuple(ladder.in_order(rungs.values())))
