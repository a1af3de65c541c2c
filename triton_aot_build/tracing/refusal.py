"""Stopping a trace with a message that names the user's line."""

import linecache
import sys
from collections.abc import Iterator
from types import FrameType
from typing import NoReturn

from ..capsule.libraries import is_users_file
from ..support.errors import BuildError, shorten

ENTRY = "_attempt"  # our function that calls the user's
_USED_BY_TORCH = ("sympy", "mpmath", "typing_extensions", "torch", "numpy")
_WORK_FOR_OTHERS = sys.stdlib_module_names | {"numpy"}


class Refusal(BaseException):
    """Not an Exception, so that the user's `except Exception` does not turn it into a guess."""


refused: list[BuildError] = []  # kept, since even a bare `except` must not hide one


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_users(frame: FrameType) -> bool:
    return _package(frame) not in _USED_BY_TORCH and is_users_file(frame.f_code.co_filename)


def is_for_the_user(frame: FrameType) -> bool:
    """Whether it is the user's, or the standard library's or numpy's at the user's request."""
    while frame.f_back and (frame.f_code.co_filename.startswith("<") or _package(frame) in _WORK_FOR_OTHERS):
        frame = frame.f_back
    return is_users(frame)


def tells_the_user(frame: FrameType) -> bool:
    """A line of einops, or of a wrapper round a kernel, would tell the user nothing."""
    is_wrapper = frame.f_code.co_name == "run" and "self" in frame.f_code.co_varnames
    return is_users(frame) and not is_wrapper and not str(frame.f_globals.get("__name__")).startswith("einops")


def users_places() -> Iterator[str]:
    """The file and line that is running, and those of its callers."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_name != ENTRY:
        if tells_the_user(frame):
            yield f"{frame.f_code.co_filename}:{frame.f_lineno}"
        frame = frame.f_back


def users_place() -> str:
    """The file and line that is running; empty once the function has returned."""
    return next(users_places(), "")


def quoted(place: str) -> str:
    """A line of a message, which shows the source at `place`."""
    file, _, line = place.rpartition(":")
    return f"{place}: {shorten(linecache.getline(file, int(line)))}\n" if place else ""


def refuse(cause: str, fix: str) -> NoReturn:
    refused.append(BuildError(cause, quoted(users_place()) + fix))
    raise Refusal
