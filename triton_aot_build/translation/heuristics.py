"""Translating a function of @triton.heuristics into our expression language."""

import ast
from typing import Any

from ..capsule.sources import describe
from ..model.facts import Heuristic
from ..spec import expressions
from ..support.errors import BuildError
from . import unknown
from .symbolic import Interpreter
from .terms import Arguments, Untranslatable, syntax


def translate(name: str, rule: object, kernel: Any, earlier: set[str], later: set[str], files: set[str]) -> Heuristic:
    """`earlier` and `later` are what decorators supply before and after it. Adds to `files` what it read."""
    interpreter = Interpreter(files)
    defaults = {parameter.name: parameter.default for parameter in kernel.params}
    doubts_before = len(unknown.doubts)
    try:
        text = ast.unparse(syntax(interpreter.call(rule, [Arguments(defaults, earlier, later)], {})))
        if len(unknown.doubts) > doubts_before:  # a bare `except` swallowed it
            unknown.give_up(unknown.doubts[-1])
        expressions.parse(text)
        return Heuristic(name, text, "")
    except Untranslatable as error:
        problem = str(error)
    except BuildError as error:
        problem = error.cause.removesuffix(".")
    except unknown.Undecidable as error:
        problem = unknown.refusal("it", error.args[0]).cause.removesuffix(".")
    except RecursionError:
        problem = "it calls itself, or is nested too deeply"
    return Heuristic(name, None, f"{problem} ({interpreter.place or describe(rule)})")
