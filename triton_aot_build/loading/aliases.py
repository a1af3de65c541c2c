"""Which existing objects an expression might stand for, judged without running it."""

import ast
import inspect
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

from ..translation.unknown import UnknownValue
from . import holders

Objects = list[Any]

_GIVE_AN_ITEM = ("get", "setdefault", "pop", "next")
_GIVE_THE_ITEMS = ("values", "copy", "list", "tuple", "dict", "sorted", "reversed", "iter")
_GIVE_ROWS = ("items", "enumerate", "zip")

_bare_instances: dict[int, object] = {}  # kept, so that no __del__ meets one


class Aliases:
    """Finds the objects that the expressions of one statement or function may stand for.

    A tuple stands for a new container, which is harmless to change.
    """

    def __init__(self, nodes: list[ast.AST], scope: dict[str, Any], local: dict[str, Objects]) -> None:
        self.scope = scope
        self._local = local
        self._found: dict[str, Objects] = {}
        self._bindings: dict[str, list[tuple[ast.expr, int]]] = {}  # a source, and how deep in it the value is
        for node in nodes:
            match node:
                case ast.Assign(targets, value):
                    for target in targets:
                        self._bind(target, value, 0)
                case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                    self._bind(target, value, 0)
                case ast.For(target, value) | ast.comprehension(target, value):
                    self._bind(target, value, 1)

    def _bind(self, target: ast.expr, source: ast.expr, depth: int) -> None:
        if isinstance(target, ast.Name):
            self._bindings.setdefault(target.id, []).append((source, depth))
        elif isinstance(target, ast.Tuple | ast.List):
            for part in target.elts:
                self._bind(part, source, depth + 1)

    def of(self, *nodes: ast.expr) -> Objects:
        return notable(each for node in nodes for each in self._candidates(node))

    def _candidates(self, node: ast.expr) -> Objects:
        match node:
            case ast.Name(name):
                return self._named(name)
            case ast.Attribute(owner, name):
                return [inspect.getattr_static(each, name, None) for each in self.of(owner)]
            case ast.Subscript(owner, ast.Slice()):
                return [tuple(items_in(self.of(owner)))]
            case ast.Subscript(owner, index):
                return [item for each in self.of(owner) for item in _looked_up(each, index)]
            case ast.Starred(owner):
                return items_in(self.of(owner))
            case ast.Tuple(parts) | ast.List(parts):
                return [tuple(self.of(*parts))]
            case ast.BinOp(left, ast.Add(), right):
                return [tuple(items_in(self.of(left, right)))]
            case ast.ListComp(element) | ast.GeneratorExp(element):
                return [tuple(self.of(element))]
            case ast.BoolOp(_, parts):
                return self.of(*parts)
            case ast.IfExp(_, body, orelse):
                return self.of(body, orelse)
            case ast.Call(function) if made := [each for kind in self.of(function) for each in _instance_of(kind)]:
                return made
            case ast.Call(ast.Name(name), parts):
                return self._results(name, parts)
            case ast.Call(ast.Attribute(owner, name)):
                return self._results(name, [owner])
        return []

    def _results(self, function: str, containers: list[ast.expr]) -> Objects:
        if function not in (*_GIVE_AN_ITEM, *_GIVE_THE_ITEMS, *_GIVE_ROWS):
            return []
        items = items_in(self.of(*containers))
        return items if function in _GIVE_AN_ITEM else [(tuple(items),) if function in _GIVE_ROWS else tuple(items)]

    def _named(self, name: str) -> Objects:
        if name not in self._found:
            found = self._found[name] = list(self._local.get(name, [self.scope.get(name)]))
            for source, depth in self._bindings.get(name, ()):
                objects = self.of(source)
                for _ in range(depth):
                    objects = items_in(objects)
                found += objects
        return self._found[name]


def _instance_of(kind: Any) -> Objects:
    """A blank object of a user's class, through which its methods are found. None of its code runs."""
    if not (issubclass(type(kind), type) and holders.is_users(kind)):
        return []
    with suppress(TypeError):  # abstract, or derived from a built-in type
        if id(kind) not in _bare_instances:
            _bare_instances[id(kind)] = object.__new__(kind)
        return [_bare_instances[id(kind)]]
    return []


def _looked_up(owner: object, index: ast.expr) -> Objects:
    key = index.value if isinstance(index, ast.Constant) else None
    items = [item for at, item in holders.items_of(owner) if not (type(at) is type(key) is str and at != key)]
    makes_its_items = hasattr(type(owner), "__missing__") or holders.is_users(owner)
    return [*items, owner] if makes_its_items else items


def items_in(containers: Objects) -> Objects:
    return notable(item for container in containers for _, item in holders.items_of(container))


def notable(values: Iterable[object]) -> Objects:
    """Those that can be changed or called, or can lead to one that can."""

    def matters(value: object) -> bool:
        kind = type(value)
        if kind in (int, float, str) or issubclass(kind, UnknownValue) or (kind is tuple and not value):
            return False
        leads_on = issubclass(kind, tuple | ModuleType | staticmethod | classmethod)
        return leads_on or callable(value) or holders.is_changeable(value)

    return list({id(value): value for value in values if matters(value)}.values())
