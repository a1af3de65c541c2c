cmake_minimum_required(VERSION 3.23)
project(hardware C)
find_package(TritonAOT CONFIG REQUIRED)

set(persistent "min(num_sms, cdiv(M, BM) * cdiv(N, BN))")
set(configs "BM=128, BN=128, BK=64, num_warps=8, num_stages=3" "BM=32, BN=64, BK=32")
triton_add_kernel(
  multiply_tiles
  SOURCE kernels.py
  SIGNATURE "tensordesc<fp16[BM, BK]>, tensordesc<fp16[BN, BK]>, tensordesc<fp16[BM, BN]>, i32:16?, i32:16?, i32:16?"
  CONFIGS ${configs}
  GRID "${persistent}"
)
triton_add_kernel(
  multiply_on_device
  SOURCE kernels.py
  SIGNATURE "*fp16:16, *fp16:16, *fp16:16, i32:16, i32:16, i32:16, 128, 128, 64"
  NUM_WARPS 8
  GRID "${persistent}"
)
triton_add_kernel(
  multiply_fp8
  SOURCE kernels.py
  KERNEL multiply
  SIGNATURE "*fp8e4nv:16, *fp8e4nv:16, *fp16:16, i32:16, i32:16, i32:16, 128, 128, 128"
  NUM_WARPS 8
  GRID "M // BM, N // BN"
)
triton_add_kernel(
  multiply_in_clusters
  SOURCE kernels.py
  KERNEL multiply
  SIGNATURE "*fp16:16, *fp16:16, *fp16:16, i32:16, i32:16, i32:16, 256, 128, 64"
  NUM_CTAS 2
  NUM_WARPS 8
  GRID "M // BM, N // BN"
)
triton_add_kernel(
  copy_tiles
  SOURCE kernels.py
  SIGNATURE "tensordesc<fp16[32, 64]>, tensordesc<fp16[32, 64]>"
  GRID "cdiv(source.shape[0], 32), cdiv(source.shape[-1], 64)"
)
triton_add_kernel(
  copy_on_device
  SOURCE kernels.py
  SIGNATURE "*fp16:16, *fp16:16, i32:any, i32:any, 64"
  GRID "cdiv(rows, BLOCK), cdiv(cols, BLOCK)"
)
triton_add_kernel(
  corner1
  SOURCE kernels.py
  KERNEL corner
  SIGNATURE "tensordesc<T[128]>, *T:16, (0,), 128"
  CHOICES "T=i8|i16|i32|i64|u8|u16|u32|u64|fp8e4nv|fp8e5|fp16|bf16|fp32|fp64"
  GRID 1
)
triton_add_kernel(
  corner2
  SOURCE kernels.py
  KERNEL corner
  SIGNATURE "tensordesc<fp32[8, 64]>|None, *fp32:16, (0, 0), 512"
  GRID 1
)
triton_add_kernel(
  corner3
  SOURCE kernels.py
  KERNEL corner
  SIGNATURE "tensordesc<i32[2, 4, 8]>, *i32:16, (0, 0, 0), 64"
  GRID 1
)
triton_add_kernel(
  corner4
  SOURCE kernels.py
  KERNEL corner
  SIGNATURE "tensordesc<i32[2, 2, 4, 8]>, *i32:16, (0, 0, 0, 0), 128"
  GRID 1
)
triton_add_kernel(
  corner5
  SOURCE kernels.py
  KERNEL corner
  SIGNATURE "tensordesc<i32[2, 2, 2, 4, 8]>, *i32:16, (0, 0, 0, 0, 0), 256"
  GRID 1
)
triton_add_kernel(dependent_step SOURCE kernels.py SIGNATURE "*fp32:16, *fp32:16, 1024" OPTIONS launch_pdl=True)
triton_add_kernel(
  centre
  SOURCE kernels.py
  SIGNATURE "*fp32:16, *fp32:16, *fp32:16, *i32:16, 8192, 256"
  OPTIONS launch_cooperative_grid=True
)
triton_add_kernel(
  maths
  SOURCE kernels.py
  SIGNATURE "*fp32:16, *fp32:16"
  OPTIONS enable_fp_fusion=False maxnreg=32
  GRID 1
)
triton_add_kernel(
  checked_maths
  SOURCE kernels.py
  KERNEL maths
  SIGNATURE "*fp32:16, *fp32:16"
  OPTIONS debug=True line_info=True
  GRID 1
)
triton_add_kernel(
  gluon_scale
  SOURCE gluon_kernels.py
  KERNEL scale
  SIGNATURE "*fp32, *fp32, i32, fp32, 1024, gl.BlockedLayout([4], [32], [4], [0])"
  GRID "cdiv(n, BLOCK)"
)
triton_add_kernel(
  gluon_copy
  SOURCE gluon_kernels.py
  KERNEL copy_tiles
  SIGNATURE "tensordesc<fp16[64, 64]>, tensordesc<fp16[64, 64], NVMMASharedLayout(128, 16, 2)>"
  GRID "cdiv(source.shape[0], 64), cdiv(source.shape[1], 64)"
)
triton_add_kernel(two_partitions SOURCE gluon_kernels.py SIGNATURE "*i32:16" GRID 1)
triton_add_kernel(
  specialised_warps
  SOURCE kernels.py
  SIGNATURE "tensordesc<fp16[128, 64]>, tensordesc<fp16[128, 64]>, tensordesc<fp16[128, 128]>, i32:16"
  GRID 1
  ARCHS 100
)
triton_add_kernel(
  buffered
  SOURCE kernels.py
  KERNEL multiply
  SIGNATURE "*fp16:16:2gb, *fp16:16:2gb, *fp16:16:2gb, i32:16, i32:16, i32:16, 32, 32, 32"
  OPTIONS waves_per_eu=2
  GRID "M // BM, N // BN"
)
triton_add_kernel(
  unbuffered
  SOURCE kernels.py
  KERNEL multiply
  SIGNATURE "*fp16:16, *fp16:16, *fp16:16, i32:16, i32:16, i32:16, 32, 32, 32"
  OPTIONS launch_cooperative_grid=True
  CONFIGS "num_warps=1" "num_warps=2"
  GRID "min(M // BM, occupancy * num_sms), N // BN"
  ARCHS gfx942
)
triton_add_kernel(fill_slowly SOURCE kernels.py SIGNATURE "*fp32:16, *fp32:16, i32:any" OPTIONS launch_pdl=True GRID 1)
set(
  counting
  SOURCE
  kernels.py
  KERNEL
  count_programs
  SIGNATURE
  "*i32:16"
)
triton_add_kernel(one_for_each_sm ${counting} GRID num_sms)
triton_add_kernel(
  all_at_once
  ${counting}
  OPTIONS launch_cooperative_grid=True
  CONFIGS "num_ctas=1" "num_ctas=2" "num_ctas=4, num_warps=32"
  GRID "num_sms * occupancy // num_ctas"
)
triton_add_kernel(large_clusters ${counting} CONFIGS "num_ctas=32" "num_ctas=16" "num_ctas=1" GRID num_ctas)
triton_add_kernel(
  first_rows
  SOURCE kernels.py
  SIGNATURE "tensordesc<fp16[8, WIDTH]>, *fp16:16"
  CONFIGS "WIDTH=4" "WIDTH=8"
  GRID 1
)
triton_add_kernel(
  multiply_fp4
  SOURCE kernels.py
  SIGNATURE "tensordesc<fp8e4nv[128, 128]>, tensordesc<u8[128, 64]>, *u8:16, *fp32:16"
  GRID 1
)

triton_link_kernels(
  ops
  KERNELS
    multiply_tiles multiply_on_device multiply_fp8 multiply_in_clusters copy_tiles copy_on_device corner1 corner2
    corner3 corner4 corner5 dependent_step centre maths checked_maths gluon_scale gluon_copy two_partitions
    fill_slowly one_for_each_sm all_at_once large_clusters first_rows
  ARCHS 90
)
triton_link_kernels(orin KERNELS one_for_each_sm ARCHS 80+PTX 87)
triton_link_kernels(blackwell KERNELS multiply_fp4 ARCHS 100)
triton_link_kernels(small_clusters KERNELS large_clusters ARCHS 120)
triton_link_kernels(portable KERNELS multiply_tiles copy_tiles copy_on_device corner2 ARCHS 80-virtual)
triton_link_kernels(cards KERNELS copy_tiles specialised_warps ARCHS 80 86 89 90 100 120)
triton_link_kernels(amd KERNELS copy_tiles copy_on_device buffered unbuffered ARCHS gfx90a gfx942 gfx950 gfx1100)
