cmake_minimum_required(VERSION 3.23)
project(launchers C)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_function(
  rms_norm_forward
  SOURCE pinned.py
  SIGNATURE "bf16[rows, 4096]:16, bf16[4096]:16, eps=fp32, offset=0.0, casting_mode='llama', row_mode=None"
  RETURNS y _ rstd
  WHERE "0 < rows <= 65536"
)
set(heads "bf16[1, length, 4, 64]:16")
triton_add_function(
  chunk_gated_delta_rule
  SOURCE pinned.py
  SIGNATURE "${heads}, ${heads}, ${heads}, fp32[1, length, 4]:16, bf16[1, length, 4]:16, output_final_state=True"
  RETURNS o state
  WHERE "64 < length <= 65536"
)
triton_link_kernels(launchers PYTHON_MODULE KERNELS rms_norm_forward chunk_gated_delta_rule ARCHS 90)
