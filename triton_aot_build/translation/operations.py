"""Python's operators and built-in functions, on terms as on ordinary objects."""

import ast
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import triton

from ..spec.operators import OPERATORS
from ..support.errors import shorten
from . import logarithms, terms, unknown
from .terms import Arguments, Logarithm, Quotient, Real, Term, Untranslatable, WholeFloat, is_known, syntax

_BUILT_INS = (min, max, abs, bool, int, all, any, sum, len, round, pow, divmod)
_MATHS = ("ceil", "floor", "trunc", "prod", "log", "log2", "log10", "pow", "gcd")
_COLLECTIONS = (tuple, list, set, frozenset, dict)
_LARGEST_GCD = 1 << 20


def run(function: Callable[..., Any], /, *positional: Any, **named: Any) -> Any:
    try:
        return function(*positional, **named)
    except Exception as error:
        raise Untranslatable(f"it raises {type(error).__name__}: {shorten(str(error))}") from None


def unary(op: ast.unaryop, operand: object) -> object:
    if is_known(operand):
        return run(OPERATORS[type(op)].python, operand)
    return Term(ast.UnaryOp(op, syntax(operand)))


def binary(op: ast.operator, left: object, right: object) -> object:
    if type(op) not in OPERATORS:
        raise Untranslatable("it uses '@'")
    if is_known(left) and is_known(right):
        return run(OPERATORS[type(op)].python, left, right)
    if isinstance(right, Logarithm) and isinstance(op, ast.Add | ast.Mult):
        left, right = right, left
    if isinstance(left, Logarithm) and isinstance(right, int | float) and _keeps_order(op, right):
        inner, step = left.function, OPERATORS[type(op)].python
        return Logarithm(left.argument, lambda n: step(inner(n), right))
    if isinstance(op, ast.Pow) and _is_two(left) and (isinstance(right, WholeFloat) or type(left) is float):
        return _float_power_of_two(right)
    if isinstance(op, ast.Div):
        return Quotient(left, right)
    return Term(ast.BinOp(syntax(left), op, syntax(right)))


def _keeps_order(op: ast.operator, constant: float) -> bool:
    scales = isinstance(op, ast.Mult | ast.Div) and constant > 0
    return math.isfinite(constant) and (scales or isinstance(op, ast.Add | ast.Sub))


def _is_two(value: object) -> bool:
    return type(value) in (int, float) and value == 2


def _float_power_of_two(exponent: object) -> WholeFloat:
    return WholeFloat(binary(ast.Pow(), 2, exponent.integer if isinstance(exponent, WholeFloat) else exponent))


def compare(left: Any, op: ast.cmpop, right: Any) -> object:
    if isinstance(right, triton.language.constexpr) and not is_known(left):
        right = right.value
    if isinstance(op, ast.In | ast.NotIn) and isinstance(right, Arguments):
        return right.has(left) == isinstance(op, ast.In)
    if is_known(left) and is_known(right):
        for side in (left, right):
            unknown.require_known(side, "it")
        return run(OPERATORS[type(op)].python, left, right)
    _refuse_mixed_types(left, right)
    _refuse_mixed_types(right, left)
    if isinstance(op, ast.In | ast.NotIn) and isinstance(right, _COLLECTIONS):
        unknown.require_known(right, "it")
        if left is None:  # C has no value to compare with None
            found = joined(ast.Or(), (compare(item, ast.Is(), None) for item in right))
            return found if isinstance(op, ast.In) else unary(ast.Not(), found)
        items = [syntax(item) for item in right]
        if isinstance(right, set | frozenset):
            items.sort(key=ast.unparse)
        return Term(ast.Compare(syntax(left), [op], [ast.Tuple(items)])) if items else isinstance(op, ast.NotIn)
    if left is None:
        left, right = right, left
    if isinstance(op, ast.Is | ast.IsNot) and (terms.torch_type(right) or isinstance(right, triton.language.dtype)):
        op = ast.Eq() if isinstance(op, ast.Is) else ast.NotEq()
    return Term(ast.Compare(syntax(left), [op], [syntax(right)]))


def _refuse_mixed_types(one: object, other: object) -> None:
    """Under the JIT such a test is false for every torch tensor, while in C it would be a real test."""
    others = other if isinstance(other, _COLLECTIONS) else [other]
    is_dtype = isinstance(one, Term) and getattr(one.node, "attr", "") == "dtype"
    if is_dtype and any(isinstance(each, triton.language.dtype) for each in others):
        raise Untranslatable("it compares with a type of Triton's, which a torch tensor's dtype never equals")


