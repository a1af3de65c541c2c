cmake_minimum_required(VERSION 3.23)
project(faults C)
find_package(TritonAOT CONFIG REQUIRED)

include(../../projects/stress/kernels.cmake)
include(rig.cmake)

rig(cuda 90 libcuda.so.1 address,undefined)
rig(hip gfx942 libamdhip64.so address,undefined)
rig(races 90 libcuda.so.1 thread)
