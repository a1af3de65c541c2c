"""Kernels for the speed benchmark, beside those of the example."""

import importlib.util
from pathlib import Path

import triton
import triton.language as tl

_spec = importlib.util.spec_from_file_location("example", Path(__file__).parents[3] / "example_project/kernels.py")
example = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(example)

add, softmax, matmul = example.add, example.softmax, example.matmul.fn


@triton.jit
def layer_norm(x, weight, bias, out, stride, cols, eps, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    offsets, inside = tl.program_id(0) * stride + col, col < cols
    values = tl.load(x + offsets, mask=inside, other=0.0).to(tl.float32)
    centred = tl.where(inside, values - tl.sum(values) / cols, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred) / cols + eps)
    tl.store(out + offsets, normal * tl.load(weight + col, mask=inside) + tl.load(bias + col, mask=inside), mask=inside)


@triton.jit
def attention(
    q, k, v, out, heads, length, scale,
    q_batch, q_head, q_row, q_col, k_batch, k_head, k_row, k_col,
    v_batch, v_head, v_row, v_col, o_batch, o_head, o_row, o_col,
    HEAD: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr,
):  # fmt: skip
    """Causal flash attention with every stride passed, and the keys loaded already transposed."""
    batch, head = tl.program_id(1) // heads, tl.program_id(1) % heads
    rows, span, dims = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, BN), tl.arange(0, HEAD)
    q += batch * q_batch + head * q_head + rows[:, None] * q_row + dims[None, :] * q_col
    k += batch * k_batch + head * k_head + span[None, :] * k_row + dims[:, None] * k_col
    v += batch * v_batch + head * v_head + span[:, None] * v_row + dims[None, :] * v_col
    queries = tl.load(q, mask=rows[:, None] < length, other=0.0)
    peak, weight = tl.full((BM,), float("-inf"), tl.float32), tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, HEAD), tl.float32)
    for first in range(0, tl.minimum((tl.program_id(0) + 1) * BM, length), BN):
        cols = first + span
        scores = tl.dot(queries, tl.load(k + first * k_row, mask=cols[None, :] < length, other=0.0)) * scale
        scores = tl.where(cols[None, :] <= rows[:, None], scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shares, shrink = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        values = tl.load(v + first * v_row, mask=cols[:, None] < length, other=0.0)
        total = tl.dot(shares.to(values.dtype), values, total * shrink[:, None])
        peak, weight = new_peak, weight * shrink + tl.sum(shares, 1)
    out += batch * o_batch + head * o_head + rows[:, None] * o_row + dims[None, :] * o_col
    tl.store(out, total / weight[:, None], mask=rows[:, None] < length)


def autotuned(kernel, key, names, *rows):
    options = ("num_warps", "num_stages")
    configs = [dict(zip(names.split(), row, strict=True)) for row in rows]
    return triton.autotune(
        [
            triton.Config({n: v for n, v in c.items() if n not in options}, **{n: c[n] for n in options if n in c})
            for c in configs
        ],
        key=key,
    )(kernel)


tuned_add = autotuned(add, ["n"], "BLOCK num_warps", (128, 4), (1024, 4), (4096, 8))
tuned_softmax = autotuned(softmax, ["cols"], "num_warps", (2,), (8,), (16,))
tuned_layer_norm = autotuned(layer_norm, ["cols"], "num_warps", (2,), (8,), (16,))
tuned_attention = autotuned(attention, ["length"], "BM BN num_warps", (64, 32, 4), (64, 64, 4), (128, 64, 8))
tuned_matmul = autotuned(
    matmul,
    ["M", "N", "K", "stride_bk"],
    "BM BN BK num_warps num_stages",
    (64, 64, 64, 4, 4),
    (128, 128, 64, 4, 4),
    (128, 256, 64, 8, 3),
    (16, 32, 256, 2, 4),
)
