"""One launch of the JIT, in the words of a profile and a declaration."""

import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import partial
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any

import triton.language as tl
from triton.runtime import Autotuner, Heuristics, JITFunction, KernelInterface

from ..capsule.libraries import is_library_file
from ..loading import hooks
from ..loading.wrappers import layers_of
from ..model.facts import Heuristic
from ..spec.constants import parse_constant, spell
from ..spec.hints import promise
from ..spec.profile import UNNAMED, ArchRecord, Call, KernelRecord, settings_text
from ..spec.signature import Entry, Runtime, Tuple, parse_entry
from ..support import records
from ..support.errors import BuildError
from ..support.locations import is_installed
from ..translation.heuristics import translate
from ..translation.literals import NoLiteral, literal
from ..triton_api import launches
from .finding import found_as
from .grids import grid_of
from .launch_record import ARCH_VARIABLE, LaunchRecord, Origin

_origins: dict[tuple[object, ...], Origin] = {}


class Launch:
    def __init__(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], grid: Any, trial: bool, frame: FrameType
    ) -> None:
        self._function, self._grid, self._trial, self._frame = function, grid, trial, frame
        self._bound = launches.bind(function, args, kwargs)
        self._target, self._defaults, self._values, _ = self._bound
        self._options = {name: value for name, value in kwargs.items() if name in self._defaults and value is not None}
        self._layers = list(_decorators_running(function, frame))[::-1]
        self._autotuners = [layer for layer in self._layers if isinstance(layer, Autotuner)]
        self._estimated = ARCH_VARIABLE in os.environ and any(len(each.configs) > 1 for each in self._autotuners)

    def key_names(self) -> list[str]:
        """With one config there is nothing to choose, and every size would be a key."""
        if self._estimated:
            return []
        keyed = {name for autotuner in self._autotuners if len(autotuner.configs) > 1 for name in autotuner.keys}
        return [each.name for each in self._function.params if each.name in keyed and not each.is_constexpr]

    def as_json(self) -> str:
        function = self._function
        entries = entries_of(function, self._bound).values()
        options = {
            name: _spell(self._function, value)
            for name, value in sorted(self._options.items())
            if name != "extern_libs"
        }
        key = {path: size for name in self.key_names() for path, size in integers_in(name, self._values[name])}
        call = Call(", ".join(map(str, entries)), settings_text(options), (key,) if key else (), self._estimated)
        configs = [self._config(config) for autotuner in self._autotuners for config in autotuner.configs]
        identity = (function.fn, *self._layers, "extern_libs" in self._options)
        origin = _origins.get(identity) or _origins.setdefault(identity, self._origin())
        kernel = KernelRecord(
            name=function.__name__,
            module=_package_and_module(Path(origin.file))[1],
            parameters=tuple(function.arg_names),
            heuristics=tuple(heuristic.name for heuristic in origin.heuristics),
            archs=(ArchRecord(str(self._target.arch), tuple(configs), (call,)),),
            importable_as="" if function.fn.__module__ == "__main__" else function.fn.__module__ or "",
            found_as=found_as(function),
        )
        unknown = self._trial or self._grid is None
        grid = ("", "") if unknown else grid_of(function, self._grid, self._values, self._frame)
        return records.dumps(LaunchRecord(kernel, origin, self._trial, *grid))

    def _config(self, config: Any) -> str:
        settings = config.all_kwargs().items()
        return settings_text({name: _spell(self._function, value) for name, value in settings if value is not None})

    def _origin(self) -> Origin:
        function = self._function
        file = os.path.abspath(function.fn.__code__.co_filename)
        found = [hook for autotuner in self._autotuners for hook in hooks.of_autotuner(autotuner)]
        found += [hooks.of_config(c.pre_hook) for each in self._autotuners for c in each.configs if c.pre_hook]
        installed = is_installed(file) and function.fn.__module__ != "__main__"
        roots = set() if installed else _import_roots(function.fn.__globals__)
        return Origin(
            file=file,
            importable_as=function.fn.__module__ if installed else "",
            global_name=self._global_name(),
            python_path=tuple(sorted(roots - {str(_package_and_module(Path(file))[0])})),
            heuristics=tuple(self._heuristics()),
            hooks=tuple(dict.fromkeys([*found, *hooks.of_kernel(function)])),
            option_defaults={name: _spell(self._function, value) for name, value in self._defaults.items()},
            has_extern_libs="extern_libs" in self._options,
            follow_config=tuple(self._follow_config()),
        )

    def _follow_config(self) -> Iterator[str]:
        below = itertools.dropwhile(lambda layer: not isinstance(layer, Autotuner), self._layers)
        yield from (name for layer in below if isinstance(layer, Heuristics) for name in layer.values)
        if any(config.pre_hook for autotuner in self._autotuners for config in autotuner.configs):
            yield from (name for name, value in self._values.items() if hasattr(value, "block_shape"))

    def _heuristics(self) -> Iterator[Heuristic]:
        rules = [rule for layer in self._layers if isinstance(layer, Heuristics) for rule in layer.values.items()]
        tuned = {name for autotuner in self._autotuners for each in autotuner.configs for name in each.all_kwargs()}
        names = [name for name, _ in rules]
        for position, (name, rule) in enumerate(rules):
            yield translate(name, rule, self._function, tuned.union(names[:position]), set(names[position:]), set())

    def _global_name(self) -> str:
        function = self._function.fn
        first, *attributes = function.__qualname__.split(".")
        own = function.__globals__.get(first)
        for attribute in attributes:
            own = getattr(own, attribute, None)
        others = [pair for pair in list(function.__globals__.items()) if issubclass(type(pair[1]), KernelInterface)]
        for name, value in [(function.__qualname__, own), *others]:
            layers = [each for each in layers_of(value) or () if isinstance(each, Autotuner | Heuristics | JITFunction)]
            if list(map(id, layers)) == list(map(id, [*self._layers, self._function])):
                return str(name)
        return ""


