"""Autotuned kernels of many kinds, each with the sort of config list that people write, poor entries included.

The size that the benchmark varies most is not specialised on, so that a config is one compile at every shape.
"""

import triton
import triton.language as tl


def autotune(key, names, *rows, **settings):
    configs = []
    for row in rows:
        constants = dict(zip(names.split(), row, strict=True))
        options = {name: constants.pop(name) for name in ("num_warps", "num_stages") if name in constants}
        configs.append(triton.Config(constants, **options))
    return triton.autotune(configs, key=key.split(), **settings)


TILES = "BM BN BK num_warps num_stages"
FEW_TILES = [
    (128, 256, 64, 8, 3),
    (128, 128, 64, 4, 4),
    (64, 128, 64, 4, 4),
    (64, 64, 64, 4, 4),
    (128, 64, 32, 4, 2),
    (32, 64, 64, 2, 5),
    (16, 64, 128, 4, 3),
    (16, 32, 256, 2, 4),
]
MORE_TILES = [
    (256, 128, 64, 8, 3),
    (256, 256, 64, 8, 2),
    (128, 128, 32, 8, 4),
    (128, 128, 64, 4, 1),
    (64, 256, 32, 4, 4),
    (128, 32, 32, 4, 4),
    (64, 32, 128, 4, 5),
    (32, 32, 32, 1, 3),
]


@triton.jit
def tile_of(M, N, BM: tl.constexpr, BN: tl.constexpr):
    """This program's rows and columns. Programs go down bands of eight tile rows."""
    tiles_per_band = 8 * tl.cdiv(N, BN)
    band, place = tl.program_id(0) // tiles_per_band, tl.program_id(0) % tiles_per_band
    height = tl.minimum(tl.cdiv(M, BM) - 8 * band, 8)
    return (8 * band + place % height) * BM + tl.arange(0, BM), place // height * BN + tl.arange(0, BN)


@autotune("M N K", TILES, *FEW_TILES, *MORE_TILES)
@triton.jit(do_not_specialize=["M"])
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, cols = tile_of(M, N, BM, BN)
    depth = tl.arange(0, BK)
    a += (rows % M)[:, None] * K + depth[None, :]
    b += depth[:, None] * N + (cols % N)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(tl.cdiv(K, BK)):
        inside = depth < K - k * BK
        total = tl.dot(tl.load(a, inside[None, :], 0.0), tl.load(b, inside[:, None], 0.0), total)
        a += BK
        b += BK * N
    tl.store(c + rows[:, None] * N + cols[None, :], total, (rows < M)[:, None] & (cols < N)[None, :])


@autotune("M N K", TILES, (128, 128, 16, 8, 3), (128, 64, 32, 4, 3), (64, 64, 16, 4, 3), (32, 64, 32, 4, 2),
          (32, 32, 32, 2, 4), (16, 32, 64, 4, 3))  # fmt: skip
@triton.jit(do_not_specialize=["M"])
def exact_matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """In fp32, with no tensor cores."""
    rows, cols = tile_of(M, N, BM, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        depth = k + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * K + depth[None, :], (rows < M)[:, None], 0.0)
        right = tl.load(b + depth[:, None] * N + cols[None, :], (cols < N)[None, :], 0.0)
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + rows[:, None] * N + cols[None, :], total, (rows < M)[:, None] & (cols < N)[None, :])


