"""Watching, reading and preventing the JIT's launches."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from types import FrameType
from typing import Any, NamedTuple, NoReturn

import triton
import triton.testing
from triton.compiler import make_backend
from triton.runtime import Autotuner, Heuristics, JITFunction, driver

Method = Callable[..., Any]


class BoundLaunch(NamedTuple):
    """What the JIT makes of a launch's arguments."""

    target: Any
    option_defaults: dict[str, Any]
    values: dict[str, Any]  # by parameter
    specialisation: list[tuple[Any, Any]]  # each parameter's type and hint


def bind(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> BoundLaunch:
    """Binds the arguments of a launch on the current device, as the JIT does."""
    target, backend, binder = function.device_caches[driver.active.get_current_device()][-3:]
    values, specialisation, _ = binder(*args, **kwargs)
    return BoundLaunch(target, vars(backend.parse_options({})), values, specialisation)


def wrap_launches(decorator: Callable[[Method], Method]) -> None:
    """Decorates the method through which every launch and warm-up passes."""
    JITFunction.run = decorator(JITFunction.run)


def wrap_config_trials(decorator: Callable[[Method], Method]) -> None:
    """Decorates the methods in which an autotuner launches configs that it has not chosen."""
    Autotuner._bench = decorator(Autotuner._bench)
    Autotuner.warmup = decorator(Autotuner.warmup)


@contextmanager
def watching_definitions(notice: Callable[[Any, FrameType], None]) -> Iterator[None]:
    """`notice` gets each new jit function, and the frame that makes it."""
    original = JITFunction.__init__

    @wraps(original)
    def define(function: Any, *args: Any, **kwargs: Any) -> None:
        original(function, *args, **kwargs)
        notice(function, sys._getframe(1))

    JITFunction.__init__ = define
    try:
        yield
    finally:
        JITFunction.__init__ = original


def intercept(jit: Method, autotuner: Method, heuristics: Method) -> None:
    """Replaces the `run` method of a jit function, and of the two layers that may wrap one."""
    JITFunction.run, Autotuner.run, Heuristics.run = jit, autotuner, heuristics


@cache
def option_names(target: Any) -> frozenset[str]:
    """The keywords that a launch takes beside the kernel's parameters."""
    return frozenset(vars(make_backend(target).parse_options({})))


def replace_timing(of_run: Callable[[Method], Method], of_trial: Callable[[Method], Method], time: Method) -> None:
    """Decorates an autotuner's `run` and its trial of one config, and makes `time` its clock."""

    def without_the_disk(self: Any, key: object, configs: object, benchmark: Callable[[], None]) -> bool:
        benchmark()  # a later run on a GPU must not find these results in Triton's cache
        return False

    Autotuner.run, Autotuner._bench = of_run(Autotuner.run), of_trial(Autotuner._bench)
    Autotuner.do_bench = property(lambda self: time, lambda self, value: None)
    Autotuner.check_disk_cache = without_the_disk
    vars(triton.knobs.runtime)["interpret"] = False


def prevent(refuse: Callable[..., NoReturn]) -> None:
    """Makes every launch and benchmark call `refuse` instead."""
    vars(triton.knobs.runtime)["interpret"] = False  # even if a file sets TRITON_INTERPRET
    JITFunction.run = Autotuner.run = triton.testing.Mark.run = refuse
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = refuse
