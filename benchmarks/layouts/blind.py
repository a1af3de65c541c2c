"""Calls that were written without sight of how variants are chosen, or of which ones they get.

They stay a blind test only while the analysis is not changed for their sake.
"""

from functools import partial
from itertools import accumulate

import torch

from . import blind_kernels as kernels
from .case_list import CaseList
from .held_out import randn
from .held_out_2 import randint

CASES = CaseList()
called_with = CASES.called_with


def sequences(count, longest):
    """Where each of some unequal sequences starts, then where the last ends; and that end as a number."""
    starts = [0, *accumulate(longest - i * 389 % (longest * 3 // 4) for i in range(count))]
    return torch.tensor(starts, dtype=torch.int32, device="cuda"), starts[-1]


@called_with(
    (2048, 4096, 11008, "two linears"),
    (1357, 3584, 9472, "one linear"),
    (7, 4096, 14336, "one linear"),
    (3000, 2048, 5632, "inputs first"),
    (4112, 1024, 2730, "two linears"),
)
def gated_projection(tokens, width, hidden, weights):
    if weights == "two linears":
        gate, up = randn(hidden, width).T, randn(hidden, width).T
    elif weights == "one linear":
        gate, up = randn(2 * hidden, width).T.chunk(2, 1)
    else:
        gate, up = randn(width, 2 * hidden).chunk(2, 1)
    kernels.gated_projection(randn(tokens, width), gate, up)


@called_with(
    (4096, 7168, 2112, "prefill"),
    (1739, 1536, 3072, "scales by column"),
    (24, 2048, 7168, "decode"),
    (2048, 7168, 2048, "input gradient"),
)
def block_scaled_linear(tokens, inputs, outputs, role):
    """DeepSeek-V3's. Quantisers that also serve CUTLASS write the activations' scales by column."""
    x, w = (randn(rows, inputs).to(torch.float8_e4m3fn) for rows in (tokens, outputs))
    scales, groups, blocks = partial(torch.rand, device="cuda"), inputs // 128, (outputs + 127) // 128
    x_scales = scales(groups, tokens).T if role == "scales by column" else scales(tokens, groups)
    # The backward pass has a transposed copy of the weight, but only a view of its scales.
    w_scales = scales(groups, blocks).T if role == "input gradient" else scales(blocks, groups)
    kernels.block_scaled(x, x_scales, w, w_scales)


@called_with(
    (6, 2048, 32, 8, 128, "causal, one projection"),
    (11, 731, 14, 2, 64, "causal, rotated copies"),
    (4, 1564, 16, 16, 80, "image patches, one projection"),
    (48, 384, 12, 12, 64, "encoder, interleaved by head"),
)
def packed_attention(count, longest, heads, kv_heads, dim, form):
    starts, tokens = sequences(count, longest)
    if "interleaved" in form:
        q, k, v = randn(tokens, heads, 3, dim).unbind(2)
    else:
        q, k, v = randn(tokens, heads + 2 * kv_heads, dim).split((heads, kv_heads, kv_heads), 1)
    if "copies" in form:
        q, k = q.contiguous(), k.contiguous()
    kernels.packed_attention(q, k, v, starts, longest, "causal" in form)


@called_with(
    (4, 32, 2048, 128, "merge heads"),
    (64, 12, 197, 64, "transpose keys"),
    (3, 8, 1291, 128, "append to a cache"),
    (2, 16, 1024, 1152, "tokens to video"),
)
def permute(batch, heads, length, dim, role):
    if role == "merge heads":
        kernels.permute(randn(batch, heads, length, dim), randn(batch, length, heads, dim).transpose(1, 2))
    elif role == "transpose keys":
        kernels.permute(randn(batch, length, 3, heads, dim)[:, :, 1].permute(0, 2, 3, 1))
    elif role == "append to a cache":
        cache = randn(batch, heads, 4096, dim)
        kernels.permute(randn(batch, length, heads, dim).transpose(1, 2), cache[:, :, 517 : 517 + length])
    else:  # the heads are frames
        kernels.permute(randn(batch, heads, length, dim).mT, randn(batch, dim, heads, length).transpose(1, 2))


@called_with(
    (8, 256, 128, 128, "NCHW"),
    (4, 256, 100, 167, "NCHW"),
    (4, 256, 200, 304, "NHWC"),
    (32, 88, 80, 80, "NHWC"),
)
def feature_pyramid(batch, channels, height, width, layout):
    form = torch.channels_last if layout == "NHWC" else torch.contiguous_format
    coarse, skip = (
        randn(batch, channels, *size, dtype=torch.float16).contiguous(memory_format=form)
        for size in (((height + 1) // 2, (width + 1) // 2), (height, width))
    )
    kernels.upsample_add(coarse, skip)


@called_with(
    (32, 80, 64, 128, 1, "Mamba-2"),
    (13, 128, 64, 128, 8, "Mamba-2"),
    (96, 24, 64, 128, 1, "Mamba-2"),
    (64, 1, 5120, 16, 1, "Mamba"),
)
def state_space_decode(batch, heads, dim, size, groups, model):
    width, shared = heads * dim, groups * size
    if model == "Mamba":
        x, dt, decay = randn(batch, width), randn(batch, 1, dim), -torch.rand(1, dim, size, device="cuda")
        _, b, c = randn(batch, width // 32 + 2 * size).split((width // 32, size, size), 1)
    else:  # a head has one step and one decay, and the steps end the input projection
        x, b, c = randn(batch, width + 2 * shared).split((width, shared, shared), 1)
        dt = randn(batch, 2 * width + 2 * shared + heads)[:, -heads:, None].expand(batch, heads, dim)
        decay = (-torch.rand(heads, 1, 1, device="cuda")).expand(heads, dim, size)
    state = randn(batch, heads, dim, size, dtype=torch.float32)
    b, c = (each.view(batch, groups, size) for each in (b, c))
    kernels.state_step(state, x.view(batch, heads, dim), dt, decay, b, c)


@called_with(
    (64, 512, 1024, "whole"),
    (256, 83, 384, "whole"),
    (128, 256, 1280, "after a class token"),
    (64, 301, 1536, "channels first"),
)
def mean_pooling(batch, length, width, view):
    """Of text, image and speaker embeddings."""
    if view == "channels first":
        x = randn(batch, width, length).mT
    else:
        x = randn(batch, length + (view != "whole"), width)[:, -length:]
    kept = torch.arange(length, device="cuda") < randint(length // 2, length + 1, batch, 1)
    kernels.masked_mean(x, kept.long())


@called_with((4096, 8192), (2471, 5504), (1500, 2730))
def liger_poly_norm(tokens, width):
    from liger_kernel.ops.poly_norm import poly_norm_backward, poly_norm_forward

    weight = randn(3)
    y, x, rstd, block, warps = poly_norm_forward(randn(tokens, width), weight, randn(1))
    poly_norm_backward(torch.randn_like(y), x, weight, rstd, block, warps, in_place=False)


@called_with((1024, 32000, "float32"), (1022, 50257, "bfloat16"), (317, 151936, "bfloat16"))
def liger_total_variation(tokens, vocabulary, dtype):
    from liger_kernel.ops.tvd import tv_distance_forward_triton

    p, q = (randn(tokens, vocabulary, dtype=getattr(torch, dtype)).softmax(1) for _ in range(2))
    tv_distance_forward_triton(p, q, None, "batchmean", -100, False)


@called_with((4, 128, 256, 151936, True), (8, 93, 411, 32000, True), (4, 61, 500, 50257, False))
def liger_log_probabilities(batch, prompt, completion, vocabulary, masked):
    """Of the sampled tokens in GRPO. The ids and the mask cover the prompt too, and Liger slices them."""
    from liger_kernel.ops.grpo_loss import fused_selective_log_softmax

    length = prompt + completion
    mask = torch.arange(length, device="cuda") < randint(length * 3 // 4, length + 1, batch, 1)
    logits, ids = randn(batch, completion + 1, vocabulary), randint(0, vocabulary, batch, length)
    fused_selective_log_softmax(logits, ids, 0.9, mask.long() if masked else None)


@called_with((8192, 2048, "two linears"), (5996, 1024, "halves"), (2603, 4096, "after queries, keys and values"))
def fla_sigmoid_gate(tokens, width, source):
    """A Conformer's GLU, or the gate on the output of attention."""
    from fla.modules.activations.ops import sigmoidglu_fwd

    if source == "halves":
        x, gate = randn(tokens, 2 * width).chunk(2, 1)
    else:
        before = 0 if source == "two linears" else width + 1024
        x, gate = randn(tokens, width), randn(tokens, before + width)[:, before:]
    sigmoidglu_fwd(gate, x)


@called_with((128, 1, 32), (19, 1, 40), (8, 47, 12))
def fla_rwkv7(batch, length, heads):
    from fla.ops.rwkv7.fused_recurrent import fused_recurrent_rwkv7_fwd

    r, w, k, v, removed, rate = (randn(batch, length, heads, 64) for _ in range(6))
    state = randn(batch, heads, 64, 64, dtype=torch.float32)
    # Keys of about unit length and decays under one keep the state bounded.
    fused_recurrent_rwkv7_fwd(r, -0.6 * w.sigmoid(), k, v, removed / 8, rate.sigmoid(), 1.0, state, True)


@called_with((8, 2048, 2048, "right"), (21, 613, 2560, "left"), (64, 450, 312, "right"))
def fla_pad_sequences(count, longest, width, side):
    from fla.ops.utils.pack import unpack_sequence_fwdbwd

    starts, tokens = sequences(count, longest)
    unpack_sequence_fwdbwd(randn(tokens, width), starts, side, (count, longest, width))


def cases():
    return CASES
