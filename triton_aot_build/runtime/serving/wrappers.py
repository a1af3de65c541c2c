"""Quicker equals of the Python that Triton runs around a launch. They are not C, since torch.compile traces them."""

from typing import Any

from triton.runtime.jit import ConstexprFunction

_call_constexpr_function = ConstexprFunction.__call__


def run_heuristics(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Stands in for `Heuristics.run`, which gathers the arguments anew for each heuristic."""
    named = {**dict(zip(self.arg_names, args)), **kwargs} if args else {**kwargs}  # noqa: B905 - as Triton has it
    for name, heuristic in self.values.items():
        kwargs[name] = named[name] = heuristic({**named})
    return self.fn.run(*args, **kwargs)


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
