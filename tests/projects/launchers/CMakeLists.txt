# A share of the launchers of the installed Liger and fla. tests/third_party/launchers.py has their declarations.
cmake_minimum_required(VERSION 3.23)
project(launchers C)
find_package(TritonAOT CONFIG REQUIRED)

set(tests "${PROJECT_SOURCE_DIR}/../..")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${tests}/third_party/launchers.py")
execute_process(
  COMMAND
    "${TRITON_AOT_PYTHON}" -m third_party.building "${PROJECT_BINARY_DIR}/declarations.cmake" rms_norm_forward
    rms_norm_backward rope_forward swiglu_backward chunk_simple_gla
  WORKING_DIRECTORY "${tests}"
  COMMAND_ERROR_IS_FATAL ANY
)
include("${PROJECT_BINARY_DIR}/declarations.cmake")

add_library(ops SHARED)
triton_link_kernels(ops KERNELS ${functions} ARCHS 90)
