"""Kernels of blind.py, with their launchers, which return what they compute."""

import torch
import triton
import triton.language as tl


@triton.jit
def gated_projection_kernel(
    x, gate, up, y, M, N, K, stride_xm, stride_xk, stride_wk, stride_wn, stride_ym, stride_yn,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, BAND: tl.constexpr,
):  # fmt: skip
    # Neighbouring programs stay in one band of rows, so that they share weights in L2.
    per_band = BAND * tl.cdiv(N, BN)
    top, place = tl.program_id(0) // per_band * BAND, tl.program_id(0) % per_band
    height = tl.minimum(BAND, tl.cdiv(M, BM) - top)
    rows, cols = (top + place % height) * BM + tl.arange(0, BM), place // height * BN + tl.arange(0, BN)
    g, u = tl.zeros((BM, BN), tl.float32), tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        depth = start + tl.arange(0, BK)
        x_mask = (rows[:, None] < M) & (depth[None, :] < K)
        tile = tl.load(x + rows[:, None] * stride_xm + depth[None, :] * stride_xk, x_mask, 0.0)
        w_at = depth[:, None] * stride_wk + cols[None, :] * stride_wn
        w_mask = (depth[:, None] < K) & (cols[None, :] < N)
        g = tl.dot(tile, tl.load(gate + w_at, w_mask, 0.0), g)
        u = tl.dot(tile, tl.load(up + w_at, w_mask, 0.0), u)
    y += rows[:, None] * stride_ym + cols[None, :] * stride_yn
    tl.store(y, g * tl.sigmoid(g) * u, (rows[:, None] < M) & (cols[None, :] < N))


def gated_projection(x, gate, up):
    """The first half of a SwiGLU block. The two weights have the same strides."""
    (m, k), n = x.shape, gate.shape[1]
    y, rows = x.new_empty(m, n), 16 if m <= 32 else 128
    gated_projection_kernel[(triton.cdiv(m, rows) * triton.cdiv(n, 64),)](
        x, gate, up, y, m, n, k, *x.stride(), *gate.stride(), *y.stride(), rows, 64, 64, 8,
        num_warps=4 if rows == 16 else 8,
    )  # fmt: skip
    return y


