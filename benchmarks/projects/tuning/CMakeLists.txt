cmake_minimum_required(VERSION 3.23)
project(tuning C)
find_package(TritonAOT CONFIG REQUIRED)

set(kernels "${PROJECT_SOURCE_DIR}/../../../example_project/kernels.py")
triton_add_kernel(
  add
  SOURCE "${kernels}"
  SIGNATURE "*fp32:16, *fp32:16, *fp32:16, i32:any"
  CONFIGS "BLOCK=128" "BLOCK=1024" "BLOCK=8192"
  GRID "cdiv(n, BLOCK)"
)
# x @ W.T, as in a decoder.
triton_add_kernel(
  matmul
  SOURCE "${kernels}"
  SIGNATURE "*fp16:16, *fp16:16, *fp16:16, i32:any, i32:16, i32:16, i32:16, i32:1, i32:1, i32:16, i32:16, i32:1"
  CONFIGS
    "BM=128, BN=128, BK=64, num_warps=8, num_stages=3"
    "BM=64, BN=64, BK=64, num_warps=4, num_stages=4"
    "BM=16, BN=32, BK=256, num_warps=2, num_stages=4"
    "BM=16, BN=64, BK=128, num_warps=4, num_stages=3"
    "BM=16, BN=16, BK=256, num_warps=2, num_stages=2"
    "BM=16, BN=32, BK=128, num_warps=2, num_stages=6"
  GRID "cdiv(M, BM) * cdiv(N, BN)"
)

add_library(ops SHARED loops.c)
triton_link_kernels(ops KERNELS add matmul ARCHS 90)
