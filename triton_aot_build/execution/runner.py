"""Gets jobs done together with the other processes of a build: each takes the next that nobody holds."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ..model.jobs import Failure, Job, Outcome, Result
from ..support.files import file_digest
from .process import Worker
from .store import Store, is_transient_failure

if TYPE_CHECKING:
    from .cluster import Cluster

_SECONDS_BETWEEN_REPORTS = 5


@dataclass(frozen=True)
class Baseline:
    """What the load step saw, and so what the keys stand for. Files may change while the build runs."""

    toolchain: str
    inputs: Mapping[str, str]  # the SHA-256 of each file
    toolchain_now: Callable[[], str]

    @cached_property
    def toolchain_holds(self) -> bool:
        return self.toolchain_now() == self.toolchain


class Runner:
    """Gives each job's result: from the store, the cluster or a worker.

    `keep_going` is for a process that only helps: it does the other jobs after a transient failure.
    """

    def __init__(
        self,
        store: Store,
        worker: Worker,
        baseline: Baseline,
        report: Callable[[int, int], None] | None = None,
        cluster: "Cluster | None" = None,
        keep_going: bool = False,
    ) -> None:
        self._store = store
        self._worker = worker
        self._baseline = baseline
        self._report = report
        self._cluster = cluster
        self._keep_going = keep_going
        self._keys_used: set[str] = set()
        self._transient_failures: dict[str, Result] = {}
        self.met_transient_failure = False  # in a result that it gave, whichever process ran the job

    def expect(self, jobs: Sequence[Job]) -> None:
        """Works through the jobs, and returns once each is done or in another process's hands."""
        by_key = {self._key(job): job for job in jobs}
        next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        for count in self._send(by_key, self._cluster) if self._cluster else self._take_turns(by_key):
            if self._transient_failures and not self._keep_going:
                return
            if self._report and time.monotonic() > next_report:
                self._report(count, len(by_key))
                next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS

    def result(self, job: Job) -> Result:
        result = self._result(job)
        self.met_transient_failure |= is_transient_failure(result)
        return result

    def _result(self, job: Job) -> Result:
        key = self._key(job)
        self._keys_used.add(key)
        if result := self._transient_failures.get(key) or self._store.get(key):
            return result
        if self._cluster:
            return self._keep(key, job, dict(self._cluster.run({key: job}))[key])
        self._worker.warm_up()  # the core is ours, and idle while another process has the job
        with self._store.claim(key, wait=True):
            return self._store.get(key) or self._keep(key, job, self._worker.run(job))

    def discard_unused(self) -> None:
        """Removes the results that nobody asked for, so that the build folder does not grow with every edit."""
        self._store.keep_only(self._keys_used)

    def explain(self, job: Job) -> Outcome:
        return self._worker.run(job).outcome

    def _key(self, job: Job) -> str:
        return job.key(self._baseline.toolchain)

    def _take_turns(self, jobs: dict[str, Job]) -> Iterator[int]:
        for position, (key, job) in enumerate(jobs.items(), 1):
            if not self._store.has(key):
                with self._store.claim(key, wait=False) as ours:
                    if ours and self._store.get(key) is None:
                        self._keep(key, job, self._worker.run(job))
            yield position

    def _send(self, jobs: dict[str, Job], cluster: "Cluster") -> Iterator[int]:
        missing = {key: job for key, job in jobs.items() if not (self._store.has(key) or self._store.get(key))}
        for count, (key, result) in enumerate(cluster.run(missing), len(jobs) - len(missing) + 1):
            self._keep(key, jobs[key], result)
            yield count

    def _keep(self, key: str, job: Job, result: Result) -> Result:
        for path in job.extern_libs().values():
            if file_digest(path) != self._baseline.inputs.get(path):
                failure = Failure("an external library changed during the build", False, f"{path}\nBuild again.")
                result = Result(Outcome(failure=failure))
        if is_transient_failure(result):
            self._transient_failures[key] = result
        # After an upgrade in mid-build, the next build starts afresh. Other builds must not get the mixture.
        self._store.put(key, result, share=self._baseline.toolchain_holds)
        return result
