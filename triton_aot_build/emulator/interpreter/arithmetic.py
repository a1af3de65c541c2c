"""The interpreter's arithmetic, where its own is wrong or missing in some Triton release."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from . import libdevice
from .floats import AS_BITS, Array, decode, encode, storage_type, to_integer

Handle = Any
_E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6], np.float32)


def values_of(handle: Handle) -> Array:
    return decode(handle.data, handle.dtype.scalar.name)


def handle_of(values: Array, dtype: Any, toward_zero: bool = False) -> Handle:
    scalar = dtype.scalar
    if scalar.is_floating():
        return TensorHandle(encode(values, scalar.name, toward_zero), scalar)
    return TensorHandle(values.astype(storage_type(scalar), copy=False), scalar)


def _as(kind: str, data: Array) -> Array:
    """The same bits, as signed (`i`) or unsigned (`u`) integers."""
    return data.view(f"{kind}{data.itemsize}")


class Arithmetic(InterpreterBuilder):  # type: ignore[misc]
    def get_bf16(self, value: float) -> Handle:
        """The compiler passes it through text with six decimals, so 1e-8 is zero."""
        return handle_of(np.array([float(f"{float(np.float32(value)):f}")]), tl.bfloat16)

    def get_fp16(self, value: float) -> Handle:
        return handle_of(np.array([value], np.float32), tl.float16)

    # The compiler wraps a signed literal that is too large, such as 0xFFFFFFFF.
    def get_int8(self, value: int) -> Handle:
        return TensorHandle(np.array([value]).astype(np.int8), tl.int8)

    def get_int16(self, value: int) -> Handle:
        return TensorHandle(np.array([value]).astype(np.int16), tl.int16)

    def get_int32(self, value: int) -> Handle:
        return TensorHandle(np.array([value]).astype(np.int32), tl.int32)

    def get_all_ones_value(self, dtype: Any) -> Handle:
        return handle_of(np.array([-1]), dtype)

    def cast_impl(self, source: Handle, dtype: Any) -> Handle:
        values = values_of(source)
        if values.dtype.kind == "f" and dtype.scalar.is_int():
            values = to_integer(values, storage_type(dtype.scalar))
        return handle_of(values, dtype)

    def create_fp_to_fp(self, source: Handle, dtype: Any, rounding: Any) -> Handle:
        return handle_of(values_of(source), dtype, toward_zero=getattr(rounding, "name", "") == "RTZ")

    def binary_op(self, lhs: Handle, rhs: Handle, operation: Callable[..., Array]) -> Handle:
        dtype = lhs.dtype.scalar
        if lhs.data.dtype == bool:  # one-bit integers wrap; numpy's booleans do not
            return TensorHandle((operation(_as("u", lhs.data), _as("u", rhs.data)) & 1).astype(bool), tl.int1)
        bits = dtype.name in AS_BITS
        result = operation(values_of(lhs), values_of(rhs)) if bits else operation(lhs.data, rhs.data)
        if result.dtype == bool:
            return TensorHandle(result, tl.int1)
        return TensorHandle(result, dtype) if result.dtype == lhs.data.dtype else handle_of(result, dtype)

    def unary_op(self, argument: Handle, operation: Callable[..., Array]) -> Handle:
        return handle_of(operation(values_of(argument)), argument.dtype)

    def create_minnumf(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.fmin)

    def create_maxnumf(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.fmax)

    def create_clampf(self, value: Handle, low: Handle, high: Handle, nans: Any) -> Handle:
        above, below = (np.fmax, np.fmin) if nans.name == "NONE" else (np.maximum, np.minimum)
        return self.binary_op(self.binary_op(value, low, above), high, below)

    def create_idiv(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, lambda a, b: (a - np.fmod(a, b)) // b)

    def create_ashr(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, lambda a, b: _as("i", a) >> _as("i", b))

    def create_lshr(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, lambda a, b: _as("u", a) >> _as("u", b))

    def create_umulhi(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, lambda a, b: libdevice.multiply_high(_as("u", a), _as("u", b)))

    def create_fma(self, x: Handle, y: Handle, z: Handle) -> Handle:
        return handle_of(libdevice.fused_multiply_add(values_of(x), values_of(y), values_of(z)), z.dtype)

    def create_erf(self, argument: Handle) -> Handle:
        return self.unary_op(argument, libdevice.from_libm("erf"))

    def create_rsqrt(self, argument: Handle) -> Handle:
        return self.unary_op(argument, lambda values: 1 / np.sqrt(values))

    def create_extern_elementwise(
        self, library: str, path: str, symbol: str, arguments: list[Handle], dtype: Any, pure: bool
    ) -> Handle:
        result = libdevice.find(symbol)(*map(values_of, arguments))
        if result.dtype.kind == "f" and dtype.scalar.is_int():
            result = to_integer(result, storage_type(dtype.scalar))
        return handle_of(result, dtype)

    def create_histogram(self, data: Handle, bins: int, mask: Handle) -> Handle:
        counted = (data.data >= 0) & (data.data < bins) & (True if mask is None else mask.data)
        return handle_of(np.bincount(data.data[counted].astype(np.int64), minlength=bins), tl.int32)

    def create_dot(self, a: Handle, b: Handle, accumulator: Handle, *precision: object) -> Handle:
        kind = accumulator.data.dtype
        # Integer products are exact in float64, and far quicker.
        wide = np.float32 if kind in (np.float16, np.float32) else np.float64
        product = values_of(a).astype(wide, copy=False) @ values_of(b).astype(wide, copy=False)
        product = product.astype(np.int64) if kind == np.int32 else product
        return handle_of(product + values_of(accumulator), accumulator.dtype)

    def create_dot_scaled(self, *operands: Any) -> Handle:
        a, a_scale, a_format, b, b_scale, b_format, _, a_along_k, b_along_k, accumulator = operands
        left = _scaled(_unpacked(a, a_format, -1 if a_along_k else -2), a_scale)
        right = _scaled(_unpacked(b, b_format, -2 if b_along_k else -1).swapaxes(-1, -2), b_scale)
        return handle_of(left @ right.swapaxes(-1, -2) + values_of(accumulator), accumulator.dtype)


def _unpacked(operand: Handle, element_format: Any, axis: int) -> Array:
    if element_format.name != "E2M1":
        return values_of(operand).astype(np.float32)
    packed = operand.data.swapaxes(axis, -1)
    pairs = _E2M1[np.stack([packed & 15, packed >> 4], -1)]
    unpacked: Array = pairs.reshape(*packed.shape[:-1], -1).swapaxes(axis, -1)
    return unpacked


def _scaled(rows: Array, scale: Handle) -> Array:
    if scale is None:
        return rows
    factors = values_of(scale)
    if factors.dtype.kind != "f":  # a biased power of two
        exponents = _as("u", factors).astype(np.int32)
        factors = np.where(exponents == 255, np.float32("nan"), np.ldexp(np.float32(1), exponents - 127))
    scaled: Array = rows * factors.repeat(rows.shape[-1] // factors.shape[-1], -1)
    return scaled
