"""Works out how a build can find a kernel again, where its name is not enough."""

import inspect
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple

import triton.language as tl

_NOTE = "_triton_aot_maker"  # the attribute of a jit function that holds its _Maker


class _Maker(NamedTuple):
    """The call of a module's function in which a kernel was defined."""

    name: str
    call: str  # as Python would write it, such as `make(64, relu)`
    during_import: bool


def note_maker(function: Any, frame: FrameType | None) -> None:
    """`frame` is the one that is defining the jit function."""
    scope = function.fn.__globals__
    own = [each for each in _stack(frame) if each.f_globals is scope]
    if not own:
        return
    code = own[0].f_code
    maker = inspect.unwrap(scope.get(code.co_name))
    if getattr(maker, "__code__", None) is code:
        with suppress(LookupError):
            given = [_argument(each, own[0].f_locals, scope) for each in inspect.signature(maker).parameters.values()]
            during_import = any(each.f_code.co_name == "<module>" for each in own)
            setattr(function, _NOTE, _Maker(code.co_name, f"{code.co_name}({', '.join(given)})", during_import))


def found_as(function: Any, launching: FrameType) -> str:
    """What gives this kernel in its module. Empty if it is the first there of its name, or if nothing does."""
    from ..loading.recorded import kernels_named

    scope = function.fn.__globals__
    held = kernels_named(function.__name__, scope)
    place = next((text for text, each in held.items() if each is function), None)
    maker: _Maker | None = getattr(function, _NOTE, None)
    if maker and not (place and maker.during_import):
        # One that is still running does more than define kernels, and a build must not run it.
        is_running = any(each.f_globals is scope and each.f_code.co_name == maker.name for each in _stack(launching))
        return "" if is_running else maker.call
    return place if place and place != next(iter(held)) else ""


def _stack(frame: FrameType | None) -> list[FrameType]:
    frames = []
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames


def _argument(parameter: inspect.Parameter, values: dict[str, Any], scope: dict[str, Any]) -> str:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise LookupError(parameter.name)
    keyword = f"{parameter.name}=" if parameter.kind is parameter.KEYWORD_ONLY else ""
    return keyword + _text(values[parameter.name], scope)


def _text(value: Any, scope: dict[str, Any]) -> str:
    """Raises LookupError for a value that is no literal, type or global."""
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
