"""Rewrites a jit function so that Python runs it with the compiler's meaning: see `semantics`."""

import ast
import copy
import inspect
import textwrap
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

SEMANTICS = "__kernel_semantics__"  # the built-in name under which rewritten code finds that module
RETURNED = "__kernel_returned__"  # and `returns.returned`

Branches = tuple[tuple[ast.If, bool], ...]


def rewrite(function: FunctionType) -> FunctionType:
    lines, first_line = inspect.getsourcelines(function)
    definition = ast.parse(textwrap.dedent("".join(lines))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    ast.increment_lineno(definition, first_line - 1)
    _Rewriter().rewrite_body(definition)
    definition.decorator_list = []
    # Inside another function, the names that it closes over stay closure cells.
    free = function.__code__.co_freevars
    module: Any = ast.parse(f"def outer({', '.join(free)}): pass")
    module.body[0].body = [definition] if definition.name in free else [ast.Global([definition.name]), definition]
    code = compile(ast.fix_missing_locations(module), function.__code__.co_filename, "exec", dont_inherit=True)
    for name in ("outer", definition.name):
        code = [item for item in code.co_consts if isinstance(item, CodeType) and item.co_name == name][-1]
    cells = dict(zip(free, function.__closure__ or (), strict=True))
    closure = tuple(cells[name] for name in code.co_freevars)
    rewritten = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    rewritten.__kwdefaults__ = function.__kwdefaults__
    return rewritten


def _call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(SEMANTICS, ast.Load()), name, ast.Load())
    return ast.copy_location(ast.Call(function, list(arguments), []), place)


def _later(expression: ast.expr) -> ast.expr:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), expression)


def _is_constexpr(annotation: ast.expr) -> bool:
    return ast.unparse(annotation).rpartition(".")[2] == "constexpr"


def _tuple(*items: ast.expr) -> ast.expr:
    return ast.Tuple(list(items), ast.Load())


def _returns(body: list[ast.stmt], branches: Branches, looped: bool) -> Iterator[tuple[ast.Return, Branches, bool]]:
    for node in body:
        if isinstance(node, ast.Return):
            yield node, branches, looped
            return
        if isinstance(node, ast.If):
            yield from _returns(node.body, (*branches, (node, True)), looped)
            yield from _returns(node.orelse, (*branches, (node, False)), looped)
        elif isinstance(node, ast.For | ast.With):
            yield from _returns(node.body, branches, looped or isinstance(node, ast.For))


def _condition_name(node: ast.If) -> str:
    return f"__condition_{node.lineno}__"


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._declared_constant: set[str] = set()  # by `name: tl.constexpr` with no value
        self._returns: list[tuple[ast.Return | None, ast.expr]] = []  # each, as `returned` is told of it

    def rewrite_body(self, definition: ast.FunctionDef) -> None:
        for node, branches, looped in _returns(definition.body, (), False):
            guards = [self._guard(*branch) for branch in branches]
            self._returns.append((node, _tuple(_tuple(*guards), self._harmless(node.value))))
            if looped:  # the loop's other rounds may return anything
                self._returns.append((None, _tuple(_tuple(_tuple(ast.Constant(True), _tuple())), ast.Constant(None))))
        definition.body = [self.visit(statement) for statement in definition.body]

    def _guard(self, node: ast.If, branch: bool) -> ast.expr:
        kept = _later(ast.Name(_condition_name(node), ast.Load()))
        return _tuple(ast.Constant(branch), _tuple(kept, self._harmless(node.test)))

    def _harmless(self, node: ast.expr | None) -> ast.expr:
        """A thunk for an expression that calls nothing, and so may be evaluated out of turn."""
        if isinstance(node, ast.Tuple):
            return _tuple(*map(self._harmless, node.elts))
        if node is None or any(isinstance(part, ast.Call) for part in ast.walk(node)):
            return ast.Constant(None)
        return _later(self.visit(copy.deepcopy(node)))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        names = {item.id for item in ast.walk(node.targets[0]) if isinstance(item, ast.Name)}
        if not names & self._declared_constant:
            node.value = _call("assigned", node, node.value)
        elif not names <= self._declared_constant:
            node.value = _call("refuse", node, ast.Constant("unpacking constants and variables together"))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value is None:
            if _is_constexpr(node.annotation):
                self._declared_constant.add(ast.unparse(node.target))
            return ast.copy_location(ast.Pass(), node)
        value = _call("plain" if _is_constexpr(node.annotation) else "assigned", node, self.visit(node.value))
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        current = ast.parse(ast.unparse(node.target), mode="eval").body
        ast.increment_lineno(current, node.lineno - 1)
        value = ast.copy_location(ast.BinOp(current, node.op, node.value), node)
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], value), node))

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if node.value:
            others = [copy.deepcopy(described) for other, described in self._returns if other is not node]
            call = ast.Call(ast.Name(RETURNED, ast.Load()), [self.visit(node.value), *others], [])
            node.value = ast.copy_location(call, node)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        kept = ast.NamedExpr(ast.Name(_condition_name(node), ast.Store()), node.test)
        node.test = _call("truth", node.test, kept)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        return _call("choose", node, node.test, _later(node.body), _later(node.orelse))

    def visit_While(self, node: ast.While) -> ast.AST:
        self.generic_visit(node)
        rounds = _call("repeat", node.test, _later(node.test))
        return ast.copy_location(ast.For(ast.Name("__round__", ast.Store()), rounds, node.body, node.orelse), node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(ast.Expr(_call("check", node, node.test, node.msg or ast.Constant(""))), node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        return _call("connect", node, ast.Constant(isinstance(node.op, ast.Or)), *map(_later, node.values))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _call("negate", node, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) == 1 and not isinstance(node.ops[0], ast.Is | ast.IsNot):
            return node
        names = ast.Tuple([ast.Constant(type(operator).__name__) for operator in node.ops], ast.Load())
        return _call("compare", node, names, *map(_later, [node.left, *node.comparators]))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            return node
        return _call("attribute", node, node.value, ast.Constant(node.attr))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.func = _call("callee", node, node.func)
        return node

    def visit_List(self, node: ast.List) -> ast.AST:
        """To the compiler, lists and tuples are one type."""
        self.generic_visit(node)
        return ast.copy_location(ast.Tuple(node.elts, node.ctx), node)

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(ast.Tuple([ast.Starred(node, ast.Load())], ast.Load()), node)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        node.value = _call("plain", node, self.visit(node.value))
        return node

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        return _call("refuse", node, ast.Constant("an assignment with ':='"))
