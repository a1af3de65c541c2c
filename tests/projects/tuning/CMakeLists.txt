cmake_minimum_required(VERSION 3.23)
project(tuning C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_kernel(
  drain
  SOURCE kernels.py
  SIGNATURE "*i32:16, *T:16, *i32:16|None, i32:any"
  CHOICES "T=i8|i32"
  SIZES "total=1" "x=n" "steps=n // n"
  GRID "cdiv(n, BLOCK)"
)
set(
  tell
  SOURCE
  kernels.py
  KERNEL
  tell
  SIGNATURE
  "*i32:16, i32:any, i32:any"
)
# The small block wins for many rows, the large one for many columns.
triton_add_kernel(tell ${tell} GRID "cdiv(rows * BLOCK, 4096) + cdiv(cols, BLOCK)")
# The large block wins at first, and its grid is too tall later.
triton_add_kernel(tall ${tell} GRID "4 if BLOCK == 32 else 1, 1 if BLOCK == 32 else rows")
triton_add_kernel(
  loose
  SOURCE kernels.py
  KERNEL tell
  SIGNATURE "*i32:16?, i32:any, i32:any"
  CONFIGS "BLOCK=512"
  GRID rows
)

triton_link_kernels(ops KERNELS drain tell tall loose ARCHS 90)
triton_link_kernels(other KERNELS tell ARCHS 90)
add_subdirectory(changed)
