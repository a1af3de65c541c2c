"""The outside names that a function's source uses."""

import ast
from collections.abc import Iterable

from .sources import Definition

Chain = tuple[str, ...]  # `utils.math.exp` is ("utils", "math", "exp")


def chain_of(node: ast.expr) -> Chain | None:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (start := chain_of(node.value)):
        return (*start, node.attr)
    return None


class Uses(ast.NodeVisitor):
    """Triton takes a name from the globals whenever it is not yet assigned, so order matters here."""

    def __init__(self, definition: Definition, *, with_header: bool) -> None:
        self.chains: dict[Chain, None] = {}  # in order of appearance
        self.annotations: dict[Chain, None] = {}
        self.assigned: set[str] = set()
        self.words: dict[str, None] = {}  # attribute names and strings, which getattr might be given
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self._bound: set[str] = set()
        self._with_header = with_header
        if with_header:
            self.visit(definition.args)
            self._annotation(getattr(definition, "returns", None))
        self._body(definition)

    def _body(self, node: Definition) -> None:
        given = node.args
        every = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
        body = node.body if isinstance(node.body, list) else [node.body]
        self._branch(body, [argument.arg for argument in every if argument])

    def _branch(self, nodes: Iterable[ast.AST], bound: Iterable[str] = ()) -> set[str]:
        """Visits code that may not run, and returns what is bound if it does."""
        before, self._bound = self._bound, {*self._bound, *bound}
        for node in nodes:
            self.visit(node)
        after, self._bound = self._bound, before
        return after

    def _annotation(self, node: ast.expr | None) -> None:
        if node is not None:
            chains, self.chains = self.chains, self.annotations
            self.visit(node)
            self.chains = chains

    def visit_arg(self, node: ast.arg) -> None:
        self._annotation(node.annotation)

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._bound.add(node.id)
            self.assigned.add(node.id)
        elif node.id not in self._bound:
            self.chains[node.id,] = None

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if chain := chain_of(node):
            self.words |= dict.fromkeys(chain[1:])
            if chain[0] not in self._bound:
                self.chains[chain] = None
        else:
            self.words[node.attr] = None
            self.visit(node.value)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self.words[node.value] = None

    def visit_Assign(self, node: ast.Assign) -> None:
        for part in (node.value, *node.targets):
            self.visit(part)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if self._with_header:
            self._annotation(node.annotation)
        if node.value:
            self.visit(node.value)
            self.visit(node.target)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.visit(ast.Name(node.target.id, ast.Load()))
        self.visit(node.value)
        self.visit(node.target)

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self._bound = self._branch(node.body) & self._branch(node.orelse)

    def visit_For(self, node: ast.For) -> None:
        self.visit(node.iter)
        self._branch([node.target, *node.body])
        self._branch(node.orelse)

    def visit_While(self, node: ast.While) -> None:
        self._branch([node.test, *node.body])
        self._branch(node.orelse)

    def visit_Try(self, node: ast.Try) -> None:
        self._branch([*node.body, *node.orelse])
        for part in (*node.handlers, *node.finalbody):
            self._branch([part])

    def visit_Lambda(self, node: Definition) -> None:
        self._branch([node.args, *getattr(node, "decorator_list", [])])
        self._body(node)

    visit_FunctionDef = visit_Lambda

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        loops = [part for loop in node.generators for part in (loop.iter, loop.target, *loop.ifs)]
        self._branch([*loops, *([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])])

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.imports.append(node)
        self._bound |= {alias.asname or alias.name.partition(".")[0] for alias in node.names}

    visit_ImportFrom = visit_Import
