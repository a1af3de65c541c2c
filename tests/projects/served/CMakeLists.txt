# Two modules that serve shop.py. tests/serving/samples/workload.py is the run that profile.json was recorded from.
cmake_minimum_required(VERSION 3.23)
project(served C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_recorded_kernels(shop PROFILE profile.json STRICT)
triton_link_kernels(fast PYTHON_MODULE KERNELS shop ARCHS 90)

triton_add_kernel(
  fill
  SOURCE shop.py
  SIGNATURE "out=*i32:16, n=i32:any, value=i32:any"
  CHOICES "MODE=0|5"
  GRID "cdiv(n, BLOCK)"
)
triton_add_kernel(stamp SOURCE shop.py SIGNATURE "*fp32:16, fp32(0.5)" GRID 1)
triton_link_kernels(declared PYTHON_MODULE KERNELS fill stamp ARCHS 90)
