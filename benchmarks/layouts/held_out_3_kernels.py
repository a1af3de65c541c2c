"""Kernels of held_out_3.py, with their launchers, which return what they compute."""

import torch
import triton
import triton.language as tl


@triton.jit
def bmm_kernel(
    a, b, c, M, N, K, a_b, a_m, a_k, b_b, b_k, b_n, c_b, c_m, c_n,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    row, col, batch = tl.program_id(0) * BM, tl.program_id(1) * BN, tl.program_id(2).to(tl.int64)
    left = tl.make_block_ptr(a + batch * a_b, (M, K), (a_m, a_k), (row, 0), (BM, BK), (1, 0))
    right = tl.make_block_ptr(b + batch * b_b, (K, N), (b_k, b_n), (0, col), (BK, BN), (1, 0))
    total = tl.zeros((BM, BN), tl.float32)
    for _ in range(0, K, BK):
        x = tl.load(left, boundary_check=(0, 1), padding_option="zero")
        y = tl.load(right, boundary_check=(0, 1), padding_option="zero")
        total += tl.dot(x, y)
        left, right = tl.advance(left, (0, BK)), tl.advance(right, (BK, 0))
    out = tl.make_block_ptr(c + batch * c_b, (M, N), (c_m, c_n), (row, col), (BM, BN), (1, 0))
    tl.store(out, total.to(c.dtype.element_ty), boundary_check=(0, 1))


def bmm(a, b, out=None):
    (batch, m, k), n = a.shape, b.shape[2]
    out = a.new_zeros(batch, m, n) if out is None else out
    bmm_kernel[triton.cdiv(m, 64), triton.cdiv(n, 128), batch](
        a, b, out, m, n, k, *a.stride(), *b.stride(), *out.stride(), 64, 128, 64
    )
    return out


@triton.jit
def split_k_kernel(
    a, b, c, M, N, K, scale, stride_am, stride_ak, stride_bk, stride_bn, stride_cm, stride_cn,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SPLIT: tl.constexpr,
):  # fmt: skip
    rows, cols = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.program_id(2) * BK + tl.arange(0, BK)
    # Wrapping the edge tiles round spares the loop two masks.
    a += (rows % M)[:, None] * stride_am + depth[None, :] * stride_ak
    b += depth[:, None] * stride_bk + (cols % N)[None, :] * stride_bn
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK * SPLIT)):
        remaining = K - step * BK * SPLIT
        x = tl.load(a, mask=depth[None, :] < remaining, other=0.0)
        y = tl.load(b, mask=depth[:, None] < remaining, other=0.0)
        total = tl.dot(x, y, total)
        a += BK * SPLIT * stride_ak
        b += BK * SPLIT * stride_bk
    c += rows[:, None] * stride_cm + cols[None, :] * stride_cn
    tl.atomic_add(c, total * scale, mask=(rows[:, None] < M) & (cols[None, :] < N), sem="relaxed")


def split_k(a, b, scale):
    """For products with a small result and a long sum."""
    (m, k), n = a.shape, b.shape[1]
    out = a.new_zeros(m, n, dtype=torch.float32)
    split_k_kernel[triton.cdiv(m, 32), triton.cdiv(n, 32), 8](
        a, b, out, m, n, k, scale, *a.stride(), *b.stride(), *out.stride(), 32, 32, 128, 8
    )
    return out


@triton.jit
def cache_write_kernel(
    k, v, k_cache, v_cache, slots, heads, dim, page_size, k_token, k_head, v_token, v_head,
    cache_page, cache_slot, cache_head, BH: tl.constexpr, BD: tl.constexpr,
):  # fmt: skip
    token = tl.program_id(0)
    slot = tl.load(slots + token)
    if slot < 0:  # padding of the batch
        return
    h, d = tl.arange(0, BH)[:, None], tl.arange(0, BD)[None, :]
    mask = (h < heads) & (d < dim)
    place = slot // page_size * cache_page + slot % page_size * cache_slot + h * cache_head + d
    tl.store(k_cache + place, tl.load(k + token * k_token + h * k_head + d, mask), mask)
    tl.store(v_cache + place, tl.load(v + token * v_token + h * v_head + d, mask), mask)


def cache_write(k, v, k_cache, v_cache, slots):
    """The caches are indexed by page, slot, head and channel."""
    tokens, heads, dim = k.shape
    cache_write_kernel[(tokens,)](
        k, v, k_cache, v_cache, slots, heads, dim, k_cache.shape[1], *k.stride()[:2], *v.stride()[:2],
        *k_cache.stride()[:3], triton.next_power_of_2(heads), triton.next_power_of_2(dim),
    )  # fmt: skip
    return k_cache, v_cache


