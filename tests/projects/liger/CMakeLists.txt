# Kernels of the installed liger-kernel, for a model shaped like Llama 3 8B. The rules follow its Python launchers.
cmake_minimum_required(VERSION 3.23)
project(liger C)
find_package(TritonAOT CONFIG REQUIRED)

set(warps "16 if BLOCK_SIZE >= 8192 else 8 if BLOCK_SIZE >= 2048 else 4")

# To save time, 80 gets only the commonest forms.
set(casting_forms "elementwise_affine or casting_mode == 0" "arch == 90 or elementwise_affine and casting_mode == 0")
set(casting_choices "T=bf16" "R=fp32|bf16" "casting_mode=0|1|-1")
set(casting_rules "R=T if casting_mode == -1 else fp32" "elementwise_affine=W_ptr is not None")
triton_add_kernel(
  rms_norm_forward
  MODULE liger_kernel.ops.rms_norm
  KERNEL _rms_norm_forward_kernel
  SIGNATURE "*_ptr=*T, W_ptr=*T|None, RSTD_ptr=*R, eps=fp32, offset=fp32, *=i32"
  CHOICES ${casting_choices} "BLOCK_SIZE=4096"
  HEURISTICS ${casting_rules} "BLOCK_SIZE=next_power_of_2(n_cols)"
  WHERE ${casting_forms}
  EXTRA_ARGS n_rows=i32
  GRID n_rows
  NUM_WARPS "${warps}"
)
# The caller passes the grid, since it gives dW one row for each program.
triton_add_kernel(
  rms_norm_backward
  MODULE liger_kernel.ops.rms_norm
  KERNEL _rms_norm_backward_kernel
  SIGNATURE "*_ptr=*T, W_ptr=*T|None, RSTD_ptr=*R, dW_ptr=*fp32|None, offset=fp32, *=i32"
  CHOICES ${casting_choices} "BLOCK_SIZE=4096"
  HEURISTICS ${casting_rules} "BLOCK_SIZE=next_power_of_2(n_cols)" "X_dtype=T" "COMPUTE_DW=dW_ptr is not None"
  WHERE ${casting_forms} "COMPUTE_DW == elementwise_affine"
  NUM_WARPS "${warps}"
)

# Built twice: the plain loss, and with every extra at once.
triton_add_kernel(
  cross_entropy
  MODULE liger_kernel.ops.cross_entropy
  KERNEL liger_cross_entropy_kernel
  SIGNATURE "X_ptr=*bf16, Y_ptr=*i64, loss_ptr=*fp32, *_ptr=*fp32|None, predicted_tokens_ptr=*i64|None, softcap=fp32|None,
     sum_non_ignore_weight=fp32, weight_sum=fp32, *=i32, reduction='mean', HAS_GRADIENTS=True"
  CHOICES "lse_square_scale=0.0|1e-4" "label_smoothing=0.0|0.1" "BLOCK_SIZE=32768"
  HEURISTICS
    "BLOCK_SIZE=min(32768, next_power_of_2(n_cols))"
    "HAS_WEIGHT=weight_ptr is not None"
    "HAS_SOFTCAPPING=softcap is not None"
    "RETURN_Z_LOSS=z_loss_ptr is not None"
    "RETURN_TOKEN_ACCURACY=token_accuracy_ptr is not None"
    "RETURN_PREDICTED_TOKENS=predicted_tokens_ptr is not None"
  WHERE
    "HAS_WEIGHT == HAS_SOFTCAPPING == RETURN_Z_LOSS == RETURN_TOKEN_ACCURACY == RETURN_PREDICTED_TOKENS"
    "HAS_WEIGHT == (lse_square_scale > 0) == (label_smoothing > 0)"
    "arch == 90 or not HAS_WEIGHT"
  EXTRA_ARGS n_rows=i32
  GRID n_rows
  NUM_WARPS 32
)

# The kernel never reads bs.
triton_add_kernel(
  rope
  MODULE liger_kernel.ops.rope
  KERNEL _triton_rope
  SIGNATURE "*_stride=i32, sl=i32, *=*bf16, bs=1, cos_bs=1, n_qh=32, n_kh=8, hd=128, rd=128"
  CHOICES "BACKWARD_PASS=False|True"
  HEURISTICS
    "pad_n_qh=next_power_of_2(n_qh)"
    "pad_n_kh=next_power_of_2(n_kh)"
    "pad_hd=next_power_of_2(hd)"
    "pad_rd=next_power_of_2(rd)"
    "BLOCK_SIZE=max(pad_n_qh, pad_n_kh)"
  EXTRA_ARGS n_rows=i32
  GRID n_rows
)

foreach(pass forward backward)
  triton_add_kernel(
    swiglu_${pass}
    MODULE liger_kernel.ops.swiglu
    KERNEL _swiglu_${pass}_kernel
    SIGNATURE "*_ptr=*bf16, stride=i32, gate_multiplier=fp32"
    CHOICES "n_cols=14336|1001"
    HEURISTICS "BLOCK_SIZE=next_power_of_2(n_cols)"
    EXTRA_ARGS n_rows=i32
    GRID n_rows
    NUM_WARPS "${warps}"
  )
endforeach()

triton_link_kernels(
  ops
  KERNELS rms_norm_forward rms_norm_backward cross_entropy rope swiglu_forward swiglu_backward
  ARCHS 80 90
)
