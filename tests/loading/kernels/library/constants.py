import dataclasses
import enum
from typing import NamedTuple

import triton.language as tl

SCALE = tl.constexpr(3.0)
UNUSED = tl.constexpr(99)
ACCUMULATOR = tl.float32
SIZES = tl.constexpr((2, 4))


class Mode(enum.Enum):
    ADD = 1
    MULTIPLY = 2

    @property
    def adds(self):
        return self is Mode.ADD


class Tile(NamedTuple):
    rows: int
    columns: int = 8

    def area(self):
        return self.rows * self.columns


@dataclasses.dataclass(frozen=True)
class Limits:
    low: float
    high: float = 10.0
    steps: tuple = dataclasses.field(default_factory=tuple)


class Base:
    def offset(self):
        return 1


class Tuning(Base):
    SHIFT = 0

    def __init__(self, bias):
        self.bias = bias

    def offset(self):
        return super().offset() + self.bias + self.SHIFT

    def for_the_host(self):
        import a_module_that_is_not_installed

        return a_module_that_is_not_installed


Tuning.SHIFT = 100  # after the class body, so running that body again would miss it

MODE = tl.constexpr(Mode.ADD)
TILE = tl.constexpr(Tile(4))
LIMITS = tl.constexpr(Limits(-1.0))
TUNING = tl.constexpr(Tuning(5))
