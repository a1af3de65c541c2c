import triton
import triton.language as tl


@triton.jit
def product(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr):
    rows, cols = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, 32):
        depth = k + tl.arange(0, 32)
        left = tl.load(a + rows[:, None] * K + depth[None, :], (rows < M)[:, None], 0.0)
        total = tl.dot(left, tl.load(b + depth[:, None] * N + cols[None, :], (cols < N)[None, :], 0.0), total)
    tl.store(c + rows[:, None] * N + cols[None, :], total, (rows < M)[:, None] & (cols < N)[None, :])


@triton.jit
def centre(x, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets, offsets < n, 0.0)
    tl.store(x + offsets, values - tl.sum(values) / BLOCK, offsets < n)


@triton.jit
def prefix_sums(x, out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    """out[i] is the sum of the first (i + 1) * n elements, so later programs work longer."""
    total, stop = tl.zeros((BLOCK,), tl.float32), (tl.program_id(0) + 1) * n
    for first in range(0, stop, BLOCK):
        offsets = first + tl.arange(0, BLOCK)
        total += tl.load(x + offsets) if EVEN else tl.load(x + offsets, offsets < stop, 0.0)
    tl.store(out + tl.program_id(0), tl.sum(total))


@triton.jit
def loops(x, bounds, tiles, sizes, repeats, BLOCK: tl.constexpr):
    """One of each way to repeat. Each stores another number of bytes, by which a test knows it."""
    first = 0
    while first < sizes[0]:
        tl.store(x + first + tl.arange(0, 32), 1.0)
        first += BLOCK
    for first in range(tl.load(bounds), tl.load(bounds + 1), BLOCK):
        tl.store(x + first + tl.arange(0, 64), 2.0)
    for row in range(repeats):
        for first in range(0, sizes[1], BLOCK):
            tl.store(x + row * first + tl.arange(0, 128), 3.0)
    if sizes[0] > sizes[1]:
        tl.store(x + tl.arange(0, 256), 4.0)
    for first in range(tl.program_id(0), tiles.shape[0], tl.num_programs(0)):
        tl.store(x + tl.arange(0, 512), tiles.load([first, 0]).reshape(512))
