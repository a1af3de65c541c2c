"""What follows for certain from a path's constraints: ranges, multiples and the truth of comparisons."""

import math
from functools import cache, reduce
from typing import Any, TypeAlias

import sympy

from . import symbols
from .symbols import Expr, kind

Constraint: TypeAlias = tuple[Expr, Any]  # an expression, and the truth or the integer that it equals
Range: TypeAlias = tuple[Any, Any]  # the least and the greatest: integers, or infinite

_ANYTHING: Range = (-math.inf, math.inf)
LARGEST_MULTIPLE = 16  # that is worth knowing about


@cache
def canonical(test: Expr) -> tuple[Expr, bool]:
    """A comparison of integers as `a == b` or `a <= b`, with any constant on the right, and whether it is negated."""
    if not test.is_Relational or any(map(symbols.is_real, test.args)):
        return test, False
    difference = test.lhs - test.rhs
    is_equality, negated = test.rel_op in ("==", "!="), test.rel_op in ("!=", ">", ">=")
    if test.rel_op in ("<", ">="):
        difference += 1
    constant, rest = difference.as_coeff_Add()
    if rest.could_extract_minus_sign():
        constant, rest = (-constant, -rest) if is_equality else (1 - constant, -rest)
        negated ^= not is_equality
    factor, rest = rest.primitive()
    if is_equality:
        return (sympy.false if constant % factor else sympy.Eq(rest, -constant // factor)), negated
    return sympy.Le(rest, -constant // factor), negated


class Knowledge:
    """It never changes: `assuming` gives another."""

    def __init__(self) -> None:
        self.constraints: tuple[Constraint, ...] = ()
        self._truths: dict[Expr, bool] = {}
        self._ranges: dict[Expr, Range] = {}
        self._worked_out: dict[Expr, Range] = {}
        self._extensions: dict[Constraint, Knowledge] = {}

    def assuming(self, expr: Expr, value: Any) -> "Knowledge":
        if (expr, value) not in self._extensions:
            more = self._extensions[expr, value] = Knowledge()
            more.constraints = (*self.constraints, (expr, value))
            more._truths, more._ranges = dict(self._truths), dict(self._ranges)
            more._learn(*((expr, value) if symbols.is_boolean(expr) else (sympy.Eq(expr, value), True)))
        return self._extensions[expr, value]

    def _learn(self, test: Expr, truth: bool) -> None:
        test, negated = canonical(test)
        truth ^= negated
        self._truths[test] = truth
        if kind(test) == "Not" or kind(test) == ("And" if truth else "Or"):
            for part in test.args:
                self._learn(part, truth ^ (kind(test) == "Not"))
        elif kind(test) == "Or":
            branches = [Knowledge().assuming(part, True) for part in test.args]
            for symbol in test.free_symbols:
                lows, highs = zip(*(branch.range(symbol) for branch in branches), strict=True)
                self._narrow(symbol, min(lows), max(highs))
        elif test.is_Relational and test.rhs.is_Integer and not symbols.is_real(test.lhs):
            bound = int(test.rhs)
            if test.rel_op == "<=":
                self._narrow(test.lhs, *((-math.inf, bound) if truth else (bound + 1, math.inf)))
            else:
                self._narrow(test.lhs, *((bound, bound) if truth else _ANYTHING))

    def _narrow(self, expr: Expr, low: Any, high: Any) -> None:
        old_low, old_high = self.range(expr)
        low, high = max(low, old_low), min(high, old_high)
        while math.isfinite(low) and self._truths.get(sympy.Eq(expr, low)) is False:
            low += 1
        while math.isfinite(high) and self._truths.get(sympy.Eq(expr, high)) is False:
            high -= 1
        self._ranges[expr] = low, high
        self._worked_out.clear()
        if kind(expr) == "NextPowerOf2":
            self._narrow(expr.args[0], -math.inf, high)

    def value(self, expr: Expr) -> Any:
        """The truth or the integer that it must be, or None."""
        if symbols.is_known(expr):
            return symbols.evaluate(expr, {})
        if symbols.is_boolean(expr):
            test, negated = canonical(expr)
            truth = self._truth(test)
            return None if truth is None else truth ^ negated
        low, high = self.range(expr)
        return low if low == high else None

    def _truth(self, test: Expr) -> bool | None:
        if symbols.is_known(test):
            return bool(test)
        if test in self._truths:
            return self._truths[test]
        if not test.is_Relational:
            parts = [self.value(part) for part in test.args]
            if kind(test) == "Not":
                return None if parts[0] is None else not parts[0]
            decisive = kind(test) == "Or"
            return decisive if decisive in parts else None if None in parts else not decisive
        if any(map(symbols.is_real, test.args)):
            return None
        (low, high), bound = self.range(test.lhs), int(test.rhs)
        if test.rel_op == "<=":
            return True if high <= bound else False if low > bound else None
        return False if not low <= bound <= high else True if low == high else None

    def range(self, expr: Expr) -> Range:
        if expr not in self._worked_out:
            (low, high), (least, most) = self._from_parts(expr), self._ranges.get(expr, _ANYTHING)
            self._worked_out[expr] = max(low, least), min(high, most)
        return self._worked_out[expr]

    def _from_parts(self, expr: Expr) -> Range:
        if expr.is_Integer:
            return int(expr), int(expr)
        if symbols.is_real(expr):
            return _ANYTHING
        name = kind(expr)
        if name == "CeilToInt" and kind(expr.args[0]) == "IntTrueDiv":
            top, bottom = expr.args[0].args
            low, high = _quotient(self.range(-top), self.range(bottom))
            return -high, -low
        parts = [self.range(part) for part in expr.args]
        lows, highs = [low for low, _ in parts], [high for _, high in parts]
        if name == "Add" and (shared := set.intersection(*(set(sympy.Mul.make_args(each)) for each in expr.args))):
            factor = sympy.Mul(*shared)  # torch compares strides, and `a * b - a` has a sign only as `a * (b - 1)`
            rest = sympy.Add(*(sympy.Mul(*set(sympy.Mul.make_args(each)) - shared) for each in expr.args))
            low, high = _product(self.range(factor), self.range(rest))
            return max(low, sum(lows)), min(high, sum(highs))
        if name in ("Add", "Max", "Min"):
            combine: Any = {"Add": sum, "Max": max, "Min": min}[name]
            return combine(lows), combine(highs)
        if name == "Mul":
            return reduce(_product, parts)
        if name == "Select":
            return min(lows[1:]), max(highs[1:])
        if name == "FloorDiv":
            return _quotient(*parts)
        if name == "Mod" and lows[1] > 0:
            return parts[0] if lows[0] >= 0 and self.range(expr.args[1] - expr.args[0])[0] > 0 else (0, highs[1] - 1)
        if name == "Pow" and lows[0] >= 0 and lows[1] >= 0:
            return min(lows[0], 1), max(highs[0], 1) ** highs[1] if highs[1] <= 64 else math.inf
        if name == "NextPowerOf2" or (name == "BitLength" and lows[0] >= 0):
            return expr.compute(max(lows[0], 0)), expr.compute(highs[0]) if math.isfinite(highs[0]) else math.inf
        return (0, math.inf) if expr.is_nonnegative else _ANYTHING

    def multiple(self, expr: Expr) -> int:
        """The greatest power of 2, up to LARGEST_MULTIPLE, that is sure to divide it."""
        if (value := self.value(expr)) is not None:
            return math.gcd(value, LARGEST_MULTIPLE)
        parts = [self.multiple(part) for part in expr.args if not symbols.is_real(part)]
        found = [1]
        if kind(expr) == "Mul":
            found.append(math.prod(parts))
        elif kind(expr) in ("Add", "Max", "Min", "Mod", "Select"):
            found.append(math.gcd(*parts[kind(expr) == "Select" :]))
        elif kind(expr) == "NextPowerOf2":
            found.append(max(self.range(expr)[0], 1))
        for test, truth in self._truths.items():
            is_remainder = truth and kind(test) == "Equality" and kind(test.lhs) == "Mod" and test.rhs == 0
            if is_remainder and test.lhs.args[0] == expr and test.lhs.args[1].is_Integer:
                found.append(int(test.lhs.args[1]))
        return max(math.gcd(each, LARGEST_MULTIPLE) for each in found)

    def pinned(self) -> dict[Expr, Expr]:
        """The symbols that have only one value left."""
        single = {expr: low for expr, (low, high) in self._ranges.items() if low == high and expr.is_Symbol}
        return {symbol: sympy.Integer(value) for symbol, value in single.items()}


def _product(left: Range, right: Range) -> Range:
    corners = [a * b if a and b else 0 for a in left for b in right]
    return min(corners), max(corners)


def _quotient(top: Range, bottom: Range) -> Range:
    if bottom[0] <= 0:
        return (0, top[1]) if top[0] >= 0 and bottom[0] == 0 else _ANYTHING
    corners = [a if math.isinf(a) else -(a < 0) if math.isinf(b) else a // b for a in top for b in bottom]
    return min(corners), max(corners)
