"""A package as it is before anyone thinks of building it: kernels, and the Python that launches them."""

import enum
from typing import NamedTuple

import triton
import triton.language as tl
from triton.runtime import Autotuner
from triton.tools.tensor_descriptor import TensorDescriptor

OFFSET = tl.constexpr(3)
log = []


@triton.jit
def shifted(value):
    return value + OFFSET


@triton.jit
def negated(value):
    return -value


@triton.jit
def scale(x, out, n, factor=2.0, bias=None, STEP: tl.constexpr = 1, BLOCK: tl.constexpr = 16):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = shifted(tl.load(x + at, mask=at < n) * factor) + STEP
    if bias is not None:
        value += tl.load(bias)
    tl.store(out + at, value, mask=at < n)


class Span(NamedTuple):
    start: int
    step: int


class Sign(enum.Enum):
    PLUS = 1
    MINUS = -1


SIGN = Sign.MINUS


@triton.jit
def gather(pointers, span, APPLY: tl.constexpr, SIGN: tl.constexpr, TYPE: tl.constexpr, NAME: tl.constexpr):
    at = tl.arange(0, 4)
    value = APPLY(tl.load(pointers[0] + span.start + at * span.step).to(TYPE))
    tl.static_assert(NAME != "never")
    tl.store(pointers[1] + at, value)


@triton.jit(do_not_specialize=["wide"])
def widths(out, wide, small: tl.int8, half: tl.float16, double: tl.float64, flag):
    tl.store(out, wide.to(tl.float64))
    tl.store(out + 1, small.to(tl.float64))
    tl.store(out + 2, half.to(tl.float64))
    tl.store(out + 3, double)
    tl.store(out + 4, flag.to(tl.float64))


class Counting(Autotuner):
    def run(self, *args, **kwargs):
        log.append("run")
        return super().run(*args, **kwargs)


def at_most_n(configs, named, **keywords):
    return [config for config in configs if config.kwargs["BLOCK"] <= (named | keywords)["n"]] or configs[:1]


@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def _total(x, out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out, tl.sum(tl.load(x + at) if EVEN else tl.load(x + at, mask=at < n, other=0)))


total = Counting(
    _total,
    _total.arg_names,
    [triton.Config({"BLOCK": size}, num_warps=1) for size in (16, 32, 64, 128)],
    ["n"],
    ["out"],
    None,
    prune_configs_by={"early_config_prune": at_most_n},
    cache_results=True,
)
del _total


def set_rows(named):
    named["source"].block_shape = [named["ROWS"], 16]


@triton.autotune([triton.Config({"ROWS": rows}, pre_hook=set_rows) for rows in (2, 4)], key=[])
@triton.jit
def tiles(source, out, ROWS: tl.constexpr):
    row = tl.program_id(0) * ROWS
    tl.store(out + (row + tl.arange(0, ROWS))[:, None] * 16 + tl.arange(0, 16), source.load([row, 0]))


def copy_tiles(x, out):
    source = TensorDescriptor(x, list(x.shape), [16, 1], [1, 16])
    tiles[lambda meta: (x.shape[0] // meta["ROWS"],)](source, out)


@triton.jit
def own_descriptor(x, out):
    source = tl.make_tensor_descriptor(x, [4, 16], [16, 1], [4, 16])
    tl.store(out + tl.arange(0, 4)[:, None] * 16 + tl.arange(0, 16), source.load([0, 0]))


def sum_into(x, out):
    total[lambda meta: (triton.cdiv(x.shape[0], meta["BLOCK"]),)](x, out, x.shape[0])


@triton.autotune([triton.Config({"BLOCK": size}, num_warps=1) for size in (16, 32, 64)], key=["n"])
@triton.jit
def fill(out, n, value, MODE: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, value + MODE, mask=at < n)


class Limits:
    MOST = 5


@triton.constexpr_function
def most():
    return Limits.MOST


@triton.jit
def unusual(out, STEPS: tl.constexpr, spare: tl.pointer_type(tl.float32) = None, num_warps: tl.constexpr = 2):
    tl.store(out, STEPS[0](tl.full([], -3.0, tl.float32)) + most() + 10 * num_warps)


BY_NAME = {"unusual": unusual}
del unusual


@triton.jit
def stamp(out, value):
    tl.store(out, value)
