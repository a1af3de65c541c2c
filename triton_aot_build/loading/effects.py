"""What a statement might have changed had it run, read from its source and that of its callees."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from ..capsule import sources
from ..capsule.libraries import is_users_file
from ..support.errors import BuildError
from ..translation import unknown
from ..translation.unknown import Reason, UnknownValue
from . import holders
from .aliases import Aliases, Objects, items_in, notable

_MUTATORS = {
    *("append", "extend", "insert", "pop", "popitem", "remove", "clear", "sort", "reverse"),
    *("add", "discard", "update", "setdefault", "add_pre_run_hook", "appendleft", "popleft"),
}
_OWN_SCOPE = (ast.ClassDef, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MOST_READINGS = 50  # of one function, which may call itself with ever new arguments

module_scopes: list[dict[str, Any]] = []  # of every module that is run a statement at a time


def _executed(nodes: Iterable[ast.AST], *, nested_scopes: bool = True) -> Iterator[ast.AST]:
    """Every node but the bodies of functions, which defining them does not run."""
    for node in nodes:
        yield node
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _executed(node.decorator_list, nested_scopes=nested_scopes)
        elif not isinstance(node, ast.Lambda) and (nested_scopes or not isinstance(node, _OWN_SCOPE)):
            yield from _executed(ast.iter_child_nodes(node), nested_scopes=nested_scopes)


def bound_names(statement: ast.stmt) -> Iterator[str]:
    for node in _executed([statement], nested_scopes=False):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name) | ast.ClassDef(name):
                yield name
            case ast.alias(name, alias) if name != "*":
                yield alias or name.partition(".")[0]


def reason_among_inputs(statement: ast.stmt, scope: dict[str, Any]) -> Reason | None:
    names = (node.id for node in _executed([statement]) if isinstance(node, ast.Name))
    return next(filter(None, (unknown.why_unknown(scope.get(name)) for name in names)), None)


class Invalidator:
    """Makes unknown the objects that a statement might change in place, and its callees' `global`s."""

    def __init__(self, reason: Reason) -> None:
        self._reason = reason
        self._objects: Objects = []
        self._names: list[tuple[dict[str, Any], str]] = []
        self._cells: list[CellType] = []
        self._scopes: list[dict[str, Any]] = []  # that the code reads from
        self._passed: Objects = []  # the containers that the statement hands to its calls
        self._pending: list[tuple[FunctionType, dict[str, Objects]]] = []
        self._readings: dict[FunctionType, dict[object, object]] = {}

    def invalidate(self, statement: ast.stmt, scope: dict[str, Any]) -> None:
        nodes = list(_executed([statement]))
        aliases = Aliases(nodes, scope, {})
        given = aliases.of(*(part for node in nodes if isinstance(node, ast.Call) for part in _arguments(node)))
        self._passed = [value for value in given + items_in(given) if isinstance(value, holders.CONTAINERS)]
        self._read(nodes, aliases)
        while self._pending:
            self._read_function(*self._pending.pop())
        if self._objects:
            holders.make_unknown(self._objects, [*module_scopes, *self._scopes], self._reason)
        for home, name in self._names:
            home[name] = UnknownValue(self._reason)
        for cell in self._cells:
            cell.cell_contents = UnknownValue(self._reason)

    def _read_function(self, function: FunctionType, arguments: dict[str, Objects]) -> None:
        code = function.__code__
        try:
            nodes = list(ast.walk(sources.definition_of(code)))
        except BuildError:  # no source to read
            return
        local: dict[str, Objects] = {name: [] for name in code.co_varnames + code.co_cellvars + code.co_freevars}
        rebound = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name in rebound:
                self._cells.append(cell)
            with suppress(ValueError):  # an empty cell
                local[name] = [cell.cell_contents]
        self._read(nodes, Aliases(nodes, function.__globals__, local | arguments))

    def _read(self, nodes: list[ast.AST], aliases: Aliases) -> None:
        self._scopes.append(aliases.scope)
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            match node:
                case ast.Global(names):
                    self._names += [(aliases.scope, name) for name in names]
                case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                    self._change(aliases.of(owner))
                case ast.Attribute(owner, name, ast.Store() | ast.Del()):
                    self._set_attribute(aliases.of(owner), name)
                case ast.Call(ast.Name("setattr" | "delattr"), [owner, attribute, *_]):
                    self._set_attribute(aliases.of(owner), getattr(attribute, "value", None))
                case ast.AugAssign(target):
                    self._change([value for value in aliases.of(target) if isinstance(value, holders.CONTAINERS)])
                case ast.Call():
                    self._call(node, aliases)
                case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                    for value in aliases.of(node):
                        if isinstance(value, ModuleType) and holders.is_users(value):
                            self._scopes.append(vars(value))
                        elif node not in called:  # whatever receives it may call it, with anything
                            self._follow(value, [], {}, self._passed)

    def _change(self, values: Objects) -> None:
        self._objects += filter(holders.is_changeable, values)

    def _set_attribute(self, owners: Objects, name: object) -> None:
        self._change(owners)
        if isinstance(name, str):
            self._names += [(owner.__dict__, name) for owner in owners if _loses_one_name(owner)]

    def _call(self, call: ast.Call, aliases: Aliases) -> None:
        positional = [aliases.of(argument) for argument in call.args]
        named = {keyword.arg: aliases.of(keyword.value) for keyword in call.keywords if keyword.arg}
        unpacked = items_in(aliases.of(*(keyword.value for keyword in call.keywords if not keyword.arg)))
        if any(isinstance(argument, ast.Starred) for argument in call.args):
            positional, unpacked = [], unpacked + aliases.of(*call.args)
        if not isinstance(call.func, ast.Attribute):
            for function in aliases.of(call.func):
                self._follow(function, positional, named, unpacked)
            return
        for owner in aliases.of(call.func.value):
            member = inspect.getattr_static(owner, call.func.attr, None)
            if call.func.attr in _MUTATORS:
                self._change([owner])
            is_method = isinstance(member, FunctionType) and member is inspect.getattr_static(
                type(owner), call.func.attr, None
            )
            first = [[owner]] if is_method or isinstance(member, classmethod) else []
            self._follow(member, first + positional, named, unpacked)

    def _follow(self, function: Any, positional: list[Objects], named: dict[str, Objects], anywhere: Objects) -> None:
        """Queues the user's functions that a call would run. `anywhere` might reach any parameter."""
        seen = set()
        while function is not None and not isinstance(function, UnknownValue) and id(function) not in seen:
            seen.add(id(function))
            if isinstance(function, FunctionType) and is_users_file(function.__code__.co_filename):
                self._queue(function, positional, named, anywhere)
            if isinstance(function, MethodType):
                function, positional = function.__func__, [[function.__self__], *positional]
            elif isinstance(function, staticmethod | classmethod):
                function = function.__func__
            elif isinstance(function, type):
                function, positional = inspect.getattr_static(function, "__init__"), [[], *positional]
            else:
                function = inspect.getattr_static(function, "__wrapped__", None)

    def _queue(
        self, function: FunctionType, positional: list[Objects], named: dict[str, Objects], anywhere: Objects
    ) -> None:
        parameters, by_position, by_name = inspect.getargs(function.__code__)
        given = named | dict(zip(parameters, positional, strict=False))
        arguments = {name: given.get(name, anywhere) for name in parameters}
        rest = tuple(value for values in (*positional, *named.values(), anywhere) for value in values)
        arguments |= {name: notable([rest]) for name in (by_position, by_name) if name}
        readings = self._readings.setdefault(function, {})
        key = tuple(tuple(map(id, values)) for values in arguments.values())
        if key not in readings and len(readings) < _MOST_READINGS:
            readings[key] = arguments  # which keeps the ids unique
            self._pending.append((function, arguments))


def _loses_one_name(owner: object) -> bool:
    """Whether an attribute that is set on `owner` becomes unknown alone, and the rest stays known."""
    if isinstance(owner, ModuleType):
        return holders.is_users(owner) or owner.__name__.startswith("triton.language")
    return isinstance(owner, FunctionType) and is_users_file(owner.__code__.co_filename)


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]
