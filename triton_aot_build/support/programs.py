"""Runs a user's command in the foreground, passing signals on to it."""

import os
import signal
import subprocess
from collections.abc import Sequence

from .errors import BuildError


def run_program(program: Sequence[str], environment: dict[str, str]) -> int:
    """Runs a command, and returns its exit status or, as a shell does, 128 plus the signal that ended it."""
    try:
        process = subprocess.Popen(program, env=environment, close_fds=False)
    except OSError as error:
        raise BuildError(f"cannot run '{program[0]}': {error.strerror}.", "Check its path.") from None

    def forward(number: int, frame: object) -> None:
        if not (number == signal.SIGINT and _in_foreground()):  # the terminal has told it too
            process.send_signal(number)

    before = {number: signal.signal(number, forward) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        status = process.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return 128 - status if status < 0 else status


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