@triton.jit
def block_scaled_kernel(
    x, w, x_scales, w_scales, y, M, N, K, x_m, x_k, w_n, w_k, xs_m, xs_k, ws_n, ws_k, y_m,
    BM: tl.constexpr, BN: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    rows, cols = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.arange(0, GROUP)
    x += rows[:, None] * x_m + depth[None, :] * x_k
    w += cols[:, None] * w_n + depth[None, :] * w_k
    total = tl.zeros((BM, BN), tl.float32)
    for group in range(K // GROUP):
        part = tl.dot(tl.load(x, rows[:, None] < M, 0.0), tl.trans(tl.load(w, cols[:, None] < N, 0.0)))
        of_rows = tl.load(x_scales + rows * xs_m + group * xs_k, rows < M, 0.0)
        of_cols = tl.load(w_scales + cols // GROUP * ws_n + group * ws_k, cols < N, 0.0)
        total += part * of_rows[:, None] * of_cols[None, :]
        x += GROUP * x_k
        w += GROUP * w_k
    tl.store(y + rows[:, None] * y_m + cols[None, :], total, (rows[:, None] < M) & (cols[None, :] < N))


def block_scaled(x, x_scales, w, w_scales):
    """x @ w.T in FP8, with a scale for each 1 x 128 of x and each 128 x 128 of w. The depth is a multiple of 128."""
    (m, k), n = x.shape, w.shape[0]
    y = x.new_empty(m, n, dtype=torch.bfloat16)
    block_scaled_kernel[triton.cdiv(m, 64), triton.cdiv(n, 128)](
        x, w, x_scales, w_scales, y, m, n, k,
        *x.stride(), *w.stride(), *x_scales.stride(), *w_scales.stride(), y.stride(0), 64, 128, 128,
    )  # fmt: skip
    return y


@triton.jit
def packed_attention_kernel(
    q, k, v, out, starts, scale, sharing, q_token, q_head, k_token, k_head, v_token, v_head, out_token, out_head,
    DIM: tl.constexpr, BD: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    first, head, sequence = tl.program_id(0) * BM, tl.program_id(1), tl.program_id(2)
    start = tl.load(starts + sequence)
    length = tl.load(starts + sequence + 1) - start
    if first >= length:
        return
    rows, d = first + tl.arange(0, BM), tl.arange(0, BD)
    row_mask = (rows[:, None] < length) & (d[None, :] < DIM)
    queries = tl.load(q + (start + rows[:, None]) * q_token + head * q_head + d[None, :], row_mask, 0.0)
    k += start * k_token + head // sharing * k_head
    v += start * v_token + head // sharing * v_head
    peak, weight = tl.full((BM,), float("-inf"), tl.float32), tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, BD), tl.float32)
    end = tl.minimum(length, first + BM) if CAUSAL else length
    for step in range(0, end, BN):
        cols = step + tl.arange(0, BN)
        keys = tl.load(k + cols[None, :] * k_token + d[:, None], (cols[None, :] < end) & (d[:, None] < DIM), 0.0)
        seen = cols[None, :] < end
        if CAUSAL:
            seen = seen & (cols[None, :] <= rows[:, None])
        scores = tl.where(seen, tl.dot(queries, keys) * scale, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        p, fade = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        values = tl.load(v + cols[:, None] * v_token + d[None, :], (cols[:, None] < end) & (d[None, :] < DIM), 0.0)
        total = tl.dot(p.to(values.dtype), values, total * fade[:, None])
        peak, weight = new_peak, weight * fade + tl.sum(p, 1)
    out += (start + rows[:, None]) * out_token + head * out_head + d[None, :]
    tl.store(out, total / weight[:, None], row_mask)


def packed_attention(q, k, v, starts, longest, causal):
    """Over sequences that lie end to end, as (tokens, heads, dim)."""
    (_, heads, dim), out = q.shape, q.new_empty(q.shape)
    strides = [stride for each in (q, k, v, out) for stride in each.stride()[:2]]
    packed_attention_kernel[triton.cdiv(longest, 128), heads, len(starts) - 1](
        q, k, v, out, starts, dim**-0.5, heads // k.shape[1], *strides,
        dim, triton.next_power_of_2(dim), 128, 64, causal, num_warps=8, num_stages=2,
    )  # fmt: skip
    return out


@triton.jit
def permute_kernel(x, y, B, C, D, x_a, x_b, x_c, x_d, y_a, y_b, y_c, y_d, BC: tl.constexpr, BD: tl.constexpr):
    a, b = (tl.program_id(0) // B).to(tl.int64), (tl.program_id(0) % B).to(tl.int64)
    c = tl.program_id(1) * BC + tl.arange(0, BC)[:, None]
    d = tl.program_id(2) * BD + tl.arange(0, BD)[None, :]
    mask = (c < C) & (d < D)
    tile = tl.load(x + a * x_a + b * x_b + c * x_c + d * x_d, mask)
    tl.store(y + a * y_a + b * y_b + c * y_c + d * y_d, tile, mask)


def permute(x, y=None):
    """Copies any view of four axes, by default to a contiguous tensor."""
    a, b, c, d = x.shape
    y = x.new_empty(x.shape) if y is None else y
    permute_kernel[a * b, triton.cdiv(c, 64), triton.cdiv(d, 64)](x, y, b, c, d, *x.stride(), *y.stride(), 64, 64)
    return y


@triton.jit
def upsample_add_kernel(
    coarse, skip, y, C, H, W, coarse_H, coarse_W, step_h, step_w,
    coarse_n, coarse_c, coarse_h, coarse_w, skip_n, skip_c, skip_h, skip_w, y_n, y_c, y_h, y_w,
    BC: tl.constexpr, BW: tl.constexpr,
):  # fmt: skip
    n, h = tl.program_id(0) // H, tl.program_id(0) % H
    c = tl.program_id(1) * BC + tl.arange(0, BC)[:, None]
    w = tl.program_id(2) * BW + tl.arange(0, BW)[None, :]
    mask = (c < C) & (w < W)
    from_h = tl.minimum((h * step_h).to(tl.int32), coarse_H - 1)
    from_w = tl.minimum((w * step_w).to(tl.int32), coarse_W - 1)
    above = tl.load(coarse + n * coarse_n + c * coarse_c + from_h * coarse_h + from_w * coarse_w, mask)
    beside = tl.load(skip + n * skip_n + c * skip_c + h * skip_h + w * skip_w, mask)
    tl.store(y + n * y_n + c * y_c + h * y_h + w * y_w, above + beside, mask)


def upsample_add(coarse, skip):
    """Enlarges `coarse` to the size of `skip` by the nearest pixel, and adds the two."""
    (n, c, h, w), (coarse_h, coarse_w), y = skip.shape, coarse.shape[2:], torch.empty_like(skip)
    upsample_add_kernel[n * h, triton.cdiv(c, 64), triton.cdiv(w, 32)](
        coarse, skip, y, c, h, w, coarse_h, coarse_w, coarse_h / h, coarse_w / w,
        *coarse.stride(), *skip.stride(), *y.stride(), 64, 32,
    )  # fmt: skip
    return y


@triton.jit
def state_step_kernel(
    state, x, dt, decay, b, c, y, dim, size, sharing,
    state_batch, state_head, state_dim, state_size, x_batch, x_head, x_dim, dt_batch, dt_head, dt_dim,
    decay_head, decay_dim, decay_size, b_batch, b_group, b_size, c_batch, c_group, c_size, y_batch, y_head, y_dim,
    BD: tl.constexpr, BS: tl.constexpr,
):  # fmt: skip
    batch, head = tl.program_id(1).to(tl.int64), tl.program_id(2)
    d, s = tl.program_id(0) * BD + tl.arange(0, BD), tl.arange(0, BS)
    mask = (d[:, None] < dim) & (s[None, :] < size)
    token = tl.load(x + batch * x_batch + head * x_head + d * x_dim, d < dim, 0.0).to(tl.float32)
    step = tl.load(dt + batch * dt_batch + head * dt_head + d * dt_dim, d < dim, 0.0).to(tl.float32)
    step = tl.log(1 + tl.exp(step))
    rate = tl.load(decay + head * decay_head + d[:, None] * decay_dim + s[None, :] * decay_size, mask, 0.0)
    write = tl.load(b + batch * b_batch + head // sharing * b_group + s * b_size, s < size, 0.0).to(tl.float32)
    read = tl.load(c + batch * c_batch + head // sharing * c_group + s * c_size, s < size, 0.0).to(tl.float32)
    state += batch * state_batch + head * state_head + d[:, None] * state_dim + s[None, :] * state_size
    new = tl.load(state, mask, 0.0) * tl.exp(rate * step[:, None]) + (token * step)[:, None] * write[None, :]
    tl.store(state, new, mask)
    tl.store(y + batch * y_batch + head * y_head + d * y_dim, tl.sum(new * read[None, :], 1), d < dim)


def state_step(state, x, dt, decay, b, c):
    """Advances a state-space layer by one token, in place."""
    (batch, heads, dim, size), y = state.shape, x.new_empty(x.shape)
    strides = [stride for each in (state, x, dt, decay, b, c, y) for stride in each.stride()]
    width = triton.next_power_of_2(size)
    state_step_kernel[triton.cdiv(dim, 2048 // width), batch, heads](
        state, x, dt, decay, b, c, y, dim, size, heads // b.shape[1], *strides, 2048 // width, width
    )
    return y


@triton.jit
def masked_mean_kernel(x, kept, y, T, D, x_b, x_t, x_d, kept_b, y_b, BT: tl.constexpr, BD: tl.constexpr):
    batch, d = tl.program_id(0), tl.program_id(1) * BD + tl.arange(0, BD)
    total, count = tl.zeros((BT, BD), tl.float32), tl.zeros((BT,), tl.float32)
    for start in range(0, T, BT):
        t = start + tl.arange(0, BT)
        weight = tl.load(kept + batch * kept_b + t, t < T, 0).to(tl.float32)
        tile = tl.load(x + batch * x_b + t[:, None] * x_t + d[None, :] * x_d, (t[:, None] < T) & (d[None, :] < D), 0.0)
        total += tile * weight[:, None]
        count += weight
    tl.store(y + batch * y_b + d, tl.sum(total, 0) / tl.maximum(tl.sum(count), 1.0), d < D)


def masked_mean(x, kept):
    batch, length, width = x.shape
    y = x.new_empty(batch, width)
    masked_mean_kernel[batch, triton.cdiv(width, 64)](
        x, kept, y, length, width, *x.stride(), kept.stride(0), y.stride(0), 64, 64
    )
    return y
