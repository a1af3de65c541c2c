"""Reading a capsule back into Python objects."""

import ast
import builtins
import collections
import dataclasses
import importlib
import json
import linecache
import re
import sys
import textwrap
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn, cast

from ..model.facts import Capsule
from ..spec.constants import Constant, Layout, Named, parse_constant
from ..spec.dtypes import DType
from ..support.errors import BuildError, choose_from
from ..triton_api import settings, versions
from . import layouts, sources
from .schema import (
    ClassEntry,
    Code,
    Entry,
    EnvironmentEntry,
    FunctionEntry,
    InstanceEntry,
    ModuleEntry,
    Names,
    Place,
    ScopeEntry,
    Value,
)

_CONTAINERS = {"tuple": tuple, "list": list, "set": set, "frozenset": frozenset, "dict": dict}


class Restored:
    def __init__(self, kernel: Any, named: dict[str, object], file_settings: dict[str, Any]) -> None:
        self._kernel = kernel
        self._named = named
        self._settings = file_settings

    @property
    def kernel(self) -> Any:
        """The jit function. Read it anew for each compile or run: that also applies the Triton settings of its file."""
        settings.apply(self._settings)
        return self._kernel

    def constant(self, text: str) -> object:
        """The object that `constants.spell` wrote as `text`."""
        return self._real(parse_constant(text))

    def _real(self, constant: Constant) -> object:
        import triton.language as tl

        match constant:
            case DType():
                return getattr(tl, constant.triton_name)
            case tuple():
                return tuple(map(self._real, constant))
            case Layout(text):
                return layouts.make(text, self.constant)
            case Named(name) if name not in self._named:
                known = [f"@{known}" for known in self._named]
                raise BuildError(f"'@{name}' was not loaded.", choose_from(f"@{name}", known, "Loaded"))
            case Named(name):
                return self._named[name]
        return constant


def restore(capsule: Capsule, *, interpret: bool = False) -> Restored:
    """Rebuilds a capsule's objects. `interpret` is for a process that has TRITON_INTERPRET=1."""
    code: Code = json.loads(capsule.code)
    rebuilder = Rebuilder(code["objects"], json.loads(capsule.locations), interpret)
    kernel, named = rebuilder.value(code["kernel"]), rebuilder.values(code["named"])
    rebuilder.finish()
    return Restored(kernel, named, code["settings"])


class _StillBeingMade(Exception):
    pass


class _Environment(Mapping[str, str]):
    def __init__(self, variables: dict[str, str | None]) -> None:
        self._variables = variables

    def __getitem__(self, name: str) -> str:
        if name not in self._variables:
            _left_out(f"os.environ[{name}]")
        if (value := self._variables[name]) is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        _left_out("os.environ[...]")

    def __len__(self) -> int:
        _left_out("os.environ[...]")


