"""Runs a grid's programs one at a time, and switches when one waits for another.

A waiting program keeps its place on a thread of its own. Only one thread ever runs.
"""

import threading
from collections import deque
from collections.abc import Callable
from math import prod

import numpy as np

from ..status import DriverError, Status
from .memory import Memory

MAX_WAITING = 1024  # as on a GPU, no more start until one of these ends
# Fruitless turns before we call it a deadlock: so many, and so many more for each program that waits.
_PATIENCE, _PATIENCE_EACH = 2500, 16


class _Abandoned(BaseException):
    """Unwinds a waiting program once another has failed."""


class Programs:
    def __init__(self, grid: tuple[int, ...], memory: Memory, program: Callable[[], object]) -> None:
        self.grid = grid
        self.index = (0, 0, 0)
        self._memory, self._program = memory, program
        self._started = 0
        self._waiting: deque[threading.Event] = deque()
        self._finished = threading.Event()
        self._error: BaseException | None = None
        self._last_progress, self._idle = (0, 0), 0

    def run(self) -> None:
        """On an error, `index` is the program that raised it."""
        self._work()
        self._finished.wait()
        if self._error:
            raise self._error

    def wait(self) -> None:
        """Lets the other programs run for a while."""
        progress = (self._memory.changes, self._started)
        self._idle = self._idle + 1 if progress == self._last_progress else 0
        self._last_progress = progress
        if self._idle > _PATIENCE + _PATIENCE_EACH * len(self._waiting):
            cause = f"{len(self._waiting) + 1} programs wait for memory that no running program changes."
            raise DriverError(Status.LAUNCH_FAILED, cause, "This would hang a GPU. Check the locks and counters.")
        index, turn = self.index, threading.Event()
        self._waiting.append(turn)
        if not self._start_another():
            self._waiting.popleft().set()
        turn.wait()
        if self._error:
            raise _Abandoned
        self.index = index

    def _start_another(self) -> bool:
        if self._started == prod(self.grid) or len(self._waiting) >= MAX_WAITING:
            return False
        try:
            threading.Thread(target=self._work, daemon=True).start()
        except RuntimeError:  # the machine allows no more threads
            return False
        return True

    def _work(self) -> None:
        width, height, count = self.grid[0], self.grid[1], prod(self.grid)
        try:
            with np.errstate(all="ignore"):  # a GPU does not warn either
                while self._started < count:
                    row, x = divmod(self._started, width)
                    self.index = (x, row % height, row // height)
                    self._started += 1
                    self._program()
        except BaseException as error:
            self._error = self._error or error
        (self._waiting.popleft() if self._waiting else self._finished).set()
