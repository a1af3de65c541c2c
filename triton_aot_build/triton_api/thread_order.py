"""Finds out how this Triton spreads threads over a tile whose strides it knows nothing of. Releases differ."""

from functools import cache

import triton
import triton.language as tl

from ..spec.archs import Arch
from ..spec.signature import parse_entry
from .front_end import FrontEnd


@triton.jit
def _fill(x, first_stride, last_stride):  # type: ignore[no-untyped-def]
    i = tl.arange(0, 32)
    tl.store(x + i[:, None] * first_stride + i[None, :] * last_stride, 0.0)


@cache
def runs_along_the_last_axis(arch: Arch) -> bool:
    entries = {"x": parse_entry("*fp16"), "first_stride": parse_entry("i32"), "last_stride": parse_entry("i32")}
    return "order = [1, 0]" in FrontEnd(_fill, str, arch, {}).ir_after(entries, "ttgir")
