"""The interpreter's process, so that its crash or hang is only a failed launch."""

import importlib.util
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ..spec.archs import Arch
from ..spec.signature import Entry
from ..support.locations import LAUNCHER
from .arguments import Value
from .status import DriverError, Status

Allocation = tuple[int, int, int]  # address, size and device; -1 for memory that every device sees


@dataclass(frozen=True)
class Job:
    capsule: Path
    arch: Arch  # that the image was compiled for
    entries: dict[str, Entry]
    options: dict[str, str]
    values: dict[str, Value]
    grid: tuple[int, ...]  # of programs, so a cluster counts once
    allocations: list[tuple[int, int]]  # that this device can reach, in address order


class Interpreter:
    """Serves one emulated process. It starts when asked, and again after it has died."""

    def __init__(self, memory: int, base: int, program: socket.socket) -> None:
        self._memory, self._base, self._program = memory, base, program
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._process is not None or not _has_numpy():
            return
        self._channel, theirs = socket.socketpair()
        inherited = (theirs.fileno(), self._memory)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TRITON_")}
        environment |= {"TRITON_INTERPRET": "1", "PYTHONOPTIMIZE": "", "PYTHONUNBUFFERED": "1"}
        environment.setdefault("OPENBLAS_NUM_THREADS", "1")  # tiles are too small to share out
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, LAUNCHER, "emulator.interpreter.main", *map(str, (*inherited, self._base))],
                env=environment,
                stdin=subprocess.PIPE,  # it ends when this closes, even if we are killed
                pass_fds=inherited,
                start_new_session=True,
            )

    def run(self, job: Job) -> None:
        self.start()
        process = self._process
        if process is None:
            raise DriverError(
                Status.NOT_SUPPORTED,
                "running it needs numpy, which is not installed.",
                "Run: pip install 'triton-aot-build[emulator]'",
            )
        try:
            self._channel.sendall(pickle.dumps(job), socket.MSG_NOSIGNAL)
            ready = select.poll()
            ready.register(self._channel, select.POLLIN)
            ready.register(self._program, select.POLLIN)
            if self._program.fileno() in dict(ready.poll()):
                self.stop()  # the program is waiting for us, so only its end can wake its socket
                return
            with self._channel.makefile("rb") as replies:
                error = pickle.load(replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            status = process.wait()
            self.stop()
            ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise DriverError(Status.LAUNCH_FAILED, f"the interpreter died ({ending}).") from None
        if error is not None:
            raise error

    def stop(self) -> None:
        if self._process is not None:
            with self._process, self._channel:
                self._process.kill()
            self._process = None


def _has_numpy() -> bool:
    return importlib.util.find_spec("numpy") is not None
