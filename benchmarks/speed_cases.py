"""The launches that profile_speed.py times, for the kernels of projects/speed."""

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
    """Each as: label, kernel, run-time arguments, extra arguments, constants, grid, output."""
    x, y, out = (random(rows, WIDTH, dtype=torch.float32) for _ in range(3))
    n = rows * WIDTH
    yield "add", "add", [x, y, out, n], [], {}, lambda c: (triton.cdiv(n, c["BLOCK"]),), out
    row_settings = {"BLOCK": WIDTH}, lambda c: (rows,)
    yield "softmax", "softmax", [x, out, WIDTH, WIDTH, WIDTH], [rows], *row_settings, out

    a, c, weights = random(rows, WIDTH), random(rows, WIDTH), random(WIDTH, WIDTH)
    yield "layer norm", "layer_norm", [a, weights[0], weights[1], c, WIDTH, WIDTH, 1e-5], [rows], *row_settings, c
    for label, b in (("matmul", weights), ("matmul, x @ W.T", weights.T)):
        arguments = [a, b, c, rows, WIDTH, WIDTH, *a.stride(), *b.stride(), *c.stride()]
        yield label, "matmul", arguments, [], {}, lambda c: (triton.cdiv(rows, c["BM"]) * WIDTH // c["BN"],), c

    tensors = [random(2, 12, rows, 64) for _ in range(4)]
    arguments = [*tensors, 12, rows, 0.18, *tensors[0].stride() * 4]
    yield "attention", "attention", arguments, [2], {"HEAD": 64}, lambda c: (triton.cdiv(rows, c["BM"]), 24), tensors[3]


def cases(ops, suffix=""):
    """`ours` calls the function `tuned_<kernel><suffix>` of `ops`."""
    for rows in ROW_COUNTS:
        for label, name, values, extra, constants, grid, output in launches(rows):
            kernel = getattr(kernels, f"tuned_{name}")
            arguments = dict(zip(kernel.arg_names, values, strict=False)) | constants

            def ours(stream, function=f"tuned_{name}{suffix}", values=(*values, *extra)):
                getattr(ops, function)(*values, stream=stream)

            yield Case(label, f"{rows} rows", ours, kernel, arguments, grid, {}, (output,))
