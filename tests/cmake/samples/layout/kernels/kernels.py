import triton
import triton.language as tl


@triton.jit
def put(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)
