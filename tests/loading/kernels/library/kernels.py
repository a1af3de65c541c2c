import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.language.extra.libdevice import rsqrt

from . import constants, helpers
from .constants import LIMITS, MODE, TILE, TUNING
from .helpers import Span, add_three, add_two, doubled, total

x = object()  # a kernel's local of the same name must not drag this in
BIAS = tl.constexpr(7)


@triton.jit
def through_modules(out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x = helpers.scaled(tl.load(out + i)).to(constants.ACCUMULATOR)
    tl.store(out + i, helpers.power(x, 2) + constants.SIZES[1])


@triton.jit
def through_closures(out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, add_three(add_two(tl.load(out + i)) * 10))


@triton.jit
def through_objects(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), total(TILE, LIMITS, TUNING, MODE))


@triton.jit
def through_an_aggregate(out, BLOCK: tl.constexpr):
    i = Span(tl.program_id(0), BLOCK).indices()
    tl.store(out + i, doubled(rsqrt(tl.load(out + i))))


@triton.jit(repr=lambda specialization: f"named_{BIAS.value}")
def with_flags(out, BLOCK: tl.constexpr):
    tl.store(out, helpers.plus_one(tl.load(out)))


@triton.jit
def global_until_assigned(out, BLOCK: tl.constexpr):
    if BLOCK > 1024:
        BIAS: tl.constexpr = 1
    tl.store(out, BIAS)


@triton.jit
def by_target(out, BLOCK: tl.constexpr):
    tl.store(out, 90 if tl.target_info.cuda_capability_geq(9) else 80)


@gluon.jit
def in_gluon(out, BLOCK: gl.constexpr):
    layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    gl.store(out + gl.arange(0, BLOCK, layout), BIAS)
