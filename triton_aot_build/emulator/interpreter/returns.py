"""What a jit function returns.

From Triton 3.7, a returned constant stays one only if every `return` that is compiled gives the same. Otherwise it
becomes a tensor, which divides differently. So the `return` that runs is told of all the others.
"""

from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from ..status import unsupported
from .semantics import assigned, plain

Thunk = Callable[[], Any]
Guard = tuple[bool, tuple[Thunk, ...]]  # the branch of an `if`, and the ways to learn its condition

_ALWAYS_TENSORS = triton.__version__.startswith("3.6.")
_UNKNOWN = object()


def returned(value: Any, *others: tuple[tuple[Guard, ...], Any]) -> Any:
    """Each of `others` is the branches that a `return` is in, and its value: a thunk, a tuple of them, or None."""
    if _ALWAYS_TENSORS:
        return assigned(value)
    if type(value) is tl.tensor:
        return value
    rivals = [(_is_compiled(guards), other) for guards, other in others]
    return _merged(value, [(compiled, other) for compiled, other in rivals if compiled is not False])


def _merged(value: Any, rivals: list[tuple[bool | None, Any]]) -> Any:
    constant = plain(value)
    if rivals and isinstance(constant, tuple | tl.tuple):
        items = [_merged(item, [(c, _item(other, at)) for c, other in rivals]) for at, item in enumerate(constant)]
        return type(constant)(*items) if hasattr(constant, "_fields") else tuple(items)
    if not isinstance(constant, bool | int | float):
        return value
    differing = [compiled for compiled, other in rivals if not _equals(_peek(other), constant)]
    if any(differing):
        return assigned(constant)
    if differing and constant < 0:
        raise unsupported(f"returning {constant} where only the compiler can tell if another 'return' is compiled too")
    return value


def _is_compiled(guards: tuple[Guard, ...]) -> bool | None:
    """None if we cannot tell."""
    answer: bool | None = True
    for branch, ways in guards:
        condition = _peek(*ways)
        if condition is _UNKNOWN:
            answer = None
        elif not isinstance(condition, tl.tensor) and bool(condition) != branch:
            return False
    return answer


def _peek(*ways: Any) -> Any:
    for way in filter(callable, ways):
        try:
            return plain(way())
        except Exception:  # it was not meant to run: its names may have no values yet
            continue
    return _UNKNOWN


def _item(other: Any, at: int) -> Any:
    return other[at] if isinstance(other, tuple) and at < len(other) else lambda: other()[at]


def _equals(other: Any, constant: float) -> bool:
    return isinstance(other, bool | int | float) and other == constant
