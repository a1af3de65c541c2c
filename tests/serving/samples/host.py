"""A process in which Triton's own driver class runs on the emulator. Import it before Triton asks for a driver.

torch's CUDA build needs a real GPU, so this stands in for the little that Triton uses of it. The JIT does all that it
does up to compiling, and notes that in `compiled` instead.
"""

import contextlib
import importlib
import sys
import threading
import types

import numpy as np


class _Current(threading.local):
    device = 0
    stream = 0


current = _Current()
compiled = []  # the kernel, signature, constants, options and attributes of each compile that the JIT began
timed = []


class Tensor:
    def __init__(self, array, offset=0):
        self.get, self.shape, self.dtype = array.get, array.shape, array.dtype
        self._address = array.address + offset
        self.zeroed = 0

    def data_ptr(self):
        return self._address

    def zero_(self):
        self.zeroed += 1


def _stand_in_for_torch():
    cuda = types.SimpleNamespace(
        is_available=lambda: True,
        current_device=lambda: current.device,
        set_device=lambda device: setattr(current, "device", device),
        get_device_capability=lambda device=None: (9, 0),
    )
    sys.modules["torch._C"] = core = types.SimpleNamespace(_cuda_getCurrentRawStream=lambda device: current.stream)
    version = types.SimpleNamespace(hip=None)
    sys.modules["torch"] = types.SimpleNamespace(cuda=cuda, _C=core, version=version, Tensor=Tensor)


def _stop_the_jit_at_compiling():
    from triton.backends.nvidia.driver import CudaDriver
    from triton.runtime import JITFunction

    def note(self, key, signature, device, constants, options, attributes, warmup):
        compiled.append((self, signature, constants, options, attributes))

    def time(call, quantiles):
        timed.append(call())
        return [1.0] * 3

    JITFunction._do_compile = note
    CudaDriver.get_benchmarker = lambda self: time


_stand_in_for_torch()
_stop_the_jit_at_compiling()


def module(project, name):
    for folder in (project.build_dir, project.source):
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
    return importlib.import_module(name)


def fresh_shop(project):
    sys.modules.pop("shop", None)
    return module(project, "shop")


@contextlib.contextmanager
def serving(project, on_miss="error", name="fast"):
    """Gives the module that serves, and a newly imported `shop`."""
    extension = module(project, name)
    compiled.clear()
    timed.clear()
    assert extension.aot_serve(on_miss=on_miss) is True
    try:
        yield extension, fresh_shop(project)
    finally:
        extension.aot_stop_serving()
        current.device = current.stream = 0


def floats(gpu, count=64, offset=0):
    return Tensor(gpu.array(np.arange(count, dtype=np.float32)), offset)


def output(gpu, shape=64, dtype=np.float32):
    return Tensor(gpu.output(shape, dtype))
