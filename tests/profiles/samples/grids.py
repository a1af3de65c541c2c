"""Launches that all run one compiled kernel, since only their source matters. Prints what is read of each grid."""

import json
import sys

import triton
from no_gpu import Tensor

from triton_aot_build.profiles.grids import grid_of

ROWS = 6
x = Tensor("float32", 6, 40)


class Kernel:
    fn, arg_names = None, ("x", "stride", "m", "n", "B")

    def __getitem__(self, grid):
        def launch(*args, **kwargs):
            values = dict(zip(self.arg_names, args, strict=False)) | kwargs
            print(json.dumps(grid_of(self, grid, values, sys._getframe(1))))

        return launch


kernel = Kernel()


def tiles(size, block):
    return (size + block - 1) // block


def cards():
    return 132


def main(rows, columns):
    kernel[(rows, triton.cdiv(columns, 8))](x, columns, rows, columns, 8)
    kernel[lambda meta: (tiles(x.shape[1], meta["B"]) * meta["m"],)](x, 1, 6, n=x.shape[1], B=8)
    blocks = triton.cdiv(columns, 16)
    grid = (blocks,)
    kernel[grid](x, 1, rows, columns, 8)
    grid = (rows,)
    kernel[grid](x, 1, rows, columns, 8)
    kernel[(ROWS, columns)](x, 1, rows, columns, 8)
    kernel[(min(cards(), rows),)](x, 1, rows, columns, 8)
    kernel[lambda meta: (meta["x"].shape[0],)](x, 1, rows, columns, 8)
    if rows > 100:
        grid = (columns,)
    kernel[grid](x, 1, rows, columns, 8)
    grid = (rows,)
    rows += 1
    kernel[grid](x, 1, rows, columns, 8)


main(6, 40)
