"""The float types that numpy lacks. Triton's interpreter keeps them as bits, and we compute on values."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..status import unsupported

Array = NDArray[Any]

NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    "int1": np.dtype(bool),
    **{f"{sign}int{bits}": np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
}
# Mantissa bits, exponent bias, and the codes that are not finite.
_FP8 = {
    "fp8e4nv": (3, 7, {0x7F: np.nan, 0xFF: np.nan}),
    "fp8e5": (
        2,
        15,
        {0x7C: np.inf, 0xFC: -np.inf, **dict.fromkeys((0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), np.nan)},
    ),
    "fp8e4b8": (3, 8, {0x80: np.nan}),
    "fp8e5b16": (2, 16, {0x80: np.nan}),
    "fp8e4b15": (3, 15, {}),
}
_WIDER = {"bf16": (7, 127), "fp16": (10, 15), "fp32": (23, 127)}
AS_BITS: dict[str, np.dtype[Any]] = {"bf16": np.dtype(np.uint16), **dict.fromkeys(_FP8, np.dtype(np.uint8))}
_STORAGE = NUMPY_TYPES | AS_BITS


def storage_type(dtype: Any) -> np.dtype[Any]:
    """How the interpreter holds a Triton scalar type. Pointers are what is left."""
    return _STORAGE.get(dtype.name, NUMPY_TYPES["uint64"])


def decode(data: Array, name: str) -> Array:
    if name == "bf16":
        return (data.astype(np.uint32) << np.uint32(16)).view(np.float32)
    return _fp8_values(name)[data] if name in _FP8 else data


def encode(values: Array, name: str, toward_zero: bool = False) -> Array:
    """Rounds once, to nearest even by default. As on a GPU, fp8 saturates."""
    if name in _FP8:
        return _encode_fp8(values, name, toward_zero)
    if name not in _WIDER or not (toward_zero or name == "bf16"):
        return values.astype(NUMPY_TYPES[name], copy=False)
    mantissa, bias = _WIDER[name]
    rounded = _round(values, mantissa, bias, toward_zero)
    if toward_zero:
        largest = (2 - 2.0**-mantissa) * 2.0**bias
        rounded = np.where(np.isinf(rounded), rounded, rounded.clip(-largest, largest))
    if name != "bf16":
        return rounded.astype(NUMPY_TYPES[name])
    return (rounded.astype(np.float32).view(np.uint32) >> np.uint32(16)).astype(np.uint16)


def to_integer(values: Array, integer: np.dtype[Any]) -> Array:
    """A GPU's conversion: it truncates, saturates, and turns NaN into 0."""
    limits, wide = np.iinfo(integer), np.nan_to_num(values.astype(np.float64))
    too_large = wide >= float(limits.max)
    inside = np.where(too_large, 0, np.maximum(wide, float(limits.min))).astype(integer)
    return np.where(too_large, integer.type(limits.max), inside)


def _round(values: Array, mantissa: int, bias: int, toward_zero: bool) -> Array:
    wide = values.astype(np.float64)
    step = np.maximum(np.frexp(wide)[1] - 1, 1 - bias) - mantissa
    rounded: Array = np.ldexp((np.trunc if toward_zero else np.rint)(np.ldexp(wide, -step)), step)
    return rounded


@cache
def _fp8_values(name: str) -> Array:
    mantissa, bias, special = _FP8[name]
    exponents, fractions = np.divmod(np.arange(128), 1 << mantissa)
    significands = fractions + (exponents > 0) * (1 << mantissa)
    positive = np.ldexp(significands.astype(np.float32), np.maximum(exponents, 1) - bias - mantissa)
    values: Array = np.concatenate([positive, -positive])
    values[list(special)] = list(special.values())
    return values


def _encode_fp8(values: Array, name: str, toward_zero: bool) -> Array:
    if name == "fp8e4b15":
        raise unsupported("a conversion to fp8e4b15, which rounds differently on each card,")
    mantissa, bias, special = _FP8[name]
    finite = _fp8_values(name)[:128]
    finite = finite[np.isfinite(finite)]
    magnitudes = np.minimum(np.abs(_round(values, mantissa, bias, toward_zero)), finite[-1])
    codes = np.searchsorted(finite, magnitudes)
    one_zero = 0x80 in special  # the code of minus zero is NaN instead
    negative = np.signbit(values) & ((codes > 0) | (not one_zero))
    return np.where(np.isnan(values), 0x80 if one_zero else 0x7F, codes + 0x80 * negative).astype(np.uint8)
