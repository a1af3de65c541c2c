enable_language(C) # which the directory of `app` does not have
triton_link_kernels(app PREFIX own KERNELS layout::put ARCHS 90)
triton_link_kernels(archive STATIC KERNELS vendored::put ARCHS 90)
