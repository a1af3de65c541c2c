# Four copies of the runtime in one process: shared, static, in the program itself, and the driver library.
triton_link_kernels(archive STATIC KERNELS middle twelve ARCHS 90)
add_executable(program main.c)
triton_link_kernels(program PREFIX own KERNELS middle ARCHS 90)
target_link_libraries(program ops archive TritonAOT::driver)
target_compile_options(
  program
  PRIVATE -std=c99 -Wall -Wextra -Wpedantic -Werror
)