class Rebuilder:
    """Makes objects from entries. Scopes are filled after their functions are made, so these can name each other."""

    def __init__(self, entries: list[Entry], locations: dict[str, Place], interpret: bool) -> None:
        self._entries = entries
        self._locations = locations
        self._interpret = interpret
        self._made: dict[int, Any] = {}
        self._making: set[int] = set()
        self._unfilled: collections.deque[tuple[Callable[[str, Any], None], str, Any]] = collections.deque()
        self._interpreted: list[tuple[Any, int]] = []

    def finish(self) -> None:
        self._fill()
        for function, index in self._interpreted:
            with self._source_visible(index):
                rewritten = function.rewrite()  # now, as it would otherwise read the file at the first call
            # The source may lack them: see headers.py.
            rewritten.__defaults__, rewritten.__kwdefaults__ = function.fn.__defaults__, function.fn.__kwdefaults__

    def _fill(self) -> None:
        blocked = []
        while self._unfilled:
            store, name, value = item = self._unfilled.popleft()
            try:
                store(name, self.value(value))
            except _StillBeingMade:
                blocked.append(item)
        self._unfilled.extend(blocked)

    def _fill_later(self, store: Callable[[str, Any], None], names: Names) -> None:
        self._unfilled.extend((store, name, value) for name, value in names.items())

    def values(self, named: Names) -> dict[str, Any]:
        return {name: self.value(value) for name, value in named.items()}

    def value(self, value: Value) -> Any:
        match value:
            case ["object", index]:
                return self._object(index)
            case ["float", text]:
                return float.fromhex(text)
            case ["bytes", text]:
                return bytes.fromhex(text)
            case ["import", module, path]:
                return _imported(module, path)
            case ["call", function, *arguments]:
                return self.value(function)(*map(self.value, arguments))
            case ["blank"]:
                return _blank()
            case ["left out", name]:
                return lambda *arguments, **keywords: _left_out(name)
            case [container, *items]:
                return _CONTAINERS[container](map(self.value, items))
        return value

    def _object(self, index: int) -> Any:
        if index not in self._made:
            if index in self._making:
                raise _StillBeingMade
            self._making.add(index)
            try:
                entry = self._entries[index]
                self._made[index] = getattr(self, f"_make_{entry['kind']}")(index, entry)
            finally:
                self._making.discard(index)
        return self._made[index]

    def _function_entry(self, index: int) -> FunctionEntry:
        return cast(FunctionEntry, self._entries[index])

    def _make_scope(self, index: int, entry: ScopeEntry) -> dict[str, Any]:
        scope: dict[str, Any] = {"__name__": entry["name"], "__builtins__": builtins}
        if self._interpret:  # the interpreter patches the language module that it finds among the globals
            scope["__language__"] = _imported("triton.language", "")
        self._fill_later(scope.__setitem__, entry["names"])
        return scope

    def _make_module(self, index: int, entry: ModuleEntry) -> types.ModuleType:
        def missing(name: str) -> object:
            if entry["library"]:
                return _imported(entry["name"], name)
            if name in entry.get("others", ()):
                _left_out(f"{entry['name']}.{name}")
            message = f"module '{entry['name']}' has no attribute '{name}'"
            raise AttributeError(message) from BuildError(message)

        module = types.ModuleType(entry["name"])
        vars(module)["__getattr__"] = missing
        self._fill_later(vars(module).__setitem__, entry["names"])
        return module

    def _make_environment(self, index: int, entry: EnvironmentEntry) -> Mapping[str, str]:
        return _Environment(entry["variables"])

    def _make_function(self, index: int, entry: FunctionEntry) -> types.FunctionType:
        file, line, _ = self._locations[str(index)]
        code = _compiled(entry, file, line)
        cells = {name: types.CellType() for name in (*entry.get("free", []), *code.co_freevars)}
        scope = vars(_imported(entry["home"], "")) if "home" in entry else self._object(entry["scope"])
        closure = tuple(cells[name] for name in code.co_freevars)
        function = types.FunctionType(code, scope, entry["name"], self.value(entry["defaults"]), closure)
        function.__kwdefaults__ = self.value(entry["keyword_defaults"])
        function.__module__, function.__qualname__ = entry["module"], entry["qualname"]
        function.__annotations__ = dict(entry.get("annotations", {}))
        vars(function).update(self.values(entry.get("attributes", {})))
        self._fill_later(lambda name, v: setattr(cells[name], "cell_contents", v), entry.get("cells", {}))
        return function

    def _make_jit(self, index: int, entry: FunctionEntry) -> Any:
        assert entry["type"]
        kind = _imported(*entry["type"])
        if "python" in entry:
            python, written = self.value(entry["python"]), entry["python"][1]
            while "__wrapped__" in self._function_entry(written).get("attributes", {}):  # as inspect follows it
                written = self._function_entry(written)["attributes"]["__wrapped__"][1]
            with self._source_visible(written):
                return kind(python)
        python, flags = self._make_function(index, entry), self.values(entry["flags"])
        if not self._interpret:
            with self._source_visible(index):
                return kind(python, **flags)
        function = versions.make_interpreted(python, flags)
        self._interpreted.append((function, index))
        return function

    @contextmanager
    def _source_visible(self, index: int) -> Iterator[None]:
        """Shows `inspect` the captured source at its real place, whatever is on this machine's disk."""
        file, line, indent = self._locations[str(index)]
        text = textwrap.indent(self._function_entry(index)["source"], " " * indent)
        lines = ["\n"] * (line - 1) + [f"{row}\n" for row in text.removesuffix("\n").split("\n")]
        linecache.cache[file] = (len(text), None, lines, file)
        try:
            yield
        finally:
            linecache.cache.pop(file, None)

    def _make_instance(self, index: int, entry: InstanceEntry) -> Any:
        instance = self._made[index] = self._running_user_code(lambda: self.value(entry["make"]))
        try:
            state, items, pairs = map(self.value, (entry["state"], entry["items"], entry["pairs"]))
        except _StillBeingMade:
            del self._made[index]
            raise
        if state is not None:
            self._running_user_code(lambda: _set_state(instance, state))
        for item in items:
            instance.append(item)
        for key, item in pairs:
            instance[key] = item
        return instance

    def _running_user_code(self, step: Callable[[], Any]) -> Any:
        try:
            return step()
        except (NameError, RuntimeError):  # a constructor reads globals or cells that are not filled yet
            self._fill()
            return step()

    def _make_class(self, index: int, entry: ClassEntry) -> Any:
        members: dict[str, Any] = {"__module__": entry["module"], "__qualname__": entry["qualname"]}
        members |= self.values(entry["methods"])
        annotations = self.value(entry["annotations"])
        if "dataclass" in entry:
            fields = entry["dataclass"]["fields"]
            members |= {name: dataclasses.field(**self.values(given)) for name, given in fields.items()}
            annotations = {name: annotations[name] for name in fields}
        if "aggregate" in entry:
            members |= self.values(entry["data"])  # defaults, which the decorator reads
        members |= {"__annotations__": annotations, **self.values(entry.get("enum", {}))}
        kind = self._new_class(entry, members)
        if "dataclass" in entry:
            kind = dataclasses.dataclass(**entry["dataclass"]["options"])(kind)
        if "aggregate" in entry:
            kind = versions.make_aggregate(kind)
        self._made[index] = kind  # its data may be instances of it
        for name, value in self.values(entry.get("aggregate", entry["data"])).items():
            setattr(kind, name, value)
        for name, state in entry.get("enum_state", {}).items():
            vars(kind[name]).update(self.values(state))
        return kind

    def _new_class(self, entry: ClassEntry, members: dict[str, Any]) -> Any:
        if "namedtuple" in entry:
            fields, defaults = self.value(entry["namedtuple"])
            kind = collections.namedtuple(entry["name"], fields, defaults=defaults, rename=True)  # type: ignore[misc]
            for name, member in members.items():
                setattr(kind, name, member)
            return kind

        def body(namespace: dict[str, Any]) -> None:
            for name, member in members.items():  # one at a time, for an Enum's namespace to see
                namespace[name] = member

        bases = tuple(base for base in self.value(entry["bases"]) if base.__module__ != "typing")
        return types.new_class(entry["name"], bases, {"metaclass": self.value(entry["metaclass"])}, body)


