# Quick to build: one config of each autotune list, with the optional arguments all given or all left out.
cmake_minimum_required(VERSION 3.23)
project(fla C)
find_package(TritonAOT CONFIG REQUIRED)
include(kernels.cmake)

set(one_config "BK == BV == 64 and num_warps == 4 and num_stages == 2")
set(scalar_gate "USE_G and not USE_GK")
set(one_form_for_80 "arch == 90 or IS_VARLEN")

triton_add_kernel(
  fwd_h ${fwd_h}
  WHERE
    "${one_config}"
    "${scalar_gate}"
    "${one_form_for_80}"
    "${offsets_with_lengths}"
    "USE_INITIAL_STATE == STORE_FINAL_STATE == IS_VARLEN"
)
triton_add_kernel(
  bwd_dh ${bwd_dh}
  WHERE
    "${one_config}"
    "${scalar_gate}"
    "${one_form_for_80}"
    "${offsets_with_lengths}"
    "USE_FINAL_STATE_GRADIENT == STORE_INITIAL_STATE_GRADIENT == IS_VARLEN"
)
triton_add_kernel(fwd_o ${fwd_o} WHERE "BK == 64" "${one_form_for_80}" "${indices_with_lengths}")
triton_add_kernel(
  cumsum ${cumsum}
  WHERE "num_warps == 2" "${indices_with_lengths}" "HAS_SCALE == REVERSE == IS_VARLEN == (B == 1)"
)

triton_link_kernels(ops KERNELS fwd_h bwd_dh fwd_o cumsum ARCHS 80 90)
