# Functions that use what tracing must follow, for tests/tracing.
cmake_minimum_required(VERSION 3.23)
project(traced C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_function(pointwise SOURCE launchers.py SIGNATURE "bf16[5, 7]:16, bf16[7]:16, i32[5, 1]:16")
triton_add_function(reductions SOURCE launchers.py SIGNATURE "fp32[3, n, 5]")
triton_add_function(layouts SOURCE launchers.py SIGNATURE "fp32[n, 3]" WHERE "n < 1000")
triton_add_function(arithmetic SOURCE launchers.py SIGNATURE "i32, fp32" WHERE "n >= 0")
triton_add_function(scale SOURCE launchers.py FUNCTION Scale SIGNATURE "fp32[n], i1" WHERE "n < 1000")
triton_add_function(in_place SOURCE launchers.py SIGNATURE "fp32[4, 8]" WRITES x RETURNS transposed)
triton_add_function(total SOURCE launchers.py SIGNATURE "fp32[n]:16" WHERE "0 < n < 1000" SELECT first)
triton_add_function(negated_half SOURCE launchers.py SIGNATURE "fp32[n, 32]" WHERE "n < 1000")
triton_add_function(
  reverse
  SOURCE launchers.py
  SIGNATURE "fp32[4]:16, fp32[4]:16, (fp32[m]|None, fp32)"
  WHERE "1 <= m <= 100"
  WRITES out
)

add_library(ops SHARED)
triton_link_kernels(
  ops
  KERNELS pointwise reductions layouts arithmetic scale in_place total negated_half reverse
  ARCHS 90
)
