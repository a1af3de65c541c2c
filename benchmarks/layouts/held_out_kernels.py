"""Kernels of the held-out cases, with their launchers. All take their strides at run time."""

import torch
import triton
import triton.language as tl


@triton.jit
def scaled_gemm_kernel(
    x, w, x_scale, w_scale, residual, out, M, N, K,
    x_row, x_col, w_row, w_col, residual_row, residual_col, out_row, out_col,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    inner = tl.arange(0, BLOCK_K)
    x += rows[:, None] * x_row + inner[None, :] * x_col
    w += inner[:, None] * w_row + cols[None, :] * w_col
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        left = tl.load(x, (rows[:, None] < M) & (inner[None, :] < K - start), 0.0)
        right = tl.load(w, (inner[:, None] < K - start) & (cols[None, :] < N), 0.0)
        total = tl.dot(left, right, total)
        x += BLOCK_K * x_col
        w += BLOCK_K * w_row
    if x_scale is not None:
        total *= tl.load(x_scale + rows, rows < M)[:, None] * tl.load(w_scale + cols, cols < N)[None, :]
    inside = (rows[:, None] < M) & (cols[None, :] < N)
    total += tl.load(residual + rows[:, None] * residual_row + cols[None, :] * residual_col, inside)
    tl.store(out + rows[:, None] * out_row + cols[None, :] * out_col, total, inside)


def scaled_gemm(x, w, residual, x_scale=None, w_scale=None):
    """Computes x @ w, scaled by token and by channel if scales are given, plus a residual that may be broadcast."""
    (m, k), n = x.shape, w.shape[1]
    out = torch.empty((m, n), device=x.device, dtype=residual.dtype)
    scaled_gemm_kernel[triton.cdiv(m, 128), triton.cdiv(n, 128)](
        x, w, x_scale, w_scale, residual, out, m, n, k,
        *x.stride(), *w.stride(), *residual.expand(m, n).stride(), *out.stride(),
        BLOCK_M=128, BLOCK_N=128, BLOCK_K=128 // x.element_size(), num_warps=8,
    )  # fmt: skip


@triton.jit
def paged_decode_kernel(
    q, keys, values, table, lengths, out, scale, group, page_size,
    q_seq, q_head, k_page, k_slot, k_head, k_dim, v_page, v_slot, v_head, v_dim, table_seq, out_seq, out_head,
    DIM: tl.constexpr, BLOCK_H: tl.constexpr, BLOCK_T: tl.constexpr,
):  # fmt: skip
    seq, kv_head = tl.program_id(0), tl.program_id(1)
    dims, members = tl.arange(0, DIM), tl.arange(0, BLOCK_H)
    heads = kv_head * group + members
    query = tl.load(q + seq * q_seq + heads[:, None] * q_head + dims[None, :], members[:, None] < group, 0.0)
    length = tl.load(lengths + seq)
    peak = tl.full((BLOCK_H,), float("-inf"), tl.float32)
    mass = tl.zeros((BLOCK_H,), tl.float32)
    total = tl.zeros((BLOCK_H, DIM), tl.float32)
    for start in range(0, length, BLOCK_T):
        tokens = start + tl.arange(0, BLOCK_T)
        live = tokens < length
        pages = tl.load(table + seq * table_seq + tokens // page_size, live, 0).to(tl.int64)
        k_at = pages * k_page + tokens % page_size * k_slot + kv_head * k_head
        v_at = pages * v_page + tokens % page_size * v_slot + kv_head * v_head
        key = tl.load(keys + k_at[None, :] + dims[:, None] * k_dim, live[None, :], 0.0)
        value = tl.load(values + v_at[:, None] + dims[None, :] * v_dim, live[:, None], 0.0)
        scores = tl.where(live[None, :], tl.dot(query, key) * scale, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        mass = mass * decay + tl.sum(weights, 1)
        total = tl.dot(weights.to(value.dtype), value, total * decay[:, None])
        peak = new_peak
    out += seq * out_seq + heads[:, None] * out_head + dims[None, :]
    tl.store(out, total / mass[:, None], members[:, None] < group)


def paged_decode(q, keys, values, table, lengths):
    """Attends from one token of each sequence to caches that are indexed by page, slot, head and dimension."""
    (batch, heads, dim), (_, page_size, kv_heads, _) = q.shape, keys.shape
    out = q.new_empty(q.shape)
    paged_decode_kernel[batch, kv_heads](
        q, keys, values, table, lengths, out, dim**-0.5, heads // kv_heads, page_size,
        *q.stride()[:2], *keys.stride(), *values.stride(), table.stride(0), *out.stride()[:2],
        DIM=dim, BLOCK_H=16, BLOCK_T=64, num_stages=2,
    )  # fmt: skip


@triton.jit
def depthwise_kernel(
    x, weight, out, channels, height, width, out_height, out_width, step,
    x_n, x_c, x_h, x_w, weight_c, weight_h, weight_w, out_n, out_c, out_h, out_w,
    BLOCK_P: tl.constexpr, BLOCK_C: tl.constexpr,
):  # fmt: skip
    pixels = tl.program_id(0) * BLOCK_P + tl.arange(0, BLOCK_P)[:, None]
    channel = tl.program_id(1) * BLOCK_C + tl.arange(0, BLOCK_C)[None, :]
    image = tl.program_id(2)
    row, col = pixels // out_width, pixels % out_width
    inside = (row < out_height) & (channel < channels)
    total = tl.zeros((BLOCK_P, BLOCK_C), tl.float32)
    for i in range(3):
        for j in range(3):
            in_row, in_col = row * step + i - 1, col * step + j - 1
            valid = inside & (in_row >= 0) & (in_row < height) & (in_col >= 0) & (in_col < width)
            patch = tl.load(x + image * x_n + channel * x_c + in_row * x_h + in_col * x_w, valid, 0.0)
            tap = tl.load(weight + channel * weight_c + i * weight_h + j * weight_w, channel < channels, 0.0)
            total += patch.to(tl.float32) * tap.to(tl.float32)
    tl.store(out + image * out_n + channel * out_c + row * out_h + col * out_w, tl.clamp(total, 0.0, 6.0), inside)


def depthwise(x, weight, step):
    """Applies a padded 3x3 depthwise convolution and ReLU6, and keeps the input's memory format."""
    batch, channels, height, width = x.shape
    rows, cols = triton.cdiv(height, step), triton.cdiv(width, step)
    layout = torch.channels_last if x.stride(1) == 1 else torch.contiguous_format
    out = torch.empty((batch, channels, rows, cols), device=x.device, dtype=x.dtype, memory_format=layout)
    depthwise_kernel[triton.cdiv(rows * cols, 64), triton.cdiv(channels, 32), batch](
        x, weight, out, channels, height, width, rows, cols, step, *x.stride(), *weight.stride(), *out.stride(),
        BLOCK_P=64, BLOCK_C=32,
    )  # fmt: skip


@triton.jit
def embedding_bag_kernel(
    table, ids, out, bag_size, dim, table_row, table_col, ids_bag, ids_item, out_row,
    BLOCK_I: tl.constexpr, BLOCK_D: tl.constexpr,
):  # fmt: skip
    bag = tl.program_id(0)
    dims = tl.program_id(1) * BLOCK_D + tl.arange(0, BLOCK_D)
    total = tl.zeros((BLOCK_I, BLOCK_D), tl.float32)
    for start in range(0, bag_size, BLOCK_I):
        items = start + tl.arange(0, BLOCK_I)
        rows = tl.load(ids + bag * ids_bag + items * ids_item, items < bag_size, 0)
        inside = (items[:, None] < bag_size) & (dims[None, :] < dim)
        total += tl.load(table + rows[:, None] * table_row + dims[None, :] * table_col, inside, 0.0)
    tl.store(out + bag * out_row + dims, tl.sum(total, 0) / bag_size, dims < dim)


def embedding_bag(table, ids, out):
    """Averages the table's rows for each row of ids."""
    (bags, bag_size), dim = ids.shape, table.shape[1]
    embedding_bag_kernel[bags, triton.cdiv(dim, 128)](
        table, ids, out, bag_size, dim, *table.stride(), *ids.stride(), out.stride(0), BLOCK_I=16, BLOCK_D=128
    )


@triton.jit
def column_sum_kernel(x, out, M, N, rows_each, x_row, x_col, out_row, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    cols = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    part = tl.program_id(1)
    end = tl.minimum((part + 1) * rows_each, M)
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(part * rows_each, end, BLOCK_M):
        rows = start + tl.arange(0, BLOCK_M)
        inside = (rows[:, None] < end) & (cols[None, :] < N)
        total += tl.load(x + rows[:, None] * x_row + cols[None, :] * x_col, inside, 0.0)
    tl.store(out + part * out_row + cols, tl.sum(total, 0), cols < N)


def column_sum(x):
    """Makes the partial sums of a bias gradient, one for each 512 rows."""
    m, n = x.shape
    out = torch.empty((triton.cdiv(m, 512), n), device=x.device, dtype=torch.float32)
    column_sum_kernel[triton.cdiv(n, 128), len(out)](
        x, out, m, n, 512, *x.stride(), out.stride(0), BLOCK_M=32, BLOCK_N=128
    )
