"""Kinds of object that a constexpr may hold."""

import abc
import collections
import dataclasses
import enum
import functools
import math
import operator
import re

import triton
import triton.language as tl

FACTOR = 7


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Shape(enum.Enum):
    WIDE = (1, 8)

    def __init__(self, rows, columns):
        self.columns = columns


@dataclasses.dataclass(slots=True, frozen=True)
class Size:
    rows: int


@dataclasses.dataclass
class Scaled:
    value: int = 1

    def __post_init__(self):
        self.scaled = self.value * FACTOR


class Source(abc.ABC):
    @abc.abstractmethod
    def _read(self): ...


class Private(Source):
    __slots__ = ("value",)

    def __init__(self):
        self.value = 4

    def _read(self):
        return self.__secret()

    def __secret(self):
        return self.value


class Single:
    def __new__(cls):
        made = super().__new__(cls)
        made.factor = FACTOR
        return made


Single.ONE = Single()


def make_factorial():
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    return factorial


level, access, shape = Level.HIGH, Access.READ | Access.WRITE, Shape.WIDE
size, scaled, private, factorial = Size(3), Scaled(2), Private(), make_factorial()
increment, pattern, lowest = functools.partial(operator.add, 1), re.compile("a+"), -math.inf
ordered = collections.OrderedDict(b=1, a=2)
pointer, block, nan_rule = tl.pointer_type(tl.float16), tl.block_type(tl.float32, [4]), tl.PropagateNan.ALL


@triton.jit
def kernel(out):
    pass
