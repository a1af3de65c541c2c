"""Serves tests/projects/served beside a real torch, whose CPU tensors lie in the emulator's managed memory."""

import ctypes
import importlib
import sys

import torch
import torch.utils._triton
import triton
from compiling import with_a_graph_break, with_heuristics, with_scale
from support.device import Device
from triton.backends.nvidia.driver import CudaDriver

gpu, views = Device(), []
gpu.use(0)


def managed(values, dtype=torch.float32):
    memory = (ctypes.c_char * 1024).from_address(gpu.make("cuMemAllocManaged", 1024, 1))
    tensor = torch.frombuffer(memory, dtype=dtype)[: len(values)]
    return tensor.copy_(torch.as_tensor(values))


def check(name, actual, expected):
    gpu.synchronize()
    assert torch.equal(actual, expected), (name, actual, expected)
    print(name, flush=True)


def call_the_cpu_a_gpu():
    """In what DLPack's exchange API says of a tensor. Returns what must stay alive."""
    ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.POINTER(ctypes.c_void_p)
    capsule = ctypes.py_object(torch.Tensor.__dlpack_c_exchange_api__)
    functions = ctypes.pythonapi.PyCapsule_GetPointer(capsule, b"dlpack_exchange_api")
    prototype = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int32))
    original = prototype(functions[5])

    @prototype
    def view(tensor, fields):
        views.append(tensor)
        status = original(tensor, fields)
        fields[2] = 2
        return status

    functions[5] = ctypes.cast(view, ctypes.c_void_p)
    return view


fast = importlib.import_module("fast")
assert fast.aot_serve(on_miss="error")
kept = call_the_cpu_a_gpu()
torch.cuda.current_device, torch.cuda.get_device_capability = lambda: 0, lambda device=None: (9, 0)
torch._C._cuda_getCurrentRawStream = lambda device: 0
torch.utils._triton.has_triton = lambda: True
triton.runtime.driver.set_active(CudaDriver())
shop = sys.modules["shop"]
x, expected = managed(range(65)), torch.arange(65.0) * 2 + 4

for start, given in ((0, x), (1, x[1:]), (0, torch.nn.Parameter(x))):
    shop.scale[(4,)](given, out := managed([0] * 64), 64)
    check("view", out, expected[start:][:64])
assert len(views) == 6
moved = x[:64]
moved.data_ptr = x[1:].data_ptr
shop.scale[(4,)](moved, out, 64)
check("a data_ptr of its own", out, expected[1:])
try:
    shop.scale[(4,)](x.view(torch.int32), out, 64)
except fast.Error as error:
    print(error)

x = x[:64]
for launcher, arguments in ((with_scale, (1,)), (with_heuristics, ())):
    traced = torch.compile(launcher, backend="eager", fullgraph=True)
    check(launcher.__name__, traced(x, managed([0] * 64), *arguments), expected[:64])
check("graph break", torch.compile(with_a_graph_break, backend="eager")(x, managed([0])), x.sum().view(1))
print(fast.aot_statistics())
