cmake_minimum_required(VERSION 3.23)
project(heuristics C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_kernel(
  report
  SOURCE kernels.py
  SIGNATURE "*i32:any, *i32:any|None, i32:any"
  CHOICES "BLOCK=4|8"
  GRID 1
)
triton_add_kernel(looked_up SOURCE kernels.py SIGNATURE "*i32:any, i32:any" CHOICES "D=4|8" GRID 1)
triton_add_kernel(made SOURCE generated.py SIGNATURE "*i32:16" GRID 1)
triton_link_kernels(ops KERNELS report looked_up made ARCHS 90)
