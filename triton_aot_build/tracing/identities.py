"""Makes `out is x` a branch. Each argument is traced as a tensor of its own, but a caller may pass one twice."""

import ast
import functools
from collections.abc import Callable, Collection
from types import FrameType
from typing import Any

import sympy

from .deciding import Decider
from .memory import Memory, shape_of, strides_of
from .python_stand_ins import syntax_of


class Identities:
    def __init__(self, decider: Decider, memory: Memory, written: Collection[str]) -> None:
        self._decider, self._memory, self._written = decider, memory, written

    def watch(self, frame: FrameType) -> Callable[..., Any] | None:
        """The trace function for a frame of the user's, if it needs one."""
        tests = identity_tests(frame.f_code.co_filename)
        if not tests or not any(line in tests for *_, line in frame.f_code.co_lines()):
            return None
        frame.f_trace_opcodes = True  # a line may bind a name and then test it, as a generator does
        return self._before_step

    def _before_step(self, frame: FrameType, event: str, argument: object) -> Callable[..., Any]:
        """Python's `is` cannot be overridden, so where it should hold, the frame gets one tensor for both."""
        tests = identity_tests(frame.f_code.co_filename).get(frame.f_lineno, []) if event in ("line", "opcode") else []
        variables = frame.f_locals if tests else {}  # once, since reading it again would undo a change
        for names in tests:
            pair = {self._memory.argument_name(variables.get(name)): variables.get(name) for name in names}
            if len(pair) == 2 and None not in pair and self._are_one(*pair.values()):
                kept, replaced = (
                    pair[name] for name in sorted(pair, key=lambda each: (each not in self._written, each))
                )
                variables.update({name: kept for name, value in variables.items() if value is replaced})
        return self._before_step

    def _are_one(self, first: Any, second: Any) -> bool:
        if first.dtype != second.dtype or first.dim() != second.dim():
            return False
        layouts = zip(shape_of(first) + strides_of(first), shape_of(second) + strides_of(second), strict=True)
        with self._decider.for_the_path():
            is_same_memory = self._memory.address(first) == self._memory.address(second)
            is_alike = is_same_memory and all(self._decider.holds(sympy.Eq(*pair)) for pair in layouts)
            return is_alike and self._decider.holds(sympy.Ne(sympy.prod(shape_of(first)), 0))  # empty ones are all at 0


@functools.cache
def identity_tests(file: str) -> dict[int, list[tuple[str, str]]]:
    """The pairs of names that each line compares with `is`."""
    tests: dict[int, list[tuple[str, str]]] = {}
    for node in ast.walk(syntax_of(file)):
        match node:
            case ast.Compare(ast.Name(left), [ast.Is() | ast.IsNot()], [ast.Name(right)]) if left != right:
                tests.setdefault(node.lineno, []).append((left, right))
    return tests
