"""Reads a launch's grid from the source of its call, as an expression over the kernel's parameters.

A variable counts only if the call also passes it to the kernel. Its value alone would hold for that call only.
"""

import ast
import builtins
import inspect
from collections import ChainMap
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any

import triton

from ..support.errors import shorten
from .symbolic import Scope, Translator
from .terms import Arguments, Term, Untranslatable, is_known, syntax

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.Module)


class GridReader(Translator):
    """Reads one launch. `path` holds the nodes from its module down to the call, which `caller` is running."""

    def __init__(self, function: Any, caller: FrameType, path: list[ast.AST]) -> None:
        super().__init__(set())
        call = path[-1]
        assert isinstance(call, ast.Call) and isinstance(call.func, ast.Subscript)
        self._function, self._grid, self._line = function, call.func.slice, call.lineno
        self._path = path[max(index for index, node in enumerate(path) if isinstance(node, _SCOPES)) :]
        code = caller.f_code
        self._locals = {*code.co_varnames, *code.co_cellvars, *code.co_freevars} - {"triton"}
        self._globals: Scope = ChainMap(caller.f_globals, {"triton": triton}, vars(builtins))
        self._outside: dict[str, Any] = {}  # ends the scopes of the caller's own code
        self._passed: dict[str, list[str]] = {}  # the parameters that each piece of source is passed to
        for name, node in _arguments(call, function.arg_names):
            bound = self._binding(node.id, self._line) if isinstance(node, ast.Name) else None
            for source in (node, bound):
                if isinstance(source, ast.expr) and not isinstance(source, ast.Constant):
                    self._passed.setdefault(ast.dump(source), []).append(name)

    def read(self) -> str:
        grid: ast.AST = self._grid
        if isinstance(grid, ast.Name):
            grid = self._binding(grid.id, self._line) or grid
        if isinstance(grid, ast.Lambda | ast.FunctionDef) and len(grid.args.args) == 1:
            names = self._function.arg_names
            meta = Arguments(dict.fromkeys(names, inspect.Parameter.empty), set(), set())
            scope: Scope = ChainMap({grid.args.args[0].arg: meta}, self._outside)
            axes = self.evaluate(grid.body, scope) if isinstance(grid, ast.Lambda) else self.execute(grid.body, scope)
        else:
            axes = self.evaluate(self._grid, ChainMap({}, self._outside))
        if not isinstance(axes, tuple | list):
            raise Untranslatable("it is not written as a tuple")
        if is_known(axes):
            raise Untranslatable("it follows none of the arguments")
        return ", ".join(ast.unparse(syntax(axis)) for axis in axes)

    def call(self, function: Any, positional: list[Any], named: dict[str, Any]) -> Any:
        """Nothing of the user's runs again, and no answer of this machine becomes a constant."""
        if is_known([function, positional, named]) and not isinstance(getattr(function, "__self__", None), Arguments):
            raise Untranslatable(f"it calls {getattr(function, '__name__', 'a function')}() on none of the arguments")
        return super().call(function, positional, named)

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        if scope.maps[-1] is not self._outside:
            return super().evaluate(node, scope)
        shadowed = any(isinstance(part, ast.Name) and part.id in scope for part in ast.walk(node))
        if not shadowed and (names := self._passed.get(ast.dump(node))):
            return Term(ast.Name(_likeliest(ast.unparse(node), names)))
        if isinstance(node, ast.Name) and not shadowed:
            bound = self._binding(node.id, node.lineno)
            if isinstance(bound, ast.expr) and not is_known(value := self.evaluate(bound, ChainMap({}, self._outside))):
                return value
            return _code_only(node, None if node.id in self._locals else self._globals.get(node.id))
        value = super().evaluate(node, scope)
        return _code_only(node, value) if isinstance(node, ast.Attribute) and is_known(value) else value

    def _binding(self, name: str, line: int) -> ast.expr | ast.FunctionDef | None:
        """What `name` was last set to above `line`, if every way to the launch sets it there."""
        stores = [
            node.lineno
            for node in ast.walk(self._path[0])
            if (isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store))
            or (isinstance(node, ast.FunctionDef) and node.name == name)
        ]
        last = max((each for each in stores if each < line), default=0)
        for statement in (child for node in self._path for child in ast.iter_child_nodes(node)):
            match statement:
                case ast.Assign([ast.Name(target)], value) if target == name and statement.lineno == last:
                    return value
                case ast.FunctionDef(target) if target == name and statement.lineno == last:
                    return statement
        return None


def _arguments(call: ast.Call, parameters: list[str]) -> Iterator[tuple[str, ast.expr]]:
    for name, node in zip(parameters, call.args, strict=False):
        if isinstance(node, ast.Starred):
            break
        yield name, node
    yield from ((keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg and keyword.arg in parameters)


def _likeliest(source: str, parameters: list[str]) -> str:
    """A row's length is often passed as its stride too."""
    sizes = [source] if source in parameters else [name for name in parameters if "stride" not in name] or parameters
    if len(sizes) > 1:
        raise Untranslatable(f"'{shorten(source)}' is passed as both '{sizes[0]}' and '{sizes[1]}'")
    return sizes[0]


def _code_only(node: ast.expr, value: object) -> object:
    if not (isinstance(value, ModuleType) or callable(value)):
        raise Untranslatable(f"it uses '{shorten(ast.unparse(node))}', which the kernel is not given")
    return value
