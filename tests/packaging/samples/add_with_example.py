"""Calls the installed example with no array library at all: the arrays are driver memory behind DLPack."""

import ctypes
from ctypes import byref, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_void_p

import example_kernels

cuda = ctypes.CDLL("libcuda.so.1")
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
CAPSULE_NAME, CUDA_DEVICE, FLOAT = b"dltensor", 2, 2


class Vector(ctypes.Structure):
    """A DLManagedTensor of floats, followed by its one dimension."""

    _fields_ = [
        ("data", c_void_p),
        *((name, c_int32) for name in ("device_type", "device", "ndim")),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        *((name, c_void_p) for name in ("shape", "strides", "offset", "manager", "deleter")),
        ("length", c_int64),
    ]

    def __init__(self, *values):
        self.host, memory = (ctypes.c_float * len(values))(*values), c_void_p()
        assert cuda.cuMemAlloc_v2(byref(memory), c_size_t(4 * len(values))) == 0
        assert cuda.cuMemcpyHtoD_v2(memory, self.host, c_size_t(4 * len(values))) == 0
        shape = ctypes.addressof(self) + Vector.length.offset
        super().__init__(memory, CUDA_DEVICE, 0, 1, FLOAT, 32, 1, shape, length=len(values))

    def capsule(self):
        return new_capsule(ctypes.addressof(self), CAPSULE_NAME, None)


context = c_void_p()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
x, y, out = Vector(1, 2, 3), Vector(10, 20, 30), Vector(0, 0, 0)
example_kernels.add(x.capsule(), y.capsule(), out.capsule())
assert cuda.cuMemcpyDtoH_v2(out.host, c_void_p(out.data), c_size_t(12)) == 0
print(list(out.host))
