"""Triton's scalar types, by the names that signatures use."""

import math
import struct
from dataclasses import dataclass


@dataclass(frozen=True)
class DType:
    name: str  # in signatures
    triton_name: str  # in triton.language
    size: int
    c_type: str | None  # of one element in memory, where C has it

    def __repr__(self) -> str:
        return f"tl.{self.triton_name}"

    @property
    def is_integer(self) -> bool:
        return self.name[0] in "iu" and self.name != "i1"

    @property
    def is_float(self) -> bool:
        return self.name[0] in "fb"

    def holds(self, value: int) -> bool:
        low = -(1 << (8 * self.size - 1)) if self.name[0] == "i" else 0
        return low <= value < low + (1 << 8 * self.size)

    def takes(self, value: int | float) -> bool:
        """Whether a launch can pass this Python number as a scalar of this type."""
        if self.is_integer:
            return isinstance(value, int) and self.holds(value)
        return self.is_float or value in (0, 1)

    def encode(self, value: int | float) -> bytes:
        """A scalar as the JIT's launcher passes it: fp16 is rounded, and bf16 truncated."""
        if not self.is_float:
            return int(value).to_bytes(self.size, "little", signed=value < 0)
        code = {"fp16": "<e", "fp64": "<d"}.get(self.name, "<f")
        try:
            return struct.pack(code, value)[-self.size :]
        except OverflowError:
            return struct.pack(code, math.copysign(math.inf, value))[-self.size :]


# A type's position here is its value in the C enum triton_aot_dtype: only ever append.
ALL = (
    DType("i1", "int1", 1, "bool"),
    *(DType(f"i{bits}", f"int{bits}", bits // 8, f"int{bits}_t") for bits in (8, 16, 32, 64)),
    *(DType(f"u{bits}", f"uint{bits}", bits // 8, f"uint{bits}_t") for bits in (8, 16, 32, 64)),
    DType("fp16", "float16", 2, None),
    DType("bf16", "bfloat16", 2, None),
    DType("fp32", "float32", 4, "float"),
    DType("fp64", "float64", 8, "double"),
    *(DType(f"fp8{kind}", f"float8{kind}", 1, None) for kind in ("e4nv", "e5", "e4b15", "e4b8", "e5b16")),
)
BY_NAME = {dtype.name: dtype for dtype in ALL}
BY_TRITON_NAME = {dtype.triton_name: dtype for dtype in ALL}


def find(name: str) -> DType | None:
    """Looks up a type by its signature name, in any letter case. Triton calls a boolean both i1 and u1."""
    lower = name.lower()
    return BY_NAME.get("i1" if lower == "u1" else lower)
