# A later release of the library: `tell` has another grid, and `tall` is as it was.
project(changed C)
set(
  tell
  SOURCE
  ../kernels.py
  KERNEL
  tell
  SIGNATURE
  "*i32:16, i32:any, i32:any"
)
triton_add_kernel(tell ${tell} GRID "cdiv(cols, BLOCK)")
triton_add_kernel(tall ${tell} GRID "4 if BLOCK == 32 else 1, 1 if BLOCK == 32 else rows")
triton_link_kernels(changed PREFIX ops KERNELS tall tell ARCHS 90)
