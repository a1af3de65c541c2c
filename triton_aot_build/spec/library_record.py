"""The part of a profile that holds the calls of built libraries. They are in a declaration's terms, not the JIT's."""

from dataclasses import dataclass
from typing import Literal

from ..support.errors import BuildError, shorten
from .constants import Constant, parse_constant
from .hints import MULTIPLES, ONE, Assumptions
from .text import split_list

GIVEN = "given"  # of an optional argument

_HINTS = {str(value): value for value in (*MULTIPLES, ONE)}


@dataclass(frozen=True)
class LibraryCall:
    """The calls of a declared kernel that no variant could tell apart."""

    entry_point: Literal["plain", "algo", "tune"]
    choices: str = ""  # with each optional argument, as None or given
    hints: str = ""  # all that hold, whether or not they matter
    algo: int | None = None  # that ran, won or was asked for
    constants: str = ""  # of that algo, as the log has them
    keys: tuple[dict[str, int], ...] = ()  # at which it won

    @property
    def is_winner(self) -> bool:
        return self.entry_point == "tune" and self.algo is not None

    def read_choices(self) -> dict[str, Constant]:
        pairs = _pairs(self.choices, "=", "T=tl.float16, bias=None")
        return {name: GIVEN if text == GIVEN else parse_constant(text) for name, text in pairs.items()}

    def read_hints(self) -> Assumptions:
        pairs = _pairs(self.hints, ":", "x:16, n:8")
        if wrong := [f"{name}:{text}" for name, text in pairs.items() if text not in _HINTS]:
            raise BuildError(f"'{shorten(wrong[0])}' is not a hint of one call.", "Keep only :16, :8, :4, :2 and :1.")
        return {name: _HINTS[text] for name, text in pairs.items()}


@dataclass(frozen=True)
class LibraryArch:
    arch: str
    calls: tuple[LibraryCall, ...] = ()


@dataclass(frozen=True)
class LibraryRecord:
    name: str  # as declared, without the prefix; `function/kernel` inside a function
    arguments: tuple[str, ...]  # of its C function
    archs: tuple[LibraryArch, ...] = ()


def hints_text(hints: Assumptions) -> str:
    return ", ".join(f"{name}:{value}" for name, value in hints.items())


def _pairs(text: str, separator: str, example: str) -> dict[str, str]:
    pairs = {}
    for item in split_list(text):
        name, _, value = (part.strip() for part in item.partition(separator))
        if not name or not value:
            raise BuildError(f"'{shorten(item)}' is not of the form name{separator}value.", f'Write "{example}".')
        if name in pairs:
            raise BuildError(f"'{shorten(text)}' sets one name twice.")
        pairs[name] = value
    return pairs
