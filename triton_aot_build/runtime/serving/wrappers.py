"""Quicker equals of the Python that Triton runs around a launch. They are not C, since torch.compile traces them."""

from collections.abc import Callable
from typing import Any, cast

from triton.runtime.jit import ConstexprFunction

_call_constexpr_function = ConstexprFunction.__call__


def run_heuristics(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Stands in for `Heuristics.run`, which gathers the arguments anew for each heuristic."""
    return _run_with_values(self, args, kwargs)


def heuristics_with_grid(self: Any, grid: Any) -> Callable[..., Any]:
    """Stands in for `Heuristics.__getitem__`. It skips the call of `run`, which copies all the keywords twice."""

    def launch(*args: Any, **kwargs: Any) -> Any:
        is_our_run = type(self).run is run_heuristics and "run" not in self.__dict__
        if not is_our_run or "grid" in kwargs or "warmup" in kwargs:
            return self.run(*args, grid=grid, warmup=False, **kwargs)
        kwargs["grid"], kwargs["warmup"] = grid, False
        return _run_with_values(self, args, kwargs)

    return launch


def _run_with_values(heuristics: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    named = {**dict(zip(heuristics.arg_names, args)), **kwargs} if args else kwargs  # noqa: B905 - as Triton has it
    for name, heuristic in heuristics.values.items():
        kwargs[name] = named[name] = heuristic(named.copy())
    return heuristics.fn.run(*args, **kwargs)


def with_quick_search(names: list[str]) -> list[str]:
    """An equal list, in which `in` takes one step.

    A subclass of the autotuner that makes a key as Triton does searches `arg_names` for each argument of each launch.
    """
    methods = {"__contains__": frozenset(names).__contains__, "__reduce__": lambda self: (list, (list(self),))}
    return cast(list[str], type("ParameterNames", (list,), methods)(names))


def call_constexpr_function(self: Any, *args: Any, _semantic: Any = None, **kwargs: Any) -> Any:
    """Stands in for `ConstexprFunction.__call__`, which runs an import for each `triton.cdiv` of a launcher.

    The compiler looks for `_semantic` in the signature.
    """
    if _semantic is None and not kwargs:
        for arg in args:
            if type(arg) is not int:
                break
        else:
            return self.fn(*args)
    return _call_constexpr_function(self, *args, _semantic=_semantic, **kwargs)
