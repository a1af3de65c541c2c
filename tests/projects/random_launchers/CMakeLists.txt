# Seeded random launchers. To try others, configure its build folder with another FIRST_SEED and COUNT.
cmake_minimum_required(VERSION 3.23)
project(random_launchers C)
find_package(TritonAOT CONFIG REQUIRED)

set(FIRST_SEED 0 CACHE STRING "The first launcher's seed")
set(COUNT 4 CACHE STRING "How many launchers")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS generate.py)
execute_process(
  COMMAND "${TRITON_AOT_PYTHON}" "${PROJECT_SOURCE_DIR}/generate.py" "${PROJECT_BINARY_DIR}" ${FIRST_SEED} ${COUNT}
  COMMAND_ERROR_IS_FATAL ANY
)
include("${PROJECT_BINARY_DIR}/declarations.cmake")

add_library(ops SHARED)
triton_link_kernels(ops KERNELS ${functions} ARCHS 90)
