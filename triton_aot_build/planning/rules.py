"""A kernel's expressions, parsed and with their names checked."""

import ast
import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ..model.facts import Facts
from ..model.jobs import Option
from ..model.manifest import Interface
from ..spec import expressions
from ..spec.archs import Arch
from ..spec.declaration import Declaration
from ..support.errors import BuildError, about, shorten
from . import options
from .binding import computed_names, rewritten_names
from .scope import Scope


class Rules:
    def __init__(
        self,
        declaration: Declaration,
        facts: Facts,
        arch: Arch,
        interface: Interface,
        backend_options: Mapping[str, Option],
    ) -> None:
        own = [
            *(parameter.name for parameter in facts.parameters),
            *declaration.extra_args,
            *declaration.choices,
        ]
        launch_options = [name for name in ("num_warps", "num_stages", "num_ctas") if name not in own]
        self.visible_options = {name: backend_options[name] for name in launch_options}
        self.scope = Scope(interface, [*own, *launch_options], arch)
        self.grid = [self._parse("GRID", axis) for axis in declaration.grid]
        self.sizes = {name: self._parse("SIZES", declaration.sizes[name]) for name in interface.sized}
        self.where = [(text, self._parse("WHERE", text)) for text in declaration.where]
        self._declared_heuristics = declaration.heuristics
        self.heuristics: list[tuple[str, str, ast.expr]] = []
        flags = {argument.name for argument in interface.arguments if argument.type == "i1" and not argument.optional}
        for name in computed_names(declaration, facts):
            with self.about_heuristic(name):
                text = declaration.heuristics.get(name) or _translation(name, facts)
                self.scope.check_names(expressions.parse(text))
            self.heuristics.append((name, text, _MarkFlags(flags).visit(copy.deepcopy(expressions.parse(text)))))
        self.rewritten = rewritten_names(declaration, facts)
        self.options = {}
        for name, text in declaration.options.items():
            options.check_name(name, backend_options)
            with about(f"the option {name}"):
                value = options.read_written(name, text, backend_options[name], self.scope.names, declaration.folder)
                self.scope.check_names(value)
            self.options[name] = value

    def names_read(self) -> set[str]:
        trees = [*self.grid, *self.sizes.values(), *self.options.values()]
        trees += [tree for _, tree in self.where] + [tree for _, _, tree in self.heuristics]
        return {name for tree in trees for name in expressions.names_in(tree)}

    def _parse(self, keyword: str, text: str) -> ast.expr:
        with about(f"{keyword} '{shorten(text)}'"):
            expression = expressions.parse(text)
            self.scope.check_names(expression, in_grid=keyword == "GRID")
        return expression

    @contextmanager
    def about_heuristic(self, name: str) -> Iterator[None]:
        try:
            yield
        except BuildError as error:
            if name in self._declared_heuristics:
                raise BuildError(f"HEURISTICS: '{name}': {error.cause}", error.fix) from None
            raise BuildError(
                f"the heuristic for '{name}' cannot be evaluated in C: {error.cause}",
                f'{error.fix}\nHEURISTICS "{name}=<expression>" overrides it.'.strip(),
            ) from None


class _MarkFlags(ast.NodeTransformer):
    """Shows that a boolean argument is one, so that a heuristic over it needs no CHOICES."""

    def __init__(self, flags: set[str]) -> None:
        self._flags = flags

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Call(ast.Name("bool"), [node], []) if node.id in self._flags else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return node


def _translation(name: str, facts: Facts) -> str:
    heuristic = [heuristic for heuristic in facts.heuristics if heuristic.name == name][-1]
    if heuristic.expression is None:
        raise BuildError(heuristic.problem.rstrip(".") + ".", "EXTRA_ARGS can pass what the kernel lacks.")
    return heuristic.expression
