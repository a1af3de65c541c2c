cmake_minimum_required(VERSION 3.23)
project(estimate C)
find_package(TritonAOT CONFIG REQUIRED)

# Each signature promises what the JIT finds, so that a config is the same code in both and only the choice differs.
function(add_estimated name signature grid)
  triton_add_kernel(${name} SIGNATURE "${signature}" GRID "${grid}" SELECT estimate ${ARGN})
  set(kernels ${kernels} ${name} PARENT_SCOPE)
endfunction()

set(ours SOURCE kernels.py)
set(tiles "cdiv(M, BM) * cdiv(N, BN)")
set(sizes "M=i32:any, N=i32:16, K=i32:16")
set(halves "*=*fp16:16")
add_estimated(matmul "${sizes}, ${halves}" "${tiles}" ${ours})
add_estimated(exact_matmul "${sizes}, *=*fp32:16" "${tiles}" ${ours})
add_estimated(int8_linear "${sizes}, b=*i8:16, ${halves}" "${tiles}" ${ours})
add_estimated(int4_matmul "${sizes}, b=*i32:16, ${halves}" "${tiles}" ${ours})
add_estimated(split_k "${sizes}, c=*fp32:16, ${halves}" "${tiles}, SPLIT" ${ours})
add_estimated(matvec "N=i32:16, K=i32:16, ${halves}" "cdiv(N, BN)" ${ours})

set(attention "length=i32:any, heads=i32:any, scale=fp32, ${halves}")
foreach(width 64 128)
  add_estimated(attention_${width} "${attention}, HEAD=${width}" "cdiv(length, BM), heads" ${ours} KERNEL attention)
endforeach()
add_estimated(decode_attention "${attention}, HEAD=128" heads ${ours})

add_estimated(softmax "rows=i32:any, cols=i32:16, *=*fp32:16" rows ${ours})
foreach(cols 1024 8192)
  add_estimated(rms_norm_${cols} "rows=i32:any, eps=fp32, COLS=${cols}, ${halves}" rows ${ours} KERNEL rms_norm)
endforeach()
add_estimated(swiglu "n=i32:16, ${halves}" "cdiv(n, BLOCK)" ${ours})
add_estimated(transpose "M=i32:16, N=i32:16, ${halves}" "cdiv(M, BM), cdiv(N, BN)" ${ours})
add_estimated(column_sum "M=i32:any, N=i32:16, x=*fp16:16, out=*fp32:16" "cdiv(N, BN)" ${ours})

set(chunks "T=i32:any, H=8, K=128, BT=64, g=*fp32:16, cu_seqlens=None, *=*bf16:16")
set(states "${chunks}, V=128, STATE_V_FIRST=False, gk=None, h0=None, ht=None")
add_estimated(
  fla_h
  "${states}, BS=64, g_gamma=None, gv=None, split_offsets=None, USE_G=True, USE_G_GAMMA=False, USE_GK=False, USE_GV=False"
  "cdiv(K, BK) * cdiv(V, BV) * B * H"
  MODULE fla.ops.common.chunk_h KERNEL chunk_fwd_kernel_h EXTRA_ARGS B=i32
)
add_estimated(
  fla_delta_h "${states}, HV=8, chunk_offsets=None" "cdiv(V, BV) * B * HV"
  MODULE fla.ops.common.chunk_delta_h KERNEL chunk_gated_delta_rule_fwd_kernel_h_blockdim64 EXTRA_ARGS B=i32
  IGNORE_HOOKS # it prunes only blocks that are wider than V, and none is
)
add_estimated(
  fla_o
  "${chunks}, HV=8, V=128, STATE_V_FIRST=False, USE_GRAPH=False, scale=fp32, g_gamma=None, chunk_indices=None"
  "cdiv(V, BV) * cdiv(T, BT), B * HV"
  MODULE fla.ops.common.chunk_o KERNEL chunk_fwd_kernel_o EXTRA_ARGS B=i32
)
add_estimated(
  fla_kkt "${chunks}, HV=8, USE_GRAPH=False, beta=*fp32:16, A=*fp32:16, chunk_indices=None" "cdiv(T, BT), B * HV"
  MODULE fla.ops.common.chunk_scaled_dot_kkt KERNEL chunk_scaled_dot_kkt_fwd_kernel EXTRA_ARGS B=i32
)
add_estimated(
  fla_l2norm "*bf16:16, *bf16:16, *fp32:16, fp32, i32:any, 128, 128" "cdiv(T, BT)"
  MODULE fla.modules.norm.l2norm KERNEL l2norm_fwd_kernel
)

triton_link_kernels(ops KERNELS ${kernels} ARCHS 90)
