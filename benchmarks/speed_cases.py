"""The launches that kernel_speed.py times, for the kernels of projects/speed."""

import torch
import triton
from measuring import Case
from support.projects import REPOSITORY
from support.remote import import_file

kernels = import_file(str(REPOSITORY / "benchmarks/projects/speed/kernels.py"))
ROW_COUNTS = (4096, 1000, 4097, 1)
WIDTH = 4096


def random(*shape, dtype=torch.float16):
    return torch.randn(shape, device="cuda", dtype=dtype)


def launches(rows):
    """Each as: label, kernel, run-time arguments, extra arguments, constants, config, grid, output."""
    x, y, out = (random(rows, WIDTH, dtype=torch.float32) for _ in range(3))
    n = rows * WIDTH
    yield "add", "add", [x, y, out, n], [], {}, {"BLOCK": 1024}, lambda c: (triton.cdiv(n, c["BLOCK"]),), out
    row_settings = {"BLOCK": WIDTH}, {"num_warps": 8}, lambda c: (rows,)
    yield "softmax", "softmax", [x, out, WIDTH, WIDTH, WIDTH], [rows], *row_settings, out

    a, c, weights = random(rows, WIDTH), random(rows, WIDTH), random(WIDTH, WIDTH)
    yield "layer norm", "layer_norm", [a, weights[0], weights[1], c, WIDTH, WIDTH, 1e-5], [rows], *row_settings, c
    tiles = {"BM": 128, "BN": 256, "BK": 64, "num_warps": 8, "num_stages": 3}
    for label, b in (("matmul", weights), ("matmul, x @ W.T", weights.T)):
        sizes = [rows, WIDTH, WIDTH, *a.stride(), *b.stride(), *c.stride()]
        yield (
            label,
            "matmul",
            [a, b, c, *sizes],
            [],
            {},
            tiles,
            lambda c: (triton.cdiv(rows, c["BM"]) * WIDTH // c["BN"],),
            c,
        )

    tensors = [random(2, 12, rows, 64) for _ in range(4)]
    arguments = [*tensors, 12, rows, 0.18, *tensors[0].stride() * 4]
    config = {"BM": 128, "BN": 64, "num_warps": 8}
    yield (
        "attention",
        "attention",
        arguments,
        [2],
        {"HEAD": 64},
        config,
        lambda c: (triton.cdiv(rows, c["BM"]), 24),
        tensors[3],
    )


def cases(ops, autotuned=False, suffix=""):
    """`ours` calls the function `<kernel><suffix>` of `ops`."""
    for rows in ROW_COUNTS:
        for label, name, values, extra, constants, config, grid, output in launches(rows):
            name = f"tuned_{name}" if autotuned else name
            kernel = getattr(kernels, name)
            arguments = dict(zip(kernel.arg_names, values, strict=False)) | constants
            options = {key: value for key, value in config.items() if key not in kernel.arg_names}

            def ours(stream, function=name + suffix, values=(*values, *extra)):
                getattr(ops, function)(*values, stream=stream)

            if autotuned:
                yield Case(label, f"{rows} rows", ours, kernel, arguments, grid, {}, (output,))
            else:
                arguments |= {key: value for key, value in config.items() if key not in options}
                yield Case(label, f"{rows} rows", ours, kernel, arguments, grid(config), options, (output,))
