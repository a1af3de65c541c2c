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

MAX_WAITING = 1024
_PATIENCE = 5000  # fruitless looks at memory before we call it a deadlock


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
        if self._idle > _PATIENCE or len(self._waiting) >= MAX_WAITING:
            cause = f"{len(self._waiting) + 1} programs wait for memory that no running program changes."
            raise DriverError(Status.LAUNCH_FAILED, cause, "This would hang a GPU. Check the locks and counters.")
        index, turn = self.index, threading.Event()
        self._waiting.append(turn)
        if self._started < prod(self.grid):
            threading.Thread(target=self._work, daemon=True).start()
        else:
            self._waiting.popleft().set()
        turn.wait()
        if self._error:
            raise _Abandoned
        self.index = index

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
