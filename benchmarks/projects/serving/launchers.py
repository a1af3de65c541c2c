"""The launches that benchmarks/serving.py times. Run as a program, it times the first call of fla's op."""

import importlib
import sys
import time

import torch
import triton
import triton.language as tl

DEVICE = "cuda"


@triton.jit
def four(x, out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, mask=at < n), mask=at < n)


# fmt: off
@triton.jit
def forty(
    p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14, p15,
    n0, n1, n2, n3, n4, n5, n6, n7, n8, n9, n10, n11, n12, n13, n14, n15,
    scale,
    C0: tl.constexpr, C1: tl.constexpr, C2: tl.constexpr, C3: tl.constexpr,
    C4: tl.constexpr, C5: tl.constexpr, C6: tl.constexpr,
):
    tl.store(p0, tl.load(p15) * scale + n15 + C6)
# fmt: on


def launches(block=16, dtype=torch.float32):
    """With another `block` or `dtype` than these, each is a miss."""
    x, out, *tensors = (torch.zeros(16, device=DEVICE, dtype=dtype) for _ in range(18))
    arguments = (*tensors, *range(16, 16 * 17, 16), 0.5, block, 2, 3, True, False, 64, 7)
    return {
        "4 arguments": lambda: four[(1,)](x, out, 16, BLOCK=block),
        "40 arguments": lambda: forty[(1,)](*arguments),
    }


def gated_delta_rule():
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule

    q, k, v = (torch.rand(1, 256, 4, 128, device=DEVICE, dtype=torch.bfloat16) / 16 for _ in range(3))
    g, beta = -torch.rand(1, 256, 4, device=DEVICE), torch.rand(1, 256, 4, device=DEVICE, dtype=torch.bfloat16)
    return lambda: chunk_gated_delta_rule(q, k, v, g, beta)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.path.insert(0, sys.argv[1])
        importlib.import_module("fast").aot_serve(on_miss="error")
    call = gated_delta_rule()
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    print("first call:", time.perf_counter() - start)
    for launch in launches().values():
        launch()
