cmake_minimum_required(VERSION 3.23)
project(estimate C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_kernel(
  product
  SOURCE kernels.py
  SIGNATURE "*fp16:16, *fp16:16, *fp32:16, i32:any, i32:16, i32:16"
  CONFIGS "BM=128, BN=128, num_warps=8" "BM=64, BN=64" "BM=16, BN=32, num_warps=2"
  GRID "cdiv(M, BM), cdiv(N, BN)"
  SELECT estimate
)

# Its first config spills, but only that one has a grid that fits the longest inputs.
set(
  centre
  SOURCE
  kernels.py
  KERNEL
  centre
  SIGNATURE
  "*fp32:16, i32:16"
  CONFIGS
  "BLOCK=4096, num_warps=1, maxnreg=32"
  "BLOCK=1024"
  GRID
  "1, cdiv(n, BLOCK)"
)
triton_add_kernel(centre ${centre} SELECT estimate)
triton_add_kernel(centre_first ${centre} SELECT first)
triton_add_kernel(centre_unsaid ${centre})

triton_add_kernel(
  bounded
  SOURCE kernels.py
  KERNEL centre
  SIGNATURE "*fp32:16, i32:16"
  CONFIGS "BLOCK=4096, num_warps=1, maxnreg=32" "BLOCK=8192" "BLOCK=1024"
  WHERE "BLOCK < 8192 or n <= 65536"
  GRID "1, cdiv(n, BLOCK)"
  ARCHS 90
  SELECT estimate
)
triton_add_kernel(
  prefix_sums
  SOURCE kernels.py
  SIGNATURE "*fp32:16, *fp32:any, i32:16?"
  CONFIGS "BLOCK=32, num_warps=1" "BLOCK=1024"
  HEURISTICS "EVEN=n % BLOCK == 0"
  WHERE "EVEN or BLOCK == 32"
  EXTRA_ARGS count=i32
  GRID count
  ARCHS 90
  SELECT estimate
)
triton_add_kernel(
  loops
  SOURCE kernels.py
  SIGNATURE "*fp32:16, *i32:16, tensordesc<fp32[8, 64]>, (i32:any, i32:any), i32(3)"
  CONFIGS "BLOCK=16" "BLOCK=64"
  GRID "num_sms * occupancy"
  ARCHS 90
  SELECT estimate
)

triton_link_kernels(ops KERNELS product centre centre_first centre_unsaid bounded prefix_sums loops ARCHS 80 90)
