"""More calls that were written without sight of how variants are chosen, and that have since led to changes."""

import torch

from . import held_out_3_kernels as kernels
from .case_list import CaseList
from .held_out import randn
from .held_out_2 import randint

CASES = CaseList()
called_with = CASES.called_with


@called_with((192, "queries"), (1843, "values"))
def latent_attention(tokens, side):
    """DeepSeek's, which takes queries into the latent space and results out of it with halves of one weight."""
    for_keys, for_values = randn(128, 256, 512).chunk(2, 1)
    if side == "queries":
        kernels.bmm(randn(tokens, 128, 192)[..., :128].transpose(0, 1), for_keys)
    else:
        kernels.bmm(randn(128, tokens, 512), for_values.mT, randn(tokens, 128, 128).transpose(0, 1))


@called_with((8, 1024, 2048, 1024, "forward"), (16, 328, 2048, 1408, "weight gradient"))
def batched_experts(experts, capacity, inputs, outputs, role):
    x = randn(experts, capacity, inputs)
    if role == "forward":
        kernels.bmm(x, randn(experts, inputs, outputs))
    else:
        kernels.bmm(x.mT, randn(experts, capacity, outputs))


@called_with((768, 197, 64))
def attention_scores(heads, length, dim):
    kernels.bmm(randn(heads, length, dim), randn(heads, length, dim).mT)


@called_with(
    (48, 14336, 64, "forward"),
    (3217, 4096, 16, "forward"),
    (4096, 4096, 32, "input gradient"),
    (3217, 3584, 8, "weight gradient"),
)
def lora(tokens, width, rank, role):
    if role == "forward":
        kernels.split_k(randn(tokens, width), randn(rank, width).T, 2.0)
    elif role == "input gradient":  # of the queries' adapter, from the gradient of a fused projection
        kernels.split_k(randn(tokens, width + 2048)[:, :width], randn(width, rank), 2.0)
    else:
        kernels.split_k(randn(tokens, rank).T, randn(tokens, width), 2.0)


@called_with(
    (8192, 32, 8, 128, "slots first"),
    (3571, 28, 4, 128, "heads first"),
    (1203, 32, 32, 96, "slots first"),
    (512, 32, 32, 80, "heads first"),
)
def cache_write(tokens, heads, kv_heads, dim, layout):
    """Keys and values are slices of one projection, and go to pages of 16 slots."""
    _, k, v = randn(tokens, heads + 2 * kv_heads, dim).split((heads, kv_heads, kv_heads), 1)
    if layout == "slots first":
        caches = randn(2, 1024, 16, kv_heads, dim).unbind(0)
    else:
        caches = randn(1024, 2, kv_heads, 16, dim).transpose(2, 3).unbind(1)
    # The slots differ, so that the result does not depend on the order of writes.
    kernels.cache_write(k, v, *caches, torch.arange(tokens, device="cuda") * 37 % (1024 * 16))


@called_with(
    (64, 64, 112, 3, 2, 1, 0, "NHWC"),
    (32, 128, 112, 2, 2, 0, 0, "NCHW"),
    (64, 288, 35, 3, 2, 0, 480, "NCHW"),
    (32, 256, 20, 5, 1, 2, 768, "NHWC"),
)
def max_pool(batch, channels, side, window, step, pad, joined, layout):
    """Inception and YOLO concatenate the result with `joined` more channels, so it is written to a slice."""
    form = torch.channels_last if layout == "NHWC" else torch.contiguous_format
    pooled = (side + 2 * pad - window) // step + 1
    x = randn(batch, channels, side, side, dtype=torch.float16).contiguous(memory_format=form)
    y = randn(batch, joined + channels, pooled, pooled, dtype=torch.float16).contiguous(memory_format=form)
    kernels.max_pool(x, y[:, joined:], window, step, pad)


@called_with((4, 19, 512, 1024), (8, 21, 513, 513), (16, 150, 128, 128), (64, 16, 4, 8400))
def class_softmax(batch, classes, height, width):
    """Of segmentation maps, and of the bins of a detector's box edges."""
    kernels.middle_softmax(randn(batch, classes, height, width))