def truth(value: object) -> Term | bool:
    if isinstance(value, Term | Real | Arguments):
        return Term(syntax(value))
    unknown.require_known(value, "it")
    return bool(run(bool, value))


def joined(op: ast.boolop, values: Iterator[Any]) -> object:
    """`and` or `or`, which stops reading where Python would stop."""
    kept: list[object] = []
    for value in values:
        if kept and not isinstance(kept[-1], Term):
            kept.pop()  # it let the evaluation go on, so it is not the result
        kept.append(value)
        if truth(value) is isinstance(op, ast.Or):
            break
    return kept[0] if len(kept) == 1 else Term(ast.BoolOp(op, [syntax(value) for value in kept]))


def look_up(table: Any, key: object, otherwise: object = terms.FAILURE) -> object:
    """`table[key]` for a run-time key."""
    unknown.require_known(table, "it")
    if type(table) is dict:
        return terms.first_of([(_equal(key, each), value) for each, value in table.items()], otherwise)
    if type(table) in (tuple, list) and isinstance(key, Term):
        places = [truth(compare(key, ast.In(), (index, index - len(table)))) for index in range(len(table))]
        return terms.first_of([*zip(places, table, strict=True)])
    raise Untranslatable("it looks a run-time value up in what is not a plain dict, list or tuple")


def _equal(left: Any, right: Any) -> Term | bool:
    if isinstance(left, tuple) and isinstance(right, tuple):
        return len(left) == len(right) and truth(joined(ast.And(), map(_equal, left, right)))
    return truth(compare(left, ast.Eq(), right))


def built_in(function: Any, given: list[Any], named: dict[str, Any]) -> object:
    name = getattr(function, "__name__", type(function).__name__)
    of_numpy = type(function).__name__ == "ufunc"
    is_maths = name in _MATHS and (of_numpy or function is getattr(math, name))
    match name if not named and (is_maths or function in _BUILT_INS) else "", given:
        case "ceil" | "floor" | "trunc", [value] if of_numpy:
            return WholeFloat(built_in(getattr(math, name), [value], {}))
        case "log" | "log2" | "log10", [Term() as argument]:
            return Logarithm(argument, function)
        case "log", [Term() as argument, int() | float() as base] if base > 1 and not of_numpy:
            return Logarithm(argument, lambda n: math.log(n, base))
        case "ceil" | "floor" | "trunc" | "int" | "round", [Logarithm(argument, logarithm)]:
            return logarithms.stepping_like(lambda n: run(function, logarithm(n)), argument)
        case "ceil" | "floor" | "trunc" | "int" | "round", [WholeFloat(integer)]:
            return integer
        case "pow", [base, exponent] if function is pow:
            return binary(ast.Pow(), base, exponent)
        case "pow", [base, exponent] if _is_two(base):
            return _float_power_of_two(exponent)
        case "floor", [Quotient(dividend, divisor)]:
            return binary(ast.FloorDiv(), dividend, divisor)
        case "ceil", [Quotient(dividend, divisor)]:
            return unary(ast.USub(), binary(ast.FloorDiv(), unary(ast.USub(), dividend), divisor))
        case "min" | "max", [[*items]]:
            return terms.called(name, *items) if len(items) > 1 else items[0]
        case ("min" | "max", [_, _, *_]) | ("abs" | "bool" | "int", [_]):
            return terms.called(name, *given)
        case "all" | "any", [[*items]]:
            result = joined(ast.And() if name == "all" else ast.Or(), iter(items))
            return bool(result) if is_known(result) else terms.called("bool", result)
        case "sum" | "prod", [[*items]]:
            step = functools.partial(binary, ast.Add() if name == "sum" else ast.Mult())
            start: object = 0 if name == "sum" else 1
            return functools.reduce(step, items, start)
        case "divmod", [dividend, divisor]:
            return binary(ast.FloorDiv(), dividend, divisor), binary(ast.Mod(), dividend, divisor)
        case "gcd", [Term() as n, int(most)] | [int(most), Term() as n] if 0 < most <= _LARGEST_GCD:
            divisors = [each for each in range(most, 1, -1) if most % each == 0]
            return terms.first_of([(_equal(binary(ast.Mod(), n, each), 0), each) for each in divisors], 1)
        case "len", [[*items]]:
            return len(items)
    raise Untranslatable(f"it calls {name}() on a run-time value")
