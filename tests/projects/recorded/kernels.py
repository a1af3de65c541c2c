import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, K, a_row, a_column, b_row, b_column, stamp):
    rows, depth = tl.arange(0, 32), tl.arange(0, 32)
    total = tl.zeros((32, 32), tl.float32)
    for start in range(0, K, 32):
        k = start + depth
        left = tl.load(a + rows[:, None] * a_row + k[None, :] * a_column, k[None, :] < K, 0.0)
        right = tl.load(b + k[:, None] * b_row + rows[None, :] * b_column, k[:, None] < K, 0.0)
        total += tl.dot(left, right)
    tl.store(c + rows[:, None] * 32 + rows[None, :], total + stamp)


@triton.autotune([triton.Config({"BLOCK": block}, num_warps=1) for block in (128, 256, 512)], key=["n"])
@triton.jit
def scale(x, bias, n, MODE: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at) * (2 if MODE == "twice" else 3)
    if bias is not None:
        values += tl.load(bias)
    tl.store(x + at, values, at < n)


@triton.jit
def clear(x, n):
    at = tl.arange(0, 512)
    tl.store(x + at, 0, at < n)
