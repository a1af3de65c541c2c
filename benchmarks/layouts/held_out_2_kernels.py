"""Kernels of held_out_2.py, with their launchers, which return what they compute."""

import torch
import triton
import triton.language as tl


@triton.jit
def experts_kernel(
    x, w, scales, tokens, experts, out, num_tokens, N, K, x_m, x_k, w_e, w_k, w_n, scales_e, out_m,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    slots, cols = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    rows, expert = tl.load(tokens + slots), tl.load(experts + tl.program_id(0))
    live, depth = rows[:, None] < num_tokens, tl.arange(0, BK)
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK)):
        k = step * BK + depth
        left = tl.load(x + rows[:, None] * x_m + k[None, :] * x_k, live & (k[None, :] < K), 0.0)
        place = w + expert * w_e + k[:, None] * w_k + cols[None, :] * w_n
        total = tl.dot(left, tl.load(place, (k[:, None] < K) & (cols[None, :] < N), 0).to(left.dtype), total)
    if scales is not None:
        total *= tl.load(scales + expert * scales_e + cols, cols < N)[None, :]
    tl.store(out + slots[:, None] * out_m + cols[None, :], total, live & (cols[None, :] < N))


def experts(x, w, scales, tokens, block_experts):
    """Multiplies each row of `tokens`, which is padded with len(x), by the weight of its expert."""
    (blocks, block), (_, k, n) = tokens.shape, w.shape
    out = x.new_zeros(blocks, block, n)
    experts_kernel[blocks, triton.cdiv(n, 128)](
        x, w, scales, tokens, block_experts, out, len(x), n, k,
        *x.stride(), *w.stride(), 0 if scales is None else scales.stride(0), out.stride(1), block, 128, 64,
    )  # fmt: skip
    return out


@triton.jit
def conv2d_kernel(
    x, w, y, pixels, C, F, H, W, P, Q, x_n, x_c, x_h, x_w, w_f, w_c, w_r, w_s, y_n, y_f, y_p, y_q,
    SIDE: tl.constexpr, STEP: tl.constexpr, BM: tl.constexpr, BF: tl.constexpr, BC: tl.constexpr,
):  # fmt: skip
    m, f = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BF + tl.arange(0, BF)
    n, p, q = m // (P * Q), m // Q % P, m % Q
    total = tl.zeros((BM, BF), tl.float32)
    chunks = tl.cdiv(C, BC)
    for i in range(SIDE * SIDE * chunks):
        r, s, c = i // chunks // SIDE, i // chunks % SIDE, i % chunks * BC + tl.arange(0, BC)
        row, col = p * STEP + r - SIDE // 2, q * STEP + s - SIDE // 2
        inside = (m < pixels) & (row >= 0) & (row < H) & (col >= 0) & (col < W)
        patch = tl.load(x + (n * x_n + row * x_h + col * x_w)[:, None] + c * x_c, inside[:, None] & (c < C), 0.0)
        taps = tl.load(w + r * w_r + s * w_s + c[:, None] * w_c + f * w_f, (c[:, None] < C) & (f < F), 0.0)
        total = tl.dot(patch, taps, total)
    tl.store(y + (n * y_n + p * y_p + q * y_q)[:, None] + f * y_f, total, (m[:, None] < pixels) & (f < F))


def conv2d(x, w, y, step):
    """A padded convolution, as an implicit matrix product."""
    batch, filters, rows, cols = y.shape
    pixels, (_, channels, height, width) = batch * rows * cols, x.shape
    conv2d_kernel[triton.cdiv(pixels, 128), triton.cdiv(filters, 64)](
        x, w, y, pixels, channels, filters, height, width, rows, cols,
        *x.stride(), *w.stride(), *y.stride(), w.shape[2], step, 128, 64, 32,
    )  # fmt: skip
    return y


@triton.jit
def biased_attention_kernel(
    q, k, v, bias, out, M, N, D, scale, q_b, q_h, q_m, k_b, k_h, k_n, v_b, v_h, v_n,
    bias_b, bias_h, bias_m, bias_n, out_b, out_h, out_m, BM: tl.constexpr, BN: tl.constexpr, BD: tl.constexpr,
):  # fmt: skip
    rows, dims = tl.program_id(0) * BM + tl.arange(0, BM)[:, None], tl.arange(0, BD)[None, :]
    h, b = tl.program_id(1).to(tl.int64), tl.program_id(2).to(tl.int64)
    query = tl.load(q + b * q_b + h * q_h + rows * q_m + dims, (rows < M) & (dims < D), 0.0)
    peak, mass = tl.full((BM,), -1e30, tl.float32), tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, BD), tl.float32)
    for first in range(0, N, BN):
        cols = first + tl.arange(0, BN)
        present = (cols[:, None] < N) & (dims < D)
        key = tl.load(k + b * k_b + h * k_h + cols[:, None] * k_n + dims, present, 0.0)
        value = tl.load(v + b * v_b + h * v_h + cols[:, None] * v_n + dims, present, 0.0)
        added = tl.load(bias + b * bias_b + h * bias_h + rows * bias_m + cols * bias_n, (rows < M) & (cols < N), 0.0)
        scores = tl.where(cols < N, tl.dot(query, key.T) * scale + added, -1e30)
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, kept = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        total = tl.dot(weights.to(value.dtype), value, total * kept[:, None])
        peak, mass = higher, mass * kept + tl.sum(weights, 1)
    tl.store(out + b * out_b + h * out_h + rows * out_m + dims, total / mass[:, None], (rows < M) & (dims < D))


