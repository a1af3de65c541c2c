"""Turns a pointwise operation or a reduction over strided tensors into a launch of one of our kernels."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import sympy
import torch
import triton.language as tl
from torch.utils._sympy.functions import Min

from ..spec import dtypes
from ..spec.expressions import FUNCTIONS
from ..spec.signature import Fixed
from . import symbols
from .conditions import ALWAYS
from .launches import Launches, number
from .memory import Memory, shape_of, strides_of, type_name
from .numbers import Numbers
from .refusal import users_place
from .symbols import Expr, cdiv
from .trace import COUNT, Number, Step, View

_TILE = 1024  # elements for each block
_TRANSPOSING_TILE_SIDE = 32
_FEW_RESULTS = 64  # a reduction with fewer would leave most of the card idle, so it is done in two steps
_SHARE = 16 * _TILE  # the least that is worth a block of its own in the first of them
_MOST_SHARES = 256
_ONE, _ZERO = sympy.S.One, sympy.S.Zero
_next_power_of_2 = FUNCTIONS["next_power_of_2"][0]


@cache
def own_kernels() -> Any:
    """Under a name that cannot be imported, so that a capsule holds their source as it does a user's."""
    spec = importlib.util.spec_from_file_location("triton_aot_operators", Path(__file__).with_name("kernels.py"))
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@dataclass(frozen=True)
class Strided:
    view: View
    shape: tuple[Expr, ...]
    strides: tuple[Expr, ...]

    def narrowed(self, dim: int, start: Expr, length: Expr) -> "Strided":
        skipped = start * self.strides[dim] * dtypes.BY_NAME[self.view.dtype].size
        view = replace(self.view, offset=self.view.offset + skipped, span=self.view.span - skipped)
        return Strided(view, (*self.shape[:dim], length, *self.shape[dim + 1 :]), self.strides)

    def strides_within(self, shape: Sequence[Expr], known: Any) -> tuple[Expr, ...]:
        """Once it is broadcast. Torch has already decided which extents are 1."""
        extra = len(shape) - len(self.shape)
        pairs = zip(self.shape, shape[extra:], self.strides, strict=True)
        kept = [_ZERO if own != whole and known.value(own) == 1 else stride for own, whole, stride in pairs]
        return (*[_ZERO] * extra, *kept)


def working_type(dtype: Any) -> Any:
    """What torch's CUDA kernels compute in."""
    if dtype.is_floating_point:
        return torch.float64 if dtype == torch.float64 else torch.float32
    return torch.int32 if dtype == torch.bool else dtype


def _triton_type(dtype: Any) -> Any:
    return None if dtype is None else getattr(tl, dtypes.BY_NAME[type_name(dtype)].triton_name)


def _count(expr: Expr, is_specialised: bool = False) -> Number:
    return Number(sympy.S(expr), COUNT, is_specialised)


def _merged(shape: Sequence[Expr], strides: Sequence[Sequence[Expr]]) -> tuple[list[Expr], list[list[Expr]]]:
    """The same elements in as few dimensions as can be, and at least one, in the memory order of the first tensor."""
    order = sorted(range(len(shape)), key=lambda dim: -symbols.generic_value(strides[0][dim]))
    extents: list[Expr] = []
    steps: list[list[Expr]] = []  # for each dimension, each tensor's stride
    for dim in (each for each in order if shape[each] != 1):
        step = [each[dim] for each in strides]
        if extents and all(sympy.expand(a - b * shape[dim]) == 0 for a, b in zip(steps[-1], step, strict=True)):
            extents[-1], steps[-1] = extents[-1] * shape[dim], step
        else:
            extents.append(shape[dim])
            steps.append(step)
    if not extents:
        return [_ONE], [[_ZERO] for _ in strides]
    return extents, [list(each) for each in zip(*steps, strict=True)]


def _tile_side(extent: Expr, most: int) -> int:
    return min(_next_power_of_2(int(extent)) or 1, most) if extent.is_Integer else most


