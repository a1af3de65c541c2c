cmake_minimum_required(VERSION 3.23)
project(python_module C)
find_package(TritonAOT CONFIG REQUIRED)

set(grid "cdiv(n, BLOCK)")
triton_add_kernel(add SOURCE kernels.py SIGNATURE "*fp32:16?, *kfp32:16?, *fp32:16?, i32:any, 1024" GRID "${grid}")
triton_add_kernel(
  tuned
  SOURCE kernels.py
  KERNEL add
  SIGNATURE "*fp32:16, *fp32:16, *fp32:16, i32:any"
  CONFIGS "BLOCK=64" "BLOCK=128"
  GRID "${grid}"
)
triton_add_kernel(
  typed
  SOURCE kernels.py
  KERNEL add
  SIGNATURE "*T:16, *T:16, *T:16, i32:any, 64"
  CHOICES "T=fp16|bf16|i32"
  GRID "${grid}"
)
triton_add_kernel(
  scalars
  SOURCE kernels.py
  SIGNATURE "*fp64:16, *i64:16, fp32, fp16, fp64, i8:any, u16:any, i64:any, u64:any, i1"
  GRID 1
)
triton_add_kernel(
  chosen
  SOURCE kernels.py
  SIGNATURE "*fp32:16"
  CHOICES "MODE='up'|'down'" "STEP=1.0|0.5" "TWICE=False|True"
  WHERE "STEP == 1 or TWICE"
  GRID 1
)
triton_add_kernel(maybe SOURCE kernels.py SIGNATURE "*fp32:16, *fp32:16|None, fp32|None" GRID 1)
triton_add_kernel(biased SOURCE kernels.py SIGNATURE "*fp32:16, *R:16|None" CHOICES "R=fp16|fp32" GRID 1)
triton_add_kernel(rounded SOURCE kernels.py SIGNATURE "*fp32:16, *R:16|None" CHOICES "R=fp16|fp32" GRID 1)
triton_add_kernel(halves SOURCE kernels.py SIGNATURE "*i16:16, fp16, fp16|None, (fp16, bf16)" GRID 1)
triton_add_kernel(nested SOURCE kernels.py SIGNATURE "(*i32:16, 7, (i32:any, *i32:16))" GRID 1)
triton_add_kernel(corner SOURCE kernels.py SIGNATURE "tensordesc<fp32[8, 8]>, *fp32:16" GRID 1)
triton_add_kernel(awkward SOURCE kernels.py SIGNATURE "*i32:16, i32:any, i32:any")

triton_link_kernels(pyops PYTHON_MODULE KERNELS add tuned typed scalars chosen maybe biased rounded halves nested corner awkward ARCHS 90)
triton_link_kernels(ops KERNELS add ARCHS 90)
