"""The program's device memory, with every access checked against its allocations."""

import mmap
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..status import DriverError, Status
from .floats import Array


class Memory:
    def __init__(self, file: int, base: int) -> None:
        self._bytes = np.frombuffer(mmap.mmap(file, 0), np.uint8)
        self._base = np.uint64(base)
        self._starts: list[int] = []
        self._ends: list[int] = []
        self.polls = 0  # reads that may be waiting for another program
        self.changes = 0
        self.trail = 0  # a sum of the addresses used, to tell a loop that moves on from one that spins

    def set_allocations(self, allocations: Sequence[tuple[int, int]]) -> None:
        self._starts = [0, *(address for address, _ in allocations)]
        self._ends = [0, *(address + size for address, size in allocations)]

    def load(self, addresses: Array, dtype: np.dtype[Any]) -> Array:
        cells, indices = self._locate("load", addresses, dtype)
        return cells.take(indices)

    def store(self, addresses: Array, values: Array) -> None:
        cells, indices = self._locate("store", addresses, values.dtype)
        cells[indices] = values
        self.changes += 1

    def update(self, addresses: Array, dtype: np.dtype[Any], change: Callable[[Array, Array], Array]) -> Array:
        """Applies `change(old values, their positions)` to each address in turn. Returns what was there."""
        cells, indices = self._locate("atomic", addresses, dtype)
        order = np.argsort(indices, kind="stable")
        turns = np.arange(len(order)) - np.searchsorted(indices[order], indices[order])
        found = np.empty(len(order), dtype)
        self.polls += 1
        for turn in range(turns.max(initial=-1) + 1):
            positions = order[turns == turn]  # no two of them have the same address
            found[positions] = old = cells[indices[positions]]
            cells[indices[positions]] = new = change(old, positions)
            self.changes += new.tobytes() != old.tobytes()
        return found

    def _locate(self, access: str, addresses: Array, dtype: np.dtype[Any]) -> tuple[Array, Array]:
        size = dtype.itemsize
        if addresses.size:
            lowest, highest = int(addresses.min()), int(addresses.max())
            self.trail += lowest + highest
            if highest + size > self._ends[bisect_right(self._starts, lowest) - 1]:
                self._check_each(access, addresses, size)
            if int(np.bitwise_or.reduce(addresses, axis=None)) % size:
                address = int(addresses[addresses % np.uint64(size) != 0][0])
                cause = f"the {access} of {size} bytes at {address:#x} is misaligned."
                raise DriverError(Status.MISALIGNED_ADDRESS, cause)
        indices = (addresses - self._base) >> np.uint64(size.bit_length() - 1)
        return self._bytes.view(dtype), indices.view(np.int64)

    def _check_each(self, access: str, addresses: Array, size: int) -> None:
        nearest = np.searchsorted(np.array(self._starts, np.uint64), addresses, "right") - 1
        ends = np.array(self._ends, np.uint64)[nearest]
        outside = (addresses >= ends) | (addresses + np.uint64(size) > ends)
        if not outside.any():
            return
        address = int(addresses[outside][0])
        allocations = list(zip(self._starts, self._ends, strict=True))[1:]
        start, end = min(allocations, key=lambda span: max(span[0] - address, address - span[1]), default=(0, 0))
        fix = "Pass memory that was allocated on this device and has not been freed."
        if allocations and max(start - address, address - end) < 1 << 19:
            fix = f"That is offset {address - start} of the {end - start} bytes at {start:#x}. Check the mask."
        cause = f"the {access} of {size} bytes at {address:#x} is outside every allocation of this device."
        raise DriverError(Status.ILLEGAL_ADDRESS, cause, fix)
