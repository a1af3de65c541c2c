# find_package(TritonAOT CONFIG) gives triton_add_kernel, triton_add_function, triton_link_kernels,
# triton_add_emulated_test and the target TritonAOT::driver. State lives in global properties, so it reaches
# every directory.

if(CMAKE_VERSION VERSION_LESS 3.23)
  set(TritonAOT_FOUND FALSE)
  set(TritonAOT_NOT_FOUND_MESSAGE "TritonAOT needs CMake 3.23 or later; this is ${CMAKE_VERSION}.")
  return()
endif()

# Functions keep the policies that they were defined under, whatever their caller's are.
cmake_policy(PUSH)
cmake_policy(VERSION 3.23...3.31)
include("${CMAKE_CURRENT_LIST_DIR}/Python.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Request.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Answers.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Sources.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Wheel.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/PythonModule.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AddKernel.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AddFunction.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AddRecordedKernels.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Defaults.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Refresh.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/LinkKernels.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AddEmulatedTest.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Driver.cmake")
cmake_policy(POP)

_triton_aot_find_python("${_triton_aot_owner}")
_triton_aot_add_driver()
