"""Hints: what a signature says about the value of an integer or an address."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

ONE = 1
MULTIPLES = (16, 8, 4, 2)
BITS_PER_ARGUMENT = 5

# What a variant assumes of each argument: ONE, or that it is a multiple of the number. An address counts bytes.
Assumptions: TypeAlias = dict[str, int]


@dataclass(frozen=True)
class Hint:
    kind: Literal["none", "promise", "likely", "any"]
    value: int = 0  # of a promise or a likely value: ONE, or one of MULTIPLES

    def __bool__(self) -> bool:
        return self.kind != "none"

    def __str__(self) -> str:
        return {"none": "", "promise": f"{self.value}", "likely": f"{self.value}?", "any": "any"}[self.kind]


NO_HINT = Hint("none")
ANY = Hint("any")
_WITH_A_VALUE = [hint for value in (*MULTIPLES, ONE) for hint in (Hint("promise", value), Hint("likely", value))]
BY_SPELLING = {str(hint): hint for hint in (*_WITH_A_VALUE, ANY)}


def promise(value: int) -> Hint:
    """With 0, nothing is promised."""
    return Hint("promise", value) if value else NO_HINT


def implies(known: Assumptions, assumed: Assumptions) -> bool:
    """Whether every call that meets `known` also meets `assumed`."""
    return all(not bits_of(value) & ~bits_of(known.get(name, 0)) for name, value in assumed.items())


def bits_of(value: int) -> int:
    """One bit each for being a multiple of 2, 4, 8 and 16, and a fifth for being 1. The runtime tests the same."""
    return 16 if value == ONE else max(value - 1, 0)


def as_bits(assumptions: Assumptions, positions: Mapping[str, int]) -> int:
    return sum(bits_of(value) << BITS_PER_ARGUMENT * positions[name] for name, value in assumptions.items())
