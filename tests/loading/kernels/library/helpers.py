import functools
import math

import triton
import triton.language as tl
from triton.language import core

from . import constants
from .constants import SCALE


@triton.jit
def scaled(x, factor: tl.constexpr = SCALE):
    return x * factor


@triton.jit(noinline=True)
def plus_one(x):
    return x + 1


@triton.jit
def power(x, N: tl.constexpr):
    if N == 1:
        return x
    else:
        return x * power(x, N - 1)


@triton.jit
def relu(x):
    return tl.maximum(x, 0)


def make_adder(amount):
    amount = tl.constexpr(amount)

    @triton.jit
    def adder(x):
        return x + amount

    return adder


add_two, add_three = make_adder(2), make_adder(3)


@functools.cache
def _bits(n):
    return int(math.log2(n))


class Rules:
    bits = staticmethod(lambda n: _bits(n))


@triton.constexpr_function
def total(tile, limits, tuning, mode):
    assert mode.adds and isinstance(tile, constants.Tile)
    return Rules().bits(tile.area()) + limits.high + tuning.offset()


@core.builtin
def doubled(x, _semantic=None):
    return _semantic.add(x, x, True)


@core._aggregate
class Span:
    start: tl.tensor
    SIZE: tl.constexpr

    @triton.constexpr_function
    def __init__(self, start, SIZE):
        self.start = start
        self.SIZE = tl.constexpr(SIZE)

    @triton.jit
    def indices(self):
        return self.start + tl.arange(0, self.SIZE)
