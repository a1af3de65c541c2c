find_package(TritonAOT CONFIG REQUIRED)
triton_add_kernel(put SOURCE kernels.py SIGNATURE "*i32:16, 5" GRID 1)
triton_link_kernels(shared KERNELS put ARCHS 90)
