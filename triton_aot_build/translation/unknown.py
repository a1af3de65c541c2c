"""Values that the build cannot know: what a mocked module gives, an SM count, the result of GPU work.

Arithmetic on one gives another. Whatever needs its actual value, such as a branch or `int()`,
abandons the top-level statement, whose results then become unknown too (see statements.py).
"""

import abc
import sys
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from ..capsule.libraries import is_users_file
from ..support.errors import BuildError
from ..triton_api import versions

MAIN_GUARD = 'if __name__ == "__main__":'


@dataclass(frozen=True)
class Reason:
    what: str  # completes "depends on ..."
    fix: str
    place: str = ""  # the first statement that could not run because of it

    def at(self, place: str) -> "Reason":
        return self if self.place else replace(self, place=place)


GPU_WORK = Reason(
    "GPU work, which the build does not run",
    f"Keep that work apart from what the kernel needs, best under `{MAIN_GUARD}`.",
)


class Undecidable(BaseException):
    """Not an Exception, so that `except Exception: use_a_default()` does not turn it into a guess."""


pending_reasons: list[Reason] = []  # each one raised, until the statement that raised it is dealt with
_invalidated: dict[int, tuple[object, Reason]] = {}

# These compare and test the objects in annotations and attributes, and decide nothing for the user.
_INTROSPECTING_MODULES = (
    "typing",
    "typing_extensions",
    "dataclasses",
    "inspect",
    "functools",
    "abc",
    versions.JIT_MODULE,
)


def give_up(reason: Reason) -> NoReturn:
    pending_reasons.append(reason)
    raise Undecidable(reason)


def invalidate(value: object, reason: Reason) -> None:
    """Marks a real object that an abandoned statement might have changed."""
    _invalidated.setdefault(id(value), (value, reason))


def why_unknown(value: object) -> Reason | None:
    if isinstance(value, UnknownValue):
        return value._unknown_reason
    return _invalidated[id(value)][1] if id(value) in _invalidated else None


def require_known(value: object, where: str) -> None:
    if reason := why_unknown(value):
        raise refusal(where, reason)


def refusal(where: str, reason: Reason) -> BuildError:
    return BuildError(
        f"{where} depends on {reason.what}{f' (see {reason.place})' if reason.place else ''}.", reason.fix
    )


def card_property(name: str) -> "UnknownValue":
    what = "the SM count" if "processor_count" in name else f"the card's {name}"
    return (SmCount if "processor_count" in name else UnknownValue)(
        Reason(
            f"{what}, which differs between cards of one architecture",
            "Pass it as an argument, or give the values with CONFIGS or HEURISTICS. GRID can use num_sms.",
        )
    )


def _for_introspection() -> bool:
    return sys._getframe(2).f_globals.get("__name__") in _INTROSPECTING_MODULES


class _UnknownBaseType(abc.ABCMeta):
    def __getattr__(cls, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(cls._unknown_base, name)

    def __getitem__(cls, parameters: object) -> type:
        return cls  # the base may be generic


class UnknownValue:
    _unknown_reason: Reason

    def __init__(self, reason: Reason) -> None:
        self._unknown_reason = reason

    def __repr__(self) -> str:
        return self._give_up() if is_users_file(sys._getframe(1).f_code.co_filename) else "<UnknownValue>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return self._attribute(name)

    def _attribute(self, name: str) -> object:
        return self._derive()

    def _derive(self, *arguments: object, **keywords: object) -> "UnknownValue":
        return UnknownValue(self._unknown_reason)

    def _give_up(self, *arguments: object) -> NoReturn:
        give_up(self._unknown_reason)

    def __bool__(self) -> bool:
        return _for_introspection() or self._give_up()

    def __hash__(self) -> int:
        return id(self) if _for_introspection() else self._give_up()

    def __eq__(self, other: object) -> Any:
        return self is other if _for_introspection() else self._derive()

    def __str__(self) -> str:
        name: str = vars(self).get("__name__", "")
        return name.rpartition(".")[2] if _for_introspection() else self._give_up()

    def __deepcopy__(self, memo: object) -> "UnknownValue":
        return self

    def __mro_entries__(self, bases: object) -> tuple[type]:
        """A class may derive from it, and still hold kernels."""
        members = {
            "_unknown_base": self,
            "__init_subclass__": lambda cls, **keywords: None,
            "__new__": lambda cls, *arguments, **keywords: self._derive(),
        }
        base = _UnknownBaseType("UnknownValue", (), members)
        invalidate(base, self._unknown_reason)
        return (base,)


class SmCount(UnknownValue):
    """The count itself, which a traced function can still take as a run-time value."""


_BINARY = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_UNARY = "neg pos abs invert round floor ceil trunc"
for _name in f"{_BINARY} r{_BINARY.replace(' ', ' r')} {_UNARY} ne lt le gt ge call getitem".split():
    setattr(UnknownValue, f"__{_name}__", UnknownValue._derive)
for _name in (
    *("int", "float", "complex", "index", "format", "bytes", "fspath", "len", "iter", "contains"),
    *("setitem", "delitem", "enter", "exit", "instancecheck", "subclasscheck"),
):
    setattr(UnknownValue, f"__{_name}__", UnknownValue._give_up)
