cmake_minimum_required(VERSION 3.23)
project(features C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_kernel(
  affine
  SOURCE kernels.py
  SIGNATURE "*fp32:16, *fp32:16|None, fp32|None, *fp32:16, i32:any"
  GRID "cdiv(n, BLOCK)"
)
triton_add_kernel(
  chosen
  SOURCE kernels.py
  SIGNATURE "*kT:16, *fp32:16"
  CHOICES "T=fp16|i8" "NEGATE=False|True" "SHIFT=0|-3" "SCALE=0.1|2" "ACT=None|'relu'"
  WHERE "T == tl.float16 or not NEGATE and SHIFT == 0 and ACT is None"
  GRID 1
)
triton_add_kernel(rounded SOURCE kernels.py SIGNATURE "*fp32:16, fp32" CHOICES "TYPE=fp16|tl.bfloat16" GRID 1)
triton_add_kernel(
  row_sums
  SOURCE kernels.py
  SIGNATURE "*fp32:16, *fp32:16, i32:any"
  CHOICES "BLOCK=64|128|2048"
  EXTRA_ARGS rows=i32
  NUM_WARPS "8 if BLOCK >= 2048 else 2"
  GRID rows
)
triton_add_kernel(
  padded_row_sums
  SOURCE kernels.py
  KERNEL row_sums
  SIGNATURE "*fp32:16, *fp32:16, i32:any"
  HEURISTICS "BLOCK=max(next_power_of_2(cols), 128)" "num_warps=1 if limit < 0.5 else 2"
  CHOICES "BLOCK=128"
  EXTRA_ARGS limit=fp32
  WHERE "limit != 0.1"
  GRID 1
)
triton_add_kernel(
  nested
  SOURCE kernels.py
  SIGNATURE "(*i32:16, *i32:16|None), (i32:any, (7, i64:any)), (2, 3)"
  GRID "sizes[0] + SHAPE[0]"
)
triton_add_kernel(annotated SOURCE kernels.py SIGNATURE "*i64:16, loose=i32, widened=i32:any" NUM_STAGES 2 GRID 1)
triton_add_kernel(count_blocks SOURCE kernels.py SIGNATURE "*i32:16" NUM_WARPS 32 GRID "num_sms, occupancy")
triton_add_kernel(
  tiles
  SOURCE kernels.py
  SIGNATURE "*i32:16, *i32:16, i32:any"
  WHERE "BM >= BN and BM <= n"
  GRID "cdiv(n, BM)"
)
triton_add_kernel(spin SOURCE kernels.py SIGNATURE "*fp32:16, i32:any" CONFIGS "WORK=8" "WORK=2" "WORK=3" GRID 1)
triton_add_kernel(gridless SOURCE kernels.py KERNEL spin SIGNATURE "*fp32:16, i32:any" CONFIGS "WORK=8" "WORK=2")
triton_add_kernel(apply SOURCE kernels.py SIGNATURE "*i32:16, i32:any, @double" GRID 1)
triton_add_kernel(
  transpose
  SOURCE kernels.py
  SIGNATURE "*fp32, *fp32, BLOCK=16, *=i32"
  GRID "cdiv(rows, BLOCK), cdiv(cols, BLOCK)"
)

triton_add_kernel(wide_transpose SOURCE kernels.py KERNEL transpose SIGNATURE "*fp32:16, *fp32:16, BLOCK=16, *=i64" GRID 1)
triton_add_kernel(stepped SOURCE kernels.py SIGNATURE "*fp32:16, *fp32, i64" CHOICES "MODE=0|1" NUM_WARPS 1 GRID 1)
triton_add_kernel(
  banded
  SOURCE kernels.py
  KERNEL rounded
  SIGNATURE "*fp32:16, fp32"
  GRID 1
  HEURISTICS "TYPE=tl.float16 if value < 1000 else tl.float32"
  CHOICES "TYPE=fp16"
)

triton_link_kernels(wide KERNELS wide_transpose stepped ARCHS 90)
triton_link_kernels(
  ops
  KERNELS
    affine chosen rounded banded row_sums padded_row_sums nested annotated count_blocks tiles spin gridless apply
    transpose
  ARCHS 90
)
