"""Kernels whose results depend on how a value reaches a parameter."""

import collections
import enum
from typing import NamedTuple

import triton
import triton.language as tl


@triton.jit
def sign(x, out, tiny=1e-8):
    i = tl.arange(0, 4)
    value = tl.load(x + i)
    tl.store(out + i, value / (tl.abs(value) + tiny))


@triton.jit
def amplify(x, out, gain=3):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(x + i) * gain)


@triton.jit
def amplify_bytes(x, out, gain=tl.constexpr(3)):  # noqa: B008
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(x + i) * gain)


class Gain(enum.IntEnum):
    LOW = 2
    HIGH = 3


Gains = collections.namedtuple("Gains", "low high")


@triton.autotune([triton.Config({"gains": Gains(Gain.LOW, Gain.HIGH)})], key=[])
@triton.jit
def amplify_by_name(x, out, gains, low=Gain.LOW):
    values = tl.load(x + tl.arange(0, 4))
    tl.store(out + tl.arange(0, 4), values * gains.high + values * low - 2 * values.to(tl.int32))


@triton.jit
def unannotated_block(x, out, BLOCK=4, gains=(2, 3)):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i) * gains[1])


@triton.heuristics({"FLAG": lambda args: bool(args["FLAG"]), "SIZE": lambda args: triton.next_power_of_2(args["SIZE"])})
@triton.jit
def tidied(out, FLAG: tl.constexpr, SIZE: tl.constexpr):
    tl.store(out, SIZE if FLAG else -SIZE)


class Steps(NamedTuple):
    first: int
    step: int


class Walk(NamedTuple):
    source: object
    steps: Steps


@triton.jit
def gather(x, out, steps):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(x + steps.first + i * steps.step))


@triton.jit
def walk(out, how: "Walk"):
    gather(how.source, out, how.steps)


@triton.jit
def add_maybe(x, residual, out):
    value = tl.load(x)
    if residual is not None:
        value += tl.load(residual)
    tl.store(out, value)


@triton.jit
def midpoint(out, n, m):
    tl.store(out, (n - 2) // 2)
    tl.store(out + 1, (n - m - m) % 4)


@triton.jit
def brighten(x, out, n):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(x + i) + n)
