cmake_minimum_required(VERSION 3.23)
project(values C)
find_package(TritonAOT CONFIG REQUIRED)

set(common SOURCE kernels.py GRID 1)
triton_add_kernel(sign ${common} SIGNATURE "*fp16, *fp32")
triton_add_kernel(amplify ${common} SIGNATURE "*u8, *i32")
triton_add_kernel(amplify_typed ${common} KERNEL amplify SIGNATURE "*u8, *i32, i32(3)")
triton_add_kernel(amplify_constant ${common} KERNEL amplify SIGNATURE "*u8, *i32, 3")
triton_add_kernel(amplify_bytes ${common} SIGNATURE "*u8, *i32")
triton_add_kernel(amplify_by_name ${common} SIGNATURE "*u8, *i32")
triton_add_kernel(unannotated_block ${common} SIGNATURE "*u8, *i32")
triton_add_kernel(tidied ${common} SIGNATURE "*i32:16, SIZE=5" CHOICES "FLAG=0|2")
triton_add_kernel(gather ${common} SIGNATURE "*i32, *i32, (first=i32, step=i32), steps[1]=i32:any")
triton_add_kernel(walk ${common} SIGNATURE "*i32, (*i32, (i32, i32))")
triton_add_kernel(add_maybe ${common} SIGNATURE "*fp32:16, *R:16|None, *fp32:16" CHOICES "R=fp16|fp32")
triton_add_kernel(midpoint ${common} SIGNATURE "*i32, i32, i32")
triton_add_kernel(brighten ${common} SIGNATURE "*u8, *i32, i32")
triton_link_kernels(
  ops
  KERNELS
    sign
    amplify
    amplify_typed
    amplify_constant
    amplify_bytes
    amplify_by_name
    unannotated_block
    tidied
    gather
    walk
    add_maybe
    midpoint
    brighten
  ARCHS 90
)