@triton.jit
def max_pool_kernel(
    x, y, C, H, W, out_h, out_w, x_n, x_c, x_h, x_w, y_n, y_c, y_h, y_w,
    WINDOW: tl.constexpr, STEP: tl.constexpr, PAD: tl.constexpr, BC: tl.constexpr, BP: tl.constexpr,
):  # fmt: skip
    pixel = tl.program_id(0) * BP + tl.arange(0, BP)[:, None]
    channel, n = tl.program_id(1) * BC + tl.arange(0, BC)[None, :], tl.program_id(2)
    i, j = pixel // out_w, pixel % out_w
    live = (pixel < out_h * out_w) & (channel < C)
    x += n * x_n + channel * x_c
    best = tl.full((BP, BC), float("-inf"), tl.float32)
    for down in range(WINDOW):
        for across in tl.static_range(WINDOW):
            row, col = i * STEP + down - PAD, j * STEP + across - PAD
            inside = live & (row >= 0) & (row < H) & (col >= 0) & (col < W)
            best = tl.maximum(best, tl.load(x + row * x_h + col * x_w, inside, float("-inf")).to(tl.float32))
    tl.store(y + n * y_n + channel * y_c + i * y_h + j * y_w, best, live)


def max_pool(x, y, window, step, pad):
    batch, channels, rows, cols = y.shape
    max_pool_kernel[triton.cdiv(rows * cols, 32), triton.cdiv(channels, 64), batch](
        x, y, *x.shape[1:], rows, cols, *x.stride(), *y.stride(), window, step, pad, 64, 32
    )
    return y


@triton.jit
def middle_softmax_kernel(x, y, classes, inner, BC: tl.constexpr, BI: tl.constexpr):
    c, i = tl.arange(0, BC)[:, None], tl.program_id(0) * BI + tl.arange(0, BI)[None, :]
    offsets = (tl.program_id(1) * classes + c) * inner + i
    mask = (c < classes) & (i < inner)
    scores = tl.load(x + offsets, mask, float("-inf")).to(tl.float32)
    weights = tl.exp(scores - tl.max(scores, 0, keep_dims=True))
    tl.store(y + offsets, weights / tl.sum(weights, 0, keep_dims=True), mask)


def middle_softmax(x):
    """Over dimension 1 of a contiguous tensor."""
    y, (outer, classes, inner) = torch.zeros_like(x), x.flatten(2).shape
    block = triton.next_power_of_2(classes)
    width = max(16, 4096 // block)
    middle_softmax_kernel[triton.cdiv(inner, width), outer](x, y, classes, inner, block, width)
    return y


@triton.jit
def embedding_backward_kernel(
    dy, ids, table, length, width, padding_id, dy_b, dy_t, dy_d, ids_b, ids_t, table_row,
    BT: tl.constexpr, BD: tl.constexpr,
):  # fmt: skip
    t, d = tl.program_id(0) * BT + tl.arange(0, BT), tl.program_id(1) * BD + tl.arange(0, BD)
    batch = tl.program_id(2)
    rows = tl.load(ids + batch * ids_b + t * ids_t, t < length, padding_id)
    mask = (rows != padding_id)[:, None] & (d < width)[None, :]
    grad = tl.load(dy + batch * dy_b + t[:, None] * dy_t + d[None, :] * dy_d, mask, 0.0)
    tl.atomic_add(table + rows[:, None] * table_row + d[None, :], grad.to(tl.float32), mask, sem="relaxed")


def embedding_backward(dy, ids, vocabulary, padding_id=0):
    batch, length, width = dy.shape
    table = dy.new_zeros(vocabulary, width, dtype=torch.float32)
    embedding_backward_kernel[triton.cdiv(length, 16), triton.cdiv(width, 128), batch](
        dy, ids, table, length, width, padding_id, *dy.stride(), *ids.stride(), table.stride(0), 16, 128
    )
    return table


@triton.jit
def top_k_gate_kernel(
    logits, weights, chosen, tokens, experts, logits_row, weights_row, chosen_row,
    TOP: tl.constexpr, BT: tl.constexpr, BE: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    t = tl.program_id(0) * BT + tl.arange(0, BT)[:, None]
    e, rank = tl.arange(0, BE)[None, :], tl.arange(0, BK)[None, :]
    scores = tl.load(logits + t * logits_row + e, (t < tokens) & (e < experts), float("-inf")).to(tl.float32)
    best, ids = tl.full((BT, BK), float("-inf"), tl.float32), tl.zeros((BT, BK), tl.int32)
    for k in tl.static_range(TOP):
        value, index = tl.max(scores, 1, return_indices=True)
        best, ids = tl.where(rank == k, value[:, None], best), tl.where(rank == k, index[:, None], ids)
        scores = tl.where(e == index[:, None], float("-inf"), scores)
    shares = tl.exp(best - tl.max(best, 1, keep_dims=True))
    mask = (t < tokens) & (rank < TOP)
    tl.store(weights + t * weights_row + rank, shares / tl.sum(shares, 1, keep_dims=True), mask)
    tl.store(chosen + t * chosen_row + rank, ids, mask)


def top_k_gate(logits, top):
    """Each token's best experts, and the softmax of their logits."""
    tokens, experts = logits.shape
    weights, chosen = (logits.new_zeros(tokens, top, dtype=dtype) for dtype in (torch.float32, torch.int32))
    top_k_gate_kernel[(triton.cdiv(tokens, 16),)](
        logits, weights, chosen, tokens, experts, logits.stride(0), weights.stride(0), chosen.stride(0),
        top, 16, triton.next_power_of_2(experts), triton.next_power_of_2(top),
    )  # fmt: skip
    return weights, chosen
