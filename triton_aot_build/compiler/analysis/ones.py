"""Finds the integer arguments whose result changes when the JIT turns the value 1 into a Python constant.

Constants divide as Python does, rounding down, where a GPU rounds towards zero. They also take the type of the data
that they meet, where an i32 widens it. A call with such an argument at 1 needs a variant of its own to match the JIT.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from .ir_text import Operation

_FOLDED: dict[str, Callable[[int, int], int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divsi": operator.floordiv,
    "arith.remsi": operator.mod,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
}
_COPIES = ("arith.extsi", "tt.splat")
_WRAPS = ("arith.addi", "arith.subi", "arith.muli", "arith.shli")


class _Constant(NamedTuple):
    value: int
    arguments: frozenset[str]  # it is a constant when all these are 1


def ones_that_change_results(function: Operation, candidates: Mapping[str, str]) -> set[frozenset[str]]:
    """`candidates` names the parameters that the JIT may make constants. Each set matters once all of it is 1."""
    constants = {value: _Constant(1, frozenset([name])) for value, name in candidates.items()}
    widened: set[str] = set()  # values that were 8 or 16 bits wide
    found = set()
    for op in _walk(function):
        known = [constants[name] for name in op.operands if name in constants]
        if op.integer is not None:
            constants[op.results[0]] = _Constant(op.integer, frozenset())
        elif op.name in _COPIES and known:
            constants[op.results[0]] = known[0]
        elif op.name in ("arith.extsi", "arith.extui") and re.search(r": (tensor<[\dx]+)?i(8|16)\b", op.text):
            widened.update(op.results)
        elif op.name in _FOLDED and len(known) == 2:
            (left, right), arguments = (each.value for each in known), known[0].arguments | known[1].arguments
            divides = op.name in ("arith.divsi", "arith.remsi")
            if divides and right == 0:
                continue
            if divides and left % right and (left < 0) != (right < 0):
                found.add(arguments)
            constants[op.results[0]] = _Constant(_FOLDED[op.name](left, right), arguments)
        elif op.name in _WRAPS and known and not widened.isdisjoint(op.operands):
            found.add(known[0].arguments)
    return found - {frozenset()}


def _walk(op: Operation) -> Iterator[Operation]:
    for region in op.regions:
        for inner in region:
            yield inner
            yield from _walk(inner)
