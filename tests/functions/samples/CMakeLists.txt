# Functions under the sanitizers, in the rig of tests/faults.
cmake_minimum_required(VERSION 3.23)
project(function_faults C)
find_package(TritonAOT CONFIG REQUIRED)
include(../../faults/samples/rig.cmake)

triton_add_function(brief SOURCE launchers.py FUNCTION relay SIGNATURE "i32[1]:16, i32, 1" WRITES marker)
triton_add_function(lengthy SOURCE launchers.py FUNCTION relay SIGNATURE "i32[1]:16, i32, 150" WRITES marker)
set(kernels brief lengthy)

set(functions "X(brief) X(brief_tune) X(aot_shapes_brief) X(lengthy) X(unload) X(last_error)")
file(WRITE "${PROJECT_BINARY_DIR}/functions.h" "#define LIBRARY_FUNCTIONS(X) ${functions}\n")
add_compile_options("SHELL:-include ${PROJECT_BINARY_DIR}/functions.h")
rig(cuda 90 libcuda.so.1 address,undefined)
if(RACES)
  rig(races 90 libcuda.so.1 thread)
endif()
