# A project with old policies and only C++ at the top, whose targets and kernels are all in different directories.
cmake_minimum_required(VERSION 3.12)
project(layout CXX)

add_subdirectory(early)
add_subdirectory(vendored)
add_subdirectory(kernels)
add_subdirectory(late)
