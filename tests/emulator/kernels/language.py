"""Python's own constructs, which mean something else in a kernel, and the kinds of argument."""

import triton
import triton.language as tl
from triton.language import arange
from triton.language import constexpr as Constant
from triton.language.core import _aggregate as aggregate

THREE = tl.constexpr(3)
ORDER = tl.constexpr([1, 0])
WIDE = tl.constexpr(tl.int64)


@triton.jit
def loops(out, first, last):
    quotients, remainders = 0, 0
    for i in range(first, last):
        quotients += i // 3
        remainders += i % 3
    wide = tl.zeros((), tl.int64)
    for i in tl.range(last, first, -2, num_stages=2):
        wide += i.to(WIDE) << 33
    floored = 0
    for j in tl.static_range(-7, 0):
        floored += j // 3
    steps = 0
    while tl.condition(steps * steps < last):
        steps += 1
    tl.store(out, quotients)
    tl.store(out + 1, remainders)
    tl.store(out + 2, wide)
    tl.store(out + 3, floored)
    tl.store(out + 4, steps)
    tl.store(out + 5, (-7 if first < 0 else 7) // 2)
    tl.store(out + 6, min(first, last, 0) + max(first, THREE))
    tl.store(out + 7, (THREE * first).to(tl.int64) // 2 + WIDE.value.primitive_bitwidth)


@triton.jit
def early(x):
    if x < 0:
        return -7
    return 7


@triton.jit
def late(x):
    if x > 0:
        doubled = 2 * x
        return doubled, -9
    return -7, -9


@triton.jit
def by_mode(MODE: tl.constexpr):
    if MODE == 0:
        return -7
    if MODE == 1:
        return -9


@triton.jit
def by_type(x):
    if x.dtype.is_int():
        return -7
    else:
        return -9


@triton.jit
def with_default(MODE: tl.constexpr):
    if MODE == 0:
        return -7
    return -9


@triton.jit
def by_later_type(x):
    if x.dtype.is_int():
        return -7
    if x.dtype.is_floating():
        return -9


@triton.jit
def same_by_call(x):
    if x < 0:
        return -7
    return by_mode(0)


@triton.jit
def other_by_call(x, out):
    if x < 0:
        return 3
    tl.store(out, 99)
    while tl.atomic_add(out - 1000000, 1) == 0:
        pass
    return tl.load(out + 1000000)


@triton.jit
def in_a_loop(ROUNDS: tl.constexpr):
    for i in tl.static_range(ROUNDS):
        return i - 7


@triton.jit
def returns(out, x):
    tl.store(out, early(x) // 2)
    tl.store(out + 1, late(x)[0] % 4)
    tl.store(out + 2, with_default(0) // 2)
    tl.store(out + 3, late(x)[1] // 2)
    tl.store(out + 4, by_mode(0) // 2)
    tl.store(out + 5, by_type(x) // 2)
    tl.store(out + 6, by_later_type(x) // 2)
    tl.store(out + 7, same_by_call(x) // 2)
    tl.store(out + 8, in_a_loop(1) // 2)
    tl.store(out + 9, in_a_loop(2) // 2)
    tl.store(out + 10, (other_by_call(x, out) - 10) // 2)


@triton.jit
def constants(out):
    shape: tl.constexpr = tl.arange(0, 4).shape
    values = (1 << THREE, 100 >> THREE, -7 % THREE, 6 & THREE, 8 | THREE, 7 ^ THREE, 1 << shape[0])
    for at in tl.static_range(7):
        tl.store(out + at, values[at])
    tl.store(out + 7, tl.sum(tl.full((2,) + shape, 1, tl.int32)))  # noqa: RUF005
    tl.store(out + 8, ORDER == [1, 0])


@triton.jit
def annotations(out):
    aliased: Constant = -7
    tl.store(out, aliased // 2)
    declared: tl.constexpr
    declared = -6
    declared = declared - 1
    tl.store(out + 1, declared // 2)


@triton.jit
def logic(out, flag, BLOCK: tl.constexpr):
    i = arange(0, BLOCK.value)
    tl.store(out + i, i > 2 and i < 6)
    tl.store(out + BLOCK + i, i < 2 or i > 6 or BLOCK == 1)
    tl.store(out + 2 * BLOCK + i, not (i < 3))
    if flag and BLOCK > 1:
        tl.store(out + 3 * BLOCK + i, 7)


@aggregate
class Window:
    start: tl.tensor
    SIZE: tl.constexpr

    @triton.constexpr_function
    def __init__(self, start, SIZE):
        self.start = start
        self.SIZE = tl.constexpr(SIZE)

    @triton.jit
    def offsets(self):
        return self.start + tl.arange(0, self.SIZE)


@triton.jit
def optional(pair, bias, out, start, MODE: tl.constexpr, TYPE: tl.constexpr):
    offsets = Window(start, 8).offsets()
    total = tl.load(pair[0] + offsets) * pair[1]
    if bias is not None:
        total += tl.load(bias + offsets)
    if MODE == "negate":
        total = -total
    tl.store(out + offsets, total.to(TYPE))


@triton.jit
def scalars(out, a, b, c, d, e, f, g, h):
    values = (a, b, c, d, e, f, g, h)
    for at in tl.static_range(8):
        tl.store(out + at, values[at])


@triton.jit
def where_am_i(out):
    x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    at = (z * tl.num_programs(1) + y) * tl.num_programs(0) + x
    tl.store(out + at, 100 * x + 10 * y + z + 1000 * tl.target_info.cuda_capability_geq(9, 0))


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)
