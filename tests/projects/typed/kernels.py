import triton
import triton.language as tl


@triton.jit
def widen(x, out, BLOCK_SIZE):
    tl.store(out, tl.load(x).to(tl.float32) + BLOCK_SIZE)


@triton.jit
def rounded(like, out, R: tl.constexpr):
    tl.store(out, tl.load(out).to(R))


@triton.jit
def add(x, y, residual, out):
    total = tl.load(x).to(tl.float32) + tl.load(y).to(tl.float32)
    if residual is not None:
        total += tl.load(residual)
    tl.store(out, total)
