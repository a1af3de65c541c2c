"""Symbolic numbers, as the sympy expressions that torch makes: writing, reading and evaluating them."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any, TypeAlias

import sympy
from torch.utils._sympy import functions

from ..spec import expressions
from ..support.errors import BuildError, shorten

Expr: TypeAlias = Any  # sympy has no type annotations
Sample: TypeAlias = Mapping[str, int | float]  # by the symbols' names

GENERIC_SIZE = 1009  # stands for any size where only an order of magnitude matters


def size(name: str) -> Expr:
    return sympy.Symbol(name, integer=True, nonnegative=True)


def integer(name: str) -> Expr:
    return sympy.Symbol(name, integer=True)


def real(name: str) -> Expr:
    return sympy.Symbol(name, real=True)


NUM_SMS = size("num_sms")


def _simplify_only_if(function: Any, is_sound: Callable[[Expr, Expr], object]) -> None:
    simplify = function.eval
    function.eval = classmethod(lambda _, top, bottom: simplify(top, bottom) if is_sound(top, bottom) else None)


# Torch rewrites `a // b // c` as `a // (b * c)`, and `a % b` as `a` where `a < b`. Neither holds for a divisor below 0.
_simplify_only_if(functions.FloorDiv, lambda top, bottom: bottom.is_nonnegative or top.func is not functions.FloorDiv)
_simplify_only_if(functions.PythonMod, lambda top, bottom: top.is_Number or not bottom.is_negative)


class _Function(sympy.Function):  # type: ignore[misc]
    """Opaque to sympy, until its arguments are numbers."""

    compute: Callable[..., Any]

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr:
        if all(each.is_Number for each in arguments):
            return sympy.sympify(cls.compute(*map(plain, arguments)))
        return None


class NextPowerOf2(_Function):
    is_integer = is_nonnegative = True
    compute = staticmethod(expressions.FUNCTIONS["next_power_of_2"][0])


class BitLength(_Function):
    is_integer = is_nonnegative = True
    compute = staticmethod(int.bit_length)


class Select(sympy.Function):  # type: ignore[misc]
    """`Select(index, a, b, ...)` is `(a, b, ...)[index]`."""

    is_integer = True

    @classmethod
    def eval(cls, index: Expr, *values: Expr) -> Expr:
        return values[int(index)] if index.is_Number else values[0] if len(set(values)) == 1 else None


# sympy would reorder sums and products of floats, and so change their rounding.
class _Real(_Function):
    is_real = True


class RealAdd(_Real):
    compute = staticmethod(operator.add)


class RealSub(_Real):
    compute = staticmethod(operator.sub)


class RealMul(_Real):
    compute = staticmethod(operator.mul)


class RealSqrt(_Real):
    compute = staticmethod(math.sqrt)


class RealExp(_Real):
    compute = staticmethod(math.exp)


class RealLog(_Real):
    compute = staticmethod(math.log)


class RealLog2(_Real):
    compute = staticmethod(math.log2)


def plain(number: Expr) -> Any:
    if isinstance(number, sympy.logic.boolalg.BooleanAtom):
        return bool(number)
    return int(number) if number.is_Integer else float(number)


def is_known(expr: Expr) -> bool:
    return not expr.free_symbols


def is_boolean(expr: Expr) -> bool:
    return isinstance(expr, sympy.logic.boolalg.Boolean) and not expr.is_Symbol


@cache
def is_real(expr: Expr) -> bool:
    """Whether Python would hold it in a float."""
    if expr.is_Atom:
        return not is_boolean(expr) and not expr.is_integer
    if kind(expr) in ("Add", "Mul", "Max", "Min", "Abs"):
        return any(map(is_real, expr.args))
    return isinstance(expr, _Real) or kind(expr) in ("ToFloat", "IntTrueDiv", "FloatTrueDiv", "FloatPow")


def kind(expr: Expr) -> str:
    name = type(expr).__name__
    return _SAME_KINDS.get(name, name)


def names_in(expr: Expr) -> list[str]:
    return sorted(symbol.name for symbol in expr.free_symbols)


_SAME_KINDS = {
    "PythonMod": "Mod",
    "CleanDiv": "FloorDiv",
    "PowByNatural": "Pow",
    "OpaqueUnaryFn_sqrt": "RealSqrt",
    "OpaqueUnaryFn_log2": "RealLog2",
    "BitwiseFn_bitwise_and": "BitAnd",
    "BitwiseFn_bitwise_or": "BitOr",
    "BitwiseFn_bitwise_xor": "BitXor",
}
_INFIX = {
    "Mul": "*",
    "Mod": "%",
    "FloorDiv": "//",
    "Pow": "**",
    "BitAnd": "&",
    "BitOr": "|",
    "BitXor": "^",
    "RealAdd": "+",
    "RealSub": "-",
    "RealMul": "*",
    "FloatTrueDiv": "/",
    "IntTrueDiv": "/",
    "And": "and",
    "Or": "or",
}
_CALLS = {
    "Max": "max",
    "Min": "min",
    "Abs": "abs",
    "NextPowerOf2": "next_power_of_2",
    "BitLength": "bit_length",
    "RealSqrt": "sqrt",
    "RealExp": "exp",
    "RealLog": "log",
    "RealLog2": "log2",
    "FloatPow": "pow",
}
_ROUNDINGS = {"CeilToInt": "int(ceil({}))", "FloorToInt": "int(floor({}))", "TruncToInt": "int({})"}


@cache
def text(expr: Expr) -> str:
    """In the language of `model/program.py`."""
    return ast.unparse(ast.parse(_written(expr, str), mode="eval"))


def _written(expr: Expr, name_of: Callable[[str], str]) -> str:
    """With brackets round every part."""

    def part(each: Expr, as_real: bool = False) -> str:
        if as_real and not is_real(each):
            return f"({float(each)!r})" if each.is_Number else f"float({_written(each, name_of)})"
        return f"({_written(each, name_of)})"

    if expr.is_Symbol:
        return name_of(expr.name)
    if expr.is_Atom and (is_boolean(expr) or expr.is_Integer or expr.is_Float or expr.is_infinite):
        return repr(plain(expr)).replace("inf", "1e999")
    name, arguments = kind(expr), expr.args
    in_reals = is_real(expr) or (expr.is_Relational and any(map(is_real, arguments)))
    if name == "Add":
        added = sorted((each for each in arguments if not each.could_extract_minus_sign()), key=is_known)
        taken = [-each for each in arguments if each.could_extract_minus_sign()]
        total = " + ".join(part(each, in_reals) for each in added)
        return " - ".join([total, *(part(each, in_reals) for each in taken)]).lstrip()
    if name == "Select":
        index, *values = map(part, arguments)
        return "".join(f"{value} if {index} == {at} else " for at, value in enumerate(values[:-1])) + values[-1]
    if name in ("CeilToInt", "FloorToInt") and kind(arguments[0]) == "IntTrueDiv":
        top, bottom = arguments[0].args
        if name == "FloorToInt":
            return f"{part(top)} // {part(bottom)}"
        if bottom.is_nonnegative:
            return f"cdiv({part(top)}, {part(bottom)})"
    if name in _ROUNDINGS:
        return _ROUNDINGS[name].format(part(arguments[0], True))
    parts = [part(each, in_reals) for each in arguments]
    if expr.is_Relational:
        return f" {expr.rel_op} ".join(parts)
    if name in _INFIX and not (name == "Pow" and arguments[1].is_negative):
        return f" {_INFIX[name]} ".join(parts)
    if name in ("Max", "Min", "Abs") and in_reals:
        return f"fabs({parts[0]})" if name == "Abs" else reduce(lambda a, b: f"f{_CALLS[name]}({a}, {b})", parts)
    if name in _CALLS:
        return f"{_CALLS[name]}({', '.join(parts)})"
    if name in ("Not", "ToFloat", "Identity"):
        return f"not {parts[0]}" if name == "Not" else parts[0]
    raise BuildError(
        f"'{shorten(str(expr))}' is arithmetic that the library cannot do.",
        "Compute it in the caller and pass it as an argument, or fix its sizes in SIGNATURE.",
    )


_EVALUATION_SCOPE = {
    **{name: function for name, (function, _, _) in expressions.FUNCTIONS.items()},
    **{name: getattr(math, name) for name in ("pow", "sqrt", "exp", "log", "log2", "floor", "ceil", "fabs")},
    "fmin": min,
    "fmax": max,
}


@cache
def _compiled(expr: Expr) -> Callable[[Sample], Any]:
    body = _written(expr, lambda name: f"sample.get({name!r}, 0)")  # a sample lacks the configs that came after it
    function: Callable[[Sample], Any] = eval(f"lambda sample: {body}", _EVALUATION_SCOPE)
    return function


def evaluate(expr: Expr, sample: Sample) -> Any:
    return _compiled(expr)(sample)


def generic_value(expr: Expr) -> int:
    """Its size on large inputs. For choices that change only speed."""
    return int(evaluate(expr, dict.fromkeys(names_in(expr), GENERIC_SIZE)))


def cdiv(top: Expr, bottom: Expr) -> Expr:
    return functions.FloorDiv(top + bottom - 1, sympy.sympify(bottom))


_BINARY: dict[type, Callable[..., Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: functions.PowByNatural,
    ast.FloorDiv: functions.FloorDiv,
    ast.Mod: functions.PythonMod,
    ast.BitAnd: functions.BitwiseFn_bitwise_and,
    ast.BitOr: functions.BitwiseFn_bitwise_or,
    ast.LShift: functions.LShift,
    ast.RShift: functions.RShift,
    ast.Eq: sympy.Eq,
    ast.NotEq: sympy.Ne,
    ast.Lt: sympy.Lt,
    ast.LtE: sympy.Le,
    ast.Gt: sympy.Gt,
    ast.GtE: sympy.Ge,
}
_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "cdiv": cdiv,
    "min": functions.Min,
    "max": functions.Max,
    "abs": sympy.Abs,
    "next_power_of_2": NextPowerOf2,
    "bit_length": BitLength,
}


def from_syntax(node: ast.expr, symbols: Mapping[str, Expr]) -> Expr:
    """An expression of a declaration. Raises LookupError for one that has no symbolic form."""

    def number(each: ast.expr) -> Expr:
        if is_boolean(result := from_syntax(each, symbols)):
            raise LookupError
        return result

    match node:
        case ast.Constant(bool() | int() | float() as value):
            return sympy.sympify(value)
        case ast.Name(name):
            return symbols[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -number(operand)
        case ast.UnaryOp(ast.Not(), operand):
            return sympy.Not(truth_of(from_syntax(operand, symbols)))
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
            op = node.op if isinstance(node, ast.BinOp) else node.ops[0]
            return _BINARY[type(op)](number(left), number(right))
        case ast.BoolOp(joint, values):
            join = sympy.And if isinstance(joint, ast.And) else sympy.Or
            return join(*(truth_of(from_syntax(value, symbols)) for value in values))
        case ast.Call(ast.Name(name), arguments):
            return _FUNCTIONS[name](*map(number, arguments))
    raise LookupError


def truth_of(expr: Expr) -> Expr:
    return expr if is_boolean(expr) else sympy.Ne(expr, 0)
