import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": 2**n}, num_warps=1 + (n > 6)) for n in (6, 7, 8)], key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def copy(x, out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, EVEN | (at < n)), at < n)


@triton.jit
def _rows(x, bias, stride, columns, BLOCK: tl.constexpr, NOTE: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x + tl.program_id(0) * stride + at, at < columns)
    if bias is not None:
        values += tl.load(bias + at, at < columns)
    tl.store(x + tl.program_id(0) * stride + at, values, at < columns)


@triton.jit
def halve(value):
    return value // 2


@triton.heuristics({"WIDE": lambda args: args["out"].shape[0] > 8, "SIZE": lambda args: max(args["n"], 16)})
@triton.jit
def load(out, pair, n, STEP: tl.constexpr, WIDE: tl.constexpr, SIZE: tl.constexpr):
    tl.store(out + tl.arange(0, SIZE), STEP(tl.load(pair[0]) + pair[1]) + WIDE)


def set_block(args):
    args["tiles"].block_shape = [args["ROWS"], 16]


@triton.autotune([triton.Config({"ROWS": rows}, pre_hook=set_block) for rows in (16, 32)], key=["n"])
@triton.jit
def clear(tiles, n, ROWS: tl.constexpr):
    tiles.store([tl.program_id(0) * ROWS, 0], tl.zeros([ROWS, 16], tl.float32))


def run_copy(x, out):
    size = x.numel()
    copy[lambda meta: (triton.cdiv(size, meta["BLOCK"]),)](x, out, size)


def run_rows(x, bias):
    rows, columns = x.shape
    block = triton.next_power_of_2(columns)
    _rows[(rows,)](x, bias, columns, columns, block, 'a "b"; ${c} \\ #[', num_warps=block // 32)
