# Slow to build, so only tests that need a GPU use it: whole autotune lists, and optional arguments one by one.
cmake_minimum_required(VERSION 3.23)
project(fla_full C)
find_package(TritonAOT CONFIG REQUIRED)
include(../fla/kernels.cmake)

# All 48 configs. Promising alignment spares each its fallback.
triton_add_kernel(
  every_config ${states}
  KERNEL chunk_fwd_kernel_h
  SIGNATURE "${shape}, BS=64, k=*bf16:16, v=*bf16:16, h=*bf16:16, g=*fp32:16, g_gamma=None, gk=None, gv=None,
     h0=*fp32:16|None, ht=*fp32:16|None, cu_seqlens=*i64:16|None, split_offsets=*i64:16|None"
  WHERE "${offsets_with_lengths}" "USE_INITIAL_STATE == STORE_FINAL_STATE == IS_VARLEN"
)

set(
  two_configs
  "BV == 64 and (BK == 64 and num_warps == 8 and num_stages == 3 or BK == 32 and num_warps == num_stages == 2)"
)
set(one_gate "not USE_GK or not (USE_G or IS_VARLEN)" "USE_G or not IS_VARLEN")
triton_add_kernel(
  fwd_h ${fwd_h}
  WHERE "${two_configs}" "${offsets_with_lengths}" ${one_gate} "USE_G or USE_INITIAL_STATE and STORE_FINAL_STATE"
  ARCHS 90
)
triton_add_kernel(
  bwd_dh ${bwd_dh}
  WHERE
    "${two_configs}"
    "${offsets_with_lengths}" ${one_gate}
    "USE_G or USE_FINAL_STATE_GRADIENT and STORE_INITIAL_STATE_GRADIENT"
  ARCHS 90
)
triton_add_kernel(fwd_o ${fwd_o} WHERE "${indices_with_lengths}" ARCHS 90)
triton_add_kernel(
  cumsum ${cumsum}
  WHERE "${indices_with_lengths}" "IS_VARLEN == (B == 1)" "HAS_SCALE == REVERSE"
  ARCHS 90
)

triton_link_kernels(ops KERNELS every_config fwd_h bwd_dh fwd_o cumsum ARCHS 80 90)
