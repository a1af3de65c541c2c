import triton
import triton.language as tl


@triton.jit
def gather(x, out, n, step, BLOCK: tl.constexpr):
    """out[i] = x[i * step] + BLOCK, so that the result shows which algo ran."""
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    tl.store(out + offsets, tl.load(x + offsets * step, mask=inside) + BLOCK, mask=inside)


@triton.jit
def middle(out, B: tl.constexpr, n, m):
    tl.store(out, B * 10000 + n * 100 + m)


@triton.jit
def store_scalars(out, single, half, stream, one):
    tl.store(out, single)
    tl.store(out + 1, half.to(tl.float32))
    tl.store(out + 2, (stream + one).to(tl.float32))


scalars = store_scalars


@triton.autotune([triton.Config({"STEP": -1}, num_warps=2), triton.Config({"STEP": 4}, num_warps=8)], key=[])
@triton.heuristics({"EVEN": lambda args: args["n"] % 2 == 0})
@triton.jit
def constants(
    out,
    n,
    FLAG: tl.constexpr,
    NOTHING: tl.constexpr,
    MODE: tl.constexpr,
    TYPE: tl.constexpr,
    SCALE: tl.constexpr,
    STEP: tl.constexpr,
    EVEN: tl.constexpr,
):
    if FLAG and NOTHING is None and MODE == "relu":
        tl.store(out, TYPE.primitive_bitwidth * SCALE + STEP + (100 if EVEN else 0))


@triton.jit
def descriptors(row, tile, out):
    """out (8 x 8) = tile + row"""
    target = tl.make_tensor_descriptor(out, [8, 8], [8, 1], [8, 8])
    target.store([0, 0], tile.load([0, 0]) + row.load([0])[None, :])


@triton.jit
def pair(parts, rows, columns):
    tl.store(parts[0], parts[1])
