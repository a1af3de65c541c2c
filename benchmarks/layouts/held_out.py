"""Calls that were written without sight of how variants are chosen. Every launch that a function makes is timed.

They are no longer held out: the analysis was changed after three of them had run slower than the JIT.
"""

from functools import partial

import torch

from . import held_out_kernels as kernels


def randn(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, device="cuda", dtype=dtype)


def linear(tokens, inputs, outputs, role):
    x, weight, grad = randn(tokens, inputs), randn(outputs, inputs), randn(tokens, outputs)
    if role == "residual":
        kernels.scaled_gemm(x, weight.T, randn(tokens, outputs))
    elif role == "bias":
        kernels.scaled_gemm(x, weight.T, randn(outputs))
    elif role == "input gradient":
        kernels.scaled_gemm(grad, weight, randn(tokens, inputs))
    else:
        kernels.scaled_gemm(grad.T, x, randn(outputs, inputs))


def fp8_linear(tokens, inputs, outputs):
    x, weight = (randn(rows, inputs).to(torch.float8_e4m3fn) for rows in (tokens, outputs))
    scales = (randn(size, dtype=torch.float32) for size in (tokens, outputs))
    kernels.scaled_gemm(x, weight.T, randn(tokens, outputs), *scales)


def linears():
    for case in (
        (2048, 4096, 4096, "residual"),
        (16 * 257, 1024, 4096, "bias"),
        (3001, 3584, 4608, "input gradient"),
        (3001, 3584, 4608, "weight gradient"),
        (1024, 768, 50257, "bias"),
    ):
        yield "linear {}x{}x{} {}".format(*case), partial(linear, *case)
    for case in ((1, 4096, 14336), (117, 14336, 4096), (4096, 5120, 5120)):
        yield "fp8 linear {}x{}x{}".format(*case), partial(fp8_linear, *case)


