"""A rounded logarithm of a run-time integer, as an integer expression with Python's very results.

Floats make these differ from the mathematical answer: `math.ceil(math.log(2**29, 2))` is 30. But each only ever steps
upwards, so a search with the real function finds where, and the expression corrects `floor_log2` or `ceil_log2` there.
"""

import ast
from collections import Counter
from collections.abc import Callable
from functools import cache

from ..spec import expressions
from .terms import Term, Untranslatable, called, syntax

_LARGEST = expressions.INT64.stop - 1
_MOST_STEPS = 64


def stepping_like(function: Callable[[int], int], argument: Term) -> Term:
    """What `function` gives for any positive integer. For others it fails the call, as Python raises."""
    if function(_LARGEST) - function(1) > _MOST_STEPS:
        raise Untranslatable("it takes a logarithm to a base under 2")
    steps = _steps_of(function)
    name = min(("floor_log2", "ceil_log2"), key=lambda name: (steps - _built_in_steps(name)).total())
    result, start = called(name, argument).node, function(1)
    if start:
        result = ast.BinOp(result, ast.Add(), syntax(start))
    for op, places in ((ast.Add(), steps - _built_in_steps(name)), (ast.Sub(), _built_in_steps(name) - steps)):
        if tests := [ast.Compare(argument.node, [ast.GtE()], [syntax(place)]) for place in places.elements()]:
            result = ast.BinOp(result, op, _sum([*tests]))
    return Term(result)


def _steps_of(function: Callable[[int], int]) -> Counter[int]:
    """The least argument at which it reaches each of its values."""
    steps = Counter[int]()
    below = 1
    for value in range(function(1) + 1, function(_LARGEST) + 1):
        reached = _LARGEST
        while reached - below > 1:
            middle = (below + reached) // 2
            below, reached = (below, middle) if function(middle) >= value else (middle, reached)
        steps[reached] += 1
    return steps


@cache
def _built_in_steps(name: str) -> Counter[int]:
    return _steps_of(expressions.FUNCTIONS[name][0])


def _sum(parts: list[ast.expr]) -> ast.expr:
    """By halves, since an expression's depth is limited."""
    half = len(parts) // 2
    return ast.BinOp(_sum(parts[:half]), ast.Add(), _sum(parts[half:])) if half else parts[0]
