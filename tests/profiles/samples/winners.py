"""Kernels with parameters that are set before the config is chosen, and after."""

import library
import triton
import triton.language as tl
from no_gpu import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.heuristics({"WIDTH": lambda args: args["width"]})
@triton.autotune([triton.Config({"ROWS": rows}) for rows in (16, 32)], key=["n", "WIDTH"])
@triton.heuristics({"SMALL": lambda args: args["ROWS"] < 32})
@triton.jit
def strips(n, width, ROWS: tl.constexpr, WIDTH: tl.constexpr, SMALL: tl.constexpr):
    pass


n = 64
tiles = TensorDescriptor(Tensor("float32", n, 16), [n, 16], [16, 1], [1, 16])
library.clear[lambda meta: (n // meta["ROWS"],)](tiles, n)
library.clear[lambda meta: (n // meta["ROWS"] // 2,)](tiles, n)  # the same variant, with another grid
for width in (2, 4):
    strips[lambda meta: (n // meta["ROWS"] * meta["width"] // 2,)](n, width)
