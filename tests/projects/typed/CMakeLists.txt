cmake_minimum_required(VERSION 3.23)
project(typed C)
find_package(TritonAOT CONFIG REQUIRED)

set(common SOURCE kernels.py GRID 1)
triton_add_kernel(widen ${common} SIGNATURE "*kfp16:2, *fp32:4, i32:any" WHERE "BLOCK_SIZE > 0")
triton_add_kernel(new ${common} KERNEL widen SIGNATURE "*kfp16:2, *fp32:4, i32:any")
triton_add_kernel(
  add
  ${common}
  SIGNATURE "*kT:2, *kT:2, *kR:2|None, *fp32:4"
  CHOICES "T=fp16|bf16" "R=fp32|fp16"
)
triton_add_kernel(rounded ${common} SIGNATURE "*kR:2|None, *fp32:4" CHOICES "R=fp32|fp16")
triton_link_kernels(ops KERNELS widen new add rounded ARCHS 90)
