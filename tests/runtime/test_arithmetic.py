"""Generated C computes what Python does."""

import ast
import ctypes
import random

import numpy as np
import pytest
import triton
from support.projects import run

from triton_aot_build.codegen import c_text
from triton_aot_build.codegen.arguments import c_arguments
from triton_aot_build.codegen.c_expressions import ExpressionWriter
from triton_aot_build.locations import RUNTIME_DIR
from triton_aot_build.manifest import Argument, Interface
from triton_aot_build.spec import expressions

NAMES = ("a", "b", "c")
OPERATORS = "+ - * // % // % & | ^ >> < <= == != > >= and or"
EDGES = [0, 1, -1, 2, -2, 3, 7, -7, 16, 63, 64, 1000, -1000, 2**31, -(2**31), 2**62, 2**63 - 1, 1 - 2**63]


def compiled(tmp_path, source):
    (tmp_path / "test.c").write_text(f'#define TAOT_PREFIX test_\n#include "arithmetic.h"\n{source}')
    flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-trigraphs", "-fsanitize=undefined", "-fno-sanitize-recover"]
    run("cc", *flags, "-shared", "-fPIC", f"-I{RUNTIME_DIR}", "test.c", "-o", "test.so", cwd=tmp_path)
    return ctypes.CDLL(str(tmp_path / "test.so"))


def random_expression(generator, depth):
    if depth == 0:
        return generator.choice([*NAMES, *NAMES, "K", f"({generator.choice(EDGES)})", "True"])
    x, y, z = (random_expression(generator, generator.randrange(depth)) for _ in range(3))
    operator = generator.choice(OPERATORS.split())
    calls = [f"cdiv({x}, {y})", f"min({x}, {y}, {z})", f"max({x}, {y})", f"next_power_of_2({x} % 2**40)", f"abs({x})"]
    others = [f"({x} if {y} else {z})", f"(not {x})", f"(-{x})", f"(~int({x}))", f"({x} < {y} <= {z})", f"bool({x})"]
    powers = [f"({x} ** ({y} % 5))", f"({x} << ({y} % 70))", f"({x} in ({y}, 3))"]
    return generator.choice([f"({x} {operator} {y})"] * 14 + calls + others + powers)


class Checked(ast.NodeTransformer):
    """Makes Python raise wherever a step leaves 64 bits."""

    def visit(self, node):
        node = self.generic_visit(node)
        steps = ast.BinOp | ast.UnaryOp | ast.Call
        return ast.Call(ast.Name("fits", ast.Load()), [node], []) if isinstance(node, steps) else node


def fits(value):
    if value not in expressions.INT64:
        raise OverflowError
    return value


def test_expressions_equal_pythons(tmp_path):
    generator = random.Random(0)
    interface = Interface("k", "", tuple(Argument(name, "i64", "kernel") for name in NAMES), "", True, (), ())
    writer, texts = ExpressionWriter(c_arguments(interface)[0]), [random_expression(generator, 3) for _ in range(400)]
    folded = [ast.unparse(expressions.fold(expressions.parse(text), {"K": -3})) for text in texts]
    cases = "".join(f"case {number}: *out = {writer.write(text)}; break;\n" for number, text in enumerate(folded))
    library = compiled(
        tmp_path,
        "int evaluate(int number, const taot_value *args, int64_t *out) {"
        f"taot_env state = {{args, 0, 0, NULL}}, *env = &state; switch (number) {{ {cases} }} return !!state.fault; }}",
    )
    scope = {"cdiv": triton.cdiv, "next_power_of_2": triton.next_power_of_2, "fits": fits, "K": -3}
    compared = faults = 0
    for number, text in enumerate(texts):
        python = compile(ast.fix_missing_locations(Checked().visit(ast.parse(text, mode="eval"))), "", "eval")
        for _ in range(40):
            values, out = [generator.choice([*EDGES, generator.randint(-99, 99)]) for _ in NAMES], ctypes.c_int64()
            failed = library.evaluate(number, (ctypes.c_int64 * 3)(*values), ctypes.byref(out))
            try:
                expected = eval(python, scope | dict(zip(NAMES, values, strict=True)))
            except (ArithmeticError, ValueError):
                # Folding may skip a step whose result cannot matter, such as the left of `... and False`.
                assert failed or any(word in text for word in ("and", "or", " in ", "<")), (text, values)
                faults += failed
            else:
                assert (failed, out.value) == (0, expected), (text, values)
                compared += 1
    assert compared > 10000 and faults > 500


def test_narrow_floats(tmp_path):
    library = compiled(
        tmp_path,
        "void narrow(const float *x, uint16_t *fp16, uint16_t *bf16, int n) {"
        "while (n--) fp16[n] = (uint16_t)taot_to_fp16(x[n]), bf16[n] = (uint16_t)taot_to_bf16(x[n]); }",
    )
    tops = np.arange(1 << 20, dtype=np.uint32) << 12  # every fp16 value, and every tie between two
    x = np.concatenate([tops, tops + 1, tops - 1]).view(np.float32)
    fp16, bf16 = np.zeros((2, len(x)), np.uint16)
    library.narrow(x.ctypes, fp16.ctypes, bf16.ctypes, len(x))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(fp16.view(np.float16), x.astype(np.float16))
        truncated = np.where(np.isnan(x), np.nan, (x.view(np.uint32) & 0xFFFF0000).view(np.float32))
        np.testing.assert_array_equal((bf16.astype(np.uint32) << 16).view(np.float32), truncated)


@pytest.mark.parametrize("seed", range(2))
def test_text_stays_text(tmp_path, seed):
    generator = random.Random(seed)
    pieces = ["*/", "/*", "*", "/", "\\", "\n", "\r", '"', "??/", "?", "%s", "{{", "é", "\u202e", "\x01", "7", " "]
    texts = ["".join(generator.choices(pieces, k=8)) for _ in range(300)]
    rows = "\n".join(f"{c_text.comment(text)} {c_text.string(text)}," for text in texts)
    library = compiled(tmp_path, f"const char *texts[] = {{\n{rows}\n}};")
    assert [text.decode() for text in (ctypes.c_char_p * 300).in_dll(library, "texts")] == texts
