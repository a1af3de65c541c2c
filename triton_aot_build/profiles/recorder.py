"""Watches the JIT's launches in the user's process. One that has been seen before costs a look-up."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import FrameType
from typing import Any

from ..spec.archs import Arch
from ..triton_api import launches
from .finding import note_maker
from .launch_record import ARCH_VARIABLE, FOLDER_VARIABLE

_for_good = ExitStack()  # never closed


class _Thread(threading.local):
    trying_configs = False


class _Variant:
    """One compiled kernel, and the autotuner's keys at which it has been noted."""

    def __init__(self, function: Any, key_names: list[str]) -> None:
        self._places = [(name, function.arg_names.index(name)) for name in key_names]
        self._keys: set[tuple[object, ...]] = set()

    def is_new(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        key = tuple([_sizes(args[index] if index < len(args) else kwargs.get(name)) for name, index in self._places])
        if key in self._keys:
            return False
        self._keys.add(key)
        return True


def _sizes(value: object) -> object:
    """Never a tensor, which must not be kept alive."""
    return value if isinstance(value, int) else tuple(map(_sizes, value)) if isinstance(value, tuple) else None


def install() -> Callable[[], None]:
    """Returns what is left to do once torch has been imported too."""
    folder, arch = os.environ[FOLDER_VARIABLE], os.environ.get(ARCH_VARIABLE)
    if not arch:
        _watch_launches(folder)
        return lambda: None
    from .fake_jit import FakeJit

    jit = FakeJit(Arch(arch))
    jit.install()
    _watch_launches(folder)

    def fake_tensors() -> None:
        from . import fake_torch

        jit.values = fake_torch.install(lambda message: _append(folder, "stops", message))

    return fake_tensors


def _watch_launches(folder: str) -> None:
    thread = _Thread()
    variants: dict[object, _Variant] = {}

    def as_recorded(launch: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(launch)
        def run(self: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
            compiled = launch(self, *args, grid=grid, warmup=warmup, **kwargs)
            if compiled is None:
                return None
            trial = thread.trying_configs
            # Another line may launch the same variant with another grid.
            place = None if trial or warmup else _place(sys._getframe(1))
            identity = (id(self), id(compiled) if warmup else compiled.hash, trial, warmup, place)
            variant = variants.get(identity)
            if variant is None or variant.is_new(args, kwargs):
                try:
                    from .describing import Launch

                    seen = Launch(self, args, kwargs, None if warmup else grid, trial, sys._getframe(1))
                    if variant is None:
                        variants[identity] = _Variant(self, [] if trial else seen.key_names())
                        variants[identity].is_new(args, kwargs)
                    _append(folder, "launches", seen.as_json())
                except Exception as error:  # the user's run matters more than its record
                    variants[identity] = _Variant(self, [])
                    _append(folder, "problems", " ".join(f"{self.__name__}: {type(error).__name__}: {error}".split()))
            return compiled

        return run

    def as_trial(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def trying(*args: Any, **kwargs: Any) -> Any:
            before, thread.trying_configs = thread.trying_configs, True
            try:
                return method(*args, **kwargs)
            finally:
                thread.trying_configs = before

        return trying

    _for_good.enter_context(launches.watching_definitions(_note_maker))
    launches.wrap_config_trials(as_trial)
    launches.wrap_launches(as_recorded)


def _note_maker(function: Any, frame: FrameType) -> None:
    with suppress(Exception):  # the user's run matters more than its record
        note_maker(function, frame)


def _place(frame: FrameType) -> object:
    with suppress(Exception):  # describing the launch meets the same error, and reports it
        from .grids import place_of

        return place_of(frame)
    return None


def _append(folder: str, kind: str, line: str) -> None:
    """At once and in one write, as the process may fork, or end with no clean-up."""
    # The folder is gone if this process has outlived the command.
    with suppress(FileNotFoundError), open(os.path.join(folder, f"{os.getpid()}.{kind}"), "ab", buffering=0) as file:
        file.write(line.encode(errors="replace") + b"\n")
