"""Calls a function that defines kernels, such as a factory, as a profile says that a run did."""

import ast
import inspect
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import triton.language as tl

from ..capsule import sources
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
                if changed := _changed_parameter(maker):
                    cause = (
                        f"{subject} assigns to its parameter '{changed}', so the run could not tell what it was given."
                    )
                    raise BuildError(cause, "Assign to another name there, and record again, into a new file.")
                given = [_value(each, module) for each in arguments]
                named = {str(each.arg): _value(each.value, module) for each in keywords}
                with launches.watching_definitions(lambda function, frame: made.append(function)), _no_side_effects():
                    maker(*given, **named)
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


def _changed_parameter(maker: FunctionType) -> str:
    """A run reads the arguments when the kernel is defined. Only `x = tl.constexpr(x)` leaves one as good as it was."""
    parameters = inspect.signature(maker).parameters
    pending = list(ast.iter_child_nodes(sources.definition_of(maker.__code__)))
    for node in pending:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value) if (
                re.fullmatch(rf"{name}|[\w.]*constexpr\({name}\)", ast.unparse(value))
            ):
                pass
            case ast.Name(name, ast.Store()) if name in parameters:
                return name
            case _ if not isinstance(node, ast.FunctionDef | ast.Lambda):
                pending += ast.iter_child_nodes(node)
    return ""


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
        if is_watching and event == "open" and arguments[2] & os.O_ACCMODE != os.O_RDONLY:
            raise _SideEffect(f"it writes to {shorten(str(arguments[0]))}")
        if is_watching and event.startswith(_SIDE_EFFECTS):
            raise _SideEffect(f"it calls {event}")

    sys.addaudithook(watch)  # for good
    try:
        yield
    finally:
        is_watching = False