def decode(batch, heads, kv_heads, length, page_size, layout):
    pages_each = -(-length // page_size)
    pages = batch * pages_each
    q = randn(batch, heads + 2 * kv_heads, 128)[:, :heads]  # a slice of the fused projection
    if layout == "NHD":
        keys, values = randn(pages, 2, page_size, kv_heads, 128).unbind(1)
    elif layout == "HND":
        keys, values = randn(2, pages, kv_heads, page_size, 128).transpose(2, 3).unbind(0)
    else:
        keys = randn(pages, kv_heads, 128, page_size).permute(0, 3, 1, 2)
        values = randn(pages, kv_heads, page_size, 128).transpose(1, 2)
    table = torch.randperm(pages, device="cuda", dtype=torch.int32).view(batch, pages_each)
    lengths = torch.randint(length // 2, length + 1, (batch,), device="cuda", dtype=torch.int32)
    kernels.paged_decode(q, keys, values, table, lengths)


def decodes():
    for case in (
        (32, 32, 8, 2048, 16, "NHD"),
        (53, 28, 4, 1500, 16, "HND"),
        (64, 8, 1, 3000, 1, "NHD"),
        (12, 32, 32, 700, 32, "HND"),
        (32, 64, 8, 1024, 64, "transposed keys"),
    ):
        yield "decode batch {} heads {}/{} length {} page {} {}".format(*case), partial(decode, *case)


def depthwise(channels, side, step, layout):
    if layout == "NCHW":
        x, weight = randn(32, channels, side, side), randn(channels, 3, 3)
    else:
        x, weight = randn(32, side, side, channels).permute(0, 3, 1, 2), randn(3, 3, channels).permute(2, 0, 1)
    kernels.depthwise(x, weight, step)


def convolutions():
    for case in ((144, 56, 1, "NHWC"), (96, 112, 2, "NHWC"), (72, 56, 1, "NHWC"), (192, 28, 1, "NCHW")):
        yield "depthwise channels {} side {} step {} {}".format(*case), partial(depthwise, *case)


def bags(count, bag_size, dim, layout):
    table = randn(200_000, dim, dtype=torch.float32)
    if layout == "plain":
        ids, out = torch.randint(len(table), (count, bag_size), device="cuda"), table.new_empty(count, dim)
    else:
        ids = torch.randint(len(table), (bag_size, count), device="cuda").T
        out = table.new_empty(count, 13 + dim)[:, 13:]
    kernels.embedding_bag(table, ids, out)


def bias_gradient(rows, cols, view):
    kernels.column_sum(view(randn(rows, cols)))


def reductions():
    for case in ((8192, 32, 128, "plain"), (4096, 50, 300, "plain"), (8192, 20, 64, "after dense features")):
        yield "embedding bag {}x{} dim {} {}".format(*case), partial(bags, *case)
    yield "column sum 16384x4096", partial(bias_gradient, 16384, 4096, lambda x: x)
    yield "column sum of a third of qkv", partial(bias_gradient, 64 * 577, 3072, lambda x: x[:, 1024:2048])
    yield "column sum 32768x1000", partial(bias_gradient, 32768, 1000, lambda x: x)
    yield "column sum transposed", partial(bias_gradient, 2560, 12000, lambda x: x.T)


def softmax(*shape):
    from liger_kernel.ops.softmax import _softmax_backward, _softmax_forward

    _softmax_backward(randn(*shape), *_softmax_forward(randn(*shape)))


def group_norm(batch, channels, side):
    from liger_kernel.ops.group_norm import group_norm_forward

    group_norm_forward(randn(batch, channels, side, side), channels, 32, randn(channels), randn(channels), 1e-5)


def geglu(tokens):
    from liger_kernel.ops.geglu import geglu_backward, geglu_forward

    gate, up, out = geglu_forward(randn(tokens, 6912), randn(tokens, 6912))
    geglu_backward(gate, up, torch.randn_like(out))


def distillation(tokens, vocabulary, padded):
    from liger_kernel.ops.kl_div import kldiv_forward_triton

    student = randn(tokens, padded)[:, :vocabulary]
    teacher = torch.rand((tokens, vocabulary), device="cuda")
    kldiv_forward_triton(student, teacher, False, "batchmean", 1e-10)


def liger():
    for shape in ((2, 16, 1024, 1024), (4, 16, 577, 577), (16384, 1000)):
        yield f"liger softmax {shape}", partial(softmax, *shape)
    for case in ((16, 1280, 14), (32, 256, 28), (16, 320, 25)):
        yield "liger group norm batch {} channels {} side {}".format(*case), partial(group_norm, *case)
    for tokens in (4096, 1531):
        yield f"liger geglu {tokens}x6912", partial(geglu, tokens)
    for case in ((512, 128256, 128256), (1024, 50257, 50304), (1023, 32000, 32000), (400, 151665, 151936)):
        yield "liger kl_div {}x{} in rows of {}".format(*case), partial(distillation, *case)


def hgrn(batch, length):
    from fla.ops.hgrn.fused_recurrent import fused_recurrent_hgrn_bwd, fused_recurrent_hgrn_fwd

    x, gate = randn(batch, length, 2048), -randn(batch, length, 2048).abs()
    out, _ = fused_recurrent_hgrn_fwd(x, gate)
    fused_recurrent_hgrn_bwd(gate, out, torch.randn_like(out))


def gated_delta(batch, length):
    from fla.ops.gated_delta_rule.fused_recurrent import fused_recurrent_gated_delta_rule_fwd

    fused_recurrent_gated_delta_rule_fwd(
        *(randn(batch, length, heads, 128) for heads in (16, 16, 32)),
        g=-randn(batch, length, 32, dtype=torch.float32).abs(),
        beta=randn(batch, length, 32).sigmoid(),
        scale=128**-0.5,
        initial_state=randn(batch, 32, 128, 128, dtype=torch.float32),
        output_final_state=True,
        use_qk_l2norm_in_kernel=True,
    )


def fla():
    for case in ((8, 512), (3, 333)):
        yield "fla hgrn {}x{}".format(*case), partial(hgrn, *case)
    for case in ((64, 1), (19, 4), (1, 61)):
        yield "fla gated delta rule {}x{}".format(*case), partial(gated_delta, *case)


def cases():
    for group in (linears, decodes, convolutions, reductions, liger, fla):
        yield from group()
