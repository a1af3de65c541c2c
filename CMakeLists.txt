# For FetchContent and add_subdirectory: gives what find_package(TritonAOT) gives. Nothing here is installed.
cmake_minimum_required(VERSION 3.23...3.31)

if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  message(FATAL_ERROR " This folder is for add_subdirectory and FetchContent. To see a build, try example_project.")
endif()

# A later find_package must meet this copy, not another release that happens to be installed.
set(TritonAOT_DIR "${CMAKE_CURRENT_SOURCE_DIR}/cmake" CACHE PATH "The folder of TritonAOTConfig.cmake" FORCE)
include(cmake/TritonAOTConfig.cmake)
