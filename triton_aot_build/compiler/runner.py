"""Gets jobs done together with the other processes of a build: each takes the next that nobody holds."""

import time
from collections.abc import Callable, Sequence

from .jobs import Job, Outcome, Result
from .process import Worker
from .store import Store

_SECONDS_BETWEEN_REPORTS = 5


class Runner:
    def __init__(
        self, store: Store, worker: Worker, toolchain: str, report: Callable[[int, int], None] | None = None
    ) -> None:
        self._store = store
        self._worker = worker
        self._toolchain = toolchain
        self._report = report
        self._keys_used: set[str] = set()

    def help_with(self, jobs: Sequence[Job]) -> None:
        """Returns once every job is done or in another process's hands."""
        by_key = {job.key(self._toolchain): job for job in jobs}
        next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        for position, (key, job) in enumerate(by_key.items()):
            if not self._store.has(key):
                self._do(key, job, wait=False)
            if self._report and time.monotonic() > next_report:
                self._report(position + 1, len(by_key))
                next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS

    def result(self, job: Job) -> Result:
        key = job.key(self._toolchain)
        self._keys_used.add(key)
        result = self._store.get(key) or self._do(key, job, wait=True)
        assert result is not None
        return result

    def discard_unused(self) -> None:
        """Keeps the build folder from growing with every edit."""
        self._store.keep_only(self._keys_used)

    def forget(self, job: Job) -> None:
        """So that the next build tries it again."""
        self._store.forget(job.key(self._toolchain))

    def run_afresh(self, job: Job) -> Outcome:
        return self._worker.run(job).outcome

    def _do(self, key: str, job: Job, wait: bool) -> Result | None:
        with self._store.claim(key, wait) as ours:
            if not ours:
                return None
            result = self._store.get(key)
            if result is None:
                result = self._worker.run(job)
                self._store.put(key, result)
            return result
