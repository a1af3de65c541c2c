"""Autotuned kernels. On the emulator a launch takes time in proportion to its blocks."""

import triton
import triton.language as tl

BLOCKS = [triton.Config({"BLOCK": block}, num_warps=1) for block in (32, 128)]


@triton.autotune(BLOCKS, key=["n"], reset_to_zero=["total"], restore_value=["x"])
@triton.jit
def drain(total, x, steps, n, BLOCK: tl.constexpr):
    """Adds x to `total`, then doubles it. Counts the launch in `steps`."""
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets, mask=offsets < n, other=0)
    tl.atomic_add(total, tl.sum(values.to(tl.int32)))
    tl.store(x + offsets, 2 * values, mask=offsets < n)
    if steps is not None and tl.program_id(0) == 0:
        tl.atomic_add(steps, 1)


@triton.autotune(BLOCKS, key=["rows", "cols"])
@triton.jit
def tell(out, rows, cols, BLOCK: tl.constexpr):
    """Says which config ran."""
    tl.store(out + tl.arange(0, BLOCK), BLOCK)
