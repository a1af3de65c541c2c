"""Calls a function that defines kernels, such as a factory, as a profile says that a run did."""

import ast
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType, FunctionType, ModuleType
from typing import Any

import triton.language as tl

from ..support.errors import BuildError, shorten
from ..triton_api import launches

# The starts of the names of Python's audit events. Opening a file to write is one more.
_SIDE_EFFECTS = (
    *("os.chmod", "os.chown", "os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.truncate"),
    *("os.exec", "os.fork", "os.kill", "os.posix_spawn", "os.system", "subprocess.", "shutil.", "socket.", "sqlite3."),
    "_thread.start",
)
_FIX = (
    "Define the kernel at the top level, or in a function that only makes kernels. Then record again, into a new file."
)


class _SideEffect(BaseException):
    """Not an Exception, so that the user's `except Exception` does not carry on."""


@cache
def made_by(call: str, module: ModuleType) -> list[Any]:
    """The jit functions that a call of one of the module's functions defines."""
    made: list[Any] = []
    subject = f"it is made by {shorten(call)}, which"
    try:
        match ast.parse(call, mode="eval").body:
            case ast.Call(ast.Name(name), arguments, keywords) if maker := _maker(name, module):
                given = [_value(each, module) for each in arguments]
                named = {str(each.arg): _value(each.value, module) for each in keywords}
                made = _call(maker, given, named, subject)
    except BuildError:
        raise
    except _SideEffect as error:
        raise BuildError(f"{subject} does more than a build may do again ({error}).", _FIX) from None
    except Exception as error:
        raise BuildError(f"{subject} raised {type(error).__name__}: {shorten(str(error))}.", _FIX) from None
    return made


def _maker(name: str, module: ModuleType) -> FunctionType | None:
    """A profile may have us call only a function of that module that defines kernels."""
    function = inspect.unwrap(vars(module).get(name))  # type: ignore[arg-type]
    if type(function) is not FunctionType or function.__globals__ is not vars(module):
        return None
    return function if "jit" in function.__code__.co_names else None


def _call(maker: FunctionType, given: list[Any], named: dict[str, Any], subject: str) -> list[Any]:
    made, passed = [], inspect.signature(maker).bind(*given, **named).arguments

    def note(function: Any, frame: FrameType) -> None:
        while frame.f_back and frame.f_code is not maker.__code__:
            frame = frame.f_back
        # The run read the arguments at this point, so they are the right ones only if they are still the same.
        for name, value in passed.items():
            if _plain(frame.f_locals.get(name)) != _plain(value):
                cause = f"{subject} changes its parameter '{name}', so the run could not tell what it was given."
                raise BuildError(cause, "Assign to another name there, and record again, into a new file.")
        made.append(function)

    with launches.watching_definitions(note), _no_side_effects():
        maker(*given, **named)
    return made


def _plain(value: Any) -> str:
    return repr(value.value if type(value) is tl.constexpr else value)


def _value(node: ast.expr, module: ModuleType) -> Any:
    match node:
        case ast.Name(name):
            return vars(module)[name]
        case ast.Tuple(items):
            return tuple(_value(item, module) for item in items)
        case ast.Attribute(ast.Name("tl"), name):
            return getattr(tl, name)
        case ast.Call(ast.Attribute(ast.Name("tl"), "constexpr"), [value]):
            return tl.constexpr(_value(value, module))
        case ast.Call(ast.Name("float"), [value]):
            return float(ast.literal_eval(value))
    return ast.literal_eval(node)


@contextmanager
def _no_side_effects() -> Iterator[None]:
    """Stops the code before it changes anything outside this process. This guards against mistakes, not malice."""
    is_watching = True

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if not is_watching or (event == "os.mkdir" and os.path.isdir(arguments[0])):
            return
        if event == "open" and arguments[2] & os.O_ACCMODE != os.O_RDONLY:
            raise _SideEffect(f"it writes to {shorten(str(arguments[0]))}")
        if event.startswith(_SIDE_EFFECTS):
            raise _SideEffect(f"it calls {event}")

    sys.addaudithook(watch)  # for good
    try:
        yield
    finally:
        is_watching = False
