cmake_minimum_required(VERSION 3.23)
project(speed C)
find_package(TritonAOT CONFIG REQUIRED)

# Each kernel twice, with no hints: once with one config, and once with its @triton.autotune list.
function(add_both name signature grid config)
  triton_add_kernel(${name} SOURCE kernels.py SIGNATURE "${signature}" GRID "${grid}" CONFIGS "${config}" ${ARGN})
  set(profile "")
  if(PROFILE)
    set(profile PROFILE "${PROFILE}")
  endif()
  triton_add_kernel(tuned_${name} SOURCE kernels.py SIGNATURE "${signature}" GRID "${grid}" ${profile} ${ARGN})
  set(tuned ${tuned} tuned_${name} PARENT_SCOPE)
endfunction()

set(tiles "cdiv(M, BM) * cdiv(N, BN)")
set(large_tiles "BM=128, BN=256, BK=64, num_warps=8, num_stages=3")
add_both(add "*fp32, *fp32, *fp32, i32" "cdiv(n, BLOCK)" "BLOCK=1024")
add_both(softmax "*fp32, *fp32, i32, i32, i32, 4096" rows "num_warps=8" EXTRA_ARGS rows=i32)
add_both(layer_norm "*fp16, *fp16, *fp16, *fp16, i32, i32, fp32, 4096" rows "num_warps=8" EXTRA_ARGS rows=i32)
add_both(matmul "*fp16, *fp16, *fp16, *=i32" "${tiles}" "${large_tiles}")
add_both(
  attention
    "*fp16, *fp16, *fp16, *fp16, scale=fp32, HEAD=64, *=i32"
    "cdiv(length, BM), batch * heads"
    "BM=128, BN=64, num_warps=8"
  EXTRA_ARGS batch=i32
)
triton_add_kernel(
  hinted_matmul
  SOURCE kernels.py
  KERNEL matmul
  SIGNATURE "*fp16:16, *fp16:16, *fp16:16, i32:16, i32:16, i32:16, i32:16, i32:1, i32:16, i32:1, i32:16, i32:1"
  CONFIGS "${large_tiles}"
  GRID "${tiles}"
)

if(PROFILE)
  triton_link_kernels(ops KERNELS ${tuned} ARCHS 90)
else()
  triton_link_kernels(ops KERNELS add softmax layer_norm matmul attention hinted_matmul ${tuned} ARCHS 90)
endif()
