"""The launches that estimate_speed.py times: those of projects/estimate's kernels, and of unedited kernels of fla."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from fla.modules.norm.l2norm import l2norm_fwd_kernel
from fla.ops.common.chunk_delta_h import chunk_gated_delta_rule_fwd_kernel_h_blockdim64 as delta_kernel_h
from fla.ops.common.chunk_h import chunk_fwd_kernel_h
from fla.ops.common.chunk_o import chunk_fwd_kernel_o
from fla.ops.common.chunk_scaled_dot_kkt import chunk_scaled_dot_kkt_fwd_kernel
from support.projects import REPOSITORY
from support.remote import import_file
from triton import cdiv

kernels = import_file(str(REPOSITORY / "benchmarks/projects/estimate/kernels.py"))

# No timing of these was seen while the model was made. Keep it so.
HELD_OUT = ("int4_matmul", "column_sum", "fla_delta_h")
HEADS, WIDTH, CHUNK = 8, 128, 64
F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32


@dataclass
class Launch:
    name: str  # of the library's function
    shape: str
    kernel: object
    arguments: dict
    grid: Callable  # of the arguments and the config
    extra: dict = field(default_factory=dict)  # the C function's extra arguments


def launches(device="cuda"):
    def tensor(*shape, dtype=F16):
        values = torch.empty(math.prod(shape), device=device, dtype=dtype)
        return values.normal_(std=0.1) if dtype.is_floating_point else values.random_(0, 127)

    for source in (products, attentions, rows_and_elements, linear_attentions):
        yield from source(tensor)


def ours(name, shape, grid, *values, function=None, **constants):
    kernel = getattr(kernels, name)
    arguments = dict(zip(kernel.arg_names, values, strict=False)) | constants
    return Launch(function or name, " x ".join(map(str, shape)), kernel, arguments, grid)


def products(tensor):
    def tiles(m):
        return cdiv(m["M"], m["BM"]) * cdiv(m["N"], m["BN"]), m.get("SPLIT", 1)

    layers = [(1, 4096, 4096), (16, 11008, 4096), (64, 2048, 8192), (200, 4096, 1024), (512, 512, 512)]
    layers += [(1000, 4096, 4096), (4096, 4096, 4096)]
    for shape in [*layers, (128, 128, 128), (2048, 768, 3072), (8192, 8192, 256), (16384, 64, 1024), (8, 32000, 2048)]:
        m, n, k = shape
        yield ours("matmul", shape, tiles, tensor(m, k), tensor(k, n), tensor(m, n), *shape)
    for shape in layers:
        m, n, k = shape
        a, c = tensor(m, k), tensor(m, n)
        yield ours("int8_linear", shape, tiles, a, tensor(n, k, dtype=torch.int8), tensor(n), c, *shape)
        yield ours("int4_matmul", shape, tiles, a, tensor(k // 8, n, dtype=torch.int32), tensor(k // 128, n), c, *shape)
    for shape in [*layers[:6], (16, 512, 16384), (256, 256, 32768)]:
        m, n, k = shape
        yield ours("split_k", shape, tiles, tensor(m, k), tensor(n, k), tensor(m, n, dtype=F32), *shape)
    for shape in [(8, 2048, 2048), (128, 128, 128), (500, 1024, 1024), (2048, 2048, 2048)]:
        m, n, k = shape
        yield ours("exact_matmul", shape, tiles, *(tensor(size, dtype=F32) for size in (m * k, k * n, m * n)), *shape)
    for n, k in [(256, 256), (512, 16384), (2048, 2048), (4096, 4096), (4096, 14336), (32000, 512), (128256, 2048)]:
        yield ours("matvec", (n, k), lambda m: (cdiv(m["N"], m["BN"]),), tensor(n, k), tensor(k), tensor(n), n, k)


def attentions(tensor):
    def tiles(m):
        return cdiv(m["length"], m["BM"]), m["heads"]

    for width in (64, 128):
        for shape in [(8, 128), (256, 200), (12, 1024), (128, 1024), (2, 4096), (32, 4096)]:
            heads, length = shape
            values = [*(tensor(*shape, width) for _ in range(4)), length, heads, 0.18]
            yield ours("attention", shape, tiles, *values, function=f"attention_{width}", HEAD=width)
    for shape in [(32, 40), (32, 1000), (8, 8192), (256, 512), (2048, 100), (1024, 1024)]:
        heads, length = shape
        values = [tensor(heads, 128), tensor(*shape, 128), tensor(*shape, 128), tensor(heads, 128), length, heads, 0.1]
        yield ours("decode_attention", shape, lambda m: (m["heads"],), *values, HEAD=128)


def rows_and_elements(tensor):
    def each_row(m):
        return (m["rows"],)

    for shape in [(1, 4096), (4, 128256), (64, 1024), (512, 32000), (4096, 4096), (32768, 256), (16384, 1536)]:
        yield ours("softmax", shape, each_row, tensor(*shape, dtype=F32), tensor(*shape, dtype=F32), *shape)
    for cols in (1024, 8192):
        for rows in (1, 100, 1024, 16384):
            values = [tensor(rows, cols), tensor(cols), tensor(rows, cols), rows, 1e-6]
            yield ours("rms_norm", (rows, cols), each_row, *values, function=f"rms_norm_{cols}", COLS=cols)
    for n in (4096, 1 << 16, 400_000, 1 << 21, 10_000_000, 1 << 26):
        yield ours("swiglu", (n,), lambda m: (cdiv(m["n"], m["BLOCK"]),), tensor(n), tensor(n), tensor(n), n)
    for shape in [(64, 64), (512, 768), (16, 65536), (2048, 2048), (32768, 128), (8192, 8192)]:
        values = [tensor(*shape), tensor(*shape), *shape]
        yield ours("transpose", shape, lambda m: (cdiv(m["M"], m["BM"]), cdiv(m["N"], m["BN"])), *values)
    for shape in [(32, 1024), (1000, 768), (256, 32000), (4096, 4096), (32768, 1024), (8192, 14336)]:
        values = [tensor(*shape), tensor(shape[1], dtype=F32), *shape]
        yield ours("column_sum", shape, lambda m: (cdiv(m["N"], m["BN"]),), *values)


def linear_attentions(tensor):
    """With the arguments that fla's own launchers pass for a batch of equal lengths and a scalar gate."""
    for batch, length in [(1, 128), (1, 2048), (4, 1000), (32, 256), (8, 4096)]:
        chunks, streams = cdiv(length, CHUNK), batch * HEADS
        known = {name: tensor(streams, length, WIDTH, dtype=BF16) for name in ("q", "k", "v", "w", "v_new", "o")}
        known |= {name: -tensor(streams, length, dtype=F32).abs() for name in ("g", "beta")}
        known |= {
            "h": tensor(streams, chunks, WIDTH, WIDTH, dtype=BF16),
            "A": tensor(streams, length, CHUNK, dtype=F32),
        }
        known |= dict.fromkeys(["g_gamma", "gk", "gv", "h0", "ht"])
        known |= dict.fromkeys(["cu_seqlens", "split_offsets", "chunk_indices", "chunk_offsets"])
        known |= {"T": length, "H": HEADS, "HV": HEADS, "K": WIDTH, "V": WIDTH, "BT": CHUNK, "BS": CHUNK, "scale": 0.1}
        known |= {"STATE_V_FIRST": False, "USE_GRAPH": False}
        gates = {"USE_G": True, "USE_G_GAMMA": False, "USE_GK": False, "USE_GV": False}

        def slices(m, name):
            return cdiv(WIDTH, m[name])

        for name, kernel, flags, grid in [
            ("fla_h", chunk_fwd_kernel_h, gates, lambda m, s=streams: (slices(m, "BK") * slices(m, "BV") * s,)),
            ("fla_o", chunk_fwd_kernel_o, {}, lambda m, s=streams, c=chunks: (slices(m, "BV") * c, s)),
            ("fla_kkt", chunk_scaled_dot_kkt_fwd_kernel, {}, lambda m, s=streams, c=chunks: (c, s)),
            ("fla_delta_h", delta_kernel_h, {}, lambda m, s=streams: (slices(m, "BV") * s,)),
        ]:
            arguments = {key: value for key, value in known.items() if key in kernel.arg_names} | flags
            yield Launch(name, f"{batch} x {length}", kernel, arguments, grid, {"B": batch})

        rows = streams * length
        arguments = {"x": known["q"], "y": known["o"], "rstd": known["beta"], "eps": 1e-6, "T": rows}
        arguments |= {"D": WIDTH, "BD": WIDTH}
        yield Launch("fla_l2norm", f"{rows} rows", l2norm_fwd_kernel, arguments, lambda m: (cdiv(m["T"], m["BT"]),))
