"""Writing a capsule: the walk from a kernel to every value that it can reach."""

import copyreg
import functools
import json
import os
import sys
import types
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Protocol, cast, overload

import triton.language as tl

from ..model.facts import Capsule
from ..support.errors import BuildError, shorten
from ..triton_api import settings
from ..triton_api.internals import BoundConstexprFunction, JITCallable
from . import classes, functions, libraries
from .schema import (
    ClassEntry,
    Code,
    Entry,
    EnvironmentEntry,
    FunctionEntry,
    InstanceEntry,
    Kind,
    ModuleEntry,
    Names,
    Place,
    ScopeEntry,
    Value,
)
from .uses import Chain

_ABSENT = object()
_TYPES_WITHOUT_A_NAME = {getattr(types, name): name for name in ("NoneType", "FunctionType", "ModuleType")}


class Importer(Protocol):
    """What only the code that imported the user's files can know."""

    def require_known(self, value: object, where: str) -> None:
        """Raises BuildError if the build cannot vouch for `value`."""

    def is_patched(self, module: types.ModuleType, name: str) -> bool:
        """Whether the user's code assigned this attribute of one of Triton's modules."""

    def files_holding(self, name: str, value: object) -> set[str]:
        """The user's modules in which `name` is this very object."""


def capture(kernel: Any, named: Mapping[str, object], importer: Importer) -> tuple[Capsule, set[str]]:
    """The capsule, and the files that its contents came from."""
    walk = Capture(importer)
    try:
        code = Code(kernel=walk.value(kernel), named={}, settings=settings.changed(), objects=walk.objects)
        for name in sorted(named):
            with walk.reading(f"'@{name}'"):
                code["named"][name] = walk.value(named[name])
        walk.finish()
    except RecursionError:
        raise BuildError(
            f"{walk.where} contains itself, or is nested too deeply.", "Give the kernel plain constants."
        ) from None
    text = json.dumps(code, separators=(",", ":"))
    files = {file for file in walk.files if not libraries.is_library_file(file)}
    return Capsule(text, json.dumps(walk.locations), kernel.is_gluon()), files


