"""Importing this lets the real JIT bind, specialise, compile and autotune with no GPU. Launches do nothing.

The card is sm_$CARD. The config that wins is the one whose grid has the number of blocks nearest to $BLOCKS.
"""

import hashlib
import os

import triton

from triton_aot_build.spec.archs import Arch
from triton_aot_build.triton_api.standin import StandInDriver

os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
launched = []  # the SHA-256 of each launch's image


class Type(str):
    @property
    def itemsize(self):
        return int(self[-2:]) // 8


class Tensor:
    def __init__(self, dtype, *shape, offset=0):
        self.dtype, self.shape, self._address = Type(dtype), shape, 4096 + offset

    def data_ptr(self):
        return self._address

    def numel(self):
        return self.shape[0]


class Driver(StandInDriver):
    blocks = 0

    def launcher_cls(self, source, metadata):
        def launch(x, y, z, stream, image, *arguments):
            self.blocks = x * y * z
            launched.append(image)

        return launch

    def load_binary(self, name, image, *arguments):
        return object(), hashlib.sha256(image).hexdigest(), 0, 0, 1024

    def unload_module(self, module):
        pass

    def get_benchmarker(self):
        def time(call, quantiles):
            call()
            return [abs(self.blocks - int(os.environ.get("BLOCKS", 4)))] * 3

        return time


triton.runtime.driver.set_active(Driver(Arch(os.environ.get("CARD", "90"))))
