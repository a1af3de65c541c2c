"""Kernels that use descriptors, scratch memory and the rarer launch forms."""

import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait


@triton.jit
def multiply_tiles(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """c = a times the transpose of b, through descriptors. Each program takes tiles in turn."""
    tile_rows = tl.cdiv(M, BM)
    for tile in tl.range(tl.program_id(0), tile_rows * tl.cdiv(N, BN), tl.num_programs(0), flatten=True):
        row, col = tile % tile_rows * BM, tile // tile_rows * BN
        total = tl.zeros((BM, BN), tl.float32)
        for k in range(0, K, BK):
            total = tl.dot(a.load([row, k]), b.load([col, k]).T, total)
        c.store([row, col], total.to(tl.float16))


@triton.jit
def multiply_on_device(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, BK])
    right = tl.make_tensor_descriptor(b, [N, K], [K, 1], [BN, BK])
    multiply_tiles(left, right, tl.make_tensor_descriptor(c, [M, N], [N, 1], [BM, BN]), M, N, K, BM, BN, BK)


@triton.jit
def multiply(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """The same through pointers, for sizes that are multiples of the blocks."""
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        depth = k + tl.arange(0, BK)
        total = tl.dot(tl.load(a + rows[:, None] * K + depth), tl.load(b + cols[None, :] * K + depth[:, None]), total)
    tl.store(c + rows[:, None] * N + cols, total.to(tl.float16))


@triton.jit
def copy_tiles(source, target):
    place = [tl.program_id(0) * source.block_shape[0], tl.program_id(1) * source.block_shape[1]]
    target.store(place, source.load(place))


@triton.jit
def copy_on_device(x, y, rows, cols, BLOCK: tl.constexpr):
    source = tl.make_tensor_descriptor(x, [rows, cols], [cols, 1], [BLOCK, BLOCK])
    copy_tiles(source, tl.make_tensor_descriptor(y, [rows, cols], [cols, 1], [BLOCK, BLOCK]))


@triton.jit
def corner(source, out, origin, SIZE: tl.constexpr):
    """Writes out the block at the origin, padding and all."""
    if source is None:
        tl.store(out, 0)
    else:
        tl.store(out + tl.arange(0, SIZE), source.load(origin).reshape(SIZE))


@triton.jit
def dependent_step(x, y, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gdc_wait()
    values = tl.load(x + offsets)
    gdc_launch_dependents()
    tl.store(y + offsets, values * 0.5 + 1)


@triton.jit
def centre(x, out, sums, arrivals, BLOCK: tl.constexpr, BLOCKS: tl.constexpr):
    """Subtracts the mean. Every block waits for all the others, so all must be running at once."""
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets)
    tl.store(sums + tl.program_id(0), tl.sum(values))
    tl.debug_barrier()
    goal = (tl.atomic_add(arrivals, 1) // tl.num_programs(0) + 1) * tl.num_programs(0)
    while tl.atomic_add(arrivals, 0) < goal:
        pass
    blocks = tl.arange(0, BLOCKS)
    total = tl.sum(tl.load(sums + blocks, mask=blocks < tl.num_programs(0), other=0.0, volatile=True))
    tl.store(out + offsets, values - total / (tl.num_programs(0) * BLOCK))


@triton.jit
def maths(x, out):
    values = tl.load(x + tl.arange(0, 16))
    tl.device_assert(values >= 0, "negative input")
    tl.store(out + tl.arange(0, 16), libdevice.log1p(values) * values + values)


@triton.jit
def specialised_warps(a, b, c, K):
    total = tl.zeros((128, 128), tl.float32)
    for k in tl.range(0, K, 64, warp_specialize=True):
        total = tl.dot(a.load([0, k]), b.load([0, k]).T, total)
    c.store([0, 0], total.to(tl.float16))


@triton.jit
def fill_slowly(out, source, steps):
    """Makes its descriptor and lets the next kernel start, long before it stores through it."""
    target = tl.make_tensor_descriptor(out, [16, 32], [32, 1], [16, 32])
    gdc_wait()
    gdc_launch_dependents()
    value = tl.load(source)
    for _ in range(steps):
        value = tl.maximum(value, tl.load(source, volatile=True))
    target.store([0, 0], tl.zeros([16, 32], tl.float32) + value)


@triton.jit
def count_programs(out):
    tl.store(out + tl.arange(0, 4096), tl.num_programs(0), mask=tl.program_id(0) == 0)


@triton.jit
def first_rows(source, out, WIDTH: tl.constexpr):
    tl.store(out + tl.arange(0, 8 * WIDTH), source.load([0, 0]).reshape(8 * WIDTH))


@triton.jit
def multiply_fp4(a, b, scales, c):
    """fp8 times fp4, for which Blackwell wants each half byte of `b` padded in shared memory."""
    rows = tl.arange(0, 128)
    of_a = scales + rows[:, None] * 4 + tl.arange(0, 4)
    total = tl.dot_scaled(a.load([0, 0]), tl.load(of_a), "e4m3", b.load([0, 0]).T, tl.load(of_a + 512), "e2m1")
    tl.store(c + rows[:, None] * 128 + rows, total)
