"""Finds where a running launch is written, and checks the grid that is read from there against the real one."""

import ast
import linecache
import warnings
from collections.abc import Iterator
from functools import cache
from types import CodeType, FrameType
from typing import Any

from ..capsule.libraries import is_library_file
from ..spec import expressions
from ..spec.constants import Constant
from ..spec.text import split_list
from ..support.errors import BuildError, shorten
from ..translation.grids import GridReader
from ..translation.terms import Untranslatable

_MOST_WRAPPERS = 4

_readings: dict[tuple[object, CodeType, int], tuple[str, str]] = {}


def grid_of(function: Any, grid: Any, values: dict[str, Any], frame: FrameType) -> tuple[str, str]:
    """The expression, or why there is none."""
    site = next(_call_sites(frame), None)
    if site is None:
        return "", "its launch is not written as kernel[grid](...) in a file"
    caller, path = site
    identity = (function.fn, caller.f_code, caller.f_lineno)
    if identity not in _readings:
        try:
            _readings[identity] = GridReader(function, caller, path).read(), ""
        except (Untranslatable, BuildError, RecursionError) as error:
            _readings[identity] = "", getattr(error, "cause", str(error)).removesuffix(".")
    text, problem = _readings[identity]
    if text and not _gives(text, values, tuple(grid(values) if callable(grid) else grid)):
        return "", f"'{shorten(text)}' cannot be worked out from the arguments that C passes"
    return text, problem


def place_of(frame: FrameType) -> tuple[str, int] | None:
    """The file and line at which the running launch is written."""
    return next(((caller.f_code.co_filename, caller.f_lineno) for caller, _ in _call_sites(frame)), None)


def _gives(text: str, values: dict[str, Any], axes: tuple[int, ...]) -> bool:
    known: dict[str, Constant] = {}
    for name, value in values.items():
        known |= _known(name, value)
    return (
        tuple(getattr(expressions.fold(expressions.parse(each), known), "value", None) for each in split_list(text))
        == axes
    )


def _known(name: str, value: Any) -> dict[str, Constant]:
    if value is None or isinstance(value, int | str):
        return {name: value}
    if isinstance(value, tuple):
        return {
            path: leaf for index, item in enumerate(value) for path, leaf in _known(f"{name}[{index}]", item).items()
        }
    shape = _known(f"{name}.shape", tuple(value.shape)) if hasattr(value, "block_shape") else {}
    return shape | {expressions.given(name): True}


def _call_sites(frame: FrameType | None) -> Iterator[tuple[FrameType, list[ast.AST]]]:
    tried = 0
    while frame is not None and tried < _MOST_WRAPPERS:
        if not is_library_file(frame.f_code.co_filename):
            tried += 1
            if path := _launch_at(frame.f_code.co_filename, frame.f_lineno):
                yield frame, path
        frame = frame.f_back


@cache
def _launch_at(file: str, line: int) -> list[ast.AST] | None:
    paths = [path for lines, path in _launches_in(file) if line in lines]
    return paths[0] if len(paths) == 1 else None


@cache
def _launches_in(file: str) -> list[tuple[range, list[ast.AST]]]:
    """The lines of each `a[b](...)`, and the nodes from the module down to it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            pending: list[list[ast.AST]] = [[ast.parse("".join(linecache.getlines(file)))]]
    except (SyntaxError, ValueError):
        return []
    found = []
    while pending:
        path = pending.pop()
        if isinstance(node := path[-1], ast.Call) and isinstance(node.func, ast.Subscript):
            found.append((range(node.lineno, (node.end_lineno or node.lineno) + 1), path))
        pending += [[*path, child] for child in ast.iter_child_nodes(node)]
    return found
