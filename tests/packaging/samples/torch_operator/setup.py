from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

from triton_aot_build import Kernel
from triton_aot_build.setuptools import link_kernels

add = Kernel("add", source="add.py", signature="*kfp32, *kfp32, *fp32, i64, 1024", grid="cdiv(n, BLOCK)")
setup(
    ext_modules=[link_kernels(CUDAExtension("torch_demo._C", ["operator.cpp"]), [add], prefix="ops")],
    cmdclass={"build_ext": BuildExtension},
)
