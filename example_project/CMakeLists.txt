cmake_minimum_required(VERSION 3.23)
project(example CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(TritonAOT CONFIG REQUIRED)

triton_add_kernel(add SOURCE kernels.py SIGNATURE "*kfp32, *kfp32, *fp32, i32, 1024" GRID "cdiv(n, BLOCK)")

# The kernel needs a block as wide as a row, so there is a variant for each of three widths.
triton_add_kernel(
  softmax
  SOURCE kernels.py
  SIGNATURE "*kfp32, *fp32, i32, i32, i32"
  EXTRA_ARGS rows=i32
  HEURISTICS "BLOCK=256 if cols <= 256 else 1024 if cols <= 1024 else 4096"
  WHERE "cols <= BLOCK"
  NUM_WARPS "8 if BLOCK >= 4096 else 4"
  GRID rows
)

# The block sizes come from the kernel's @triton.autotune list. A cost model picks one for each call.
triton_add_kernel(
  matmul
  SOURCE kernels.py
  SIGNATURE "*kfp16, *kfp16, *fp16, i32, i32, i32, stride_*=i32"
  GRID "cdiv(M, BM) * cdiv(N, BN)"
  SELECT estimate
)

# The caller picks the type and the head size. ":16" promises aligned pointers, and each call checks that.
triton_add_kernel(
  attention
  SOURCE kernels.py
  SIGNATURE "*kT:16, *kT:16, *kT:16, *T:16, i32:any, fp32, BM=128, BN=64"
  CHOICES "T=fp16|bf16" "HEAD=64|128"
  EXTRA_ARGS heads=i32
  NUM_WARPS 8
  GRID "cdiv(length, BM), heads"
)

if(SKBUILD) # pip install: a Python extension
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(_native src/bindings.cpp)
  triton_link_kernels(_native PREFIX ops KERNELS add softmax matmul attention)
  install(TARGETS _native LIBRARY DESTINATION example_kernels)
else() # a C++ program
  triton_link_kernels(ops KERNELS add softmax matmul attention)
  add_executable(app src/main.cpp)
  target_link_libraries(app PRIVATE ops TritonAOT::driver)

  enable_testing()
  triton_add_emulated_test(NAME app COMMAND app)
endif()