def _imported(module: str, path: str) -> Any:
    found = sys.modules.get(module) or importlib.import_module(module)
    for part in filter(None, path.split(".")):
        found = getattr(found, part)
    return found


def _compiled(entry: FunctionEntry, file: str, line: int) -> types.CodeType:
    """The code of a definition. A function round it gives it closure cells, and a class mangles `__names`."""
    node = sources.parse_definition(entry["source"], line)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    owners = re.findall(r"(\w+)\.(?!<locals>)", entry["qualname"])
    owner = owners[-1] if owners else "_"  # a class of that name mangles nothing
    free = entry.get("free", [])
    unbound = "pass" if owner in free else f"global {owner}"
    outer: Any = ast.parse(f"def outer({', '.join(free)}):\n {unbound}\n class {owner}: pass")
    outer.body[0].body[1].body = [ast.Expr(node) if isinstance(node, ast.Lambda) else node]
    code = compile(ast.fix_missing_locations(outer), file, "exec", dont_inherit=True)
    for name in ("outer", owner, getattr(node, "name", "<lambda>")):
        code = [c for c in code.co_consts if isinstance(c, types.CodeType) and c.co_name == name][-1]
    return code


def _set_state(instance: Any, state: Any) -> None:
    if hasattr(type(instance), "__setstate__"):
        instance.__setstate__(state)
        return
    for attributes in state if isinstance(state, tuple) else (state,):  # a dict, then slots
        for name, value in (attributes or {}).items():
            object.__setattr__(instance, name, value)


def _blank() -> types.ModuleType:
    """Stands for a type in an annotation. Any attribute of it is itself."""

    def attribute(name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return module

    module = types.ModuleType("annotation")
    vars(module)["__getattr__"] = attribute
    return module


def _left_out(name: str) -> NoReturn:
    message = (
        f"'{name}' is reached through a computed name, so it was not copied for the compiler. "
        "Write its name out in the code that uses it."
    )
    raise RuntimeError(message) from BuildError(message)  # the cause shows that it is no bug of ours