@autotune("M N K", TILES, *FEW_TILES)
@triton.jit(do_not_specialize=["M"])
def int8_linear(a, b, scales, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """a @ b.T, where b has 8-bit weights and a scale for each row."""
    rows, cols = tile_of(M, N, BM, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        depth = k + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * K + depth[None, :], (rows < M)[:, None], 0.0)
        right = tl.load(b + depth[:, None] + cols[None, :] * K, (cols < N)[None, :], 0)
        total = tl.dot(left, right.to(left.dtype), total)
    total *= tl.load(scales + cols, cols < N)[None, :]
    tl.store(c + rows[:, None] * N + cols[None, :], total, (rows < M)[:, None] & (cols < N)[None, :])


@autotune("M N K", TILES, (128, 128, 64, 8, 3), (128, 64, 64, 4, 4), (64, 128, 32, 4, 4), (64, 64, 64, 4, 3),
          (32, 64, 128, 4, 3), (32, 32, 64, 2, 4), (16, 64, 128, 4, 4), (16, 32, 128, 2, 3))  # fmt: skip
@triton.jit(do_not_specialize=["M"])
def int4_matmul(a, b, scales, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """Each word of b holds eight 4-bit weights of one column, and each 128 of them share a scale."""
    rows, cols = tile_of(M, N, BM, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        depth = k + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * K + depth[None, :], (rows < M)[:, None], 0.0)
        words = tl.load(b + (depth // 8)[:, None] * N + cols[None, :], (cols < N)[None, :], 0)
        scale = tl.load(scales + k // 128 * N + cols, cols < N, 0.0)
        right = ((words >> (depth % 8 * 4)[:, None] & 15) - 8).to(left.dtype) * scale[None, :]
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * N + cols[None, :], total, (rows < M)[:, None] & (cols < N)[None, :])


@autotune("M N K", "BM BN BK SPLIT num_warps num_stages", (128, 128, 64, 1, 8, 3), (128, 128, 64, 4, 8, 3),
          (64, 64, 64, 1, 4, 4), (64, 64, 64, 4, 4, 4), (64, 64, 64, 16, 4, 4), (32, 64, 64, 8, 4, 3),
          (16, 64, 128, 1, 4, 3), (16, 64, 128, 4, 4, 3), (16, 128, 64, 16, 4, 3), (16, 32, 64, 32, 2, 2))  # fmt: skip
@triton.jit(do_not_specialize=["M"])
def split_k(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SPLIT: tl.constexpr):
    """c += a @ b.T, in fp32."""
    rows, cols = tile_of(M, N, BM, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(tl.program_id(1) * BK, K, SPLIT * BK):
        depth = k + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * K + depth[None, :], (rows < M)[:, None], 0.0)
        right = tl.load(b + depth[:, None] + cols[None, :] * K, (cols < N)[None, :], 0.0)
        total = tl.dot(left, right, total)
    inside = (rows < M)[:, None] & (cols < N)[None, :]
    tl.atomic_add(c + rows[:, None] * N + cols[None, :], total, inside, sem="relaxed")


@autotune("N K", "BN BK num_warps", (64, 64, 4), (32, 256, 4), (16, 512, 8), (8, 256, 2), (8, 1024, 8), (4, 512, 4),
          (2, 2048, 8), (1, 512, 1), (1, 1024, 4), (128, 128, 2))  # fmt: skip
@triton.jit
def matvec(weights, x, out, N, K, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BN + tl.arange(0, BN)
    total = tl.zeros((BN, BK), tl.float32)
    for k in range(0, K, BK):
        depth = k + tl.arange(0, BK)
        tile = tl.load(weights + rows[:, None] * K + depth[None, :], (rows < N)[:, None] & (depth < K)[None, :], 0.0)
        total += tile.to(tl.float32) * tl.load(x + depth, depth < K, 0.0).to(tl.float32)[None, :]
    tl.store(out + rows, tl.sum(total, 1), rows < N)


@autotune("length heads HEAD", "BM BN num_warps num_stages", (128, 128, 8, 3), (128, 128, 4, 2), (128, 64, 8, 3),
          (128, 64, 4, 3), (128, 32, 4, 4), (64, 128, 4, 2), (64, 64, 4, 3), (64, 64, 8, 2), (64, 32, 4, 2),
          (32, 32, 2, 2), (16, 64, 4, 3))  # fmt: skip
@triton.jit(do_not_specialize=["length", "heads"])
def attention(q, k, v, out, length, heads, scale, HEAD: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    """Causal flash attention over contiguous tensors of shape (heads, length, HEAD)."""
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    start = tl.program_id(1).to(tl.int64) * length * HEAD + tl.arange(0, HEAD)[None, :]
    queries = tl.load(q + start + rows[:, None] * HEAD, rows[:, None] < length, 0.0)
    peak, weight = tl.full((BM,), float("-inf"), tl.float32), tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, HEAD), tl.float32)
    for first in range(0, tl.minimum((tl.program_id(0) + 1) * BM, length), BN):
        cols = first + tl.arange(0, BN)
        keys = tl.load(k + start + cols[:, None] * HEAD, cols[:, None] < length, 0.0)
        scores = tl.where(cols[None, :] <= rows[:, None], tl.dot(queries, tl.trans(keys)) * scale, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shares, shrink = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        values = tl.load(v + start + cols[:, None] * HEAD, cols[:, None] < length, 0.0)
        total = tl.dot(shares.to(values.dtype), values, total * shrink[:, None])
        peak, weight = new_peak, weight * shrink + tl.sum(shares, 1)
    tl.store(out + start + rows[:, None] * HEAD, total / weight[:, None], rows[:, None] < length)


@autotune("length heads", "BN num_warps", (16, 1), (32, 4), (64, 2), (64, 8), (128, 4), (256, 8), (256, 2), (512, 16))
@triton.jit(do_not_specialize=["length", "heads"])
def decode_attention(q, k, v, out, length, heads, scale, HEAD: tl.constexpr, BN: tl.constexpr):
    """One query for each head, with no tensor cores."""
    head, dims = tl.program_id(0).to(tl.int64), tl.arange(0, HEAD)
    query = tl.load(q + head * HEAD + dims).to(tl.float32) * scale
    peak, weight, total = float("-inf"), 0.0, tl.zeros((HEAD,), tl.float32)
    for first in range(0, length, BN):
        cols = first + tl.arange(0, BN)
        offsets, inside = (head * length + cols[:, None]) * HEAD + dims[None, :], cols < length
        scores = tl.where(inside, tl.sum(tl.load(k + offsets, inside[:, None], 0.0) * query[None, :], 1), float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores))
        shares, shrink = tl.exp2(scores - new_peak), tl.exp2(peak - new_peak)
        total = total * shrink + tl.sum(tl.load(v + offsets, inside[:, None], 0.0) * shares[:, None], 0)
        peak, weight = new_peak, weight * shrink + tl.sum(shares)
    tl.store(out + head * HEAD + dims, total / weight)


ROW_BLOCKS = [(256, 1), (256, 4), (1024, 2), (1024, 4), (2048, 8), (4096, 4), (4096, 16), (8192, 8), (16384, 32)]


@autotune("rows cols", "BLOCK num_warps", *ROW_BLOCKS)
@triton.jit(do_not_specialize=["rows"])
def softmax(x, out, rows, cols, BLOCK: tl.constexpr):
    """Of rows of any length, in two passes."""
    start = tl.program_id(0).to(tl.int64) * cols
    peak, weight = float("-inf"), 0.0
    for first in range(0, cols, BLOCK):
        col = first + tl.arange(0, BLOCK)
        values = tl.load(x + start + col, col < cols, float("-inf")).to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(values))
        peak, weight = new_peak, weight * tl.exp(peak - new_peak) + tl.sum(tl.exp(values - new_peak))
    for first in range(0, cols, BLOCK):
        col = first + tl.arange(0, BLOCK)
        tl.store(out + start + col, tl.exp(tl.load(x + start + col, col < cols) - peak) / weight, col < cols)


@autotune("rows COLS", "num_warps", (1,), (2,), (4,), (8,), (16,), (32,))
@triton.jit(do_not_specialize=["rows"])
def rms_norm(x, weights, out, rows, eps, COLS: tl.constexpr):
    col = tl.arange(0, COLS)
    offsets = tl.program_id(0).to(tl.int64) * COLS + col
    values = tl.load(x + offsets).to(tl.float32)
    tl.store(out + offsets, values * tl.rsqrt(tl.sum(values * values) / COLS + eps) * tl.load(weights + col))


@autotune("n", "BLOCK num_warps", (64, 2), (128, 4), (256, 1), (512, 4), (1024, 4), (2048, 8), (4096, 4), (8192, 16),
          (16384, 4))  # fmt: skip
@triton.jit
def swiglu(gate, up, out, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(gate + offsets, offsets < n).to(tl.float32)
    tl.store(out + offsets, values * tl.sigmoid(values) * tl.load(up + offsets, offsets < n), offsets < n)


@autotune("M N", "BM BN num_warps", (8, 8, 1), (16, 16, 4), (32, 32, 4), (64, 64, 4), (64, 64, 16), (128, 128, 8),
          (4, 256, 4), (128, 16, 2))  # fmt: skip
@triton.jit
def transpose(x, out, M, N, BM: tl.constexpr, BN: tl.constexpr):
    rows, cols = tl.program_id(0) * BM + tl.arange(0, BM)[:, None], tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    inside = (rows < M) & (cols < N)
    tl.store(out + cols * M + rows, tl.load(x + rows * N + cols, inside), inside)


@autotune("M N", "BM BN num_warps", (32, 128, 4), (16, 256, 4), (64, 64, 4), (128, 32, 4), (256, 16, 8), (512, 32, 16),
          (8, 64, 1), (128, 128, 8))  # fmt: skip
@triton.jit(do_not_specialize=["M"])
def column_sum(x, out, M, N, BM: tl.constexpr, BN: tl.constexpr):
    """As in the gradient of a bias."""
    cols = tl.program_id(0) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for first in range(0, M, BM):
        rows = first + tl.arange(0, BM)
        total += tl.load(x + rows[:, None] * N + cols[None, :], (rows < M)[:, None] & (cols < N)[None, :], 0.0)
    tl.store(out + cols, tl.sum(total, 0), cols < N)
