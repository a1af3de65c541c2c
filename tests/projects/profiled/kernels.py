import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"BLOCK": 64}, num_warps=1),
    triton.Config({"BLOCK": 128}, num_warps=2),
    triton.Config({"BLOCK": 256}, num_warps=4),
    triton.Config({"BLOCK": 512}, num_warps=4),
]


@triton.autotune(CONFIGS, key=["n"])
@triton.jit
def double(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, at < n), at < n)


@triton.autotune(CONFIGS, key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def fill(out, n, VALUE: tl.constexpr, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if EVEN:
        tl.store(out + at, VALUE)
    else:
        tl.store(out + at, VALUE, at < n)


@triton.autotune(CONFIGS[:3], key=[])
@triton.heuristics({"WIDE": lambda args: args["n"] > 1000})
@triton.jit
def mark(out, n, BLOCK: tl.constexpr, WIDE: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 1 + WIDE, at < n)


@triton.autotune(
    [triton.Config({"K": k}, num_warps=4, num_stages=1) for k in (32, 64, 1024)],
    key=["n"],
)
@triton.jit
def product(a, b, out, n, K: tl.constexpr):
    """With K=1024 it needs 128 KiB of shared memory, which an sm_80 card has and an sm_86 card has not."""
    side, depth = tl.arange(0, 32), tl.arange(0, K)
    left = tl.load(a + side[:, None] * 1024 + depth[None, :], depth[None, :] < n, 0.0)
    right = tl.load(b + depth[:, None] * 32 + side[None, :], depth[:, None] < n, 0.0)
    tl.store(out + side[:, None] * 32 + side[None, :], tl.dot(left, right))