class Capture:
    """Collects the entries of one capsule."""

    def __init__(self, importer: Importer) -> None:
        self.importer = importer
        self.objects: list[Entry] = []
        self.locations: dict[int, Place] = {}
        self.files: set[str] = set()
        self.where = "the kernel"
        self._indices: dict[tuple[str, int], tuple[int, object]] = {}  # holds each object, so ids stay unique
        self._queue: deque[tuple[str, Callable[[], None]]] = deque()
        self._words: set[str] = set()
        self._waiting: dict[str, list[tuple[str, Callable[[], None]]]] = {}

    def later(self, step: Callable[[], None]) -> None:
        """Keeps the stack shallow, however long a chain of helpers is."""
        self._queue.append((self.where, step))

    def when_mentioned(self, word: str, step: Callable[[], None]) -> None:
        """Takes `step` only if some captured code has `word` as an attribute name or a string."""
        if word in self._words:
            self.later(step)
        else:
            self._waiting.setdefault(word, []).append((self.where, step))

    def mention(self, word: str) -> None:
        self._words.add(word)
        self._queue.extend(self._waiting.pop(word, []))

    def finish(self) -> None:
        while self._queue:
            self.where, step = self._queue.popleft()
            step()
        if ("environment", id(os.environ)) in self._indices:
            names = sorted(word for word in self._words if word.isidentifier() and word[0].isupper())
            self.entry("environment", os.environ)[1]["variables"] = {name: os.environ.get(name) for name in names}

    @contextmanager
    def reading(self, where: str) -> Iterator[None]:
        outer, self.where = self.where, where
        yield
        self.where = outer

    @overload
    def entry(self, kind: Literal["scope"], owner: object) -> tuple[int, ScopeEntry, bool]: ...
    @overload
    def entry(self, kind: Literal["module"], owner: object) -> tuple[int, ModuleEntry, bool]: ...
    @overload
    def entry(self, kind: Literal["environment"], owner: object) -> tuple[int, EnvironmentEntry, bool]: ...
    @overload
    def entry(self, kind: Literal["function", "jit"], owner: object) -> tuple[int, FunctionEntry, bool]: ...
    @overload
    def entry(self, kind: Literal["instance"], owner: object) -> tuple[int, InstanceEntry, bool]: ...
    @overload
    def entry(self, kind: Literal["class"], owner: object) -> tuple[int, ClassEntry, bool]: ...
    def entry(self, kind: Kind, owner: object) -> tuple[int, Entry, bool]:
        """The index and entry of an object, and whether it is new and so is still to be filled."""
        new = (kind, id(owner)) not in self._indices
        if new:
            self._indices[kind, id(owner)] = len(self.objects), owner
            self.objects.append(cast(Entry, {"kind": kind}))
        index = self._indices[kind, id(owner)][0]
        return index, self.objects[index], new

    def values(self, named: Mapping[str, object]) -> Names:
        return {name: self.value(value) for name, value in named.items()}

    def call(self, function: object, *arguments: object) -> list[Any]:
        return ["call", self.value(function), *map(self.value, arguments)]

    def value(self, value: Any) -> Value:
        kind = type(value)
        if kind is str:
            self.mention(value)
        if value is None or kind in (bool, int, str):
            return value
        self.importer.require_known(value, self.where)
        if kind in (float, bytes):
            return [kind.__name__, value.hex()]
        if kind in (tuple, list):
            return [kind.__name__, *map(self.value, value)]
        if kind in (set, frozenset):
            return [kind.__name__, *map(self.value, sorted(value, key=_stable_order))]
        if kind is dict:
            return ["dict", *(self.value(item) for item in value.items())]
        if isinstance(value, types.ModuleType):
            return self._whole_module(value)
        if value is os.environ:
            return ["object", self.entry("environment", value)[0]]
        if value is os.getenv:
            return self.call(getattr, os.environ, "get")
        return self._by_name(value) or self._wrapper(value) or self._by_content(value)

    def _by_name(self, value: Any) -> list[Any] | None:
        kind = type(value)
        if kind is tl.constexpr:
            return None
        if kind is tl.dtype:
            for name in (value.codegen_name(), value.name):
                if getattr(tl, name, None) is value:
                    return ["import", "triton.language", name]
        if kind is type and value in _TYPES_WITHOUT_A_NAME:
            return ["import", "types", _TYPES_WITHOUT_A_NAME[value]]
        if hasattr(kind, "__members__") and not isinstance(value, type):  # an Enum, or one from C++
            if value.name in kind.__members__:
                return self.call(getattr, kind, value.name)
            return self.call(kind, value.value)
        found = libraries.reference(value) if callable(value) else None
        return ["import", *found] if found else None

    def _wrapper(self, value: Any) -> list[Any] | None:
        kind = type(value)
        if kind is tl.constexpr:
            return self.call(kind, value.value)
        if kind is tl.tuple:
            return self.call(kind, value.values, value.type)
        if kind in (staticmethod, classmethod):
            return self.call(kind, value.__func__)
        if kind is property:
            return self.call(kind, value.fget, value.fset, value.fdel)
        if kind is functools.cached_property:
            return self.call(kind, value.func)
        if kind is functools._lru_cache_wrapper:
            return self.call(functools.cache, value.__wrapped__)
        if kind is types.MappingProxyType:
            return ["call", ["import", "types", "MappingProxyType"], self.value(dict(value))]
        if kind is BoundConstexprFunction:
            return self.call(kind, value.__self__, value.__func__)
        if kind.__module__ == "torch" and kind.__name__ in ("finfo", "iinfo"):  # mere numbers, which pickle refuses
            fields = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
            return self.call(functools.partial(types.SimpleNamespace, **fields))
        return None

    def _by_content(self, value: Any) -> list[Any]:
        if isinstance(value, JITCallable):
            return functions.capture_jit(self, value)
        if isinstance(value, types.FunctionType):
            return functions.capture_function(self, value)
        if isinstance(value, type):
            return classes.capture_class(self, value)
        try:
            registered: Any = copyreg.dispatch_table.get(type(value))
            recipe = registered(value) if registered else value.__reduce_ex__(4)
        except Exception as error:
            raise self.cannot_copy(value, str(error)) from None
        if isinstance(recipe, str):
            if found := libraries.reference(value, recipe):
                return ["import", *found]
            raise self.cannot_copy(value, "it has no Python source")
        index, entry, new = self.entry("instance", value)
        if new:
            padded: list[Any] = [*recipe, None, None, None]
            make, arguments, state, items, pairs = padded[:5]
            entry["make"] = self.call(make, *arguments)
            entry["state"] = self.value(state)
            entry["items"] = self.value(list(items or ()))
            entry["pairs"] = self.value(list(pairs or ()))
        return ["object", index]

    def cannot_copy(self, value: object, reason: str) -> BuildError:
        return BuildError(
            f"{self.where} holds a {type(value).__name__} that cannot be copied for the compiler ({shorten(reason)}).",
            "Compute what the kernel needs from it at import, and keep that in a tl.constexpr.",
        )

    def bind(self, names: Names, chain: Chain, value: object) -> None:
        """Puts `value` in `names` as `chain[0]`. Of a module, that takes only what the chain leads to."""
        name, rest = chain[0], chain[1:]
        if type(value) is tl.constexpr:
            self.files |= self.importer.files_holding(name, value)
        if not isinstance(value, types.ModuleType) or not rest:
            if names.get(name, ["blank"]) == ["blank"] or isinstance(value, types.ModuleType):
                names[name] = self.value(value)
        elif libraries.is_library(value) and not self._differs_in_a_worker(value, rest):
            if names.get(name, ["blank"]) == ["blank"]:
                names[name] = self._whole_module(value)
        else:
            index, entry = self._module(value)
            names[name] = ["object", index]
            if (attribute := getattr(value, rest[0], _ABSENT)) is not _ABSENT:
                self.bind(entry["names"], rest, attribute)

    def _differs_in_a_worker(self, module: object, chain: Chain) -> bool:
        if not chain or not isinstance(module, types.ModuleType):
            return False
        inner = vars(module).get(chain[0])
        is_environment = inner is os.environ or inner is os.getenv
        return (
            is_environment or self.importer.is_patched(module, chain[0]) or self._differs_in_a_worker(inner, chain[1:])
        )

    def _module(self, module: types.ModuleType) -> tuple[int, ModuleEntry]:
        index, entry, new = self.entry("module", module)
        if new:
            entry |= {"name": module.__name__, "library": libraries.is_library(module), "names": {}}
            if file := vars(module).get("__file__"):
                self.files.add(file)
        return index, entry

    def _whole_module(self, module: types.ModuleType) -> list[Any]:
        """A module used as a value, of which any attribute may be read."""
        if libraries.is_library(module) or libraries.top_level(module) in libraries.NATIVE_PACKAGES:
            known = self._indices.get(("module", id(module)))
            importable = module.__name__ if sys.modules.get(module.__name__) is module else None
            if importable and not known:
                return ["import", importable, ""]
        index, entry = self._module(module)
        if "others" not in entry and not entry["library"]:
            entry["others"] = sorted(name for name in vars(module) if not name.startswith("__"))
            for name in entry["others"]:
                self.when_mentioned(name, functools.partial(self.bind, entry["names"], (name,), vars(module)[name]))
        return ["object", index]


def _stable_order(item: object) -> tuple[str, str]:
    return type(item).__name__, getattr(item, "__qualname__", None) or repr(item)
