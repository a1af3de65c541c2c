"""Generated C computes what Python does."""

import ast
import ctypes
import math
import random
from contextlib import suppress

import numpy as np
import pytest
import triton
from support.projects import run

from triton_aot_build.codegen import c_text
from triton_aot_build.codegen.arguments import c_arguments
from triton_aot_build.codegen.c_expressions import ExpressionWriter
from triton_aot_build.model.manifest import Argument, Interface
from triton_aot_build.spec import expressions
from triton_aot_build.support.locations import RUNTIME_DIR

NAMES = ("a", "b", "c")
OPERATORS = "+ - * // % // % & | ^ >> < <= == != > >= and or"
EDGES = [0, 1, -1, 2, -2, 3, 7, -7, 16, 63, 64, 1000, -1000, 2**31, -(2**31), 2**62, 2**63 - 1, 1 - 2**63]
LOGARITHMS = {
    "bit_length": lambda n: n.bit_length(),
    "floor_log2": lambda n: math.floor(math.log2(n)),
    "ceil_log2": lambda n: math.ceil(math.log2(n)),
}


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
    calls += [f"{generator.choice(list(LOGARITHMS))}({x})"]
    return generator.choice([f"({x} {operator} {y})"] * 14 + calls + others + powers)


class Checked(ast.NodeTransformer):
    """Hands each step to `step`, unevaluated."""

    def visit(self, node):
        node = self.generic_visit(node)
        if not isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return node
        return ast.Call(
            ast.Name("step", ast.Load()), [ast.Lambda(ast.arguments([], [], None, [], [], None, []), node)], []
        )


def in_python(text):
    """A function of the arguments: the value, or None if a step fails or leaves 64 bits, unless it gives `guess`."""
    code = compile(ast.fix_missing_locations(Checked().visit(ast.parse(text, mode="eval"))), "", "eval")
    scope = {"cdiv": triton.cdiv, "next_power_of_2": triton.next_power_of_2, "K": -3, **LOGARITHMS}

    def evaluate(values, guess=None):
        failures = []

        def step(compute):
            with suppress(ArithmeticError, ValueError):
                if type(value := compute()) is not float and value in expressions.INT64:
                    return value
            failures.append(compute)
            return guess or 0

        value = eval(code, scope | dict(zip(NAMES, values, strict=True), step=step))
        return None if failures and guess is None else value

    return evaluate


def in_c(tmp_path, texts):
    """A function of an expression's number and the arguments: the value, or None for a fault."""
    interface = Interface("k", "", tuple(Argument(name, "i64", "kernel") for name in NAMES), "", True, (), ())
    writer = ExpressionWriter(c_arguments(interface)[0])
    cases = "".join(f"case {number}: *out = {writer.write(text)}; break;\n" for number, text in enumerate(texts))
    library = compiled(
        tmp_path,
        "int evaluate(int number, const taot_value *args, int64_t *out) {"
        "taot_env state, *env = &state; memset(env, 0, sizeof state); state.args = args;"
        f"switch (number) {{ {cases} }} return !!state.fault; }}",
    )

    def evaluate(number, values):
        out = ctypes.c_int64()
        return None if library.evaluate(number, (ctypes.c_int64 * 3)(*values), ctypes.byref(out)) else out.value

    return evaluate


def test_expressions_equal_pythons(tmp_path):
    generator = random.Random(0)
    texts = [random_expression(generator, 3) for _ in range(400)] + ["cdiv(a, b)"] * 20
    folded = [ast.unparse(expressions.fold(expressions.parse(text), {"K": -3})) for text in texts]
    evaluate, compared, faults = in_c(tmp_path, folded), 0, 0
    for number, text in enumerate(texts):
        as_written, as_folded = in_python(text), in_python(folded[number])
        for _ in range(40):
            values = [generator.choice([*EDGES, -(2**63), generator.randint(-99, 99)]) for _ in NAMES]
            result = evaluate(number, values)
            assert result == as_folded(values), (folded[number], values)
            if result != as_written(values):
                # Folding drops a failing step only if its result cannot matter, as in `a // 0 > 1 and False`.
                assert {as_written(values, guess) for guess in EDGES} == {result}, (text, values)
            compared += result is not None
            faults += result is None
    assert compared > 10000 and faults > 500


def test_logarithms_round_as_pythons_floats_do(tmp_path):
    evaluate = in_c(tmp_path, [f"{name}(a)" for name in LOGARITHMS])
    for exponent in range(64):
        edge = int(math.log(2) * 2 ** (exponent - 48))  # up to here, log2 gives a whole number
        gaps = {0, 1, 2} | {
            edge + sign * (1 << bit) + more for sign in (1, -1) for bit in range(12) for more in (-1, 0, 1)
        }
        for n in (2**exponent + sign * gap for gap in gaps for sign in (1, -1)):
            if 0 < n < 2**63:
                assert [evaluate(number, [n, 0, 0]) for number in range(3)] == [f(n) for f in LOGARITHMS.values()], n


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
