"""The Liger kernels as benchmark cases: the same launch through the library of tests/projects/liger and the JIT."""

from collections.abc import Callable
from dataclasses import dataclass

from third_party import liger_launches

PROJECT = "tests/projects/liger"
KERNELS = {
    "rms_norm_forward": 4096,
    "rms_norm_backward": 4096,
    "cross_entropy": 32000,
    "rope": (32 + 8) * 128,
    "swiglu_forward": 14336,
}
ROWS = (4096, 1000, 4097, 1)


@dataclass(frozen=True)
class Case:
    name: str
    shape: str
    ours: Callable  # takes the stream's handle
    jit: Callable  # on torch's current stream; the first call compiles, so make it before a capture
    kernel: object
    arguments: dict
    grid: tuple
    options: dict


def cases(ops, device="cuda"):
    """Both launches of a case share its tensors.

    Two kernels work in place, and stay finite when replayed: cross entropy leaves gradients between -1 and 1, and
    RoPE's factors are shrunk so that rounding cannot make a rotation grow.
    """
    for name, width in KERNELS.items():
        for rows in ROWS:
            launch = getattr(liger_launches, name)(device, rows)
            if name == "rope":
                launch["cos"].mul_(0.99)
                launch["sin"].mul_(0.99)
            jit_side = (launch.jit, launch.kernel, launch.arguments, launch.grid, launch.options)
            yield Case(name, f"{rows} x {width}", launch.bind(ops), *jit_side)
