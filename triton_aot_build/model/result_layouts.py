"""Whether one layout describes a function's result on several paths."""

import ast
from collections.abc import Sequence

from ..spec.constants import Constant
from . import host_expressions
from .program import Path, Result


def describes(layout: Result | None, path: Path, result: Result | None) -> bool:
    """A path for a size of 0 or 1 has that number where the general path has the size's name."""
    if layout is None or result is None:
        return layout is result
    if layout.dtype != result.dtype or len(layout.shape) != len(result.shape):
        return False
    known = _fixed_sizes(path)
    shape = _folded(result.shape, known)
    strides = zip(shape, _folded(layout.strides, known), _folded(result.strides, known), strict=True)
    same_strides = "0" in shape or all(extent == "1" or ours == theirs for extent, ours, theirs in strides)
    return _folded(layout.shape, known) == shape and (same_strides or (is_contiguous(layout) and is_contiguous(result)))


def _fixed_sizes(path: Path) -> dict[str, Constant]:
    known: dict[str, Constant] = {}
    for term in host_expressions.conjuncts(host_expressions.parse(path.condition)):
        match term:
            case ast.Compare(ast.Name(name), [ast.Eq()], [ast.Constant(int() as value)]):
                known[name] = value
    return known


def _folded(texts: Sequence[str], known: dict[str, Constant]) -> list[str]:
    return [" * ".join(host_expressions.factors(host_expressions.folded(text, known))) for text in texts]


def is_contiguous(result: Result) -> bool:
    inner = "1"
    for extent, stride in reversed(list(zip(result.shape, result.strides, strict=True))):
        if extent != "1" and _folded([stride], {}) != _folded([inner], {}):
            return False
        inner = f"({extent}) * {inner}"
    return True
