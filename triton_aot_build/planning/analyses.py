"""Has each kernel analysed, and checks what the analysis says against compiled code."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..model.jobs import Job, Usage, capsule_digest
from ..model.manifest import Binary
from ..spec.declaration import about_kernel
from ..spec.hints import Assumptions
from ..spec.library_record import hints_text
from ..spec.settings import Settings
from ..spec.signature import Entry, runtime_arguments
from ..support.errors import BuildError
from .checking import CheckedBuild, CheckedKernel
from .instances import InstanceSpec
from .runner_protocol import Results
from .specialisation import needs_analysis, with_hints

_MOST_ATTEMPTS = 4
_MORE_INSTRUCTIONS = 1.1  # than this, and an access has become narrower

Usages = Mapping[str, Usage]  # by group


@dataclass(frozen=True)
class _Analysis:
    job: Job
    usage: Usage

    def compile_job(self, assumes: Assumptions, settings: Settings) -> Job:
        entries = with_hints(self.job.entries, assumes)
        return replace(
            self.job, kind="binary", entries=entries, options=job_options(self.job.options, settings), calls={}
        )


def job_options(options: dict[str, str], settings: Settings) -> dict[str, str]:
    return ({"line_info": "True"} if settings.line_info else {}) | options


def group_of(build: CheckedBuild, spec: InstanceSpec, entries: dict[str, Entry]) -> str:
    """A kernel's instances that differ only in sizes and options use their arguments alike, and share an analysis."""
    algo = build.algos[spec.algo]
    switches = {
        name: text
        for name, text in spec.constants.items()
        # A small integer from a choice or a heuristic is a mode, not a size.
        if (len(text) == 1 and name not in algo.signatures[0]) or not (text[-1].isdigit() or text.startswith("tl."))
    }
    arguments = runtime_arguments(entries).values()
    widths = [(each.hint, each.under_2gb, each.dtype and each.dtype.size) for each in arguments]
    return repr((capsule_digest(build.facts.capsule), build.specs[0].constants, algo.family, switches, widths))


def analyse_all(
    kernels: Sequence[CheckedKernel], settings: Settings, results: Results, likely_jobs: Callable[[Usages], list[Job]]
) -> Usages:
    """`likely_jobs` gives what a build would compile from these usages, so that no core waits for the checks."""
    attempts: dict[str, list[Job]] = {}
    for kernel in kernels:
        with about_kernel(kernel.declaration.name):
            attempts = dict(_analysis_jobs(kernel)) | attempts
    for group, calls in _library_calls(kernels).items():
        attempts[group] = [replace(job, calls=dict(sorted(calls.items()))) for job in attempts[group]]
    results.expect([jobs[0] for jobs in attempts.values()])
    analyses = {group: found for group, jobs in attempts.items() if (found := _first_that_works(jobs, results))}

    def compiled(analysis: _Analysis, assumes: Assumptions) -> Binary | None:
        return results.result(analysis.compile_job(assumes, settings)).outcome.binary

    # The first guess assumes only what seems to matter. A variant that assumes everything shows whether it is so.
    pairs = {group: (each.usage.guesses[0].assumes, each.usage.everything) for group, each in analyses.items()}
    usages = {group: replace(each.usage, as_the_jit=()) for group, each in analyses.items()}
    checks = [analyses[group].compile_job(assumes, settings) for group, pair in pairs.items() for assumes in pair]
    results.expect(checks + likely_jobs(usages))
    for group, (guessed, everything) in pairs.items():
        analysis = analyses[group]
        ours, theirs = compiled(analysis, guessed), compiled(analysis, everything)
        if ours != theirs:
            usages[group] = analysis.usage
        if ours and theirs and _is_narrower(ours, theirs):
            trials = dict(_each_weakened(everything, guessed))
            results.expect([analysis.compile_job(assumes, settings) for assumes in trials.values()])
            matter = [name for name, each in trials.items() if _is_narrower(compiled(analysis, each), theirs)]
            again = _first_that_works([replace(analysis.job, matter=tuple(matter or trials))], results)
            usages[group] = (again or analysis).usage
    return usages


def _is_narrower(binary: Binary | None, best: Binary) -> bool:
    return binary is None or binary.memory_instructions > _MORE_INSTRUCTIONS * best.memory_instructions


def _each_weakened(everything: Assumptions, guessed: Assumptions) -> Iterator[tuple[str, Assumptions]]:
    for name, value in everything.items():
        if guessed.get(name) != value:
            yield name, everything | {name: guessed.get(name, 0)}


def _analysis_jobs(kernel: CheckedKernel) -> Iterator[tuple[str, list[Job]]]:
    """For each group, the instances to try in turn, since a config may not compile."""
    members: dict[str, list[Job]] = {}
    for build in kernel.archs:
        for spec in build.specs:
            for entries in filter(needs_analysis, spec.signatures):
                job = Job(
                    "usage", build.facts.capsule, build.arch.target, entries, spec.options, kernel.declaration.name
                )
                members.setdefault(group_of(build, spec, entries), []).append(job)
    for group, jobs in members.items():
        yield group, jobs[:: max(1, (len(jobs) - 1) // (_MOST_ATTEMPTS - 1))]


def _library_calls(kernels: Sequence[CheckedKernel]) -> dict[str, dict[str, Assumptions]]:
    """For each group, the calls that profiles have of built libraries."""
    calls: dict[str, dict[str, Assumptions]] = {}
    for build in (build for kernel in kernels for build in kernel.archs):
        for position, spec in enumerate(build.specs):
            if build.profile and (reaching := build.profile.library.hints_at(position)):
                for entries in filter(needs_analysis, spec.signatures):
                    known = calls.setdefault(group_of(build, spec, entries), {})
                    known |= {hints_text(hints): hints for hints in reaching}
    return calls


def _first_that_works(jobs: list[Job], results: Results) -> _Analysis | None:
    for job in jobs:
        outcome = results.result(job).outcome
        if outcome.usage:
            return _Analysis(job, outcome.usage)
        if outcome.failure and not outcome.failure.lasting:  # going on would make the library depend on luck
            with about_kernel(job.label):
                raise BuildError(f"analysing it failed: {outcome.failure.reason}.", outcome.failure.detail)
    return None
