"""Atomics, waiting, descriptors and launch forms."""

import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait


@triton.jit
def atomic_add(values, bins, totals):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.atomic_add(totals + tl.load(bins + i), tl.load(values + i), mask=i % 5 != 0)


@triton.jit
def atomics(values, extremes, counters, tickets):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    same = tl.zeros_like(i)
    tl.atomic_max(extremes + same, tl.load(values + i))
    tl.atomic_min(extremes + 1 + same, tl.load(values + i))
    tl.store(tickets + i, tl.atomic_add(counters + same, 1))
    tl.atomic_or(counters + 1 + same, i)
    tl.atomic_xor(counters + 2 + same, i * i)
    tl.atomic_min(counters + 3 + same, -i)
    lock = (counters + 4).to(tl.pointer_type(tl.uint32))  # its operands stay signed
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(counters + 5, tl.load(counters + 5, volatile=True) + 10)
    tl.debug_barrier()
    tl.atomic_xchg(counters + 4, 0)


@triton.jit
def barrier(arrived, slots, out, expected):
    program = tl.program_id(0)
    tl.store(slots + program, program * program)
    tl.debug_barrier()
    tl.atomic_add(arrived, 1)
    while tl.atomic_add(arrived, 0) < expected:
        pass
    tl.store(out + program, tl.load(slots + (program + 1) % tl.num_programs(0), volatile=True))


@triton.jit
def host_descriptors(source, target, whole):
    row, column = tl.program_id(0) * 32, tl.program_id(1) * 64
    tile = source.load([row, column])
    target.store([row, column], tile + source.shape[0])
    offsets = (row + tl.arange(0, 32))[:, None] * 192 + (column + tl.arange(0, 64))[None, :]
    tl.store(whole + offsets, tile)


@triton.jit
def device_descriptors(x, out, rows, columns):
    source = tl.make_tensor_descriptor(x, [rows, columns], [columns, 1], [64, 64])
    target = tl.make_tensor_descriptor(out, [rows, columns], [columns, 1], [64, 64])
    corner = [tl.program_id(0) * 64, tl.program_id(1) * 64]
    target.atomic_add(corner, source.load(corner))


@triton.jit
def dependent(x, out):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    gdc_wait()
    tl.store(out + i, tl.load(x + i) + tl.num_programs(0))
    gdc_launch_dependents()


@triton.jit
def gather(x, indices, out):
    i = tl.arange(0, 16)
    tl.store(out + i, tl.load(x + tl.load(indices + i)))


@triton.jit
def checked(out, n):
    tl.device_assert(n > 0, "n must be positive")
    assert n < 100, "n is too large"
    tl.store(out, n * 1000000000 if n == 3 else n)


@triton.jit
def printing(x):
    print("value", tl.load(x + tl.arange(0, 2)))


@triton.jit
def insert(table):
    slot = tl.program_id(0)
    while tl.atomic_cas(table + slot, 0, 1) != 0:
        slot += 1


@triton.jit
def counted_wait(flag, spins):
    if tl.program_id(0) == 1:
        tl.atomic_xchg(flag, 1)
    while tl.atomic_add(flag, 0) == 0:
        tl.atomic_add(spins, 1)
