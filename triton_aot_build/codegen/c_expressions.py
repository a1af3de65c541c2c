"""What is left of an expression after planning, as checked C. Only parsed nodes reach the output."""

import ast
import re
from collections.abc import Sequence
from functools import reduce

from ..spec import expressions
from ..spec.operators import OPERATORS
from . import c_text
from .arguments import CArgument


class ExpressionWriter:
    def __init__(self, arguments: Sequence[CArgument]) -> None:
        self._arguments = {argument.declared.name: argument for argument in arguments}
        self.uses_occupancy = False

    def write(self, text: str) -> str:
        return self._value(expressions.fold(expressions.parse(text), {}))

    def _value(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(int() as number):
                return c_text.integer(int(number))
            case ast.Constant(float() as number):
                return c_text.double(number)
            case ast.Name(name):
                return self._name(name)
            case ast.UnaryOp(ast.USub(), operand):
                return f"taot_subtract(env, 0, {self._value(operand)})"
            case ast.UnaryOp(ast.Invert(), operand):
                return f"taot_subtract(env, -1, {self._value(operand)})"
            case ast.UnaryOp(ast.Not(), operand):
                return f"taot_int(!{self._truth(operand)})"
            case ast.UnaryOp(_, operand) | ast.Call(ast.Name("int"), [operand]):
                return self._value(operand)
            case ast.BinOp(left, op, right) if function := OPERATORS[type(op)].c_function:
                return f"taot_{function}(env, {self._value(left)}, {self._value(right)})"
            case ast.BinOp(left, op, right):
                return f"taot_int({self._value(left)} {OPERATORS[type(op)].c_symbol} {self._value(right)})"
            case ast.Compare(left, [op], [right]):
                symbol = OPERATORS[type(op)].c_symbol
                return f"taot_int({self._compared(left, right)} {symbol} {self._compared(right, left)})"
            case ast.BoolOp(op, values):
                macro = "TAOT_AND" if isinstance(op, ast.And) else "TAOT_OR"
                return reduce(lambda left, right: f"{macro}({left}, {right})", map(self._value, values))
            case ast.IfExp(test, body, orelse):
                return f"({self._truth(test)} ? {self._value(body)} : {self._value(orelse)})"
            case ast.Call(ast.Name("bool"), [operand]):
                return f"taot_int({self._truth(operand)})"
            case ast.Call(ast.Name("min" | "max" as name), operands):
                return reduce(lambda left, right: f"taot_{name}({left}, {right})", map(self._value, operands))
            case ast.Call(ast.Name(name), operands):
                return f"taot_{name}({', '.join(['env', *map(self._value, operands)])})"
        raise AssertionError(f"planning let '{ast.unparse(node)}' through")

    def _truth(self, node: ast.expr) -> str:
        return f"({self._value(node)} != 0)"

    def _compared(self, node: ast.expr, other: ast.expr) -> str:
        """One side of a comparison, as C.

        A literal beside a float argument is cast, so that the caller's 0.1f equals the kernel file's 0.1.
        """
        text = self._value(node)
        is_literal = isinstance(node, ast.Constant) and isinstance(node.value, float)
        return (
            f"(float){text}"
            if is_literal and isinstance(other, ast.Name) and self._name(other.id).endswith(".f")
            else text
        )

    def _name(self, name: str) -> str:
        if name in self._arguments:
            return self._arguments[name].read
        if name.endswith(".data_ptr()"):
            pointer = self._arguments[name.removesuffix(".data_ptr()")]
            return f"taot_unsigned(env, (uintptr_t){pointer.read})"
        if field := re.fullmatch(r"(.+)\.(shape|strides)\[(-?\d+)\]", name):
            descriptor = self._arguments[field[1]]
            return f"taot_tensor(env->args, {descriptor.index})->{field[2]}[{int(field[3]) % descriptor.rank}]"
        assert name in ("num_sms", "occupancy")
        self.uses_occupancy |= name == "occupancy"
        return f"env->{name}"
