cmake_minimum_required(VERSION 3.23)
project(profiled C)
find_package(TritonAOT CONFIG REQUIRED)

set(common SOURCE kernels.py PROFILE profile.json)
set(grid GRID "cdiv(n, BLOCK)")

triton_add_kernel(double ${common} ${grid} SIGNATURE "*fp32, *fp32, i32")
triton_add_kernel(fill ${common} ${grid} SIGNATURE "*i32:16, i32:any" CHOICES "VALUE=1|2")
triton_add_kernel(mark ${common} ${grid} SIGNATURE "*i32:16, i32:any")

set(
  plain
  ${common}
  KERNEL
  double
  SIGNATURE
  "*fp32:16, *fp32:16, i32:any"
)
triton_add_kernel(limited ${plain} ${grid} WHERE "BLOCK == 64 or n >= 1000")
triton_add_kernel(forbidden ${plain} ${grid} WHERE "BLOCK != 512")
triton_add_kernel(gridless ${plain})

triton_link_kernels(ops KERNELS double fill mark limited forbidden gridless ARCHS 90)

triton_add_kernel(product ${common} GRID 1 SIGNATURE "*fp16:16, *fp16:16, *fp32:16, i32:16")
triton_link_kernels(ampere KERNELS product ARCHS 80+PTX)
