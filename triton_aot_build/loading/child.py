"""Running the user's code in a forked process, so that nothing it does can reach the caller."""

import faulthandler
import gc
import os
import pickle
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NoReturn, TypeVar

from ..capsule.libraries import is_users_file
from ..support.errors import BuildError, our_fault
from ..translation.unknown import MAIN_GUARD

T = TypeVar("T")

DEFAULT_TIME_LIMIT = 120.0

_real_exit = os._exit
_channels: tuple[IO[bytes], IO[bytes]] | None = None  # in a child: for its outcome, and for its last stack


class Retry(BaseException):
    """A child stopped early, and asks to be started again once `need` is met."""

    def __init__(self, need: str) -> None:
        super().__init__(need)
        self.need = need


def time_limit() -> float:
    text = os.environ.get("TRITON_AOT_TIMEOUT", "")
    with suppress(ValueError):
        seconds = float(text or DEFAULT_TIME_LIMIT)
        if seconds > 0:
            return min(seconds, 1e6)
    raise BuildError(f"TRITON_AOT_TIMEOUT is '{text}'.", "Set it to a number of seconds above zero.")


def run_in_child(work: Callable[[], T], subject: str, limit: float | None = None) -> T:
    """Returns what `work` returns and raises what it raises. `subject` is what it loads, for messages."""
    limit = limit or time_limit()
    _flush()
    if _channels:
        faulthandler.cancel_dump_traceback_later()  # its thread would not survive the fork
    # Files, not pipes: a process that the user's code leaves running would hold a pipe open.
    with _memory_file() as outcome, _memory_file() as stack:
        if (pid := os.fork()) == 0:
            _be_child(work, outcome, stack, limit)
        try:
            status = os.waitpid(pid, 0)[1]
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            raise
        outcome.seek(0)
        stack.seek(0)
        if status != 0 or not (data := outcome.read()):
            raise _death(subject, status, stack.read().decode("unicode_escape", "replace"), limit)
    result: T | BaseException = pickle.loads(data)
    if isinstance(result, BaseException):
        raise result
    return result


def retry(need: str) -> NoReturn:
    """Ends this child at once, past any `except` of the user's."""
    _finish(Retry(need))


def _memory_file() -> IO[bytes]:
    import tempfile

    return open(os.memfd_create("loading"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()


def _be_child(work: Callable[[], object], outcome: IO[bytes], stack: IO[bytes], limit: float) -> NoReturn:
    global _channels
    try:
        _channels = outcome, stack
        pid = os.getpid()
        # Imports make little garbage, and a full collection would copy every page of the parent's.
        gc.freeze()
        gc.set_threshold(100_000)
        # So that the traceback can name the line.
        os._exit = lambda status: sys.exit(status) if os.getpid() == pid else _real_exit(status)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        sys.stdin = os.fdopen(0, closefd=False)
        faulthandler.enable(stack, all_threads=False)
        faulthandler.dump_traceback_later(limit, exit=True, file=stack)
        try:
            result = work()
        except (BuildError, Retry) as error:
            result = error
        except BaseException as error:
            result = our_fault(error)
        if os.getpid() == pid:
            _finish(result)
    finally:
        _real_exit(1)


def _finish(result: object) -> NoReturn:
    assert _channels is not None
    pickle.dump(result, _channels[0])
    _channels[0].flush()
    _flush()
    _real_exit(0)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):  # the user's code may have closed or replaced it
            stream.flush()


def _death(subject: str, status: int, stack: str, limit: float) -> BuildError:
    main_thread = stack.rpartition("(most recent call first)")[2]
    frames = re.findall(r'File "(.*)", line (\d+)', main_thread)
    places = [f" at {file}:{line}" for file, line in frames if is_users_file(file)]
    where = places[0] if places else ""
    if stack.startswith("Timeout"):
        return BuildError(
            f"loading {subject} was still running after {limit:g} s{where}.",
            f"Move that work under `{MAIN_GUARD}`, or set TRITON_AOT_TIMEOUT to more seconds.",
        )
    code = os.waitstatus_to_exitcode(status)
    how = f"crashed ({signal.strsignal(-code)})" if code < 0 else f"ended the process with status {code}"
    return BuildError(
        f"loading {subject} {how}{where}.",
        f"Move what the kernel does not need under `{MAIN_GUARD}`, or mock the faulty module.",
    )
