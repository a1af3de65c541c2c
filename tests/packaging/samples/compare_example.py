"""Compares the installed example with its own kernel file under the JIT, bit for bit. Prints a line a case."""

import math
import traceback
from functools import partial

import example_kernels as built
import kernels
import torch
import triton


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda", dtype=dtype)


def add(n, offset):
    x, y = random(n + offset)[offset:], random(n)
    ours, theirs = torch.zeros_like(y), torch.ones_like(y)
    built.add(x, y, ours)
    kernels.add[(triton.cdiv(n, 1024),)](x, y, theirs, n, BLOCK=1024)
    return ours, theirs


def add_on_cupy(n):
    import cupy

    x, y, theirs = random(n), random(n), random(n)
    kernels.add[(triton.cdiv(n, 1024),)](x, y, theirs, n, BLOCK=1024)
    arrays = [cupy.asarray(each.cpu().numpy()) for each in (x, y, torch.zeros_like(x))]
    built.add(*arrays)
    return torch.from_numpy(arrays[2].get()).cuda(), theirs


def softmax(rows, cols):
    x = random(rows, cols)
    ours, theirs = torch.zeros_like(x), torch.ones_like(x)
    built.softmax(x, ours)
    block = next(size for size in (256, 1024, 4096) if cols <= size)
    kernels.softmax[(rows,)](x, theirs, cols, cols, cols, BLOCK=block, num_warps=8 if block == 4096 else 4)
    return ours, theirs


def matmul(m, n, k):
    a, b = random(m, k, dtype=torch.half), random(k, n, dtype=torch.half)
    ours, theirs = a.new_zeros(m, n), a.new_ones(m, n)
    built.matmul(a, b, ours)
    config = kernels.matmul.configs[0]  # what a library runs until it is tuned
    grid = (triton.cdiv(m, config.kwargs["BM"]) * triton.cdiv(n, config.kwargs["BN"]),)
    kernels.matmul.fn[grid](a, b, theirs, m, n, k, *a.stride(), *b.stride(), *theirs.stride(), **config.all_kwargs())
    return ours, theirs


def attention(heads, length, head, dtype):
    q, k, v = (random(heads, length, head, dtype=dtype) for _ in range(3))
    ours, theirs = torch.zeros_like(q), torch.ones_like(q)
    built.attention(q, k, v, ours)
    grid = (triton.cdiv(length, 128), heads)
    kernels.attention[grid](q, k, v, theirs, length, 1 / math.sqrt(head), HEAD=head, BM=128, BN=64, num_warps=8)
    return ours, theirs


CASES = [
    partial(add, 1 << 20, 0),
    partial(add, 1001, 1),
    partial(add_on_cupy, 100_000),
    partial(softmax, 64, 1024),
    partial(softmax, 33, 201),  # at 200, wider loads than the JIT's would add in another order
    partial(softmax, 16, 4096),
    partial(matmul, 1024, 512, 768),
    partial(matmul, 1000, 512, 256),
    partial(attention, 4, 512, 64, torch.half),
    partial(attention, 2, 300, 128, torch.bfloat16),
]

torch.manual_seed(0)
for case in CASES:
    try:
        ours, theirs = case()
        same = torch.equal(ours.view(torch.uint8), theirs.view(torch.uint8))
        verdict = "equal" if same else f"differs by up to {(ours.float() - theirs.float()).abs().max().item()}"
    except Exception:
        verdict = traceback.format_exc()
    print(f"{case.func.__name__}{case.args}: {verdict}")
