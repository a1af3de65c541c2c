"""The cost model of `SELECT estimate`.

`costs_of` has all that is known of cards and instructions: it turns a variant's work into cycles, at build time.
What is left for each call is `cycles`, of which runtime/estimate.c has the one other copy. A test compares the two.
"""

import ast
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..spec import expressions
from ..spec.archs import Arch
from ..spec.constants import Constant
from .manifest import Binary, KernelManifest
from .work import NUM_PROGRAMS, PROGRAM_ID, Stage

SIGNIFICANT_BITS = 6  # of a size. Sizes within 3 % share an estimate, so that a growing one is seldom estimated anew

# What one SM gets through in a cycle.
_INSTRUCTIONS = 3  # of its four issue slots
_SHARED_BYTES = 128
_GLOBAL_BYTES = 64
_WARP_FLOPS = 2048  # the most that warps reach by driving the tensor cores themselves
_TENSOR_CORES = 4  # a warp uses one

# Cycles that a block spends. These were fitted on Hopper. They are about twice the hardware's bare latencies, since
# the blocks of a wave delay one another.
_START = 300
_LOAD = 1500
_EXCHANGE = 12
_INSTRUCTION = 2.5
_TENSOR_DELAY = 2  # for each cycle of the tensor cores
_TRANSFER_DELAY = 1 / 3  # for each cycle of shared or global memory

_LINE = 2  # cycles of L1, which is one unit with shared memory
_STORED_BYTE = 3  # loaded bytes cost as much, since they often come from the cache
_SPILLED_BYTE = 5  # likewise: it is stored, and loaded again more than once


class _Multiprocessor(NamedTuple):
    flops: int = 1024  # in a cycle, on dense 16-bit operands
    threads: int = 1536
    registers: int = 65536


_MULTIPROCESSORS = {
    "75": _Multiprocessor(threads=1024),
    "80": _Multiprocessor(2048, 2048),
    "87": _Multiprocessor(2048),
    "90": _Multiprocessor(4096, 2048),
    **dict.fromkeys(("100", "103"), _Multiprocessor(8192, 2048)),
    "110": _Multiprocessor(8192),
    "gfx90a": _Multiprocessor(1024, 2048, 131072),
    "gfx942": _Multiprocessor(2048, 2048, 131072),
    "gfx950": _Multiprocessor(4096, 2048, 131072),
}
_MOST_BLOCKS = 32  # on one SM
_RESERVED_SHARED = 1024  # bytes, for each block


@dataclass(frozen=True)
class Card:
    num_sms: int
    shared_memory: int  # the most for one block


class Cycles(NamedTuple):
    """What one trip takes: from start to end, and of each unit that the blocks on an SM share."""

    latency: int
    tensor: int
    issue: int
    shared: int
    memory: int


@dataclass(frozen=True)
class Cost:
    trips: str
    cycles: Cycles


def is_wanted_for(kernel: KernelManifest) -> bool:
    """Whether the library carries the model: it was asked for, and each variant's work is known."""
    variants = [variant for build in kernel.builds for variant in build.variants()]
    return kernel.interface.select == "estimate" and bool(variants) and all(each.binary.work for each in variants)


def is_used_by(kernel: KernelManifest) -> bool:
    """Whether a plain call estimates: there must also be a choice of configs."""
    has_choice = any(len({each.algo for each in case.instances}) > 1 for b in kernel.builds for case in b.cases)
    return has_choice and kernel.interface.interchangeable and is_wanted_for(kernel)


def costs_of(binary: Binary, arch: Arch) -> list[Cost]:
    """One for each stage of its work."""
    busiest = max((stage.instructions for stage in binary.work), default=0) or 1
    spilled = _SPILLED_BYTE * binary.spill_bytes * binary.threads / busiest  # for each instruction
    return [Cost(stage.trips, _cycles_of(stage, binary, arch, spilled * stage.instructions)) for stage in binary.work]


