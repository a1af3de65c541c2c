"""Reads a launch's grid from the source of its call, as an expression over the kernel's parameters.

A variable counts only if the call also passes it to the kernel. Its value alone would hold for that call only.
"""

import ast
import builtins
import inspect
import linecache
import warnings
from collections import ChainMap
from collections.abc import Iterator
from functools import cache
from types import CodeType, FrameType, ModuleType
from typing import Any

import triton

from ..capsule.libraries import is_library_file
from ..spec import expressions
from ..spec.constants import Constant
from ..spec.text import split_list
from ..support.errors import BuildError, shorten
from ..translation.symbolic import Scope, Translator
from ..translation.terms import Arguments, Term, Untranslatable, is_known, syntax

_MOST_WRAPPERS = 4
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.Module)

_readings: dict[tuple[object, CodeType, int], tuple[str, str]] = {}


def grid_of(function: Any, grid: Any, values: dict[str, Any], frame: FrameType) -> tuple[str, str]:
    """The expression, or why there is none."""
    site = next(_call_sites(frame), None)
    if site is None:
        return "", "its launch is not written as kernel[grid](...) in a file"
    caller, path = site
    identity = (function.fn, caller.f_code, caller.f_lineno)
    if identity not in _readings:
        try:
            _readings[identity] = _GridReader(function, caller, path).read(), ""
        except (Untranslatable, BuildError, RecursionError) as error:
            _readings[identity] = "", getattr(error, "cause", str(error)).removesuffix(".")
    text, problem = _readings[identity]
    if text and not _gives(text, values, tuple(grid(values) if callable(grid) else grid)):
        return "", f"'{shorten(text)}' cannot be worked out from the arguments that C passes"
    return text, problem


def place_of(frame: FrameType) -> tuple[str, int] | None:
    """The file and line at which the running launch is written."""
    return next(((caller.f_code.co_filename, caller.f_lineno) for caller, _ in _call_sites(frame)), None)


def _gives(text: str, values: dict[str, Any], axes: tuple[int, ...]) -> bool:
    known: dict[str, Constant] = {}
    for name, value in values.items():
        known |= _known(name, value)
    return (
        tuple(getattr(expressions.fold(expressions.parse(each), known), "value", None) for each in split_list(text))
        == axes
    )


def _known(name: str, value: Any) -> dict[str, Constant]:
    if value is None or isinstance(value, int | str):
        return {name: value}
    if isinstance(value, tuple):
        return {
            path: leaf for index, item in enumerate(value) for path, leaf in _known(f"{name}[{index}]", item).items()
        }
    shape = _known(f"{name}.shape", tuple(value.shape)) if hasattr(value, "block_shape") else {}
    return shape | {expressions.given(name): True}


def _call_sites(frame: FrameType | None) -> Iterator[tuple[FrameType, list[ast.AST]]]:
    tried = 0
    while frame is not None and tried < _MOST_WRAPPERS:
        if not is_library_file(frame.f_code.co_filename):
            tried += 1
            if path := _launch_at(frame.f_code.co_filename, frame.f_lineno):
                yield frame, path
        frame = frame.f_back


@cache
def _launch_at(file: str, line: int) -> list[ast.AST] | None:
    paths = [path for lines, path in _launches_in(file) if line in lines]
    return paths[0] if len(paths) == 1 else None


@cache
def _launches_in(file: str) -> list[tuple[range, list[ast.AST]]]:
    """The lines of each `a[b](...)`, and the nodes from the module down to it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            pending: list[list[ast.AST]] = [[ast.parse("".join(linecache.getlines(file)))]]
    except (SyntaxError, ValueError):
        return []
    found = []
    while pending:
        path = pending.pop()
        if isinstance(node := path[-1], ast.Call) and isinstance(node.func, ast.Subscript):
            found.append((range(node.lineno, (node.end_lineno or node.lineno) + 1), path))
        pending += [[*path, child] for child in ast.iter_child_nodes(node)]
    return found


class _GridReader(Translator):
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
            axes = self._value(grid.body, scope) if isinstance(grid, ast.Lambda) else self._block(grid.body, scope)
        else:
            axes = self._value(self._grid, ChainMap({}, self._outside))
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

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        if scope.maps[-1] is not self._outside:
            return super()._value(node, scope)
        shadowed = any(isinstance(part, ast.Name) and part.id in scope for part in ast.walk(node))
        if not shadowed and (names := self._passed.get(ast.dump(node))):
            return Term(ast.Name(_likeliest(ast.unparse(node), names)))
        if isinstance(node, ast.Name) and not shadowed:
            bound = self._binding(node.id, node.lineno)
            if isinstance(bound, ast.expr) and not is_known(value := self._value(bound, ChainMap({}, self._outside))):
                return value
            return _code_only(node, None if node.id in self._locals else self._globals.get(node.id))
        value = super()._value(node, scope)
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
