"""The run that tests/projects/served/profile.json records. Put that project and tests/profiles/samples on the path."""

import no_gpu
import shop
import triton
import triton.language as tl
from no_gpu import Tensor

triton.set_allocator(lambda size, alignment, stream: Tensor("int8", size))
Tensor.zero_ = lambda self: None
floats = Tensor("float32", 64)

shop.scale[(4,)](floats, floats, 64)
shop.scale[(4,)](floats, floats, 64, bias=floats, STEP=1.0, num_warps=2)
shop.gather[(1,)]((floats, floats), shop.Span(2, 3), shop.negated, shop.SIGN, tl.float16, "it's")
shop.widths[(1,)](Tensor("float64", 5), 1 << 40, -3, 0.1, 0.1, True)
for size in (64, 512):  # the config with four blocks wins
    shop.sum_into(Tensor("float32", size), floats)
for size, mode in ((64, 1), (256, 2)):
    shop.fill[lambda meta: (meta["n"] // meta["BLOCK"],)](Tensor("int32", size), size, 0, MODE=mode)
shop.copy_tiles(Tensor("float32", 16, 16), floats)
shop.own_descriptor[(1,)](floats, floats)
shop.BY_NAME["unusual"][(1,)](floats, (tl.abs, shop.Sign.PLUS))
assert no_gpu.launched
