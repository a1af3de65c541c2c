"""Hints: what a signature says about the value of an integer or an address."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

ONE = 1
MULTIPLES = (16,)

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
