"""Writes seeded random launchers and their declarations: python generate.py FOLDER FIRST_SEED COUNT.

Every tensor that a step sees has two dimensions. The values stay small whole numbers, so results compare exactly.
"""

import random
import sys
from pathlib import Path

HEAD = """import torch
import triton
import triton.language as tl


@triton.jit
def shift_kernel(x, out, cols, x_row, x_col, out_row, out_col, shift, BLOCK: tl.constexpr):
    row, col = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + row * x_row + col * x_col, col < cols).to(tl.float32)
    tl.store(out + row * out_row + col * out_col, values + shift + row, col < cols)


def shifted(x, shift, out=None):
    out = torch.empty(x.shape, dtype=x.dtype, device=x.device) if out is None else out
    grid = (x.shape[0], triton.cdiv(x.shape[1], 8))
    shift_kernel[grid](x, out, x.shape[1], *x.stride(), *out.stride(), shift, BLOCK=8)
    return out
"""
VIEWS = [
    "{a}.t()",
    "{a}[1:]",
    "{a}[:, ::2]",
    "{a}[: len({a}) // 2, -3:]",
    "{a}.reshape(1, {a}.numel())",
    "{a}.t().reshape({a}.shape)",
    "{a}[:1].expand(min(len({a}), 1) * 3, {a}.shape[1])",
    "{a}.unsqueeze(0).permute(2, 0, 1).flatten(1)",
    "{a}.t().contiguous()",
]
OPERATORS = [
    "{a} * 2 - {a}.shape[1]",
    "{a} - {a}.sum(1, keepdim=True)",
    "{a}.sum(0)[None] + {b}.sum()",
    "{a}.amax(1, keepdim=True)",
    "({a}.mean(0, keepdim=True) * len({a}) + 0.25).to(torch.int32).float().clamp(1, 9)",
    "torch.cat([{a}, -{a}], dim=1)",
    "torch.cat([{a}[:1], {a}])",
    "torch.where({a} > 1, {a}, 0.5).to(torch.bfloat16).float()",
    "{a} + torch.arange({a}.shape[1], device=x.device)",
    "torch.full_like({a}, n % 3) + {a}.abs()",
    "torch.nn.functional.pad({a}, (1, 2), value=3.0)",
    "shifted({a}, n + 1)",
    "shifted({a}, 0.5)",
]
WRITES = [
    "{new} = {a}.clone(); {new}[:, :1] = 4",
    "{new} = torch.zeros_like({a}); {new}[1:] += {a}[1:]",
    "{new} = {a} + 1; shifted({a}[::2], 2, out={new}[::2])",
    "{new} = {a} * 1; {new}.t().contiguous().mul_(2)",  # it changes `new` only where that made no copy
]
TESTS = ["n > 4", "n % 2 == 0", "n == 1", "{a}.shape[0] < {a}.shape[1]", "{a}.is_contiguous()", "n * m >= 24", "m != 3"]
SIGNATURES = [
    "fp32[n, m]",
    "fp32[n, m][1, n]",
    "fp32[n, 6]",
    "fp32[n, 5][8, 1]",
]


def launcher(seed):
    chance, names = random.Random(seed), ["x"]

    def pick(texts, **more):
        return chance.choice(texts).format(a=chance.choice(names[-2:]), b=chance.choice(names), **more)

    def statement(new):
        kind = chance.choice([VIEWS, OPERATORS, OPERATORS, WRITES])
        return pick(kind, new=new) if kind is WRITES else f"{new} = {pick(kind)}"

    lines = ["n, m = x.shape"]
    for number in range(4):
        new = f"v{number}"
        if chance.random() < 0.3:
            lines += [f"if {pick(TESTS)}:", f"    {statement(new)}", "else:", f"    {statement(new)}"]
        else:
            lines.append(statement(new))
        names.append(new)
    lines.append(f"return {names[-1]}, {chance.choice(names[:-1])}")
    return f"\n\ndef random_{seed}(x):\n" + "".join(f"    {line}\n" for line in lines), chance.choice(SIGNATURES)


def write(path, text):
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


if __name__ == "__main__":
    folder, first, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    made = {f"random_{seed}": launcher(seed) for seed in range(first, first + count)}
    write(folder / "random_launchers.py", HEAD + "".join(source for source, _ in made.values()))
    declarations = [
        f'triton_add_function({name} SOURCE "{folder}/random_launchers.py" SIGNATURE "{signature}" RETURNS a b'
        f' WHERE "n < 100" "{"m < 100" if "m" in signature else "True"}")\n'
        for name, (_, signature) in made.items()
    ]
    write(folder / "declarations.cmake", "".join(declarations) + f"set(functions {' '.join(made)})\n")
