"""Lays a path's temporaries out in one block of memory, which they reuse by lifetime."""

import ast
import math
from collections.abc import Sequence

from ..spec import expressions
from . import host_expressions
from .program import Temporary

_TYPICAL_SIZE = 1024  # stands for every run-time size, to rank the temporaries


def regions(temporaries: Sequence[Temporary]) -> list[list[Temporary]]:
    """The temporaries that share each part of the block. A part is as large as the largest of them.

    The largest are placed first, so that a small one fills a gap in the life of a large part and costs nothing.
    """
    parts: list[list[Temporary]] = []
    for temporary in sorted(temporaries, key=_typical_bytes, reverse=True):
        free = [part for part in parts if not any(_overlap(temporary, other) for other in part)]
        alike = [part for part in free if part[0].size == temporary.size]
        if free:
            (alike or free)[-1].append(temporary)
        else:
            parts.append([temporary])
    return parts


def _overlap(one: Temporary, other: Temporary) -> bool:
    return one.first <= other.last and other.first <= one.last


def _typical_bytes(temporary: Temporary) -> float:
    names = expressions.names_in(host_expressions.parse(temporary.size))
    size = host_expressions.folded(temporary.size, dict.fromkeys(names, _TYPICAL_SIZE))
    return size.value if isinstance(size, ast.Constant) and isinstance(size.value, int) else math.inf
