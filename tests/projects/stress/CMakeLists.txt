cmake_minimum_required(VERSION 3.23)
project(stress C)
find_package(TritonAOT CONFIG REQUIRED)

include(kernels.cmake)
triton_link_kernels(ops KERNELS ${kernels} ARCHS 90)

add_executable(soak soak.c)
target_link_libraries(soak ops TritonAOT::driver ${CMAKE_DL_LIBS} pthread)
target_compile_options(soak PRIVATE -Wall -Wextra -Werror)
