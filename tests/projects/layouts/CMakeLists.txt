cmake_minimum_required(VERSION 3.23)
project(layouts C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_kernel(
  project
  SOURCE kernels.py
  SIGNATURE "*fp16, *fp16, *fp16, *fp16, T=32, *=i32"
  GRID "cdiv(u, T), cdiv(v, T)"
)
triton_add_kernel(
  wrapping
  SOURCE kernels.py
  SIGNATURE "*fp16:16, *fp16:16, *fp16:16, i32"
  GRID "cdiv(v, 64)"
)
triton_add_kernel(
  two_promises
  SOURCE kernels.py
  KERNEL wrapping
  SIGNATURE "*fp16:16, *fp16:16, *fp16:any, i32:8" "*fp16:16, *fp16:16, *fp16:16, i32:any"
  GRID "cdiv(v, 64)"
)
triton_add_kernel(column_sums SOURCE kernels.py SIGNATURE "*fp16, *fp32, i32" GRID 2)
triton_add_kernel(shifted SOURCE kernels.py SIGNATURE "*fp16, *fp16, i32" GRID 1)
triton_add_kernel(promised SOURCE kernels.py KERNEL shifted SIGNATURE "*fp16:8, *fp16:4?, i32:2" GRID 1)
triton_link_kernels(ops KERNELS project wrapping two_promises column_sums shifted promised ARCHS 80+PTX)
