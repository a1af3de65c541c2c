"""The expression language of GRID, HEURISTICS, WHERE and options: a small part of Python.

`parse` gives a Python syntax tree with only these nodes: Constant, Name, UnaryOp, BinOp, BoolOp,
IfExp, Compare (one operator) and Call. A Name's id may be a path: `sizes[0]`, `desc.shape[1]`,
`x.dtype`, `x.data_ptr()`. `fold` puts in what is known; `ast.unparse` gives text that parses back.
"""

import ast
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NoReturn, cast

from ..support.errors import BuildError, choose_from, shorten
from . import dtypes
from .constants import LANGUAGE_MODULES, Constant, constant_from_ast
from .dtypes import DType
from .operators import OPERATORS
from .text import parse_python

INT64 = range(-(1 << 63), 1 << 63)


def _cdiv(a: int, b: int) -> int:
    return (a + b - 1) // b  # as triton.cdiv, also for a negative divisor


def _next_power_of_2(n: int) -> int:
    return 1 << (n - 1).bit_length() if n > 0 else 0  # as triton.next_power_of_2


def _fail() -> NoReturn:
    raise ValueError


# Each function with its least and greatest number of arguments.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int, int]] = {
    "cdiv": (_cdiv, 2, 2),
    "min": (min, 2, 32),
    "max": (max, 2, 32),
    "next_power_of_2": (_next_power_of_2, 1, 1),
    "bit_length": (int.bit_length, 1, 1),
    "floor_log2": (lambda n: math.floor(math.log2(n)), 1, 1),
    "ceil_log2": (lambda n: math.ceil(math.log2(n)), 1, 1),
    "abs": (abs, 1, 1),
    "int": (int, 1, 1),
    "bool": (bool, 1, 1),
    "fail": (_fail, 0, 0),
}
_FOLDING = {kind: each.bounded or each.python for kind, each in OPERATORS.items() if not each.python_only}


def constant(value: Any) -> ast.Constant:
    return ast.Constant(value)


def value_of(node: ast.Constant) -> Constant:
    return cast(Constant, node.value)


def is_failure(node: ast.expr) -> bool:
    """`fail()` stands where a heuristic's Python would raise."""
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "fail"


def names_in(node: ast.expr) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id
    for child in node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            yield from names_in(child)


@lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr:
    """Parses an expression of our language. The tree is shared between callers: do not change it."""
    return _narrow(parse_python(text))


def _narrow(node: ast.expr) -> ast.expr:
    match node:
        case ast.Constant():
            return constant(constant_from_ast(node))
        case ast.Attribute(module) if ast.unparse(module) in LANGUAGE_MODULES:
            return constant(constant_from_ast(node))
        case ast.Name() | ast.Attribute() | ast.Subscript():
            return ast.Name(_path(node))
        case ast.BinOp(op=ast.Div()):
            raise BuildError(
                f"'{shorten(ast.unparse(node))}' uses '/', which gives a float.",
                "Use // to round down, or cdiv(a, b) to round up.",
            )
        case ast.BinOp(ast.Constant(2 | 10 as base), ast.BitXor(), ast.Constant(int() as exponent)) if exponent > 1:
            raise BuildError(f"'{base}^{exponent}' is an exclusive or.", f"For a power, write {base}**{exponent}.")
        case ast.BinOp(left, op, right) if type(op) in _FOLDING:
            return ast.BinOp(_narrow(left), op, _narrow(right))
        case ast.UnaryOp(op, operand):
            return ast.UnaryOp(op, _narrow(operand))
        case ast.BoolOp(op, values):
            return ast.BoolOp(op, [_narrow(value) for value in values])
        case ast.IfExp(test, body, orelse):
            return ast.IfExp(_narrow(test), _narrow(body), _narrow(orelse))
        case ast.Compare(left, ops, rights):
            links = [_narrow_comparison(*link) for link in zip([left, *rights], ops, rights, strict=False)]
            return _join(ast.And(), links)
        case ast.Call(ast.Attribute(pointer, "data_ptr"), [], []):
            return ast.Name(f"{_path(pointer)}.data_ptr()")
        case ast.Call(ast.Attribute(number, "bit_length"), [], []):
            return _narrow_call("bit_length", [number])
        case ast.Call(function, arguments, []):
            return _narrow_call(ast.unparse(function).removeprefix("triton."), arguments)
    raise _unsupported(node)


