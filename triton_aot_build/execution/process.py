"""Runs Triton in a child process, where a crash, a hang or the user's shell cannot reach the build."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..spec.archs import Arch
from ..spec.settings import Settings
from ..support.errors import BuildError
from ..support.locations import LAUNCHER
from .environment import clean_environment, shell_python_path

if TYPE_CHECKING:  # slow to import, and configuring from the cache never needs them
    from ..model.facts import LoadRequest
    from ..model.jobs import Job, Option, Result

# What a worker runs. They are named, not imported, since they import Triton.
_COMPILER = "triton_aot_build.compiler.backend"
_LOADER = "triton_aot_build.loading"
_VARIABLES = "triton_aot_build.loading.variables"
_MEMORY_BEFORE_A_RESTART = 400 << 20  # Triton keeps some from every compile


class WorkerDied(BuildError):
    pass


class NeedsTriton(Exception):
    """A step that was to use only earlier results cannot."""


class Worker:
    """A child process that holds Triton. It starts on first use, and again after it has died."""

    def __init__(self, settings: Settings, scratch_parent: Path | None = None, may_start: bool = True) -> None:
        self._settings = settings
        self._may_start = may_start
        self._scratch_parent = scratch_parent
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def backend_options(self, arch: Arch) -> "dict[str, Option]":
        options: dict[str, Option] = self.call(_COMPILER, "backend_options", arch)
        return options

    def can_build(self, arch: Arch) -> bool:
        return bool(self.call(_COMPILER, "can_build", arch, timeout=self._settings.timeout))

    def load_kernels(self, requests: "Sequence[LoadRequest]") -> Any:
        return self.call(_LOADER, "load_kernels", requests)

    def assign_variables(self, values: Mapping[str, str | None]) -> None:
        """Gives later loads these environment variables. None unsets one."""
        self.call(_VARIABLES, "assign", values)

    def variables_read(self) -> Any:
        return self.call(_VARIABLES, "were_read")

    def call(self, module: str, function: str, *arguments: object, timeout: float | None = None) -> Any:
        """Calls a function of `module` in the worker."""
        process = self._process or self._start()
        os.truncate(self._log, 0)
        try:
            self._connection.send((module, function, arguments))
            if not self._connection.poll(timeout):
                self.stop()
                raise WorkerDied(f"it took more than {timeout} s", "Raise the limit with TRITON_AOT_TIMEOUT.")
            reply = self._connection.recv()
        except (EOFError, ConnectionError):
            status, output = process.wait(), "\n".join(self.output().splitlines()[-20:])
            self.stop()
            ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise WorkerDied(f"the compiler crashed ({ending})", output) from None
        if isinstance(reply, BuildError | OSError):
            raise reply
        return reply

    def run(self, job: "Job") -> "Result":
        from ..model.jobs import Failure, Outcome, Result

        try:
            result: Result = self.call(_COMPILER, "run_job", job, timeout=self._settings.timeout)
        except BuildError as error:  # the worker died, or met a bug of ours
            return Result(Outcome(failure=Failure(error.cause, lasting=False, detail=error.fix)))
        if failure := result.outcome.failure:
            # MLIR's passes explain themselves on stderr, not in the exception.
            remarks = re.findall(r"\berror: (.{1,300})", self.output())[:5]
            result = Result(Outcome(failure=replace(failure, detail="\n".join([failure.detail, *remarks]).strip())))
        if self._memory() > _MEMORY_BEFORE_A_RESTART:
            self.stop()
        return result

    def warm_up(self) -> None:
        """Has Triton imported while the caller waits for something else."""
        if self._process is None:
            self._start()
            with suppress(ConnectionError):
                self._connection.send((_COMPILER, None, ()))

    def owns(self, path: str) -> bool:
        """Whether a file is in the scratch folder, which goes when the worker does."""
        return Path(os.path.realpath(path)).is_relative_to(self._log.parent.resolve())

    def output(self) -> str:
        """What the last call printed."""
        return self._log.read_text(errors="replace")

    def stop(self) -> None:
        if self._process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None
            self._connection.close()
            os.close(self._lifeline)
            shutil.rmtree(self._log.parent, ignore_errors=True)

    def _memory(self) -> int:
        with suppress(OSError):
            if self._process:
                return int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        return 0

    def _start(self) -> "subprocess.Popen[bytes]":
        if not self._may_start:
            raise NeedsTriton
        from multiprocessing.connection import Pipe  # slow, and most steps of most builds start no worker

        if self._scratch_parent:
            self._scratch_parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix="triton-aot-", dir=self._scratch_parent)).absolute()
        self._log = scratch / "output.log"
        self._connection, theirs = Pipe()
        their_lifeline, self._lifeline = os.pipe()
        inherited = (theirs.fileno(), their_lifeline)
        search_path = os.pathsep.join(shell_python_path())
        private = {"TMPDIR": str(scratch), "TRITON_HOME": str(scratch), "PYTHONPATH": search_path}
        with theirs, open(their_lifeline, "rb"), open(self._log, "ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, str(LAUNCHER), "execution.worker", *map(str, inherited)],
                env=clean_environment(self._settings) | private,
                cwd=scratch,  # a script may write its results at import, over the user's own
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=inherited,
                start_new_session=True,
            )
        return self._process
