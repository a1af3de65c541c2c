from setuptools import Extension, setup

from triton_aot_build import Kernel
from triton_aot_build.setuptools import link_kernels

put = Kernel("put", source="kernels/kernels.py", signature="*i32:16", grid="1")
setup(ext_modules=[link_kernels(Extension("demo._core", ["kernels/core.c"]), [put], prefix="ops")])
