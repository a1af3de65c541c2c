"""Makes `out is x` a branch. Each argument is traced as a tensor of its own, but a caller may pass one twice."""

import ast
import functools
from collections.abc import Callable, Collection
from types import FrameType
from typing import Any

import sympy

from .deciding import Decider
from .memory import Memory, shape_of, strides_of
from .substitutes import syntax_of


class Identities:
    def __init__(self, decider: Decider, memory: Memory, written: Collection[str]) -> None:
        self._decider, self._memory, self._written = decider, memory, written

    def watch(self, frame: FrameType) -> Callable[..., Any] | None:
        """The trace function for a frame of the user's, if it needs one."""
        tests = _identity_tests(frame.f_code.co_filename)
        return self._before_line if tests and any(line in tests for *_, line in frame.f_code.co_lines()) else None

    def _before_line(self, frame: FrameType, event: str, argument: object) -> Callable[..., Any]:
        """Python's `is` cannot be overridden, so where it should hold, both names are given one tensor."""
        tests = _identity_tests(frame.f_code.co_filename).get(frame.f_lineno, []) if event == "line" else []
        variables = frame.f_locals if tests else {}  # once, since reading it again would undo a change
        for names in tests:
            arguments = {name: self._memory.argument_name(variables.get(name)) for name in names}
            if all(arguments.values()) and self._are_one(*(variables[name] for name in names)):
                kept, replaced = sorted(names, key=lambda name: arguments[name] not in self._written)
                variables[replaced] = variables[kept]
        return self._before_line

    def _are_one(self, first: Any, second: Any) -> bool:
        if first is second or first.dtype != second.dtype or first.dim() != second.dim():
            return False
        layouts = zip(shape_of(first) + strides_of(first), shape_of(second) + strides_of(second), strict=True)
        with self._decider.for_the_path():
            is_same_memory = self._memory.address(first) == self._memory.address(second)
            return is_same_memory and all(self._decider.holds(sympy.Eq(*pair)) for pair in layouts)


@functools.cache
def _identity_tests(file: str) -> dict[int, list[tuple[str, str]]]:
    """The pairs of names that each line compares with `is`."""
    tests: dict[int, list[tuple[str, str]]] = {}
    for node in ast.walk(syntax_of(file)):
        match node:
            case ast.Compare(ast.Name(left), [ast.Is() | ast.IsNot()], [ast.Name(right)]) if left != right:
                tests.setdefault(node.lineno, []).append((left, right))
    return tests