def biased_attention(q, k, v, bias):
    """Takes tensors indexed by batch, head, token and dimension, and a bias that broadcasts to the scores."""
    (batch, heads, m, dim), n = q.shape, k.shape[2]
    out, bias = q.new_empty(batch, m, heads, dim).transpose(1, 2), bias.expand(batch, heads, m, n)
    biased_attention_kernel[triton.cdiv(m, 64), heads, batch](
        q, k, v, bias, out, m, n, dim, dim**-0.5, *q.stride()[:3], *k.stride()[:3], *v.stride()[:3],
        *bias.stride(), *out.stride()[:3], 64, 64, triton.next_power_of_2(dim), num_stages=2,
    )  # fmt: skip
    return out


@triton.jit
def quantise_kernel(x, y, scales, M, N, x_m, x_n, y_m, y_n, scales_m, scales_n, BM: tl.constexpr, GROUP: tl.constexpr):
    rows, group = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1)
    cols = group * GROUP + tl.arange(0, GROUP)
    inside = (rows[:, None] < M) & (cols < N)
    values = tl.load(x + rows[:, None] * x_m + cols * x_n, inside, 0.0).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(values), 1), 1e-6) / 448
    tl.store(y + rows[:, None] * y_m + cols * y_n, values / scale[:, None], inside)
    tl.store(scales + rows * scales_m + group * scales_n, scale, rows < M)


def quantise(x):
    """Casts to row-major fp8 with a scale for each 128 columns. The scales are column-major, as products want them."""
    (m, n), groups = x.shape, triton.cdiv(x.shape[1], 128)
    y, scales = x.new_empty(m, n, dtype=torch.float8_e4m3fn), x.new_empty(groups, m, dtype=torch.float32).T
    quantise_kernel[triton.cdiv(m, 32), groups](x, y, scales, m, n, *x.stride(), *y.stride(), *scales.stride(), 32, 128)
    return y, scales


@triton.jit
def adam_kernel(weight, grad, mean, square, rounded, count, rate, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    g = tl.load(grad + at, inside, 0.0).to(tl.float32)
    m = 0.9 * tl.load(mean + at, inside, 0.0) + 0.1 * g
    s = 0.99 * tl.load(square + at, inside, 0.0) + 0.01 * g * g
    w = tl.load(weight + at, inside, 0.0) - rate * m / (tl.sqrt(s) + 1e-8)
    tl.store(mean + at, m, inside)
    tl.store(square + at, s, inside)
    tl.store(weight + at, w, inside)
    tl.store(rounded + at, w, inside)


def adam(weight, grad, mean, square, rounded):
    """A step on fp32 weights, which also writes the model's rounded copy of them."""
    adam_kernel[triton.cdiv(len(weight), 2048),](weight, grad, mean, square, rounded, len(weight), 1e-3, 2048)
    return weight


@triton.jit
def batch_norm_sums_kernel(x, dy, sums, C, S, x_n, x_c, x_s, dy_n, dy_c, dy_s, BC: tl.constexpr, BS: tl.constexpr):
    c, n = tl.program_id(0) * BC + tl.arange(0, BC), tl.program_id(1)
    plain, weighted = tl.zeros((BC, BS), tl.float32), tl.zeros((BC, BS), tl.float32)
    for first in range(0, S, BS):
        s = first + tl.arange(0, BS)
        inside = (c[:, None] < C) & (s < S)
        grad = tl.load(dy + n * dy_n + c[:, None] * dy_c + s * dy_s, inside, 0.0).to(tl.float32)
        plain += grad
        weighted += grad * tl.load(x + n * x_n + c[:, None] * x_c + s * x_s, inside, 0.0)
    tl.store(sums + 2 * n * C + c, tl.sum(plain, 1), c < C)
    tl.store(sums + (2 * n + 1) * C + c, tl.sum(weighted, 1), c < C)


def batch_norm_sums(x, dy):
    """The sums of dy and of x * dy over each image's pixels, which batch norm's backward pass needs."""
    x, dy = x.flatten(2), dy.flatten(2)
    batch, channels, pixels = x.shape
    sums = x.new_empty(batch, 2, channels, dtype=torch.float32)
    batch_norm_sums_kernel[triton.cdiv(channels, 32), batch](
        x, dy, sums, channels, pixels, *x.stride(), *dy.stride(), 32, 64
    )
    return sums
