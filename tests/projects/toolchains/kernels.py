import triton
import triton.language as tl


@triton.jit
def scale(x, factor, n):
    i = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.store(x + i, tl.load(x + i, i < n) * factor, i < n)
