"""What a statement might have changed had it run, read from its source and that of its callees."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from ...errors import BuildError
from ..capsule import sources
from ..capsule.libraries import LAST_RESORT, is_library, top_level
from ..capsule.uses import Chain, chain_of
from . import unknown
from .child import is_users_file
from .unknown import Doubt, UnknownValue

_CONTAINERS = (list, dict, set)
_MUTATORS = {
    *("append", "extend", "insert", "pop", "popitem", "remove", "clear", "sort", "reverse"),
    *("add", "discard", "update", "setdefault", "add_pre_run_hook"),
}
_OWN_SCOPE = (ast.ClassDef, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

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


def doubt_among_inputs(statement: ast.stmt, scope: dict[str, Any]) -> Doubt | None:
    names = (node.id for node in _executed([statement]) if isinstance(node, ast.Name))
    return next(filter(None, (unknown.doubt_about(scope.get(name)) for name in names)), None)


class Spoiler:
    """Makes unknown the objects that a statement might change in place, and its callees' `global`s."""

    def __init__(self, doubt: Doubt) -> None:
        self._doubt = doubt
        self._seen: set[int] = set()
        self._changes: list[tuple[dict[str, Any] | None, str, object]] = []  # scope, name, value
        self._changes_arguments = False

    def spoil(self, statement: ast.stmt, scope: dict[str, Any]) -> None:
        nodes = list(_executed([statement]))
        self._read(nodes, scope, ())
        if self._changes_arguments:
            for call in (node for node in nodes if isinstance(node, ast.Call)):
                for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
                    found = _resolve(chain_of(argument), scope)
                    if isinstance(found[2], _CONTAINERS):
                        self._changes.append(found)
        for home, name, value in self._changes:
            if value is not None:
                self._spoil_object(value)
            if home is not None:
                home[name] = UnknownValue(self._doubt)

    def _spoil_object(self, value: object) -> None:
        unknown.spoil(value, self._doubt)
        for scope in module_scopes:
            for alias in [name for name, held in scope.items() if held is value]:
                scope[alias] = UnknownValue(self._doubt)

    def _read(self, nodes: list[ast.AST], scope: dict[str, Any], local: tuple[str, ...]) -> None:
        def resolve(node: ast.expr, changed: bool = False) -> tuple[dict[str, Any] | None, str, object]:
            while changed and isinstance(node, ast.Subscript):
                node = node.value
            chain = chain_of(node)
            if chain and chain[0] in local:
                self._changes_arguments |= changed
                return None, "", None
            return _resolve(chain, scope)

        for node in nodes:
            match node:
                case ast.Global(names):
                    self._changes += [(scope, name, None) for name in names]
                case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                    self._change(resolve(owner, changed=True))
                case ast.Attribute(owner, name, ast.Store() | ast.Del()):
                    found = resolve(owner, changed=True)
                    if not isinstance(found[2], ModuleType):
                        self._change(found)
                    elif _is_users(found[2]) or found[2].__name__.startswith("triton.language"):
                        self._changes.append((vars(found[2]), name, None))
                case ast.Call(ast.Attribute(owner, name)) if name in _MUTATORS:
                    self._change(resolve(owner, changed=True))
                case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                    self._follow(resolve(node)[2])
                case ast.Call(ast.Attribute(owner, name)):
                    found = resolve(owner)
                    if self._method_changes_self(found[2], name):
                        self._change(found)

    def _change(self, found: tuple[dict[str, Any] | None, str, object]) -> None:
        value = found[2]
        is_kernel_or_config = type(value).__module__.startswith("triton.runtime")
        can_matter = isinstance(value, _CONTAINERS) or is_kernel_or_config or _is_users(value)
        if can_matter and not isinstance(value, ModuleType | UnknownValue):
            self._changes.append(found)

    def _method_changes_self(self, owner: object, name: str) -> bool:
        if isinstance(owner, ModuleType | UnknownValue) or not _is_users(owner):
            return False
        inner = Spoiler(self._doubt)
        inner._seen = self._seen
        inner._follow(inspect.getattr_static(owner, name, None))
        self._changes += inner._changes
        return inner._changes_arguments

    def _follow(self, function: object) -> None:
        if isinstance(function, UnknownValue) or id(function) in self._seen:
            return
        self._seen.add(id(function))
        self._follow(inspect.getattr_static(function, "__wrapped__", None))
        if isinstance(function, staticmethod | classmethod):
            self._follow(function.__func__)
        elif isinstance(function, type):
            self._follow(vars(function).get("__init__"))
        elif isinstance(function, FunctionType) and is_users_file(function.__code__.co_filename):
            code = function.__code__
            with suppress(BuildError):  # no source to read
                nodes = list(ast.walk(sources.definition_of(code)))
                self._read(nodes, function.__globals__, code.co_varnames + code.co_cellvars + code.co_freevars)


def _resolve(chain: Chain | None, scope: dict[str, Any]) -> tuple[dict[str, Any] | None, str, object]:
    """The module scope that holds what `chain` names (if one does), its name there, and its value."""
    if not chain:
        return None, "", None
    home: dict[str, Any] | None = scope
    value = scope.get(chain[0])
    for name in chain[1:]:
        home = vars(value) if isinstance(value, ModuleType) and _is_users(value) else None
        value = inspect.getattr_static(value, name, None)
    return home, chain[-1], value


def _is_users(value: object) -> bool:
    """Whether a module, a class or an instance's class is outside Python, Triton and torch."""
    kind = value if isinstance(value, ModuleType | type) else type(value)
    module = inspect.getmodule(kind)
    return module is not None and not is_library(module) and top_level(module) not in LAST_RESORT
