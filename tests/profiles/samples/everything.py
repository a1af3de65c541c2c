import json

import library
import no_gpu
import triton
from no_gpu import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

images = {}


def note(name):
    images.setdefault(name, []).append(no_gpu.launched[-1])


for size, offset in [(1, 0), (1024, 0), (1024, 0), (1000, 4)]:
    library.run_copy(Tensor("float32", size, offset=offset), Tensor("float32", size))
    note("copy")
for dtype, columns, has_bias in [("float16", 32, True), ("float32", 50, False)]:
    library.run_rows(Tensor(dtype, 3, columns), Tensor(dtype, columns) if has_bias else None)
    note("rows")
out = Tensor("int32", 32)
library.load[(1,)](out, (out, 1), 32, library.halve)
note("my_load")


def clear(n):
    def grid(meta):
        blocks = triton.cdiv(n, meta["ROWS"])
        return blocks, 1

    library.clear[grid](TensorDescriptor(Tensor("float32", n, 16), [n, 16], [16, 1], [1, 16]), n)


clear(64)
note("clear")
with open("images.json", "w") as file:
    json.dump(images, file)
