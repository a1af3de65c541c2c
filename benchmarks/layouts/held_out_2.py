"""More calls that were written without sight of how variants are chosen, and that have since led to changes."""

import torch

from . import held_out_2_kernels as kernels
from .case_list import CaseList
from .held_out import randn

CASES = CaseList()
called_with = CASES.called_with


def randint(low, high, *shape, dtype=torch.int64):
    return torch.randint(low, high, shape, device="cuda", dtype=dtype)


def image(batch, channels, side, layout):
    if layout == "NCHW":
        return randn(batch, channels, side, side)
    return randn(batch, side, side, channels).permute(0, 3, 1, 2)


@called_with(
    (4096, 2048, 1536, "forward"),
    (4096, 2048, 1536, "input gradient"),
    (1777, 2880, 2880, "forward"),
    (1777, 2048, 2816, "int8"),
    (37, 4096, 1408, "int8"),
    (1, 7168, 2048, "forward"),
)
def experts(tokens, inputs, outputs, role):
    """Each token goes to 8 of 32 experts."""
    active, block = min(32, 8 * tokens), 64 if tokens > 256 else 16
    each = 8 * tokens // active
    routed = torch.nn.functional.pad(randint(0, tokens, active, each), (0, -each % block), value=tokens).view(-1, block)
    owners = torch.arange(len(routed), device="cuda") // (len(routed) // active)
    if role == "int8":
        weight, scales = randint(-127, 128, 32, outputs, inputs, dtype=torch.int8), randn(32, outputs)
    else:
        weight, scales = randn(32, outputs, inputs), None
    x, weight = (randn(tokens, outputs), weight) if role == "input gradient" else (randn(tokens, inputs), weight.mT)
    kernels.experts(x, weight, scales, routed.int(), owners)


