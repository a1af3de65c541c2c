"""Prints what the installed `demo` package's kernel stores."""

import ctypes
from ctypes import byref

from demo import put

cuda = ctypes.CDLL("libcuda.so.1")
context, out, value = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_int32()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuMemAlloc_v2(byref(out), ctypes.c_size_t(4)) == 0
put(out.value)
assert cuda.cuMemcpyDtoH_v2(byref(value), out, ctypes.c_size_t(4)) == 0
print(value.value)