class Lowering:
    def __init__(self, numbers: Numbers, memory: Memory, launches: Launches) -> None:
        self._numbers, self._memory, self._launches = numbers, memory, launches
        self.operator = ""  # that is being lowered, for messages

    def strided(self, tensor: Any) -> Strided:
        if isinstance(tensor, Strided):
            return tensor
        return Strided(self._memory.view(tensor), shape_of(tensor), strides_of(tensor))

    def pointwise(
        self, op: str, target: Any, operands: Sequence[Any], compute: Any, round_to: Sequence[Any] = ()
    ) -> None:
        """Each operand is a tensor or a number. It is converted to its type in `round_to`, and then to `compute`."""
        out, known = self.strided(target), self._numbers.decider.known
        sources = [self.strided(each) if isinstance(each, torch.Tensor | Strided) else each for each in operands]
        tensors = [out, *(each for each in sources if isinstance(each, Strided))]
        shape, strides = _merged(out.shape, [each.strides_within(out.shape, known) for each in tensors])
        if len(shape) == 1:
            shape, strides = [_ONE, *shape], [[_ZERO, *each] for each in strides]
        rows, cols = sympy.prod(shape[:-1]), shape[-1]
        transposes = rows != 1 and any(each[-1] not in (0, 1) for each in strides)
        tile_cols = _tile_side(cols, _TRANSPOSING_TILE_SIDE if transposes else _TILE if rows == 1 else _TILE // 8)
        tile_rows = _tile_side(rows, _TILE // tile_cols)
        all_strides = iter(tuple(_count(stride, True) for stride in each) for each in strides)
        values = {"out": out.view, "out_strides": next(all_strides)}
        for name, source in zip("abc", [*sources, None, None], strict=False):
            values[name] = source.view if isinstance(source, Strided) else _scalar(source, compute)
            values[f"{name}_strides"] = next(all_strides) if isinstance(source, Strided) else None
        values |= {"rows": _count(rows), "cols": _count(cols, True), "shape": tuple(map(_count, shape[:-1]))}
        values |= {"OP": op, "COMPUTE": _triton_type(compute), "ROWS": tile_rows, "COLS": tile_cols}
        values["ROUND_TO"] = tuple(map(_triton_type, [*round_to, None, None, None][:3]))
        self._launch(own_kernels().pointwise, values, cdiv(rows, tile_rows) * cdiv(cols, tile_cols))

    def copy(self, target: Any, source: Any) -> None:
        """With a cast, where the types differ. The source may be a number."""
        out = self.strided(target)
        if isinstance(source, torch.Tensor):
            same = type_name(source.dtype) == out.view.dtype
            self.pointwise("copy", out, [source], source.dtype if same else working_type(source.dtype))
        elif isinstance(source, float | torch.SymFloat):
            self.pointwise("copy", out, [source], torch.float32 if out.view.dtype in _NARROW else torch.float64)
        else:
            self.pointwise("copy", out, [source], torch.float32 if out.view.dtype in _NARROW else torch.int64)

    def reduce(self, op: str, target: Any, tensor: Any, dims: Sequence[int], *, is_mean: bool = False) -> None:
        source, out = self.strided(tensor), self.strided(target)
        kept_dims = [dim for dim in range(len(source.shape)) if dim not in dims]
        out_strides = [out.strides[dim] for dim in kept_dims] if len(out.shape) > len(kept_dims) else out.strides
        kept = _merged([source.shape[d] for d in kept_dims], [out_strides, [source.strides[d] for d in kept_dims]])
        reduced_shape, (reduced_strides,) = _merged(
            [source.shape[d] for d in dims], [[source.strides[d] for d in dims]]
        )
        results, length = sympy.prod(kept[0]), sympy.prod(reduced_shape)
        compute, count = working_type(target.dtype), _count(length) if is_mean else None
        is_short = self._numbers.decider.known.range(length)[1] <= _SHARE
        if is_short or not results.is_Integer or results >= _FEW_RESULTS:
            reduced = reduced_shape, reduced_strides
            return self._reduce(op, out.view, source.view, kept, reduced, _ONE, count, target.dtype)
        shares = Min(cdiv(length, _SHARE), _MOST_SHARES)
        partial = torch.empty(self._numbers.wrap(shares * results), dtype=compute)
        self._memory.add(partial)
        between, packed = self._memory.view(partial), [sympy.prod(kept[0][at + 1 :]) for at in range(len(kept[0]))]
        first, second = (kept[0], [packed, kept[1][1]]), (kept[0], [kept[1][0], packed])
        self._reduce(op, between, source.view, first, (reduced_shape, reduced_strides), shares, None, target.dtype)
        self._reduce(op, out.view, between, second, ([shares], [results]), _ONE, count, compute)

    def _reduce(
        self, op: str, out: View, source: View, kept: Any, reduced: Any, shares: Expr, count: Any, dtype: Any
    ) -> None:
        (kept_shape, (out_strides, kept_strides)), (reduced_shape, reduced_strides) = kept, reduced
        results, length = sympy.prod(kept_shape), sympy.prod(reduced_shape)
        if self._numbers.decider.known.value(shares) == 0:
            return
        if reduced_strides[-1] == 1 or results == 1:
            tile_reduced = _tile_side(length, _TILE)
            tile_kept = _tile_side(results, _TILE // tile_reduced)
        else:
            tile_kept = _tile_side(results, _TRANSPOSING_TILE_SIDE)
            tile_reduced = _tile_side(length, 2 * _TILE // tile_kept)
        # Whole tiles, so that each share stays aligned. The greater of the two keeps an empty sum from dividing by 0.
        share = length if shares == 1 else cdiv(length, sympy.Max(shares, 1) * tile_reduced) * tile_reduced
        values = {"out": out, "source": source, "kept": _count(results, True), "reduced": _count(length, True)}
        values |= {"share": _count(share, True), "count": count, "OP": op, "KEPT": tile_kept, "REDUCED": tile_reduced}
        values |= {"kept_shape": tuple(map(_count, kept_shape)), "reduced_shape": tuple(map(_count, reduced_shape))}
        for name, strides in {"out": out_strides, "kept": kept_strides, "reduced": reduced_strides}.items():
            values[f"{name}_strides"] = tuple(_count(stride, True) for stride in strides)
        values |= {"ROUND_TO": _triton_type(dtype), "COMPUTE": _triton_type(working_type(dtype))}
        self._launch(own_kernels().reduction, values, cdiv(results, tile_kept), shares)

    def _launch(self, function: Any, values: dict[str, Any], blocks: Expr, shares: Expr = _ONE) -> None:
        if self._numbers.decider.known.value(blocks) != 0:
            kernel = self._launches.register(function)
            call = self._launches.call(kernel, values, {"enable_fp_fusion": False}, (blocks, shares, _ONE))
            self._launches.steps.append(Step(kernel, users_place(), ((call, ALWAYS),), operator=self.operator))


_NARROW = [each.name for each in dtypes.ALL if each.is_float and each.size <= 4]


def _scalar(value: Any, compute: Any) -> Number | Fixed | None:
    if value is None:
        return None
    is_float = isinstance(value, float | torch.SymFloat)
    dtype = "i64" if not is_float else "fp32" if compute == torch.float32 else "fp64"
    return number(int(value) if isinstance(value, bool | torch.SymBool) else value, dtype)
