import triton
import triton.language as tl


@triton.autotune(
    [triton.Config({"BLOCK": 1024, "TAG": tag}, num_warps=4) for tag in range(25)],
    key=["n"],
)
@triton.jit
def among_many(x, y, out, n, BLOCK: tl.constexpr, TAG: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    tl.store(out + offsets, tl.load(x + offsets, mask=inside) + tl.load(y + offsets, mask=inside) * TAG, mask=inside)
