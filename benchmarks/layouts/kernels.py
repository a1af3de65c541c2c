"""Kernels that take every stride, with the Python that launches them."""

import torch
import triton
import triton.language as tl
from projects.speed.kernels import attention as attention_kernel


@triton.jit
def matmul_kernel(
    a, b, bias, c, M, N, K, a_batch, a_m, a_k, b_batch, b_k, b_n, c_batch, c_m, c_n,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    tiles_across, batch = tl.cdiv(N, BN), tl.program_id(1)
    rows = tl.program_id(0) // tiles_across * BM + tl.arange(0, BM)
    cols = tl.program_id(0) % tiles_across * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    a += batch * a_batch + (rows % M)[:, None] * a_m + depth[None, :] * a_k
    b += batch * b_batch + depth[:, None] * b_k + (cols % N)[None, :] * b_n
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, BK):
        left = tl.load(a, mask=depth[None, :] < K - done, other=0.0)
        total = tl.dot(left, tl.load(b, mask=depth[:, None] < K - done, other=0.0), total)
        a += BK * a_k
        b += BK * b_k
    if bias is not None:
        total += tl.load(bias + cols, mask=cols < N)[None, :]
    c += batch * c_batch + rows[:, None] * c_m + cols[None, :] * c_n
    tl.store(c, total, mask=(rows[:, None] < M) & (cols[None, :] < N))


def _autotuned(*widths):
    configs = [triton.Config({"BM": 128, "BN": width, "BK": 64}, num_warps=8) for width in widths]
    return triton.autotune(configs, key=[])(matmul_kernel)


_MATMULS = {128: _autotuned(128, 256), 256: _autotuned(256, 128)}


def matmul(a, b, bias=None, out=None, tile_width=128):
    a, b = (each if each.dim() == 3 else each[None] for each in (a, b))
    (batch, m, k), n = a.shape, b.shape[2]
    out = a.new_empty(batch, m, n) if out is None else out[None]
    _MATMULS[tile_width][lambda c: (triton.cdiv(m, c["BM"]) * triton.cdiv(n, c["BN"]), batch)](
        a, b, bias, out, m, n, k, *a.stride(), *b.stride(), *out.stride()
    )


@triton.jit
def int4_matmul_kernel(
    x, packed, scales, out, M, N, K, x_m, x_k, w_k, w_n, s_k, s_n, o_m, o_n,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    """Each byte holds the weights of two rows, BK // 2 apart. BK rows share a scale."""
    rows, cols = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    half = tl.arange(0, BK // 2)
    total = tl.zeros((BM, BN), tl.float32)
    for group in range(K // BK):
        place = packed + (group * (BK // 2) + half)[:, None] * w_k + cols[None, :] * w_n
        pairs = tl.load(place, mask=cols[None, :] < N, other=0)
        scale = tl.load(scales + group * s_k + cols * s_n, mask=cols < N, other=0.0)[None, :]
        for part in tl.static_range(2):
            weights = ((pairs >> 4 * part & 15).to(tl.float16) - 8) * scale
            depth = group * BK + part * (BK // 2) + half
            inputs = tl.load(x + rows[:, None] * x_m + depth[None, :] * x_k, mask=rows[:, None] < M, other=0.0)
            total = tl.dot(inputs, weights, total)
    inside = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(out + rows[:, None] * o_m + cols[None, :] * o_n, total, mask=inside)


def int4_matmul(x, packed, scales):
    (m, k), n = x.shape, packed.shape[1]
    out = x.new_empty(m, n)
    strides = *x.stride(), *packed.stride(), *scales.stride(), *out.stride()
    int4_matmul_kernel[triton.cdiv(m, 64), triton.cdiv(n, 64)](x, packed, scales, out, m, n, k, *strides, 64, 64, 128)


@triton.jit
def copy_kernel(x, y, rows, cols, x_row, x_col, y_row, y_col, BLOCK: tl.constexpr):
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    col = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    inside = (row < rows) & (col < cols)
    tl.store(y + row * y_row + col * y_col, tl.load(x + row * x_row + col * x_col, mask=inside), mask=inside)


def copy(x, y):
    copy_kernel[triton.cdiv(x.shape[0], 64), triton.cdiv(x.shape[1], 64)](x, y, *x.shape, *x.stride(), *y.stride(), 64)


@triton.jit
def scale_channels_kernel(x, gain, y, C, H, W, x_n, x_c, x_h, x_w, y_n, y_c, y_h, y_w):
    """A tile of 32 channels, 4 rows and 32 columns."""
    across = tl.cdiv(W, 32)
    c = (tl.program_id(1) * 32 + tl.arange(0, 32))[:, None, None]
    h = (tl.program_id(0) // across * 4 + tl.arange(0, 4))[None, :, None]
    w = (tl.program_id(0) % across * 32 + tl.arange(0, 32))[None, None, :]
    inside, n = (c < C) & (h < H) & (w < W), tl.program_id(2)
    values = tl.load(x + n * x_n + c * x_c + h * x_h + w * x_w, mask=inside) * tl.load(gain + c, mask=c < C)
    tl.store(y + n * y_n + c * y_c + h * y_h + w * y_w, values, mask=inside)


def scale_channels(x, y):
    batch, channels, height, width = x.shape
    grid = triton.cdiv(height, 4) * triton.cdiv(width, 32), triton.cdiv(channels, 32), batch
    gain = torch.randn(channels, device=x.device, dtype=x.dtype)
    scale_channels_kernel[grid](x, gain, y, channels, height, width, *x.stride(), *y.stride())


def attention(q, k, v):
    out, (batch, heads, length, size) = torch.empty_like(q), q.shape
    strides = *q.stride(), *k.stride(), *v.stride(), *out.stride()
    attention_kernel[triton.cdiv(length, 128), batch * heads](
        q, k, v, out, heads, length, 0.18, *strides, size, 128, 64, num_warps=8
    )
