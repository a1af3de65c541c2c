# Kernels of the installed fla-core, for four heads of 128. A project adds the WHERE that picks what it builds.
# gersemi: off
set(shape "H=4, K=128, V=128, BT=64, STATE_V_FIRST=False, T=i32")
set(lengths "cu_seqlens=*i64|None")
set(gates "g=*fp32|None, g_gamma=None, gk=*fp32|None, gv=None")
set(gate_flags "USE_G=g is not None" "USE_G_GAMMA=g_gamma is not None" "USE_GK=gk is not None" "USE_GV=gv is not None")

set(
  states
  MODULE fla.ops.common.chunk_h
  HEURISTICS ${gate_flags}
  EXTRA_ARGS N=i32
  GRID "cdiv(K, BK) * cdiv(V, BV) * N * H"
)
set(state_entries "${shape}, ${gates}, ${lengths}, split_offsets=*i64|None, BS=64")
set(offsets_with_lengths "(split_offsets is None) == (cu_seqlens is None)")

set(fwd_h ${states} KERNEL chunk_fwd_kernel_h SIGNATURE "${state_entries}, h0=*fp32|None, ht=*fp32|None, *=*bf16")
set(
  bwd_dh
  ${states}
  KERNEL chunk_bwd_kernel_dh
  SIGNATURE "${state_entries}, dht=*fp32|None, dh0=*fp32|None, scale=fp32, HQ=4, NG=1, *=*bf16"
)

set(indices_with_lengths "(chunk_indices is None) == (cu_seqlens is None)")
set(
  fwd_o
  MODULE fla.ops.common.chunk_o
  KERNEL chunk_fwd_kernel_o
  SIGNATURE "${shape}, ${lengths}, chunk_indices=*i64|None, g=*fp32, g_gamma=None, scale=fp32, HV=4, *=*bf16"
  EXTRA_ARGS B=i32 NT=i32
  GRID "cdiv(V, BV) * NT, B * HV"
)
set(
  cumsum
  MODULE fla.ops.utils.cumsum
  KERNEL chunk_local_cumsum_scalar_kernel
  SIGNATURE "*fp32, *fp32, fp32|None, *i64|None, *i64|None, i32, H=4, BT=64"
  CHOICES "B=1|2" "REVERSE=False|True"
  EXTRA_ARGS NT=i32
  GRID "NT * B * H"
)
# gersemi: on
