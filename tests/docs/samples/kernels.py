"""Kernels with the names and parameters that the manual takes for granted, as small as they can be."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


@triton.autotune([triton.Config({"BLOCK": 64}, num_warps=1), triton.Config({"BLOCK": 256}, num_warps=2)], key=["n"])
@triton.jit
def copy(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def softmax(x, out, cols, BLOCK: tl.constexpr):
    tl.store(out, BLOCK)


@triton.autotune([triton.Config({"BM": size, "BN": size}) for size in (16, 32)], key=["M"])
@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr):
    tl.store(c, M)


@triton.autotune([triton.Config({"BM": 16, "BN": 16, "SPLIT": 2})], key=["M"], reset_to_zero=["c"])
@triton.jit
def split_k(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, SPLIT: tl.constexpr):
    tl.store(c + tl.program_id(1), 7.0)
