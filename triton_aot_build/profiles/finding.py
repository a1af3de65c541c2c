"""Works out how a build can find a kernel again, where its name is not enough."""

import inspect
import math
import sys
from contextlib import suppress
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple

import triton.language as tl

# Attributes that we give a jit function.
_NOTE, _ANSWER = "_triton_aot_maker", "_triton_aot_found_as"


class _Maker(NamedTuple):
    """The call of a module's function in which a kernel was defined."""

    name: str
    call: str  # as Python would write it, such as `make(64, relu)`
    during_import: bool


def note_maker(function: Any, frame: FrameType) -> None:
    """`frame` is the one that is defining the jit function."""
    scope = function.fn.__globals__
    own = [each for each, _ in walk_stack(frame) if each.f_globals is scope]
    if not own:
        return
    code = own[0].f_code
    maker = inspect.unwrap(scope.get(code.co_name))
    if getattr(maker, "__code__", None) is code:
        with suppress(LookupError):
            given = [_argument(each, own[0].f_locals, scope) for each in inspect.signature(maker).parameters.values()]
            during_import = any(each.f_code.co_name == "<module>" for each in own)
            setattr(function, _NOTE, _Maker(code.co_name, f"{code.co_name}({', '.join(given)})", during_import))


def found_as(function: Any) -> str:
    """What gives this kernel in its module. Empty if it is the first there of its name, or if nothing does."""
    if _ANSWER not in vars(function):
        setattr(function, _ANSWER, _search(function))
    return str(getattr(function, _ANSWER))


def _search(function: Any) -> str:
    from ..loading.recorded import kernels_named
    from ..loading.wrappers import layers_of

    scope = function.fn.__globals__
    maker: _Maker | None = getattr(function, _NOTE, None)
    if not maker or maker.during_import:
        if (layers_of(scope.get(function.__name__)) or [None])[-1] is function:
            return ""
        for position, (place, each) in enumerate(kernels_named(function.__name__, scope).items()):
            if each is function:
                return place if position else ""
    # A maker that is still running, in any thread, does more than define kernels.
    frames = [frame for top in sys._current_frames().values() for frame, _ in walk_stack(top)]
    if not maker or any(each.f_globals is scope and each.f_code.co_name == maker.name for each in frames):
        return ""
    return maker.call


def _argument(parameter: inspect.Parameter, values: dict[str, Any], scope: dict[str, Any]) -> str:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise LookupError(parameter.name)
    keyword = f"{parameter.name}=" if parameter.kind is parameter.KEYWORD_ONLY else ""
    return keyword + _text(values[parameter.name], scope)


def _text(value: Any, scope: dict[str, Any]) -> str:
    """Raises LookupError for a value that is no literal, type or global."""
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if type(value) is tuple:
        return f"({''.join(f'{_text(item, scope)}, ' for item in value)})"
    if type(value) is tl.dtype:
        return f"tl.{value.codegen_name()}"
    if type(value) is tl.constexpr:
        return f"tl.constexpr({_text(value.value, scope)})"
    names: dict[int, str] = {id(each): name for name, each in reversed(list(scope.items()))}
    return names[id(value)]