def _cycles_of(stage: Stage, binary: Binary, arch: Arch, spilled: float) -> Cycles:
    warps, flops = binary.threads // arch.warp_size, _multiprocessor(arch).flops
    warp_flops = flops if arch.vendor == "hip" else min(flops, _WARP_FLOPS)
    instructions = stage.instructions + 2 * spilled / _SHARED_BYTES
    tensor = stage.group_flops / flops + stage.warp_flops / warp_flops
    shared = stage.shared_bytes / _SHARED_BYTES + _LINE * stage.lines
    memory = (stage.loaded_bytes + _STORED_BYTE * stage.stored_bytes + spilled) / _GLOBAL_BYTES
    latency = (
        _INSTRUCTION * instructions / warps
        + _TENSOR_DELAY * tensor * _TENSOR_CORES / min(warps, _TENSOR_CORES)
        + _TRANSFER_DELAY * (shared + memory)
        + _EXCHANGE * stage.exchanges
        + _LOAD * stage.waits
    )
    if stage.ahead:
        latency = max(latency, (latency + _LOAD) / stage.ahead)
    if stage.trips == "1":
        latency += _START
    return Cycles(*map(round, (latency, tensor, instructions / _INSTRUCTIONS, shared, memory)))


def _multiprocessor(arch: Arch) -> _Multiprocessor:
    return _MULTIPROCESSORS.get(arch.name, _Multiprocessor())


def most_resident(binary: Binary, arch: Arch) -> int:
    """How many blocks an SM has the threads and registers for."""
    limits = _multiprocessor(arch)
    registers = 8 * max(1, math.ceil(binary.registers / 8)) * binary.threads
    return max(1, min(_MOST_BLOCKS, limits.threads // binary.threads, limits.registers // registers))


def occupancy(binary: Binary, arch: Arch, shared_memory: int) -> int:
    by_memory = (shared_memory + _RESERVED_SHARED) // (binary.shared + _RESERVED_SHARED)
    return max(1, min(most_resident(binary, arch), by_memory))


def rounded(size: int) -> int:
    """A size as a library's estimate reads it."""
    step = 1 << max(0, size.bit_length() - SIGNIFICANT_BITS)
    return size if not 0 < size < 1 << 62 else -(-size // step) * step


def cycles(binary: Binary, arch: Arch, card: Card, grid: Sequence[int], arguments: Mapping[str, Constant]) -> float:
    """The expected time of a launch. It is for ranking configs, and is no forecast.

    `arguments` has the integers that the kernel is passed. To rank exactly as a library does, round them with
    `rounded`, also before working out the grid.
    """
    axes = [*grid, 1, 1][:3]
    blocks = math.prod(axes) * binary.num_ctas
    on_each_sm = -(-blocks // card.num_sms)
    waves = -(-on_each_sm // occupancy(binary, arch, card.shared_memory))
    totals = [0.0] * len(Cycles._fields)
    for cost in costs_of(binary, arch):
        first, last = (_trips(cost.trips, arguments, axes, place) for place in ([0, 0, 0], [n - 1 for n in axes]))
        for unit, each in enumerate(cost.cycles):
            # The longest block, and the others at the mean of the grid's two ends.
            others = (on_each_sm if unit else waves) - 1
            totals[unit] += each * (max(first, last) + others * (first + last) / 2)
    # Like the greatest of them, but the others count too. A card starts about one block in a cycle.
    return math.hypot(blocks, *totals)


def _trips(text: str, arguments: Mapping[str, Constant], grid: Sequence[int], place: Sequence[int]) -> int:
    known = dict(arguments)
    for axis in range(3):
        known |= {f"{PROGRAM_ID}[{axis}]": place[axis], f"{NUM_PROGRAMS}[{axis}]": grid[axis]}
    folded = expressions.fold(expressions.parse(text), known)
    return folded.value if isinstance(folded, ast.Constant) and isinstance(folded.value, int) else 1
