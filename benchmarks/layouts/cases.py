"""Calls as models make them. Each is a label and a function, and every launch that the function makes is timed."""

from functools import partial

import torch
import triton

from . import kernels


def randn(*shape, dtype=torch.float16):
    return torch.randn(shape, device="cuda", dtype=dtype)


def matrix(rows, cols, transposed):
    return randn(cols, rows).T if transposed else randn(rows, cols)


def matrices(m, n, k, layout):
    return [matrix(*shape, flag == "T") for shape, flag in zip(((m, k), (k, n), (m, n)), layout, strict=True)]


def product(m, n, k, layout, bias=False, tile_width=128):
    a, b, out = matrices(m, n, k, layout)
    kernels.matmul(a, b, randn(n) if bias else None, out, tile_width)


def products():
    """A layout has a letter for each operand and the output: N is row-major, and T transposed."""
    for layout in ("NNN", "NTN", "TNN", "TTN", "NNT", "NTT"):
        yield f"4096 x 4096 x 4096, {layout}", partial(product, 4096, 4096, 4096, layout)
    # A linear layer's three products, for some counts of tokens, outputs and inputs.
    for tokens, outputs, inputs in ((1001, 3072, 768), (1, 4096, 4096), (2048, 50257, 768), (2048, 1024, 1027)):
        label = f"{tokens} tokens, {inputs} to {outputs}"
        yield f"{label}, forward", partial(product, tokens, outputs, inputs, "NTN")
        yield f"{label}, input gradient", partial(product, tokens, inputs, outputs, "NNN")
        yield f"{label}, weight gradient", partial(product, outputs, inputs, tokens, "TNN")
    for sizes in ((2048, 2048, 2044), (2048, 2048, 2042)):
        for layout in ("NNN", "NTN"):
            yield "{} x {} x {}, {}".format(*sizes, layout), partial(product, *sizes, layout)
    yield "with a bias, 77 outputs", partial(product, 8192, 77, 2048, "NTN", bias=True)
    yield "with a bias, 4096 outputs", partial(product, 2048, 4096, 1024, "NTN", bias=True)
    yield "a slice of a fused weight", lambda: kernels.matmul(randn(2048, 1024), randn(1024, 3072)[:, 1024:2048])
    yield (
        "into an odd buffer",
        lambda: kernels.matmul(randn(2048, 2048), randn(2048, 2048), out=randn(2048, 2049)[:, 1:]),
    )
    yield "batched q @ k.T", lambda: kernels.matmul(randn(32, 1000, 128), randn(32, 1000, 128).mT)


def example_product(m, n, k, layout):
    from example_project.kernels import matmul

    a, b, out = matrices(m, n, k, layout)
    matmul[lambda c: (triton.cdiv(m, c["BM"]) * triton.cdiv(n, c["BN"]),)](
        a, b, out, m, n, k, *a.stride(), *b.stride(), *out.stride()
    )


def multiples_of_8():
    for *sizes, layout in (
        (4096, 4096, 4088, "NNN"),
        (4096, 1000, 4096, "NNN"),
        (4096, 4096, 4088, "NTN"),
        (1000, 1000, 4096, "TNN"),
        (2056, 2056, 2056, "NNN"),
    ):
        yield "{} x {} x {}, {}, the example's".format(*sizes, layout), partial(example_product, *sizes, layout)
        for width in (256, 128):
            label = "{} x {} x {}, {}, tiles of 128 x {}".format(*sizes, layout, width)
            yield label, partial(product, *sizes, layout, tile_width=width)


def quantised():
    def call(rows, outputs, transposed):
        packed = torch.randint(0, 256, (2048, outputs), device="cuda", dtype=torch.uint8)
        kernels.int4_matmul(
            randn(rows, 4096), packed.T.contiguous().T if transposed else packed, randn(32, outputs) / 99
        )

    for rows, outputs, transposed in ((1, 4096, False), (16, 11008, True), (1001, 4096, False), (64, 1001, True)):
        yield (
            f"{rows} x {outputs}, {'output' if transposed else 'input'}-major",
            partial(call, rows, outputs, transposed),
        )


