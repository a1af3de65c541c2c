"""The expressions of a host program: those of spec/expressions.py, and arithmetic in doubles."""

import ast
import math
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from ..spec import expressions
from ..spec.constants import Constant
from .program import REAL_FUNCTIONS


class _Narrowing(ast.NodeTransformer):
    """Makes the tree that `expressions.parse` would: a path is one Name, and a comparison has one operator."""

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        return ast.Name(ast.unparse(node))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Attribute):  # x.data_ptr()
            return ast.Name(ast.unparse(node))
        return ast.Call(node.func, [self.visit(argument) for argument in node.args], [])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return ast.Constant(-number)
        return ast.UnaryOp(node.op, self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        operands = [self.visit(operand) for operand in (node.left, *node.comparators)]
        links = zip(operands, node.ops, operands[1:], strict=False)
        tests: list[ast.expr] = [ast.Compare(left, [op], [right]) for left, op, right in links]
        return tests[0] if len(tests) == 1 else ast.BoolOp(ast.And(), tests)


@lru_cache(maxsize=16384)
def parse(text: str) -> ast.expr:
    """The tree is shared between callers: do not change it."""
    tree: ast.expr = _Narrowing().visit(ast.parse(text, mode="eval").body)
    return tree


def operands(node: ast.expr) -> list[ast.expr]:
    children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    return [child for child in children if isinstance(child, ast.expr)]


def is_real(node: ast.expr, real_names: Collection[str]) -> bool:
    """Whether its value is a double. `real_names` are the function's float arguments."""
    match node:
        case ast.Constant(value):
            return isinstance(value, float)
        case ast.Name(name):
            return name in real_names
        case ast.Call(ast.Name(name), arguments):
            if name in ("min", "max", "abs"):
                return any(is_real(argument, real_names) for argument in arguments)
            return name == "float" or name in REAL_FUNCTIONS
        case ast.BinOp(left, op, right):
            return isinstance(op, ast.Div) or is_real(left, real_names) or is_real(right, real_names)
        case ast.IfExp(_, body, orelse):
            return is_real(body, real_names) or is_real(orelse, real_names)
        case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
            return is_real(operand, real_names)
    return False


def folded(text: str, known: Mapping[str, Constant]) -> ast.expr:
    """With the integers in `known` put in, unless it computes in doubles."""
    tree = parse(text)
    has_reals = any(is_real(node, ()) for node in ast.walk(tree) if isinstance(node, ast.expr))
    return tree if has_reals else expressions.fold(tree, known)


def factors(node: ast.expr) -> list[str]:
    """A product in one spelling, however it was ordered: its constant factor, then the others."""
    constant, others, unread = 1, [], [node]
    while unread:
        match unread.pop():
            case ast.BinOp(left, ast.Mult(), right):
                unread += [left, right]
            case ast.Constant(int() as number):
                constant *= number
            case other:
                others.append(ast.unparse(other))
    return [str(constant), *sorted(others)] if constant else ["0"]


def conjuncts(node: ast.expr) -> Iterator[ast.expr]:
    """The terms that must all hold, in order."""
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        for value in node.values:
            yield from conjuncts(value)
    elif not (isinstance(node, ast.Constant) and node.value):
        yield node


def known_factor(node: ast.expr) -> int:
    """A number that always divides the value; 0 if the value is 0."""
    match node:
        case ast.Constant(int() as number):
            return abs(number)
        case ast.BinOp(left, ast.Mult(), right):
            return known_factor(left) * known_factor(right)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right) | ast.IfExp(_, left, right):
            return math.gcd(known_factor(left), known_factor(right))
        case ast.Call(ast.Name("min" | "max"), arguments):
            return math.gcd(*map(known_factor, arguments))
        case ast.UnaryOp(ast.USub(), operand):
            return known_factor(operand)
    return 1
