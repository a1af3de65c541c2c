import triton
import triton.language as tl
from helper import answer


@triton.jit
def put(out):
    tl.store(out, answer() + 100)
