# The example's decoder, at the shape of Llama-3.2-1B.
cmake_minimum_required(VERSION 3.23)
project(large_decoder CXX)

set(SHAPE "${PROJECT_SOURCE_DIR}/shape.cmake" CACHE FILEPATH "")
set(TRITON_AOT_ARCHS 90 CACHE STRING "")
add_subdirectory(../../../example_project/decoder decoder)
