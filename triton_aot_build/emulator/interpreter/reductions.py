"""Reductions, scans and maps, by calling the kernel's own function on many elements at once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle, interpreter_semantic

from .floats import AS_BITS, Array, storage_type
from .semantics import BranchOnBlock, plain

_SHORTCUTS: dict[object, np.ufunc] = {
    tl.standard._sum_combine: np.add,
    tl.standard._elementwise_max: np.fmax,
    tl.standard._elementwise_min: np.fmin,
}


def reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False, **compiler: object) -> Any:
    tensors, axis, combine_fn = _several(input), plain(axis), plain(combine_fn)
    types = [tensor.dtype for tensor in tensors]
    rows = [_data(tensor).ravel() if axis is None else np.moveaxis(_data(tensor), axis, -1) for tensor in tensors]
    # numpy adds down a column one by one, which stalls at 2048 in fp16.
    if combine_fn in _SHORTCUTS and types[0].name not in (*AS_BITS, "fp16", "int1"):
        rows = [_SHORTCUTS[combine_fn].reduce(rows[0], -1, rows[0].dtype, keepdims=True)]
    while rows[0].shape[-1] > 1:
        halves = [row[..., first::2] for first in (0, 1) for row in rows]
        rows = [data for data, _ in _apply(combine_fn, halves, types * 2)]
    shape = rows[0].shape[:-1]
    if plain(keep_dims):
        shape = (1,) * len(tensors[0].shape) if axis is None else np.moveaxis(rows[0], -1, axis).shape
    return _like(input, [_tensor(row, dtype, shape) for row, dtype in zip(rows, types, strict=True)])


def associative_scan(input: Any, axis: Any, combine_fn: Any, reverse: Any = False, **compiler: object) -> Any:
    tensors, axis, step = _several(input), plain(axis), -1 if plain(reverse) else 1
    types = [tensor.dtype for tensor in tensors]
    rows = [np.moveaxis(_data(tensor), axis, -1)[..., ::step].copy() for tensor in tensors]
    span = 1
    while span < rows[0].shape[-1]:
        # Each run of `span` is scanned already. Fold the end of every other run into the next.
        pairs = [row.reshape(-1, 2, span) for row in rows]
        operands = [pair[:, 0, -1:].repeat(span, 1) for pair in pairs] + [pair[:, 1] for pair in pairs]
        for pair, (data, _) in zip(pairs, _apply(plain(combine_fn), operands, types * 2), strict=True):
            pair[:, 1] = data
        span *= 2
    results = [np.moveaxis(row[..., ::step], -1, axis) for row in rows]
    return _like(input, [_tensor(data, dtype, data.shape) for data, dtype in zip(results, types, strict=True)])


def map_elementwise(scalar_fn: Any, *arguments: Any, pack: Any = 1, **compiler: object) -> Any:
    pack, arrays = plain(pack), np.broadcast_arrays(*map(_data, arguments))
    operands = [array.ravel()[lane::pack] for array in arrays for lane in range(pack)]
    lanes = _apply(plain(scalar_fn), operands, [tensor.dtype for tensor in arguments for _ in range(pack)])
    results = [
        _tensor(np.stack([data for data, _ in lanes[first : first + pack]], -1), lanes[first][1], arrays[0].shape)
        for first in range(0, len(lanes), pack)
    ]
    return results[0] if len(results) == 1 else tuple(results)


def _apply(function: Callable[..., Any], arrays: Sequence[Array], types: Sequence[Any]) -> list[tuple[Array, Any]]:
    """Calls a function of scalars on arrays of one shape. Returns each result, with its type."""

    def call(operands: Sequence[Array], shape: Sequence[int]) -> list[Any]:
        result = function(*(_tensor(data, dtype, shape) for data, dtype in zip(operands, types, strict=True)))
        return [interpreter_semantic.to_tensor(plain(value)) for value in _several(result)]

    shape, size = arrays[0].shape, arrays[0].size
    try:
        results = call(arrays, [size])
        return [(np.broadcast_to(result.handle.data, size).reshape(shape), result.dtype) for result in results]
    except BranchOnBlock:
        each = [call([array.flat[at : at + 1] for array in arrays], []) for at in range(size)]
        return [
            (np.concatenate([result.handle.data for result in column]).reshape(shape), column[0].dtype)
            for column in zip(*each, strict=True)
        ]


def _several(value: Any) -> Sequence[Any]:
    return list(value) if isinstance(value, tuple | list | tl.tuple) else [value]


def _like(given: Any, results: list[Any]) -> Any:
    return results[0] if isinstance(given, tl.tensor) else tuple(results)


def _data(tensor: Any) -> Array:
    data: Array = tensor.handle.data
    return data


def _tensor(data: Array, dtype: Any, shape: Sequence[int]) -> Any:
    handle = TensorHandle(data.astype(storage_type(dtype), copy=False).reshape(shape or 1), dtype)
    return tl.tensor(handle, tl.block_type(dtype, list(shape)) if shape else dtype)
