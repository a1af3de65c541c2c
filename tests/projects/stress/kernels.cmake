set(source "${CMAKE_CURRENT_LIST_DIR}/kernels.py")
set(first "*i32:16, i32:any")
triton_add_kernel(plain SOURCE "${source}" SIGNATURE "${first}" GRID 1)
triton_add_kernel(tuned SOURCE "${source}" SIGNATURE "${first}" GRID 1)
triton_add_kernel(with_scratch SOURCE "${source}" SIGNATURE "${first}, *i32:16" GRID 1)
triton_add_kernel(
  in_place
  SOURCE "${source}"
  SIGNATURE "${first}, *i32:any, *i32:any"
  SIZES zeroed=1 restored=1
  GRID 1
)
# On NVIDIA, its block is over the shared memory that a kernel has without asking.
triton_add_kernel(described SOURCE "${source}" SIGNATURE "${first}, tensordesc<i32[64, 256]>" NUM_WARPS 8 GRID 1)
triton_add_kernel(
  cooperative
  SOURCE "${source}"
  KERNEL plain
  SIGNATURE "${first}"
  OPTIONS launch_cooperative_grid=True
  GRID "min(1, num_sms * occupancy)"
)
set(
  kernels
  plain
  tuned
  with_scratch
  in_place
  described
  cooperative
)
