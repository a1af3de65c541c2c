"""Conditions, as text whose tests stay in the order that Python made them."""

import ast
from collections.abc import Sequence
from functools import cache
from typing import Any

import sympy

from . import symbols
from .symbols import Expr

ALWAYS, NEVER = "True", "False"


def test(expr: Expr, value: Any) -> str:
    """That `expr` has this truth, or equals this integer."""
    if not symbols.is_boolean(expr):
        return symbols.text(sympy.Eq(expr, value, evaluate=False))
    if value:
        return symbols.text(expr)
    if expr.is_Relational and not any(map(symbols.is_real, expr.args)):
        return symbols.text(expr.negated)
    return f"not ({symbols.text(expr)})"


def both(*parts: str) -> str:
    kept = [part for part in parts if part != ALWAYS]
    if NEVER in kept:
        return NEVER
    if len(kept) <= 1:
        return kept[0] if kept else ALWAYS
    return " and ".join(f"({part})" if _is_disjunction(part) else part for part in kept)


def either(parts: Sequence[str]) -> str:
    kept = [part for part in dict.fromkeys(parts) if part != NEVER]
    return ALWAYS if ALWAYS in kept else " or ".join(kept) or NEVER


@cache
def _is_disjunction(text: str) -> bool:
    tree = ast.parse(text, mode="eval").body
    return isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.Or)
