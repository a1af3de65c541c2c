cmake_minimum_required(VERSION 3.23)
project(fast_kernels C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_kernel(add SOURCE kernels.py SIGNATURE "*kfp32:16, *kfp32:16, *fp32:16, i32, 1024" GRID "cdiv(n, BLOCK)")
triton_link_kernels(ops PYTHON_MODULE KERNELS add)
install(TARGETS ops DESTINATION fast_kernels)