def copies():
    def call(rows, cols, layout):
        kernels.copy(matrix(rows, cols, layout[0] == "T"), matrix(rows, cols, layout[1] == "T"))

    for sizes, layouts in (((4096, 4096), "NN NT TN TT"), ((4097, 4096), "NN NT TN"), ((3001, 2999), "NN NT")):
        for layout in layouts.split():
            yield "{} x {}, {}".format(*sizes, layout), partial(call, *sizes, layout)
    yield "every other column", lambda: kernels.copy(randn(4096, 4096)[:, ::2], randn(4096, 2048))
    yield "a window", lambda: kernels.copy(randn(4096, 4096)[3:-3, 3:-13], randn(4090, 4080))


def images():
    def call(shape, *lasts):
        formats = [torch.channels_last if last else torch.contiguous_format for last in lasts]
        kernels.scale_channels(*(randn(*shape).contiguous(memory_format=each) for each in formats))

    for shape in ((32, 128, 64, 64), (32, 256, 55, 55)):
        for lasts in ((False, False), (True, True), (False, True), (True, False)):
            label = " to ".join("channels last" if last else "channels first" for last in lasts)
            yield f"{shape}, {label}", partial(call, shape, *lasts)


def attention():
    for length in (4096, 1001):
        yield f"{length}, heads first", lambda n=length: kernels.attention(*randn(3, 2, 12, n, 64))
        yield (
            f"{length}, packed qkv",
            lambda n=length: kernels.attention(*randn(2, n, 3, 12, 64).permute(2, 0, 3, 1, 4)),
        )
    yield (
        "transposed keys",
        lambda: kernels.attention(randn(2, 12, 2048, 64), randn(2, 12, 64, 2048).mT, randn(2, 12, 2048, 64)),
    )


def both_ways(function, *arguments):
    for each in arguments:
        if isinstance(each, torch.Tensor):
            each.requires_grad_(each.is_floating_point())
    result = function(*arguments)
    result = result[0] if isinstance(result, tuple) else result
    result.backward(torch.randn_like(result))


def liger():
    from liger_kernel.ops import layer_norm, rms_norm, rope, swiglu

    for rows, cols in ((4096, 4096), (1001, 3000), (2048, 2561)):
        x, w = partial(randn, rows, cols, dtype=torch.bfloat16), partial(randn, cols, dtype=torch.bfloat16)
        yield f"{rows} x {cols}", lambda x=x, w=w: both_ways(rms_norm.LigerRMSNormFunction.apply, x(), w(), 1e-6)
        yield (
            f"{rows} x {cols}",
            lambda x=x, w=w: both_ways(layer_norm.LigerLayerNormFunction.apply, x(), w(), w(), 1e-6),
        )
        yield f"{rows} x {cols}", lambda x=x: both_ways(swiglu.LigerSiLUMulFunction.apply, x(), x())
    for length in (2048, 333):
        heads = [lambda n=n, t=length: randn(2, t, n, 128).transpose(1, 2) for n in (32, 8)]
        yield f"{length} tokens", lambda h=heads, t=length: rope.rope_forward(h[0](), h[1](), *randn(2, 1, t, 128) / 4)


def fla():
    from fla.modules.causal_conv1d.ops import causal_conv1d
    from fla.modules.norm.l2norm import l2norm
    from fla.ops.simple_gla import chunk_simple_gla
    from fla.ops.utils.matmul import matmul

    yield "a @ b", lambda: matmul(randn(2048, 2048), randn(2048, 2048))
    yield "x @ W.T", lambda: matmul(randn(1001, 2048), randn(4096, 2048).T)
    yield "batched x.T @ dy", lambda: matmul(randn(4, 777, 1024).mT, randn(777, 1024))
    yield "channels last", lambda: causal_conv1d(randn(4, 2048, 2048), randn(2048, 4), activation="silu")
    yield (
        "a slice of a projection",
        lambda: causal_conv1d(randn(4, 1001, 6144)[..., :2048], randn(2048, 4), activation="silu"),
    )
    yield "channels first", lambda: causal_conv1d(randn(4, 2048, 2048).mT, randn(2048, 4), activation="silu")
    for length in (2048, 1001):
        heads = partial(randn, 4, length, 16, 128, dtype=torch.bfloat16)
        gates = partial(torch.full, (4, length, 16), -0.1, device="cuda")
        yield f"{length} tokens", lambda h=heads: both_ways(l2norm, h())
        yield f"{length} tokens", lambda h=heads, g=gates: chunk_simple_gla(h(), h(), h(), g())


def cases():
    for group in (products, quantised, copies, images, attention, liger, fla):
        yield from group()
