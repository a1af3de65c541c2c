cmake_minimum_required(VERSION 3.23)
project(launch C)
find_package(TritonAOT CONFIG REQUIRED)

set(repository "${PROJECT_SOURCE_DIR}/../../..")
set(profile "${PROJECT_BINARY_DIR}/profile.json")
execute_process(
  COMMAND "${TRITON_AOT_PYTHON}" "${PROJECT_SOURCE_DIR}/write_profile.py" "${profile}"
  COMMAND_ERROR_IS_FATAL ANY
)

triton_add_kernel(
  add
  SOURCE "${repository}/example_project/kernels.py"
  SIGNATURE "*fp32, *fp32, *fp32, i32, 1024"
  GRID "cdiv(n, BLOCK)"
)
triton_add_kernel(
  among_many
  SOURCE kernels.py
  SIGNATURE "*T:16?, *T:16?, *T:16?, i32:16?"
  CHOICES "T=i32|fp16|bf16|fp32"
  PROFILE "${profile}"
  GRID "cdiv(n, BLOCK)"
)
triton_add_kernel(
  estimated
  SOURCE kernels.py
  KERNEL among_many
  SIGNATURE "*fp32:16, *fp32:16, *fp32:16, i32"
  GRID "cdiv(n, BLOCK)"
  SELECT estimate
)
triton_add_kernel(
  multiply_tiles
  SOURCE "${repository}/tests/projects/hardware/kernels.py"
  SIGNATURE "M=i32:16, N=i32:16, K=i32:16, B?=32, ?=tensordesc<fp16[32, 32]>"
  GRID "cdiv(M, BM) * cdiv(N, BN)"
)
triton_add_kernel(
  copy_on_device
  SOURCE "${repository}/tests/projects/hardware/kernels.py"
  SIGNATURE "*fp16:16, *fp16:16, i32:16, i32:16, 32"
  GRID 1
)

triton_add_kernel(
  softmax
  SOURCE "${repository}/example_project/kernels.py"
  SIGNATURE "*fp32, *fp32, i32, i32, i32, 1024"
  GRID 1
)
triton_add_kernel(
  layer_norm
  SOURCE "${repository}/benchmarks/projects/speed/kernels.py"
  SIGNATURE "*fp32, *fp32, *fp32, *fp32, i32, i32, fp32, 1024"
  GRID 1
)

add_library(loops SHARED loops.c)
target_link_options(loops PRIVATE "LINKER:--wrap=dlsym")
target_compile_options(loops PRIVATE -Wall -Wextra -Werror)
foreach(prefix ops idle)
  triton_link_kernels(
    loops
    PREFIX ${prefix}
    KERNELS add softmax layer_norm among_many estimated multiply_tiles copy_on_device
    ARCHS 90
  )
endforeach()
