# A module that serves tests/projects/served/shop.py under the sanitizers, for faults.py.
cmake_minimum_required(VERSION 3.23)
project(serving_faults C)
find_package(TritonAOT CONFIG REQUIRED)
include(../../faults/samples/rig.cmake)

triton_add_recorded_kernels(shop PROFILE ../../projects/served/profile.json INCLUDE shop.fill STRICT)
triton_link_kernels(fast PYTHON_MODULE PREFIX ops KERNELS shop ARCHS 90)
add_faults(fast 90 libcuda.so.1 address,undefined)
target_compile_options(fast PRIVATE -O0) # optimising it would take longer than the tests
