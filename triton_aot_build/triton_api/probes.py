"""Learns what the installed Triton does by compiling a tiny kernel. Only workers import this."""

from functools import cache

import triton
import triton.language as tl

from ..spec.archs import Arch
from ..spec.signature import parse_entry
from . import standin
from .front_end import FrontEnd


@triton.jit
def _fill(x, first_stride, last_stride):  # type: ignore[no-untyped-def]
    i = tl.arange(0, 32)
    tl.store(x + i[:, None] * first_stride + i[None, :] * last_stride, 0.0)


_ENTRIES = {"x": parse_entry("*fp16"), "first_stride": parse_entry("i32"), "last_stride": parse_entry("i32")}


def can_build(arch: Arch) -> bool:
    standin.set_target(arch)
    try:
        triton.compile(FrontEnd(_fill, str, arch, {}).source(_ENTRIES), target=standin.gpu_target(arch))
    except (OSError, MemoryError):
        raise
    except Exception:
        return False
    return True


@cache
def runs_along_the_last_axis(arch: Arch) -> bool:
    """Whether threads do, in a tile of which no axis is known to be contiguous. Releases differ."""
    return "order = [1, 0]" in FrontEnd(_fill, str, arch, {}).ir_after(_ENTRIES, "ttgir")
