"""The functions of NVIDIA's and AMD's device libraries that numpy or the C library can compute."""

import ctypes
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..status import unsupported
from .floats import Array, to_integer

Function = Callable[..., Array]


@cache
def from_libm(name: str, arity: int = 1) -> Function:
    function = ctypes.CDLL("libm.so.6")[name]
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * arity
    return np.vectorize(function, otypes=[np.float64])


def fused_multiply_add(x: Array, y: Array, z: Array) -> Array:
    # The product of two narrower floats is exact in float64.
    return from_libm("fma", 3)(x, y, z) if z.dtype == np.float64 else x.astype(np.float64) * y + z


def multiply_high(x: Array, y: Array) -> Array:
    wide = object if x.itemsize == 8 else f"{x.dtype.kind}8"
    high: Array = (x.astype(wide) * y.astype(wide)) >> (8 * x.itemsize)
    return high.astype(x.dtype)


def _on_bits(function: Callable[[str], int]) -> Function:
    """`function` reads the binary digits, highest first."""

    def apply(x: Array) -> Array:
        each = np.frompyfunc(lambda number: function(format(number, f"0{8 * x.itemsize}b")), 1, 1)
        return np.asarray(each(x.view(f"u{x.itemsize}")), np.uint64)

    return apply


def _in_float64(function: Callable[..., Any]) -> Function:
    return lambda *arguments: np.asarray(function(*(argument.astype(np.float64) for argument in arguments)))


_SAME_IN_NUMPY = (
    "sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p sqrt cbrt hypot floor ceil trunc rint "
    "fabs fmod copysign isnan isinf isfinite signbit"
)
_FLOAT_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **dict.fromkeys(("pow", "powi", "pown"), np.power),
    **dict.fromkeys(("nearbyint", "llrint"), np.rint),
    **dict.fromkeys(("div", "fdiv", "ddiv", "fdivide"), np.divide),
    **{f"{kind}add": np.add for kind in "fd"},
    **{f"{kind}sub": np.subtract for kind in "fd"},
    **{f"{kind}mul": np.multiply for kind in "fd"},
    **{f"{kind}rcp": np.reciprocal for kind in "fd"},
    **{f"{kind}sqrt": np.sqrt for kind in "fd"},
    **dict.fromkeys(("rsqrt", "frsqrt"), lambda x: 1 / np.sqrt(x)),
    "finite": np.isfinite,
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "rhypot": lambda x, y: 1 / np.hypot(x, y),
    "exp10": lambda x: 10.0**x,
    "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
    "normcdf": lambda x: from_libm("erfc")(-x / np.sqrt(2)) / 2,
    "llround": lambda x: from_libm("round")(x),
}
_FUNCTIONS: dict[str, Function] = {
    **{name: _in_float64(function) for name, function in _FLOAT_FUNCTIONS.items()},
    **dict.fromkeys(("abs", "llabs", "iabs"), np.abs),
    **dict.fromkeys(("ldexp", "scalbn"), np.ldexp),
    **dict.fromkeys(("mulhi", "umulhi", "mul64hi", "umul64hi"), multiply_high),
    **dict.fromkeys(("popc", "popcll", "popcount"), _on_bits(lambda bits: bits.count("1"))),
    **dict.fromkeys(("clz", "clzll"), _on_bits(lambda bits: len(bits) - len(bits.lstrip("0")))),
    **dict.fromkeys(("ffs", "ffsll"), _on_bits(lambda bits: bits[::-1].find("1") + 1)),
    **dict.fromkeys(("brev", "brevll"), _on_bits(lambda bits: int(bits[::-1], 2))),
    **dict.fromkeys(("float_as_int", "float_as_uint"), lambda x: x.view(np.int32)),
    **dict.fromkeys(("int_as_float", "uint_as_float"), lambda x: x.view(np.float32)),
    "double_as_longlong": lambda x: x.view(np.int64),
    "longlong_as_double": lambda x: x.view(np.float64),
    "nextafter": np.nextafter,
    "fma": fused_multiply_add,
}
_LIBM_ARITY = {
    **dict.fromkeys(("erf", "erfc", "lgamma", "tgamma", "j0", "j1", "y0", "y1", "round", "logb"), 1),
    **dict.fromkeys(("remainder", "fdim"), 2),
}
_ROUNDINGS: dict[str, Function] = {"n": np.rint, "z": np.trunc, "d": np.floor, "u": np.ceil}


@cache
def find(symbol: str) -> Function:
    if match := re.fullmatch(r"__nv_(?:float|double)2(u?)(int|ll)_r([nzdu])", symbol):
        # Triton declares the unsigned results as signed, so its type cannot say where they saturate.
        integer = np.dtype(f"{match[1]}int{32 if match[2] == 'int' else 64}")
        rounding = _ROUNDINGS[match[3]]
        return lambda x: to_integer(rounding(x), integer)
    if re.fullmatch(r"__nv_(u?int|u?ll|double)2(float|double)_rn", symbol):
        return lambda x: x  # the result's type does the rounding
    if match := re.fullmatch(r"__(?:nv|ocml|ockl|triton_hip)_(?:fast_)?(\w+?)(?:_rn|_[fu]\d\d)?", symbol):
        # NVIDIA marks float32 with an f, and a few float64 tests with a d.
        for name in (match[1], re.sub(r"[fd]$", "", match[1])):
            if name in _LIBM_ARITY:
                return from_libm(name, _LIBM_ARITY[name])
            if name in _FUNCTIONS:
                return _FUNCTIONS[name]
    raise unsupported(f"the external function '{symbol}'")