def _path(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(base, "shape" | "strides" | "dtype" as field):
            return f"{_path(base)}.{field}"
        case ast.Subscript(base, ast.Constant(int() as index)):
            return f"{_path(base)}[{index:d}]"
        case ast.Subscript(base, ast.UnaryOp(ast.USub(), ast.Constant(int() as index))):
            return f"{_path(base)}[{-index:d}]"
    raise _unsupported(node)


def _narrow_comparison(left: ast.expr, op: ast.cmpop, right: ast.expr) -> ast.expr:
    match op, right:
        case ast.In() | ast.NotIn(), ast.Tuple(items) | ast.List(items) | ast.Set(items) if items:
            test, joint = (ast.Eq(), ast.Or()) if isinstance(op, ast.In) else (ast.NotEq(), ast.And())
            return _join(joint, [_narrow_comparison(left, test, item) for item in items])
        case ast.Is() | ast.Eq(), ast.Constant(None):
            return ast.Compare(_narrow(left), [ast.Is()], [constant(None)])
        case ast.IsNot() | ast.NotEq(), ast.Constant(None):
            return ast.Compare(_narrow(left), [ast.IsNot()], [constant(None)])
    if type(op) not in _FOLDING:
        raise _unsupported(ast.Compare(left, [op], [right]))
    return ast.Compare(_narrow(left), [op], [_narrow(right)])


def _narrow_call(name: str, arguments: list[ast.expr]) -> ast.expr:
    if name not in FUNCTIONS:
        raise BuildError(f"unknown function '{shorten(name)}'.", choose_from(name, FUNCTIONS, "Functions"))
    _, least, most = FUNCTIONS[name]
    if not least <= len(arguments) <= most:
        count = least if least == most else f"{least} to {most}"
        raise BuildError(f"{name} is given {len(arguments)} argument(s).", f"It takes {count}.")
    return ast.Call(ast.Name(name), [_narrow(argument) for argument in arguments], [])


def _join(op: ast.boolop, values: list[ast.expr]) -> ast.expr:
    return values[0] if len(values) == 1 else ast.BoolOp(op, values)


def _unsupported(node: ast.expr) -> BuildError:
    return BuildError(
        f"'{shorten(ast.unparse(node))}' is not allowed in an expression.",
        "Use integer arithmetic, comparisons, and/or/not, 'a if c else b', 'is None', desc.shape[i], "
        f"and {', '.join(FUNCTIONS)}.",
    )


def given(name: str) -> str:
    """The key that tells `fold` that a run-time argument is not None."""
    return f"{name} is not None"


def fold(node: ast.expr, known: Mapping[str, Constant]) -> ast.expr:
    """Works out all that `known` decides. A step that fails, such as 1 // 0, is left as it is."""
    match node:
        case ast.Name(name) if name in known:
            return constant(known[name])
        case ast.UnaryOp(op, operand):
            operand = fold(operand, known)
            return _apply(_FOLDING[type(op)], [operand]) or ast.UnaryOp(op, operand)
        case ast.BinOp(left, op, right):
            left, right = fold(left, known), fold(right, known)
            return _apply(_FOLDING[type(op)], [left, right]) or ast.BinOp(_unfold_sign(left), op, right)
        case ast.Call(ast.Name(name) as function, arguments):
            arguments = [fold(argument, known) for argument in arguments]
            return _apply(FUNCTIONS[name][0], arguments) or ast.Call(function, arguments, [])
        case ast.IfExp(test, body, orelse):
            test = fold_condition(test, known)
            if isinstance(test, ast.Constant):
                return fold(body if test.value else orelse, known)
            return test if is_failure(test) else ast.IfExp(test, fold(body, known), fold(orelse, known))
        case ast.BoolOp(op, values):
            return _fold_connective(op, [fold(value, known) for value in values])
        case ast.Compare(left, [op], [right]):
            return _fold_comparison(fold(left, known), op, fold(right, known), known)
    return node


def fold_condition(node: ast.expr, known: Mapping[str, Constant]) -> ast.expr:
    """As `fold`, where only truth matters: `n > 0 and False` is False."""
    if isinstance(node, ast.BoolOp):
        return _fold_connective(node.op, [fold_condition(value, known) for value in node.values], truth=True)
    folded = fold(node, known)
    return constant(bool(folded.value)) if isinstance(folded, ast.Constant) else folded


def _unfold_sign(node: ast.expr) -> ast.expr:
    """Makes a negative constant a negation, or `ast.unparse` would write a folded -2 raised to n as `-2 ** n`."""
    if isinstance(node, ast.Constant) and type(node.value) is int and INT64.start < node.value < 0:
        return ast.UnaryOp(ast.USub(), constant(-node.value))
    return node


def _fold_connective(op: ast.boolop, values: list[ast.expr], truth: bool = False) -> ast.expr:
    kept: list[ast.expr] = []
    for value in values:
        if not isinstance(value, ast.Constant):
            kept.append(value)
        elif bool(value.value) == isinstance(op, ast.Or):  # it ends the evaluation
            decides = truth or all(map(is_boolean, [*kept, value]))
            return value if decides else _join(op, [*kept, value])
        elif value is values[-1] and not (kept and (truth or all(map(is_boolean, [kept[-1], value])))):
            kept.append(value)
    return _join(op, kept)


def _fold_comparison(left: ast.expr, op: ast.cmpop, right: ast.expr, known: Mapping[str, Constant]) -> ast.expr:
    if isinstance(left, ast.IfExp) and isinstance(right, ast.Constant) and type(right.value) is not int:
        # C has no value for a string or a type, but can run the test that picks one.
        body, orelse = (_fold_comparison(side, op, right, known) for side in (left.body, left.orelse))
        return ast.IfExp(left.test, body, orelse)
    if isinstance(op, ast.Is | ast.IsNot):
        if isinstance(left, ast.Name) and given(left.id) not in known:
            return ast.Compare(left, [op], [right])
        is_none = isinstance(left, ast.Constant) and left.value is None
        return constant(is_none == isinstance(op, ast.Is))
    left, right = _as_type_beside(left, right), _as_type_beside(right, left)
    return _apply(_FOLDING[type(op)], [left, right]) or ast.Compare(left, [op], [right])


def _as_type_beside(node: ast.expr, other: ast.expr) -> ast.expr:
    """Reads a string that is compared with a type as a type, so that T == 'fp16' is not silently false."""
    other_value: object = getattr(other, "value", None)
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and isinstance(other_value, DType):
        dtype = dtypes.find(node.value) or dtypes.BY_TRITON_NAME.get(node.value)
        if dtype is None:
            raise BuildError(f"a type is compared with {node.value!r}.", "Write the type like tl.float16.")
        return constant(dtype)
    return node


def _apply(function: Callable[..., Any], operands: list[ast.expr]) -> ast.expr | None:
    if failures := [*filter(is_failure, operands)]:
        return failures[0]
    values = [operand.value for operand in operands if isinstance(operand, ast.Constant)]
    if len(values) < len(operands):
        return None
    if function in (operator.mul, operator.mod) and any(isinstance(value, str | tuple) for value in values):
        return None  # Python would repeat or format it
    try:
        result = function(*values)
    except (ArithmeticError, TypeError, ValueError, AttributeError):
        return None
    return None if type(result) is int and result not in INT64 else constant(result)


def is_boolean(node: ast.expr) -> bool:
    match node:
        case ast.Compare() | ast.UnaryOp(ast.Not()) | ast.Call(ast.Name("bool" | "fail")) | ast.Constant(bool()):
            return True
        case ast.BoolOp(_, values):
            return all(map(is_boolean, values))
        case ast.IfExp(_, left, right) | ast.BinOp(left, ast.BitAnd() | ast.BitOr() | ast.BitXor(), right):
            return is_boolean(left) and is_boolean(right)
    return False
