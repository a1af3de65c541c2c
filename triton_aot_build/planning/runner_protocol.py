"""What planning needs from whatever runs the compile jobs."""

from collections.abc import Sequence
from typing import Protocol

from ..model.jobs import Job, Outcome, Result


class Results(Protocol):
    def expect(self, jobs: Sequence[Job]) -> None:
        """Says that these results will be asked for, so that the work can be shared out."""

    def result(self, job: Job) -> Result:
        """The job's result, which may have been stored by an earlier build."""

    def explain(self, job: Job) -> Outcome:
        """The outcome of a job that failed, with the source lines that a stored failure lacks."""
