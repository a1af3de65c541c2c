# Functions, for tests/functions. Tracing them needs torch.
cmake_minimum_required(VERSION 3.23)
project(functions C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_function(axpy SOURCE launchers.py SIGNATURE "T[n], T[n]|None, fp32" CHOICES "T=fp32|fp16" WHERE "n < 2**31")
triton_add_function(powers SOURCE launchers.py SIGNATURE "fp32[n]:16, 5" WHERE "n < 2**31")
triton_add_function(many_steps SOURCE launchers.py FUNCTION powers SIGNATURE "fp32[8], 121")
triton_add_function(
  center
  SOURCE launchers.py
  SIGNATURE "fp32[rows, cols]"
  RETURNS centered _ means
  WHERE "8 < cols <= 32" "rows < 10000"
)
triton_add_function(as_columns SOURCE launchers.py SIGNATURE "fp32[rows, 3]" WHERE "rows < 10000")
triton_add_function(tall_grid SOURCE launchers.py SIGNATURE "fp32[n]" WHERE "n < 2**31")
triton_add_function(in_one_block SOURCE launchers.py SIGNATURE "fp32[n]" WHERE "2 < n < 5")
triton_add_function(one_for_each_sm SOURCE launchers.py SIGNATURE "fp32[512]")
triton_add_function(increase SOURCE launchers.py SIGNATURE "*=fp32[n]" WRITES total WHERE "n < 2**31")
triton_add_function(
  split_total
  SOURCE launchers.py
  SIGNATURE "fp32[n]"
  RETURNS total scaled
  SELECT first
  WHERE "n < 2**31"
)
triton_add_function(double_tiles SOURCE launchers.py SIGNATURE "fp32[rows, 16]" WHERE "0 < rows < 10000")
triton_add_function(spread SOURCE launchers.py SIGNATURE "fp32[2]:16, i32, i32" WRITES out)
triton_add_kernel(
  axpy_kernel
  SOURCE launchers.py
  SIGNATURE "*fp32:16, None, *fp32:16, i32, fp32, 512"
  GRID "cdiv(n, BLOCK)"
)

triton_link_kernels(
  ops
  KERNELS axpy powers many_steps center as_columns tall_grid in_one_block one_for_each_sm increase split_total double_tiles spread axpy_kernel
  ARCHS 90
)