@called_with(
    (128, 128, 28, 3, 1, "NHWC"),
    (128, 128, 28, 3, 1, "NCHW"),
    (3, 64, 224, 7, 2, "NHWC"),
    (232, 232, 14, 1, 1, "NHWC"),
    (256, 1024, 14, 1, 1, "NCHW"),
    (256, 255, 52, 1, 1, "NHWC"),
)
def conv2d(channels, filters, side, window, step, layout):
    x, weight = image(64, channels, side, layout), image(filters, channels, window, layout)
    kernels.conv2d(x, weight, image(64, filters, side // step, layout), step)


@called_with(
    (8, 16, 512, 512, 64, "relative"),
    (512, 6, 49, 49, 32, "by head"),
    (4, 8, 4096, 77, 40, "padding"),
    (8, 16, 729, 729, 72, "padding"),
    (32, 20, 1, 1500, 64, "padding"),
    (2, 32, 300, 1324, 128, "of a longer cache"),
)
def attention(batch, heads, queries, keys, dim, bias):
    if queries == keys:
        q, k, v = randn(batch, keys, 3, heads, dim).permute(2, 0, 3, 1, 4)
    else:
        q = randn(batch, queries, heads, dim).transpose(1, 2)
        k, v = randn(2, batch, heads, 2048 if "cache" in bias else keys, dim)[:, :, :, :keys]
    biases = {
        "relative": lambda: randn(queries, keys, heads).permute(2, 0, 1),  # as an embedding lookup leaves it
        "by head": lambda: randn(heads, queries, keys),
        "padding": lambda: randn(batch, 1, 1, keys),
        "of a longer cache": lambda: randn(batch, 1, queries, 2048)[..., :keys],
    }
    kernels.biased_attention(q, k, v, biases[bias]())


@called_with(
    (4096, 7168, "whole"), (4096, 7168, "transposed"), (2731, 7168, "transposed"), (6007, 2112, "first 1536 columns")
)
def quantise(tokens, width, view):
    x = randn(tokens, width)
    kernels.quantise({"whole": x, "transposed": x.T, "first 1536 columns": x[:, :1536]}[view])


@called_with((4096 * 4096, 0), (124_439_808 // 7, 0), (3072 * 768, 50257))
def adam(count, offset):
    """The model's weights and gradients lie in flat buckets, and the optimiser's state in tensors of its own."""
    weight, mean, square = (torch.rand(count, device="cuda") for _ in range(3))
    grad, rounded = (randn(offset + count)[offset:] for _ in range(2))
    kernels.adam(weight, grad, mean, square, rounded)


@called_with((256, 56, 0, "NCHW"), (256, 56, 0, "NHWC"), (2048, 7, 0, "NCHW"), (116, 28, 116, "NHWC"))
def batch_norm(channels, side, joined, layout):
    """The gradient is a slice where the output was concatenated with `joined` more channels."""
    kernels.batch_norm_sums(image(128, channels, side, layout), image(128, joined + channels, side, layout)[:, joined:])


@called_with((8192, 3584), (1357, 2880))
def liger_add_rms_norm(tokens, width):
    from liger_kernel.ops.fused_add_rms_norm import fused_add_rms_norm_backward, fused_add_rms_norm_forward

    x, residual, dy, d_residual = (randn(tokens, width) for _ in range(4))
    weight = randn(width)
    _, total, rstd, *settings, mode = fused_add_rms_norm_forward(x, residual, weight, 1e-6, 0.0, "llama")
    fused_add_rms_norm_backward(dy, d_residual, total, weight, rstd, 0.0, mode, *settings, in_place=False)


@called_with((1024, 151936, 151936), (2047, 30522, 30522), (1500, 51865, 51968), (4096, 21843, 21843))
def liger_cross_entropy(tokens, classes, padded):
    from liger_kernel.ops.cross_entropy import cross_entropy_forward

    logits = randn(tokens, padded)[:, :classes].requires_grad_()
    cross_entropy_forward(logits, randint(0, classes, tokens), None, -100, 0.0, 0.0, "mean", None, False)


@called_with((2048, 2560, 6912, False), (1, 6912, 2560, False), (911, 2560, 3840, True), (24, 2560, 6912, True))
def liger_ternary_linear(tokens, inputs, outputs, transposed):
    from liger_kernel.ops.experimental.mm_int8int2 import matmul

    packed = randint(0, 256, inputs // 4, outputs, dtype=torch.uint8)
    matmul(randint(-127, 128, tokens, inputs, dtype=torch.int8), packed.T.contiguous().T if transposed else packed)


@called_with((2, 2048), (96, 1))
def liger_llama4_rope(batch, length):
    from liger_kernel.ops.llama4_rope import llama4_rope_forward

    angles = randn(length, 64, dtype=torch.float32)
    turns = torch.stack((angles.cos(), angles.sin()), -1)
    llama4_rope_forward(randn(batch, length, 40, 128), randn(batch, length, 8, 128), turns)


@called_with((24, 1025, 1152))
def liger_dynamic_tanh(batch, length, width):
    from liger_kernel.ops.dyt import liger_dyt_fwd

    liger_dyt_fwd(randn(batch, length, width), randn(1), randn(width), randn(width))


@called_with((8192, 4096, 8512, 4096), (3003, 1536, 3352, 1536), (2048, 8192, 18560, 1024))
def fla_gated_norm(tokens, width, projection, group):
    """Mamba-2's, whose gate is the start of the input projection."""
    from fla.modules.norm.layernorm_gated import layer_norm_bwd, layer_norm_fwd

    x, weight = randn(tokens, width), randn(width)
    how = {"z": randn(tokens, projection)[:, :width], "group_size": group, "is_rms_norm": True}
    out, mean, rstd = layer_norm_fwd(x, weight, None, 1e-5, norm_before_gate=False, **how)
    layer_norm_bwd(torch.randn_like(out), x, weight, None, 1e-5, mean, rstd, norm_before_gate=False, **how)


@called_with((4096, 14336), (2570, 2730), (1111, 3420))
def fla_swiglu(tokens, width):
    from fla.modules.activations.ops import swiglu_fwd, swiglu_fwdbwd

    gate, up = randn(tokens, 2 * width).chunk(2, -1)
    swiglu_fwdbwd(gate, up, torch.randn_like(swiglu_fwd(gate, up)))


@called_with((256, 8192, 8192), (75, 1792, 3352))
def fla_conv_decode(batch, width, projection):
    from fla.modules.causal_conv1d.ops import causal_conv1d_update

    x = randn(batch, 1, projection)[..., :width]
    causal_conv1d_update(x, randn(batch, width, 4), None, randn(width, 4), randn(width), "silu")


@called_with((2048, "last", "last"), (1500, "first", "first"), (1024, "first", "last"))
def fla_conv_backward(length, channels, gradient_channels):
    from fla.modules.causal_conv1d.ops import causal_conv1d_bwd

    x, dy = (
        randn(4, length, 2560) if each == "last" else randn(4, 2560, length).mT
        for each in (channels, gradient_channels)
    )
    causal_conv1d_bwd(x, dy, None, randn(2560, 4))


@called_with((2, 1999, 128), (8, 1024, 64))
def fla_attention(batch, length, dim):
    from fla.ops.attn.parallel import parallel_attn_bwd, parallel_attn_fwd

    q, k, v = (randn(batch, length, heads, dim) for heads in (16, 4, 4))
    out, lse = parallel_attn_fwd(q, k, v, None, None, dim**-0.5)
    parallel_attn_bwd(q, k, v, out, None, lse, torch.randn_like(out), scale=dim**-0.5)


def cases():
    return CASES
