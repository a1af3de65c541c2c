"""A host program's expressions as C: checked integers, doubles, and conditions that read as C's own."""

import ast
from collections.abc import Callable, Collection
from functools import reduce

from ..model import host_expressions
from ..spec import expressions
from ..spec.operators import OPERATORS
from .c_expressions import ExpressionWriter

_REAL_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_CAN_FAIL = ("pow", "sqrt", "exp", "log", "log2")
_AS_IN_MATH_H = {"min": "fmin", "max": "fmax", "abs": "fabs"}


class HostExpressionWriter(ExpressionWriter):
    def __init__(self, read: Callable[[str], str], real_names: Collection[str], narrow_names: Collection[str]) -> None:
        """`read` gives the C for a name. `narrow_names` are the reals that the caller passes as a float."""
        super().__init__(())
        self._read = read
        self._real_names = real_names
        self._narrow_names = narrow_names

    def write(self, text: str) -> str:
        return self._value(host_expressions.parse(text))

    def condition(self, text: str, negated: bool = False) -> str:
        """Without brackets round the whole."""
        tree = host_expressions.parse(text)
        if (
            negated
            and isinstance(tree, ast.Compare)
            and isinstance(tree.ops[0], ast.GtE)
            and not self._reads_a_real(tree)
        ):
            tree = ast.Compare(tree.left, [ast.Lt()], tree.comparators)
        elif negated:
            return f"!{self._truth(tree)}"
        return self._truth(tree)[1:-1] if isinstance(tree, ast.BoolOp | ast.Compare) else self._truth(tree)

    def _reads_a_real(self, node: ast.expr) -> bool:
        return any(host_expressions.is_real(each, self._real_names) for each in host_expressions.operands(node))

    def _name(self, name: str) -> str:
        return self._read(name)

    def _truth(self, node: ast.expr) -> str:
        match node:
            case ast.BoolOp(op, values):
                terms = [self._truth(value) for value in values]
                bare = [
                    term[1:-1] if isinstance(value, ast.Compare) else term
                    for value, term in zip(values, terms, strict=True)
                ]
                return f"({(' && ' if isinstance(op, ast.And) else ' || ').join(bare)})"
            case ast.UnaryOp(ast.Not(), operand):
                return f"(!{self._truth(operand)})"
            case ast.Compare(left, [op], [right]):
                return f"({self._compared(left, right)} {OPERATORS[type(op)].c_symbol} {self._compared(right, left)})"
        return super()._truth(node)

    def _compared(self, node: ast.expr, other: ast.expr) -> str:
        """The caller's 0.1f must equal the Python's 0.1."""
        is_literal = isinstance(node, ast.Constant) and isinstance(node.value, float)
        if is_literal and isinstance(other, ast.Name) and other.id in self._narrow_names:
            return f"(float){self._value(node)}"
        return self._value(node)

    def _value(self, node: ast.expr) -> str:
        if host_expressions.is_real(node, self._real_names):
            return self._real(node)
        match node:
            case ast.Call(ast.Name("int"), [operand]) if host_expressions.is_real(operand, self._real_names):
                return f"taot_truncate(env, {self._value(operand)})"
            case ast.BoolOp() if expressions.is_boolean(node):
                return f"taot_int{self._truth(node)}"
        return super()._value(node)

    def _real(self, node: ast.expr) -> str:
        match node:
            case ast.Call(ast.Name("float"), [operand]):
                return f"(double){self._value(operand)}"
            case ast.Call(ast.Name(name), operands) if name in _CAN_FAIL:
                return f"taot_real_{name}(env, {', '.join(map(self._value, operands))})"
            case ast.Call(ast.Name(name), operands):
                function = f"__builtin_{_AS_IN_MATH_H.get(name, name)}"
                if len(operands) == 1:
                    return f"{function}({self._value(operands[0])})"
                return reduce(lambda left, right: f"{function}({left}, {right})", map(self._value, operands))
            case ast.BinOp(left, ast.Div(), right):
                return f"taot_real_divide(env, {self._value(left)}, {self._value(right)})"
            case ast.BinOp(left, op, right):
                return f"({self._value(left)} {_REAL_OPERATORS[type(op)]} {self._value(right)})"
            case ast.UnaryOp(ast.USub(), operand):
                return f"(-({self._value(operand)}))"
        return super()._value(node)
