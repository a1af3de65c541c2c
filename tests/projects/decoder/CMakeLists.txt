# The example's decoder, with its tiny shape, for one architecture.
cmake_minimum_required(VERSION 3.23)
project(tiny_decoder CXX)

set(CMAKE_CXX_COMPILER_LAUNCHER "${PROJECT_SOURCE_DIR}/../../support/unoptimised")
set(TRITON_AOT_ARCHS 90 CACHE STRING "")
add_subdirectory(../../../example_project/decoder decoder)
