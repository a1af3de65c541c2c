"""Rewrites a jit function so that Python runs it with the compiler's meaning: see `semantics`."""

import ast
import inspect
import textwrap
from functools import cache
from types import CodeType, FunctionType
from typing import Any

SEMANTICS = "__kernel_semantics__"  # the built-in name under which rewritten code finds that module
_DECLARED = "__declared__"  # a local: the annotation of each name that awaits its value


@cache
def rewrite(function: FunctionType, dry_run: bool = False) -> FunctionType:
    """As a `dry_run`, it yields the value of each `return` that the compiler would read."""
    definition = _parse(function)
    (_DryRunRewriter() if dry_run else _Rewriter()).rewrite_body(definition)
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


@cache
def count_returns(function: FunctionType) -> int:
    """Of those with a value. One in a loop counts as several."""
    return _count_returns(_parse(function))


def _count_returns(node: ast.AST) -> int:
    if isinstance(node, ast.Return):
        return int(node.value is not None)
    return sum(map(_count_returns, ast.iter_child_nodes(node))) * (2 if isinstance(node, ast.For) else 1)


@cache
def _source_of(function: FunctionType) -> tuple[list[str], int]:
    """Kept from the first rewrite: only then is the capsule's text shown to `inspect`, and the file may be gone."""
    return inspect.getsourcelines(function)


def _parse(function: FunctionType) -> ast.FunctionDef:
    lines, first_line = _source_of(function)
    definition = ast.parse(textwrap.dedent("".join(lines))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    return ast.increment_lineno(definition, first_line - 1)


def _call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(SEMANTICS, ast.Load()), name, ast.Load())
    return ast.copy_location(ast.Call(function, list(arguments), []), place)


def _later(expression: ast.expr) -> ast.expr:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), expression)


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), value)


def _rebind(name: str, values: ast.expr) -> ast.stmt:
    """`values` has the name's new value, or is empty."""
    return ast.copy_location(ast.For(ast.Name(name, ast.Store()), values, [ast.Pass()], []), values)


def _maybe_assigned(node: ast.AST) -> set[str]:
    return {item.id for item in ast.walk(node) if isinstance(item, ast.Name) and isinstance(item.ctx, ast.Store)}


def _counters(node: ast.AST, kind: type[ast.For | ast.comprehension]) -> set[str]:
    return {name for loop in ast.walk(node) if isinstance(loop, kind) for name in _maybe_assigned(loop.target)}


def _surely_assigned(block: list[ast.stmt]) -> set[str]:
    names = set()
    for node in block:
        if isinstance(node, ast.If):
            names |= _surely_assigned(node.body) & _surely_assigned(node.orelse)
        elif not isinstance(node, ast.For | ast.While):
            names |= _maybe_assigned(node)
    return names


def _targets(target: ast.expr) -> ast.expr:
    """The names that are assigned, as text in nested tuples."""
    if isinstance(target, ast.Tuple):
        return ast.Tuple(list(map(_targets, target.elts)), ast.Load())
    return ast.Constant(ast.unparse(target))


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._maybe_unset: set[str] = set()  # names that may have lost their value by now
        self._declares = False  # by `name: tl.constexpr` with no value

    def rewrite_body(self, definition: ast.FunctionDef) -> None:
        body = ast.Module(definition.body, [])
        self.generic_visit(body)
        definition.body = body.body
        if self._declares:
            definition.body.insert(0, _assign(_DECLARED, ast.Dict([], [])))

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr):
            return super().visit(node)
        targets = getattr(node, "targets", None) or [getattr(node, "target", ast.Pass())]
        leaked = _counters(node, ast.comprehension).difference(*map(_maybe_assigned, targets))
        return [super().visit(node), *self._lose("after_comprehension", leaked, node)]

    def _lose(self, rule: str, names: set[str], place: ast.AST, *arguments: ast.expr) -> list[ast.stmt]:
        self._maybe_unset |= names
        return [_rebind(name, _call(rule, place, *arguments, ast.Constant(name))) for name in sorted(names)]

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if self._declares:
            declared = ast.Name(_DECLARED, ast.Load())
            node.value = _call("declared", node, node.value, _targets(node.targets[0]), declared)
        else:
            node.value = _call("assigned", node, node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        self.generic_visit(node)
        if node.value is None:
            self._declares = True
            entry = ast.Subscript(ast.Name(_DECLARED, ast.Load()), _targets(node.target), ast.Store())
            return ast.copy_location(ast.Assign([entry], node.annotation), node)
        value = _call("annotated", node, node.value, node.annotation)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        current = ast.parse(ast.unparse(node.target), mode="eval").body
        ast.increment_lineno(current, node.lineno - 1)
        value = ast.copy_location(ast.BinOp(current, node.op, node.value), node)
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], value), node))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return _call("usable", node, node) if isinstance(node.ctx, ast.Load) and node.id in self._maybe_unset else node

    def visit_If(self, node: ast.If) -> Any:
        names = sorted(_maybe_assigned(node) - _surely_assigned([node]))
        self.generic_visit(node)
        self._maybe_unset.update(names)
        condition = f"__condition_{node.lineno}__"
        before, after = [_assign(condition, node.test)], []
        for name in names:
            kept, now = f"__{name}_at_{node.lineno}__", _later(ast.Name(name, ast.Load()))
            before.append(_assign(kept, _call("before_if", node, ast.Name(condition, ast.Load()), now)))
            after.append(_rebind(name, _call("after_if", node, ast.Name(kept, ast.Load()), now, ast.Constant(name))))
        node.test = _call("truth", node.test, ast.Name(condition, ast.Load()))
        return [*before, node, *after]

    def visit_For(self, node: ast.For) -> Any:
        counters = _counters(node, ast.For)
        self.generic_visit(node)
        rounds = f"__rounds_{node.lineno}__"
        before, node.iter = _assign(rounds, node.iter), ast.Name(rounds, ast.Load())
        return [before, node, *self._lose("after_for", counters, node, node.iter)]

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        return _call("choose", node, node.test, _later(node.body), _later(node.orelse))

    def visit_While(self, node: ast.While) -> Any:
        counters = _counters(node, ast.For)
        self.generic_visit(node)
        rounds = _call("repeat", node.test, _later(node.test))
        loop = ast.copy_location(ast.For(ast.Name("__round__", ast.Store()), rounds, node.body, node.orelse), node)
        return [loop, *self._lose("after_for", counters, node, ast.Constant(None))]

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
            sides = [node.left, *node.comparators]
            if any(isinstance(side, ast.Tuple) for side in sides):
                node.left, *node.comparators = (_call("list_as_tuple", side, side) for side in sides)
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


class _DryRunRewriter(_Rewriter):
    def rewrite_body(self, definition: ast.FunctionDef) -> None:
        super().rewrite_body(definition)
        definition.body.append(ast.Expr(ast.YieldFrom(ast.Tuple([], ast.Load()))))  # a generator, even with no return

    def generic_visit(self, node: ast.AST) -> ast.AST:
        for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
            if isinstance(block, list):  # a `return` ends its own block, and no more
                ends = [at + 1 for at, statement in enumerate(block) if isinstance(statement, ast.Return)]
                del block[min(ends, default=len(block)) :]
        return super().generic_visit(node)

    def visit_Return(self, node: ast.Return) -> ast.AST:
        return ast.copy_location(ast.Expr(ast.Yield(node.value and self.visit(node.value))), node)

    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        branches = _call("branches", node.test, node.test)
        node.test = ast.Name("__branch__", ast.Load())
        return ast.copy_location(ast.For(ast.Name("__branch__", ast.Store()), branches, [node], []), node)
