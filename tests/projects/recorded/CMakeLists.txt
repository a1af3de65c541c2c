cmake_minimum_required(VERSION 3.23)
project(recorded CXX)
find_package(TritonAOT CONFIG REQUIRED)
find_package(Threads REQUIRED)

set(common SOURCE kernels.py)
if(PROFILE)
  list(APPEND common PROFILE "${PROFILE}")
endif()

# Only four variants: the likeliest layout at multiples of 8, two more, and the fallback.
triton_add_kernel(matmul ${common} MAX_VARIANTS 4
  SIGNATURE "*fp16, *fp16:16, *fp32:16, i32, i32, i32, i32, i32, i32"
  GRID 1
)
triton_add_kernel(scale ${common}
  SIGNATURE "*T:16?, *fp32:16|None, i32:any"
  CHOICES "T=fp32" "MODE='twice'|'a\tb'"
  WHERE "bias is None or MODE == 'twice'"
  GRID "cdiv(n, BLOCK)"
)
triton_add_kernel(clear ${common} SIGNATURE "*fp32:16?, i32:16?" GRID 1)
triton_add_kernel(unused ${common} KERNEL clear SIGNATURE "*fp16:16, i32:any" GRID 1)

triton_link_kernels(ops KERNELS matmul scale ARCHS 90)
triton_link_kernels(more KERNELS clear unused ARCHS 90)

add_executable(app main.cpp)
target_link_libraries(app ops more TritonAOT::driver Threads::Threads)