def entries_of(function: Any, bound: launches.BoundLaunch) -> dict[str, Entry]:
    pairs = zip(function.params, bound.specialisation, strict=True)
    return {each.name: _entry(function, *pair, bound.values[each.name], each.is_constexpr) for each, pair in pairs}


def _entry(function: Any, kind: Any, hint: Any, value: Any, constexpr: bool = False) -> Entry:
    if isinstance(kind, tuple):
        return Tuple(tuple(map(partial(_entry, function), kind, hint, value)), getattr(value, "_fields", ()))
    if kind == "constexpr":
        # The JIT makes a constant of an integer that is 1, which a library takes at run time.
        return parse_entry("i32:1") if isinstance(value, int) and not constexpr else _constant(function, value)
    entry = parse_entry(kind.partition("]")[0] + "]>" if kind.startswith("tensordesc") else kind)
    assert isinstance(entry, Runtime)
    flags = hint if isinstance(hint, str) and (entry.is_integer or entry.kind == "pointer") else ""
    layout = _spell(function, value.layout) if entry.block and hasattr(value, "layout") else ""
    return replace(
        entry, hint=promise(16 if "D" in flags else 0), under_2gb="S" in flags, layout=layout.replace(UNNAMED, "")
    )


def _constant(function: Any, value: Any) -> Entry:
    text = _spell(function, value)
    value = value.value if type(value) is tl.constexpr else value
    if text == UNNAMED and isinstance(value, tuple):
        return Tuple(tuple(_constant(function, item) for item in value), getattr(value, "_fields", ()))
    return parse_entry(text)


def _spell(function: Any, value: Any) -> str:
    with suppress(NoLiteral):
        return spell(literal(value, "it"))
    value = value.value if isinstance(value, tl.constexpr) else value
    if type(value).__name__.endswith("Layout"):
        with suppress(BuildError):
            return spell(parse_constant(repr(value)))
    return next((f"@{name}" for name in _names_of(value, function.fn.__globals__)), UNNAMED)


def _names_of(value: Any, names: dict[str, Any]) -> Iterator[str]:
    """How the kernel's file could write it: by its own globals, or else in full, as in `package.module.name`."""
    for name, each in list(names.items()):
        if (each.value if type(each) is tl.constexpr else each) is value and name.isidentifier():
            yield name
    if isinstance(value, Enum) and str(value.name).isidentifier():
        yield from (f"{kind}.{value.name}" for kind in _names_of(type(value), names))
    home = getattr(value, "__module__", None)
    if home in sys.modules and home not in ("__main__", names.get("__name__")):
        yield from (f"{home}.{name}" for name in _names_of(value, vars(sys.modules[home]) | {"__name__": home}))


def _decorators_running(function: Any, frame: FrameType | None) -> Iterator[Any]:
    """The autotuners and heuristics that this launch came through, innermost first."""
    seen = set()
    while frame is not None:
        layer = frame.f_locals.get("self") if frame.f_code.co_name in ("run", "warmup") else None
        if isinstance(layer, Autotuner | Heuristics) and id(layer) not in seen:
            seen.add(id(layer))
            yield from [layer] if (layers_of(layer) or [None])[-1] is function else ()
        frame = frame.f_back


def integers_in(name: str, value: object) -> Iterator[tuple[str, int]]:
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from integers_in(f"{name}[{index}]", item)
    elif isinstance(value, int) and not isinstance(value, bool):
        yield name, (value + 2**63) % 2**64 - 2**63  # a library reads a u64 as signed


def _package_and_module(file: Path) -> tuple[Path, str]:
    """The folder that holds its top package, and a name that is the same however it was imported."""
    root, parts = file.parent, [] if file.stem == "__init__" else [file.stem]
    while root.name and (root / "__init__.py").is_file():
        root, parts = root.parent, [root.name, *parts]
    return root, ".".join(parts)


def _import_roots(names: dict[str, Any]) -> set[str]:
    """The folders on the search path from which the user's own modules among `names` came."""
    roots = set()
    for value in list(names.values()):
        if issubclass(type(value), ModuleType | FunctionType | JITFunction):
            module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
            file = vars(module).get("__file__") if module else None
            if module and file and not (is_installed(file) or is_library_file(file) or "_pytest" in module.__name__):
                depth = module.__name__.count(".") + (Path(file).stem == "__init__")
                roots |= {str(each) for each in Path(os.path.abspath(file)).parents[depth : depth + 1]}
    return roots
