import math

import triton
import triton.language as tl


@triton.heuristics(
    {
        "ALIGNED": lambda args: args["x"] is not None and args["x"].data_ptr() % 16 == 0,
        "BLOCK": lambda args: 2 ** math.ceil(math.log2(args["n"])),
    }
)
@triton.jit
def report(out, x, n, ALIGNED: tl.constexpr, BLOCK: tl.constexpr):
    tl.store(out, BLOCK + 100 * ALIGNED)


TILES = {2: (16, "narrow"), 4: (32, "wide")}


@triton.heuristics({"TILE": lambda args: TILES[args["n"]][0], "KIND": lambda args: TILES[args["D"]][1]})
@triton.jit
def looked_up(out, n, D: tl.constexpr, TILE: tl.constexpr, KIND: tl.constexpr):
    tl.store(out, TILE + 100 * (KIND == "wide"))
