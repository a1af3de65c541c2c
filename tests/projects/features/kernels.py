import triton
import triton.language as tl


@triton.heuristics({"HAS_BIAS": lambda args: args["bias"] is not None})
@triton.autotune([triton.Config({"BLOCK": 32}, num_warps=1), triton.Config({"BLOCK": 128}, num_warps=2)], key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def affine(x, bias, factor, out, n, BLOCK: tl.constexpr, HAS_BIAS: tl.constexpr, EVEN: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = None if EVEN else offsets < n
    values = tl.load(x + offsets, mask=inside)
    if factor is not None:
        values *= factor
    if HAS_BIAS:
        values += tl.load(bias + offsets, mask=inside)
    tl.store(out + offsets, values, mask=inside)


@triton.jit
def chosen(x, out, NEGATE: tl.constexpr, SHIFT: tl.constexpr, SCALE: tl.constexpr, ACT: tl.constexpr):
    values = tl.load(x + tl.arange(0, 4)).to(tl.float32) * SCALE + SHIFT
    if NEGATE:
        values = -values
    if ACT == "relu":
        values = tl.maximum(values, 0)
    tl.store(out + tl.arange(0, 4), values)


@triton.jit
def rounded(out, value, TYPE: tl.constexpr):
    tl.store(out, value.to(TYPE).to(tl.float32))


@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["cols"])})
@triton.jit
def row_sums(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0), tl.sum(tl.load(x + tl.program_id(0) * cols + col, mask=col < cols, other=0.0)))


@triton.jit
def nested(pointers, sizes, SHAPE: tl.constexpr):
    total = sizes[0] * 1000 + sizes[1][0] * 100 + sizes[1][1] * 10 + SHAPE[1]
    if pointers[1] is not None:
        total += tl.load(pointers[1])
    tl.store(pointers[0] + tl.program_id(0), total)


@triton.jit(do_not_specialize=["loose"])
def annotated(out, wide: tl.int64, loose, widened: tl.int64, offset=5, num_stages: tl.constexpr = 1):
    tl.store(out, wide + loose + widened * 2**20 + offset * 100 + num_stages * 1000)


@triton.jit
def count_blocks(out):
    tl.store(out, tl.num_programs(0))
    tl.store(out + 1, tl.num_programs(1))


def only_tall(configs, named_args, **kwargs):
    return [config for config in configs if config.kwargs["BM"] >= config.kwargs["BN"]]


@triton.autotune(
    [triton.Config({"BM": bm, "BN": bn}) for bm, bn in [(512, 1024), (16, 16), (64, 32), (256, 64)]],
    key=["n"],
    prune_configs_by={"early_config_prune": only_tall},
    reset_to_zero=["calls"],
)
@triton.jit
def tiles(out, calls, n, BM: tl.constexpr, BN: tl.constexpr):
    """Says which config ran."""
    if tl.program_id(0) == 0:
        tl.store(out, BM)
        tl.atomic_add(calls, 1)


@triton.jit
def spin(out, n, WORK: tl.constexpr):
    """Takes time in proportion to n * WORK."""
    value = tl.load(out + 1)
    for _ in range(n * WORK):
        value = tl.sin(value) + 1
    tl.store(out + 1, value)
    tl.store(out, WORK)


@triton.jit
def double(x):
    return 2 * x


@triton.jit
def apply(out, value, FUNCTION: tl.constexpr):
    tl.store(out, FUNCTION(value))


@triton.jit
def transpose(x, y, rows, cols, step_a, step_b, step_c, step_d, BLOCK: tl.constexpr):
    """Its strides' names say nothing."""
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    col = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    inside = (row < rows) & (col < cols)
    tl.store(y + col * step_c + row * step_d, tl.load(x + row * step_a + col * step_b, mask=inside), mask=inside)


@triton.jit
def stepped(x, extra, step, MODE: tl.constexpr):
    """Only `step` makes its offsets 64 bits wide."""
    offsets = tl.program_id(0) * step * 256 + tl.arange(0, 256) * step
    values = tl.load(x + offsets)
    if MODE:
        values += tl.load(extra + tl.arange(0, 256))
    tl.store(x + offsets, values)
