"""A Llama-style decoder as ordinary Python over Triton kernels. It runs under the JIT as it is."""

import torch
import triton
import triton.language as tl


@triton.jit
def embed_kernel(table, tokens, position, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    token, i = tl.load(tokens + tl.load(position)), tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(table + token.to(tl.int64) * WIDTH + i, mask=i < WIDTH), mask=i < WIDTH)


def embed(table, tokens, position):
    width = table.shape[1]
    out = table.new_empty(width, dtype=torch.float32)
    embed_kernel[(1,)](table, tokens, position, out, width, triton.next_power_of_2(width))
    return out


@triton.jit
def normalize_kernel(x, weight, out, eps, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    values = tl.load(x + i, mask=i < WIDTH, other=0.0)
    scale = tl.rsqrt(tl.sum(values * values) / WIDTH + eps)
    tl.store(out + i, values * scale * tl.load(weight + i, mask=i < WIDTH), mask=i < WIDTH)


def normalize(x, weight, eps):
    out = torch.empty_like(x)
    normalize_kernel[(1,)](x, weight, out, eps, x.numel(), triton.next_power_of_2(x.numel()), num_warps=8)
    return out


@triton.autotune(
    [
        triton.Config({"ROWS": 2, "COLS": 2048}, num_warps=4),
        triton.Config({"ROWS": 4, "COLS": 1024}, num_warps=4),
        triton.Config({"ROWS": 8, "COLS": 1024}, num_warps=8),
        triton.Config({"ROWS": 16, "COLS": 512}, num_warps=8),
        triton.Config({"ROWS": 64, "COLS": 256}, num_warps=8),
    ],
    key=["rows", "cols"],
)
@triton.jit
def linear_kernel(weight, x, residual, out, rows, cols, ROWS: tl.constexpr, COLS: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    products = tl.zeros((ROWS, COLS), tl.float32)
    for start in range(0, cols, COLS):
        col = start + tl.arange(0, COLS)
        inside = (row < rows)[:, None] & (col < cols)[None, :]
        tile = tl.load(weight + row[:, None] * cols + col[None, :], mask=inside, other=0.0)
        products += tile.to(tl.float32) * tl.load(x + col[None, :], mask=col[None, :] < cols, other=0.0)
    sums = tl.sum(products, axis=1)
    if residual is not None:
        sums += tl.load(residual + row, mask=row < rows)
    tl.store(out + row, sums, mask=row < rows)


def linear(weight, x, residual=None):
    rows, cols = weight.shape
    assert rows * cols < 2**31, "the kernel's offsets have 32 bits"
    out = x.new_empty(rows)
    linear_kernel[lambda meta: (triton.cdiv(rows, meta["ROWS"]),)](weight, x, residual, out, rows, cols)
    return out


@triton.jit
def rotate_kernel(
    qkv, frequencies, position, keys, values, HEADS: tl.constexpr, KV_HEADS: tl.constexpr, D: tl.constexpr
):
    """Rotates a query head in place, or a key head into the cache, beside its value."""
    head, i, now = tl.program_id(0), tl.arange(0, D // 2), tl.load(position)
    angle = now * tl.load(frequencies + i)
    low, high = tl.load(qkv + head * D + i), tl.load(qkv + head * D + D // 2 + i)
    low, high = low * tl.cos(angle) - high * tl.sin(angle), high * tl.cos(angle) + low * tl.sin(angle)
    if head < HEADS:
        tl.store(qkv + head * D + i, low)
        tl.store(qkv + head * D + D // 2 + i, high)
    else:
        slot = (now * KV_HEADS + head - HEADS) * D
        tl.store(keys + slot + i, low)
        tl.store(keys + slot + D // 2 + i, high)
        tl.store(values + slot + tl.arange(0, D), tl.load(qkv + (head + KV_HEADS) * D + tl.arange(0, D)))


@triton.jit
def attend_kernel(
    qkv,
    position,
    keys,
    values,
    out,
    scale,
    GROUP: tl.constexpr,
    KV_HEADS: tl.constexpr,
    D: tl.constexpr,
    BLOCK: tl.constexpr,
):
    head, i, length = tl.program_id(0), tl.arange(0, D), tl.load(position) + 1
    query = tl.load(qkv + head * D + i) * scale
    top, total, mixed = float("-inf"), 0.0, tl.zeros((D,), tl.float32)
    for start in range(0, length, BLOCK):
        time = start + tl.arange(0, BLOCK)
        slots, seen = (time[:, None] * KV_HEADS + head // GROUP) * D + i[None, :], time < length
        key = tl.load(keys + slots, mask=seen[:, None], other=0.0).to(tl.float32)
        value = tl.load(values + slots, mask=seen[:, None], other=0.0).to(tl.float32)
        scores = tl.where(seen, tl.sum(key * query[None, :], axis=1), float("-inf"))
        new_top = tl.maximum(top, tl.max(scores))
        fade, weights = tl.exp(top - new_top), tl.exp(scores - new_top)
        total = total * fade + tl.sum(weights)
        mixed = mixed * fade + tl.sum(weights[:, None] * value, axis=0)
        top = new_top
    tl.store(out + head * D + i, mixed / total)


def attend(qkv, frequencies, position, keys, values):
    _, kv_heads, d = keys.shape
    heads = qkv.numel() // d - 2 * kv_heads
    out = qkv.new_empty(heads * d)
    rotate_kernel[(heads + kv_heads,)](qkv, frequencies, position, keys, values, heads, kv_heads, d, num_warps=1)
    attend_kernel[(heads,)](qkv, position, keys, values, out, d**-0.5, heads // kv_heads, kv_heads, d, BLOCK=128)
    return out


@triton.jit
def gate_kernel(gate_and_up, out, width, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gate, up = tl.load(gate_and_up + i, mask=i < width), tl.load(gate_and_up + width + i, mask=i < width)
    tl.store(out + i, gate * tl.sigmoid(gate) * up, mask=i < width)


def gate(gate_and_up):
    width = gate_and_up.numel() // 2
    out = gate_and_up.new_empty(width)
    gate_kernel[(triton.cdiv(width, 512),)](gate_and_up, out, width, BLOCK=512)
    return out


@triton.jit
def advance_kernel(logits, tokens, position, vocabulary, BLOCK: tl.constexpr):
    best, best_token = tl.full((BLOCK,), float("-inf"), tl.float32), tl.zeros((BLOCK,), tl.int32)
    for start in range(0, vocabulary, BLOCK):
        token = start + tl.arange(0, BLOCK)
        scores = tl.load(logits + token, mask=token < vocabulary, other=float("-inf"))
        best, best_token = tl.maximum(best, scores), tl.where(scores > best, token, best_token)
    following = tl.load(position) + 1
    is_prompt = tl.load(tokens + following) >= 0
    tl.debug_barrier()  # every thread has read both
    tl.store(tokens + following, tl.min(tl.where(best == tl.max(best), best_token, vocabulary - 1)), mask=not is_prompt)
    tl.store(position, following)


def step(
    tokens, position, keys, values,
    frequencies, embedding, attention_norm, qkv, attention_out, mlp_norm, gate_up, down, final_norm, unembedding, eps,
):  # fmt: skip
    """Reads tokens[position], moves on by one, and returns the logits. A next token of -1 becomes the likeliest.

    The position is in device memory, so that one graph serves every step. The weights of the layers are stacked.
    """
    x = embed(embedding, tokens, position)
    for layer in range(qkv.shape[0]):
        projected = linear(qkv[layer], normalize(x, attention_norm[layer], eps))
        x = linear(attention_out[layer], attend(projected, frequencies, position, keys[layer], values[layer]), x)
        x = linear(down[layer], gate(linear(gate_up[layer], normalize(x, mlp_norm[layer], eps))), x)
    logits = linear(unembedding, normalize(x, final_norm, eps))
    advance_kernel[(1,)](logits, tokens, position, logits.numel(), BLOCK=16384, num_warps=16)
    return logits
