"""Makes torch's SymInt and SymFloat ask our Decider, and behave in the user's code as int and float do.

Torch would assume that a size is at least 2, and would rewrite a symbol once it is known to equal another. Here every
question is a decision like any other, and expressions stay as the Python wrote them.
"""

import ctypes
import gc
import math
import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import sympy
import torch
from torch.fx.experimental.sym_node import SymNode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._sympy.value_ranges import ValueRanges

from . import symbols
from .deciding import Decider
from .refusal import is_for_the_user, is_users, users_place
from .symbols import Expr

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_ONLY_OF_PLAIN_NUMBERS = ("bit_count", "to_bytes", "real", "imag", "numerator", "denominator")
_CALLED_BY_NUMPY = {"sqrt": symbols.RealSqrt, "exp": symbols.RealExp, "log": symbols.RealLog, "log2": symbols.RealLog2}


def expr_of(number: Any) -> Expr:
    return number.node.expr if isinstance(number, SYMBOLIC) else sympy.sympify(number, strict=True)


class Numbers(ShapeEnv):  # type: ignore[misc]
    def __init__(self, decider: Decider) -> None:
        super().__init__()
        self.decider = decider
        self.formatted: dict[str, Expr] = {}  # what the user's code turned into text, by file and line

    def wrap(self, expr: Expr) -> Any:
        """The SymInt or SymFloat, or a plain number if it is constant."""
        if symbols.is_known(expr):
            return symbols.evaluate(expr, {})
        for symbol in expr.free_symbols - self.var_to_range.keys():
            self.var_to_range[symbol] = ValueRanges.unknown() if symbols.is_real(symbol) else ValueRanges.unknown_int()
            self.add_backed_var_to_val(symbol, int(self.decider.sample.get(symbol.name, 0)))
        kind, wrapper = (float, torch.SymFloat) if symbols.is_real(expr) else (int, torch.SymInt)
        return wrapper(SymNode(expr, self, kind, kind(symbols.evaluate(expr, self.decider.sample))))

    def evaluate_expr(self, orig_expr: Expr, *arguments: object, **keywords: object) -> Expr:
        return sympy.sympify(self.decider.value(sympy.sympify(orig_expr), "this line"))

    def guard_or_defer_runtime_assert(self, orig_expr: Expr, *arguments: object, **keywords: object) -> bool:
        return self.decider.holds(orig_expr)

    def _maybe_evaluate_static(self, expr: Expr, *, compute_hint: bool = False, **keywords: object) -> Expr:
        """Where torch only asks what is certain, eager torch knows the answer, so a comparison is decided."""
        if compute_hint:
            return sympy.sympify(symbols.evaluate(expr, self.decider.sample))
        value = self.decider.holds(expr) if symbols.is_boolean(expr) else self.decider.known.value(expr)
        return None if value is None else sympy.sympify(value)

    def simplify(self, expr: Expr, *arguments: object, **keywords: object) -> Expr:
        """Torch would take `int(a / b)` for `a // b`, which differs below zero."""
        return expr

    _simplify_floor_div = simplify

    def install(self) -> None:
        """For the rest of this process."""
        SymNode.hint = property(lambda node: node.pytype(symbols.evaluate(node.expr, self.decider.sample)))
        for name, function in {"add": symbols.RealAdd, "sub": symbols.RealSub, "mul": symbols.RealMul}.items():
            _replace(SymNode, name, self._keeping_order(function))
        for name in ("int_floordiv", "mod", "int_truediv", "float_truediv"):
            _replace(SymNode, name, self._dividing)
        _replace(SymNode, "float_pow", self._power)
        _replace(SymNode, "round", self._rounding)
        _replace(SymNode, "sym_max", self._larger)
        torch.SymInt.bit_length = lambda number: self.wrap(symbols.BitLength(expr_of(number)))
        torch.SymInt.__divmod__ = lambda top, bottom: (top // bottom, top % bottom)
        torch.SymInt.__rdivmod__ = lambda bottom, top: (top // bottom, top % bottom)
        _set_on_a_c_type(torch.Size, "numel", lambda shape: math.prod(shape))
        torch.SymInt.__invert__ = lambda number: -1 - number
        torch.SymFloat.__pow__ = torch.SymFloat.__float_pow__  # torch's own two refuse a negative base
        torch.SymFloat.__rpow__ = torch.SymFloat.__rfloat_pow__
        for kind in (torch.SymInt, torch.SymFloat):
            for name in ("floordiv", "rfloordiv", "mod", "rmod"):
                _replace(kind, f"__{name}__", partial(self._dividing_with_a_remainder, name))
            for name in ("eq", "ne", "lt", "le", "gt", "ge"):
                _replace(kind, f"__{name}__", _comparing)
            _replace(kind, "__getattribute__", self._attribute)
            _replace(kind, "__hash__", self._hashing)
            _replace(kind, "__repr__", self._formatting)
            _replace(kind, "__format__", self._formatting)

    def _keeping_order(self, function: Any) -> Callable[..., Any]:
        def operate(original: Any, left: Any, right: Any) -> Any:
            if float not in (left.pytype, right.pytype):
                return original(left, right)
            expr = function(left.expr, right.expr)
            return SymNode(expr, self, float, float(symbols.evaluate(expr, self.decider.sample)))

        return operate

    def _dividing(self, original: Any, top: Any, bottom: Any) -> Any:
        if self.decider.holds(sympy.Eq(_as_integer(bottom.expr), 0)):
            raise ZeroDivisionError("division by zero")
        return original(top, bottom)

    def _dividing_with_a_remainder(self, name: str, original: Any, *operands: Any) -> Any:
        """For floats, C has no operator that gives what Python's does: `1 // 0.1` is 9.0."""
        is_real = any(isinstance(each, float | torch.SymFloat) for each in operands)
        if not is_real or not all(isinstance(each, (int, float, *SYMBOLIC)) for each in operands):
            return original(*operands)
        top, bottom = reversed(operands) if name.startswith("r") else operands
        if "floordiv" in name and _is_whole(expr_of(bottom)):
            return original(*operands)
        values = (self.decider.value(expr_of(each), "a float's // or %") for each in (top, bottom))
        return getattr(operator, name.removeprefix("r"))(*values)

    def _power(self, original: Any, base: Any, exponent: Any) -> Any:
        if not _is_whole(exponent.expr) and self.decider.holds(sympy.Lt(_as_integer(base.expr), 0)):
            raise ValueError("a negative number to a fractional power is complex")
        if self.decider.holds(sympy.Lt(exponent.expr, 0)) and self.decider.holds(sympy.Eq(_as_integer(base.expr), 0)):
            raise ZeroDivisionError("0.0 cannot be raised to a negative power")
        return original(base, exponent)

    def _rounding(self, original: Any, number: Any, digits: Any = None) -> Any:
        if digits is None and symbols.kind(number.expr) == "ToFloat":
            return self.wrap(number.expr.args[0]).node
        return original(number, digits)

    def _larger(self, original: Any, left: Any, right: Any) -> Any:
        """Torch's strides are products of max(size, 1). A branch keeps that out of every other path."""
        if left.pytype is int and right.pytype is int:
            for one, other in ((left, right), (right, left)):
                if one.expr == 1:
                    return other if self.decider.holds(sympy.Ge(other.expr, 1)) else one
        return original(left, right)

    def _attribute(self, original: Any, number: Any, name: str) -> Any:
        """`case int()` and `singledispatch` go by `__class__`. Torch must see the real one."""
        if name == "__class__" and is_for_the_user(sys._getframe(2)):
            return number.node.pytype
        if name in _ONLY_OF_PLAIN_NUMBERS and is_for_the_user(sys._getframe(2)):
            return getattr(self.decider.value(expr_of(number), f"'{name}'"), name)
        if name in _CALLED_BY_NUMPY and is_for_the_user(sys._getframe(2)):
            return partial(self.real_function, _CALLED_BY_NUMPY[name], number)
        return original(number, name)

    def _hashing(self, original: Any, number: Any) -> Any:
        if not is_for_the_user(sys._getframe(2)):
            return original(number)
        return hash(self.decider.value(expr_of(number), "a dictionary or a set"))

    def _formatting(self, original: Any, number: Any, *specification: str) -> str:
        expr = expr_of(number)
        if symbols.is_known(expr):
            return format(symbols.evaluate(expr, {}), *specification)
        if is_for_the_user(sys._getframe(2)):
            self.formatted.setdefault(users_place(), expr)
        return symbols.text(expr)

    def real_function(self, function: Any, number: Any) -> Any:
        """A function of the math module, such as RealSqrt."""
        expr = expr_of(number)
        outside = {symbols.RealSqrt: sympy.Lt, symbols.RealLog: sympy.Le, symbols.RealLog2: sympy.Le}.get(function)
        if outside and self.decider.holds(outside(_as_integer(expr), 0)):
            raise ValueError("math domain error")
        return self.wrap(function(expr))


def _as_integer(expr: Expr) -> Expr:
    """With the same sign, and an integer where we can see one: ranges are known only of those."""
    while symbols.kind(expr) in ("ToFloat", "RealSqrt"):
        expr = expr.args[0]
    return sympy.Integer(0) if expr.is_Number and expr.is_zero else expr


def _is_whole(expr: Expr) -> bool:
    return symbols.kind(expr) == "ToFloat" or not symbols.is_real(expr) or (expr.is_Number and float(expr) % 1 == 0)


def _comparing(original: Any, left: Any, right: Any) -> Any:
    """The user's code gets a real bool, for `flag is True` would not ask a SymBool."""
    result = original(left, right)
    return bool(result) if isinstance(result, torch.SymBool) and is_users(sys._getframe(2)) else result


def _set_on_a_c_type(owner: type, name: str, value: object) -> None:
    """`setattr` refuses to."""
    gc.get_referents(vars(owner))[0][name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def _replace(owner: type, name: str, replacement: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments: replacement(original, *arguments))
