# Functions in a Python module, for tests/python_module. Tracing them needs torch.
cmake_minimum_required(VERSION 3.23)
project(python_functions C)
find_package(TritonAOT CONFIG REQUIRED)

set(CMAKE_C_COMPILER_LAUNCHER "${PROJECT_SOURCE_DIR}/../../support/unoptimised")
set(launchers SOURCE launchers.py WHERE "n < 2**20")
triton_add_function(product ${launchers} SIGNATURE "T[n]:16, T[n]:16|None, fp32" CHOICES "T=fp32|fp16")
triton_add_function(square ${launchers} SIGNATURE "fp32[n]:16")
triton_add_function(square_backward ${launchers} SIGNATURE "fp32[n]:16, fp32[n]:16")
triton_add_function(grow ${launchers} SIGNATURE "fp32[n]:16, fp32[]:16" WRITES total)
triton_add_function(shorten ${launchers} SIGNATURE "fp32[n]:16")
triton_add_function(ramp ${launchers} SIGNATURE "n=i32")
triton_add_function(
  gather
  SOURCE launchers.py
  SIGNATURE "(fp32[rows, 4][pitch, 1]:16, fp32), fp32[rows + 1]:16, R[unused]:16|None"
  CHOICES "R=fp16|fp32" "transposed=False|True"
  RETURNS out copy
  WHERE "rows < 1000" "pitch < 1000"
)

triton_link_kernels(pyops PYTHON_MODULE KERNELS product square square_backward grow shorten ramp gather ARCHS 90)
triton_add_kernel(ramp_kernel SOURCE launchers.py SIGNATURE "*i32:16, i32" GRID 1)
triton_link_kernels(ops KERNELS ramp_kernel ARCHS 90)
