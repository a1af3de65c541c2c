"""Ordinary Triton kernels. The same file runs under the JIT."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    """out = x + y, for n elements."""
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    total = tl.load(x + offsets, mask=inside) + tl.load(y + offsets, mask=inside)
    tl.store(out + offsets, total, mask=inside)


@triton.jit
def softmax(x, out, x_row_stride, out_row_stride, cols, BLOCK: tl.constexpr):
    """The softmax of each row. One program takes a whole row, so BLOCK must be at least cols."""
    row = tl.program_id(0).to(tl.int64)
    col = tl.arange(0, BLOCK)
    values = tl.load(x + row * x_row_stride + col, mask=col < cols, other=float("-inf"))
    weights = tl.exp(values - tl.max(values, axis=0))
    tl.store(out + row * out_row_stride + col, weights / tl.sum(weights, axis=0), mask=col < cols)


@triton.autotune(
    configs=[
        triton.Config({"BM": 128, "BN": 256, "BK": 64}, num_warps=8, num_stages=3),
        triton.Config({"BM": 64, "BN": 64, "BK": 64}, num_warps=4, num_stages=4),
    ],
    key=["M", "N", "K"],
)
@triton.jit
def matmul(
    a, b, c, M, N, K,
    stride_am, stride_ak, stride_bk, stride_bn, stride_cm, stride_cn,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    """c (M x N) = a (M x K) times b (K x N), summed in fp32."""
    # Tiles go down bands of eight tile rows, so that neighbouring programs share cached operands.
    tiles_per_band = 8 * tl.cdiv(N, BN)
    band, place = tl.program_id(0) // tiles_per_band, tl.program_id(0) % tiles_per_band
    band_height = tl.minimum(tl.cdiv(M, BM) - 8 * band, 8)
    rows = (8 * band + place % band_height) * BM + tl.arange(0, BM)
    cols = place // band_height * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)

    a_tile = a + (rows % M)[:, None] * stride_am + depth[None, :] * stride_ak
    b_tile = b + depth[:, None] * stride_bk + (cols % N)[None, :] * stride_bn
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        left = tl.load(a_tile, mask=depth[None, :] < K - k, other=0.0)
        right = tl.load(b_tile, mask=depth[:, None] < K - k, other=0.0)
        total = tl.dot(left, right, total)
        a_tile += BK * stride_ak
        b_tile += BK * stride_bk

    c_tile = c + rows[:, None] * stride_cm + cols[None, :] * stride_cn
    tl.store(c_tile, total.to(c.dtype.element_ty), mask=(rows < M)[:, None] & (cols < N)[None, :])


@triton.jit
def attention(q, k, v, out, length, scale, HEAD: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    """Causal flash attention. Each tensor is contiguous, of shape (heads, length, HEAD)."""
    first_row = (tl.num_programs(0) - 1 - tl.program_id(0)) * BM  # the longest tiles start first
    rows = first_row + tl.arange(0, BM)
    start = tl.program_id(1).to(tl.int64) * length * HEAD + tl.arange(0, HEAD)[None, :]
    queries = tl.load(q + start + rows[:, None] * HEAD, mask=rows[:, None] < length, other=0.0)

    peak = tl.full((BM,), float("-inf"), tl.float32)
    weight = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, HEAD), tl.float32)
    for first_col in range(0, tl.minimum(first_row + BM, length), BN):
        cols = first_col + tl.arange(0, BN)
        keys = tl.load(k + start + cols[:, None] * HEAD, mask=cols[:, None] < length, other=0.0)
        values = tl.load(v + start + cols[:, None] * HEAD, mask=cols[:, None] < length, other=0.0)
        scores = tl.dot(queries, tl.trans(keys)) * (scale * 1.4426950408889634)  # in base 2
        scores = tl.where(cols[None, :] <= rows[:, None], scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        shares = tl.exp2(scores - new_peak[:, None])
        shrink = tl.exp2(peak - new_peak)
        weight = weight * shrink + tl.sum(shares, axis=1)
        total = tl.dot(shares.to(values.dtype), values, total * shrink[:, None])
        peak = new_peak

    result = (total / weight[:, None]).to(out.dtype.element_ty)
    tl.store(out + start + rows[:, None] * HEAD, result, mask=rows[:, None] < length)
