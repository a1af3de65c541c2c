"""Lets a private kernel's checks, grids and key read the values that its function's host program knows."""

import ast
import re
from collections.abc import Collection, Sequence

from ..model import host_expressions
from ..model.facts import Facts
from ..model.manifest import Argument
from ..model.program import Launch

# The tests that have held, in order, when Python comes to an expression.
Guard = tuple[ast.expr, ...]


class HostValues:
    """Rewrites the host's expressions in terms of a kernel's arguments, and adds arguments for what is missing."""

    def __init__(
        self, facts: Facts, arguments: Sequence[Argument], launches: Sequence[Launch], real_names: Collection[str]
    ) -> None:
        self._guards: dict[str, list[tuple[str, ...]]] = {}  # by an added argument's expression: one for each use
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

    def name_of(self, node: ast.expr, guard: Guard = ()) -> str:
        text = ast.unparse(node)
        if text not in self._names:
            self._names[text] = self.new_name(text if isinstance(node, ast.Name) else f"value{len(self._guards)}")
            self._guards[text] = []
        if text in self._guards:
            self._guards[text].append(tuple(map(ast.unparse, guard)))
        return self._names[text]

    @property
    def extras(self) -> dict[str, str]:
        """The host's expression for each added argument."""
        return {self._names[text]: _guarded(text, guards) for text, guards in self._guards.items()}

    def rewrite(self, node: ast.expr, guard: Guard) -> ast.expr:
        """Kernels' expressions have only integers, so the host works out whatever reads a double."""
        if isinstance(node, ast.Name):
            return ast.Name(self.name_of(node))
        operands = host_expressions.operands(node)
        if any(host_expressions.is_real(each, self._real_names) for each in operands):
            return ast.Name(self.name_of(node, guard))
        rewritten = [self.rewrite(each, (*guard, *_tests_before(node, at))) for at, each in enumerate(operands)]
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


def _tests_before(node: ast.expr, operand: int) -> Guard:
    match node:
        case ast.BoolOp(ast.And(), values):
            return tuple(values[:operand])
        case ast.BoolOp(ast.Or(), values):
            return tuple(ast.UnaryOp(ast.Not(), value) for value in values[:operand])
        case ast.IfExp(test):
            return ((), (test,), (ast.UnaryOp(ast.Not(), test),))[operand]
    return ()


def _guarded(text: str, guards: Sequence[tuple[str, ...]]) -> str:
    """The host passes every argument of a launch, but must not work out one that Python never would, such as m / 0."""
    distinct = dict.fromkeys(guards)
    if () in distinct:
        return text
    needed = [guard for guard in distinct if not any(guard[:length] in distinct for length in range(len(guard)))]
    return f"({text}) if {' or '.join(' and '.join(f'({test})' for test in guard) for guard in needed)} else 0"
