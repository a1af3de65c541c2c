cmake_minimum_required(VERSION 3.23)
project(toolchains C)
find_package(TritonAOT CONFIG REQUIRED NO_CMAKE_FIND_ROOT_PATH)

triton_add_kernel(scale SOURCE kernels.py SIGNATURE "*fp32:4, fp32, i32:any" GRID "cdiv(n, 32)")
triton_link_kernels(ops KERNELS scale ARCHS 90)

add_executable(app main.c)
target_link_libraries(app PRIVATE ops TritonAOT::driver)

enable_testing()
triton_add_emulated_test(NAME app COMMAND app)
