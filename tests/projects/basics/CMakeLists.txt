cmake_minimum_required(VERSION 3.23)
project(basics C)
find_package(TritonAOT CONFIG REQUIRED)

set(grid "cdiv(n, BLOCK)")
triton_add_kernel(add SOURCE kernels.py SIGNATURE "*fp32, *fp32, *fp32, i32, 256" GRID "${grid}")
triton_add_kernel(promised SOURCE kernels.py KERNEL plus SIGNATURE "n=i32:any, BLOCK=256, *=*fp32:16" GRID "${grid}")
triton_add_kernel(
  likely
  SOURCE kernels.py
  KERNEL add
  SIGNATURE "*fp32:16?, *fp32:any, *fp32:any, i32:1?, 256"
  GRID "${grid}"
)
triton_add_kernel(
  layered
  SOURCE kernels.py
  KERNEL add
  SIGNATURE
    "*fp32:16, *fp32:any, *fp32:any, i32:any, 256"
    "*fp32:16, *fp32:16, *fp32:16, i32:16, 256"
    "*fp32:16, *fp32:16, *fp32:any,
     i32:16, 256,"
  GRID "${grid}"
)
triton_add_kernel(
  scalars
  SOURCE kernels.py
  SIGNATURE "*fp64:16, *i64:16, *u64:16, fp32, fp16, bf16, fp64, i8:any, i16:any, i32:any, i64:any, u8:any, u16:any, u32:any, u64:any, i1"
  GRID 1
)
triton_add_kernel(twelve SOURCE kernels.py SIGNATURE "out=*i32:any, ?=i32:any, last=i32:16" GRID 1)
triton_add_kernel(middle SOURCE kernels.py SIGNATURE "*i32:16, 8, i32:16, i32:any" GRID 1)
triton_add_kernel(awkward SOURCE kernels.py SIGNATURE "stream=*i32:any, *=i32:any" GRID 1)
triton_add_kernel(
  constant
  SOURCE kernels.py
  SIGNATURE
    "*fp32:16, False"
    "*fp32:16, 'False'"
    "*fp32:16, 1"
    "*fp32:16, 1.0"
    "*fp32:16, -1"
    "*fp32:16, 0.5"
    "*fp32:16, None"
    "*fp32:16, tl.float16"
    [[*fp32:16, '*/ "%s" \\ ; {{']]
  GRID 1
  ARCHS 90
)
triton_add_kernel(own_grid SOURCE kernels.py KERNEL where_am_i SIGNATURE "*i32:16")
triton_add_kernel(
  computed_grid
  SOURCE kernels.py
  KERNEL where_am_i
  SIGNATURE "*i32:16"
  EXTRA_ARGS x=i64 y=i64 z=u64 divisor=i32
  GRID "x * x // divisor, y, z"
)
triton_add_kernel(is_hopper SOURCE kernels.py SIGNATURE "*i32:16" GRID 1)
triton_add_kernel(
  product
  SOURCE kernels.py
  SIGNATURE "*fp16:16, *fp16:16, *fp32:16, i32:16, SIZE=64"
  CONFIGS "STEP=128, num_stages=5" "STEP=128, num_stages=9" "STEP=32"
  GRID 1
)
triton_add_kernel(
  hungry
  SOURCE kernels.py
  KERNEL product
  SIGNATURE "*fp16:16, *fp16:16, *fp32:16, i32:16, 64, 128"
  NUM_STAGES 5
  GRID 1
)
triton_add_kernel(nothing SOURCE kernels.py GRID 1)

triton_link_kernels(
  ops
  KERNELS
    add promised likely layered scalars twelve middle awkward constant own_grid computed_grid is_hopper product hungry
    nothing
  ARCHS 80 90
)
triton_link_kernels(portable KERNELS add is_hopper product ARCHS 80+PTX)

add_subdirectory(program)
