cmake_minimum_required(VERSION 3.23)
project(demo C)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_kernel(put SOURCE ../kernels/kernels.py SIGNATURE "*i32:16" GRID 1)
triton_link_kernels(demo_ops SHARED PREFIX ops KERNELS put)

python_add_library(_core MODULE WITH_SOABI ../kernels/core.c)
target_link_libraries(_core PRIVATE demo_ops)
target_link_options(_core PRIVATE LINKER:--no-as-needed) # it is too small to use libc, which auditwheel expects
install(TARGETS _core demo_ops DESTINATION demo)
