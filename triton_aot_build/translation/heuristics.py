"""Translating a function of @triton.heuristics into our expression language."""

import ast
from typing import Any

from ..capsule.sources import describe
from ..model.facts import Heuristic
from ..spec import expressions
from ..support.errors import BuildError
from . import unknown
from .symbolic import Translator
from .terms import Arguments, Untranslatable, syntax


def translate(name: str, rule: object, kernel: Any, earlier: set[str], later: set[str], files: set[str]) -> Heuristic:
    """`earlier` and `later` are what decorators supply before and after it. Adds to `files` what it read."""
    translator = Translator(files)
    defaults = {parameter.name: parameter.default for parameter in kernel.params}
    raised_before = len(unknown.pending_reasons)
    try:
        text = ast.unparse(syntax(translator.call(rule, [Arguments(defaults, earlier, later)], {})))
        if len(unknown.pending_reasons) > raised_before:  # a bare `except` swallowed it
            unknown.give_up(unknown.pending_reasons[-1])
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
    return Heuristic(name, None, f"{problem} ({translator.place or describe(rule)})")