@called_with(
    (8, 2048, 2048, 32000, "shifted ids"),
    (32, 173, 192, 178, "channels first"),
    (4, 611, 4096, 32064, "after an image"),
    (256, 200, 50, 26744, "whole"),
)
def embedding_backward(batch, length, width, vocabulary, view):
    ids = randint(0, vocabulary, batch, length + (view == "shifted ids"))[:, :length]
    if view == "channels first":
        dy = randn(batch, width, length).mT
    elif view == "after an image":
        dy = randn(batch, 576 + length, width)[:, 576:]
    else:
        dy = randn(batch, length, width)
    kernels.embedding_backward(dy, ids, vocabulary)


@called_with((16384, 128, 8, "float32"), (11903, 60, 4, "bfloat16"), (8192, 160, 6, "bfloat16"))
def top_k_gate(tokens, experts, top, dtype):
    kernels.top_k_gate(randn(tokens, experts, dtype=getattr(torch, dtype)), top)


@called_with((2, 2048, 28, 4, "forward"), (3, 1381, 16, 2, "forward"), (3, 1381, 16, 2, "backward"))
def liger_multimodal_rope(batch, length, heads, kv_heads, role):
    from liger_kernel.ops.qwen2vl_mrope import qwen2vl_mrope_backward, qwen2vl_mrope_forward

    q, k = (randn(batch, length, each, 128).transpose(1, 2) for each in (heads, kv_heads))
    angles = randn(3, batch, length, 128)
    rotate = qwen2vl_mrope_forward if role == "forward" else qwen2vl_mrope_backward
    rotate(q, k, angles.cos(), angles.sin(), [16, 24, 24])


@called_with((32, 256, 1152, True), (2, 4429, 1536, False), (1, 4608, 3072, True))
def liger_modulated_norm(batch, length, width, weighted):
    """A diffusion transformer's, whose scale and shift are two of the six chunks of one projection."""
    from liger_kernel.ops.modulated_rms_norm import modulated_rms_norm_backward, modulated_rms_norm_forward

    x, weight = randn(batch, length, width), randn(width) if weighted else None
    shift, scale = randn(batch, 6 * width).chunk(6, 1)[:2]
    y, rstd, block, warps, mode, rows = modulated_rms_norm_forward(x, weight, scale, shift, 1e-6, 0.0, "llama")
    dy = torch.randn_like(y)
    modulated_rms_norm_backward(dy, x, weight, scale, shift, rstd, 0.0, mode, block, warps, rows, in_place=False)


@called_with(
    (4, 2048, 32, 128, 128, "forward"),
    (3, 1499, 32, 80, 32, "backward"),
    (2, 1100, 16, 256, 64, "interleaved"),
    (128, 1, 32, 128, 128, "decode"),
)
def fla_rotary(batch, length, heads, dim, rotated, role):
    from fla.modules.rotary.ops import rotary_embedding_fwdbwd

    x, angles = randn(batch, length, heads, dim), randn(4096, rotated // 2)
    how = {"interleaved": role == "interleaved", "conjugate": role == "backward"}
    rotary_embedding_fwdbwd(x, angles.cos(), angles.sin(), 1337 if role == "decode" else 0, **how)


@called_with((4096, 32000, 32000, "mean"), (2046, 50257, 50257, "mean"), (1531, 50277, 50280, "weighted"))
def fla_cross_entropy(tokens, classes, padded, reduction):
    from fla.modules.fused_cross_entropy.ops import cross_entropy_bwd, cross_entropy_fwd

    logits, target = randn(tokens, padded)[:, :classes], randint(0, classes, tokens)
    lse = cross_entropy_fwd(logits, target)[2]
    # Autograd broadcasts the gradient of a sum.
    dloss = randn(1 if reduction == "mean" else tokens, dtype=torch.float32).expand(tokens)
    cross_entropy_bwd(logits, target, lse, dloss)


@called_with((64, 1, 4, 256, 512, "channel"), (8, 53, 16, 128, 128, "head"), (4, 512, 32, 64, 64, "channel"))
def fla_recurrent(batch, length, heads, key_dim, value_dim, decay_by):
    """Gated linear attention, from the state that earlier tokens left."""
    from fla.ops.common.fused_recurrent import fused_recurrent_fwd

    q, k, v = (randn(batch, length, heads, dim) for dim in (key_dim, key_dim, value_dim))
    name, shape = ("gk", k.shape) if decay_by == "channel" else ("g", k.shape[:3])
    decay = {name: -torch.rand(shape, device="cuda")}
    state = randn(batch, heads, key_dim, value_dim, dtype=torch.float32)
    fused_recurrent_fwd(q, k, v, scale=key_dim**-0.5, initial_state=state, output_final_state=True, **decay)


def cases():
    return CASES
