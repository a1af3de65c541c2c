"""The operators that heuristics and expressions may use: what each does in Python, and how C writes it."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Operator:
    python: Callable[..., Any]
    c_symbol: str = ""  # where C's own operator gives Python's result
    c_function: str = ""  # the runtime's checked function, where it does not
    bounded: Callable[..., Any] | None = None  # folds constants where Python's might take for ever, or warn
    python_only: bool = False  # the translator works it out or rewrites it; expressions cannot apply it


def _power(base: int, exponent: int) -> int:
    if exponent < 0 or (exponent > 64 and abs(base) > 1):
        raise OverflowError
    return int(base**exponent)


OPERATORS: dict[type, Operator] = {
    ast.Add: Operator(operator.add, c_function="add"),
    ast.Sub: Operator(operator.sub, c_function="subtract"),
    ast.Mult: Operator(operator.mul, c_function="multiply"),
    ast.FloorDiv: Operator(operator.floordiv, c_function="floor_divide"),
    ast.Mod: Operator(operator.mod, c_function="modulo"),
    ast.Pow: Operator(operator.pow, c_function="power", bounded=_power),
    ast.LShift: Operator(operator.lshift, c_function="shift_left", bounded=lambda value, by: value << min(by, 64)),
    ast.RShift: Operator(operator.rshift, c_function="shift_right"),
    ast.BitAnd: Operator(operator.and_, "&"),
    ast.BitOr: Operator(operator.or_, "|"),
    ast.BitXor: Operator(operator.xor, "^"),
    ast.USub: Operator(operator.neg),
    ast.UAdd: Operator(operator.pos),
    ast.Invert: Operator(operator.invert, bounded=lambda value: -value - 1),
    ast.Not: Operator(operator.not_),
    ast.Eq: Operator(operator.eq, "=="),
    ast.NotEq: Operator(operator.ne, "!="),
    ast.Lt: Operator(operator.lt, "<"),
    ast.LtE: Operator(operator.le, "<="),
    ast.Gt: Operator(operator.gt, ">"),
    ast.GtE: Operator(operator.ge, ">="),
    ast.Div: Operator(operator.truediv, python_only=True),
    ast.Is: Operator(operator.is_, python_only=True),
    ast.IsNot: Operator(operator.is_not, python_only=True),
    ast.In: Operator(lambda item, items: item in items, python_only=True),
    ast.NotIn: Operator(lambda item, items: item not in items, python_only=True),
}
