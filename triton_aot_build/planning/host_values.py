"""Lets a private kernel's checks, grids and key read the values that its function's host program knows."""

import ast
import re
from collections.abc import Collection, Sequence

from ..model import host_expressions
from ..model.facts import Facts
from ..model.manifest import Argument
from ..model.program import Launch


class HostValues:
    """Rewrites the host's expressions in terms of a kernel's arguments, and adds arguments for what is missing."""

    def __init__(
        self, facts: Facts, arguments: Sequence[Argument], launches: Sequence[Launch], real_names: Collection[str]
    ) -> None:
        self.extras: dict[str, str] = {}
        self._real_names = real_names
        self._taken = {parameter.name for parameter in facts.parameters}
        self._names: dict[str, str] = {}  # by the host's expression
        for argument in arguments:
            texts = {launch.scalars.get(argument.name) for launch in launches}
            if argument.type == "i64" and len(texts) == 1 and (text := texts.pop()):
                self._names.setdefault(ast.unparse(host_expressions.parse(text)), argument.name)

    def new_name(self, wanted: str) -> str:
        name = re.sub(r"\W+", "_", wanted, flags=re.ASCII)
        while name in self._taken or not name.isidentifier():
            name = f"host_{name}"
        self._taken.add(name)
        return name

    def name_of(self, node: ast.expr) -> str:
        text = ast.unparse(node)
        if text not in self._names:
            name = self.new_name(text if isinstance(node, ast.Name) else f"value{len(self.extras)}")
            self._names[text], self.extras[name] = name, text
        return self._names[text]

    def rewrite(self, node: ast.expr) -> ast.expr:
        """Kernels' expressions have only integers, so the host works out whatever reads a double."""
        operands = host_expressions.operands(node)
        if isinstance(node, ast.Name) or any(host_expressions.is_real(each, self._real_names) for each in operands):
            return ast.Name(self.name_of(node))
        rewritten = [self.rewrite(operand) for operand in operands]
        match node:
            case ast.UnaryOp(op):
                return ast.UnaryOp(op, rewritten[0])
            case ast.BinOp(op=op):
                return ast.BinOp(rewritten[0], op, rewritten[1])
            case ast.BoolOp(op):
                return ast.BoolOp(op, rewritten)
            case ast.Compare(ops=ops):
                return ast.Compare(rewritten[0], ops, rewritten[1:])
            case ast.IfExp():
                return ast.IfExp(*rewritten)
            case ast.Call(function):
                return ast.Call(function, rewritten, [])
        return node
