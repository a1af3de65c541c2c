"""A host program's arithmetic in doubles, compiled and compared with Python's."""

import ctypes
import math
import random

from support.projects import run

from triton_aot_build.codegen.c_host_expressions import HostExpressionWriter
from triton_aot_build.support.locations import RUNTIME_DIR

FUNCTIONS = {name: getattr(math, name) for name in ("pow", "sqrt", "exp", "log", "log2", "fabs")}
FUNCTIONS |= {"fmin": min, "fmax": max, "floor": lambda a: float(math.floor(a)), "ceil": lambda a: float(math.ceil(a))}


def real(generator, depth):
    if depth == 0:
        return generator.choice(["x", "float(n)", "0.5", "-2.0", "0.0", "1e-06"])
    a, b, c = (real(generator, generator.randrange(depth)) for _ in range(3))
    forms = [f"({a} {sign} {b})" for sign in "+-*/"] + [f"{name}({a}, {b})" for name in ("pow", "fmin", "fmax")]
    forms += [f"{name}({a})" for name in ("sqrt", "exp", "log", "log2", "fabs", "floor", "ceil", "-")]
    forms += [f"({a} if 0 < n < 9 or not {b} >= {c} else {b})", f"float(int(fmin(fmax({a}, -1e9), 1e9)) // 3 + n)"]
    return generator.choice(forms)


def test_doubles_equal_pythons_and_fail_where_it_raises(tmp_path):
    generator = random.Random(15)
    texts = [real(generator, 3) for _ in range(150)]
    writer = HostExpressionWriter(lambda name: name, real_names={"x"}, narrow_names=())
    cases = "\n".join(f"case {number}: *result = {writer.write(text)}; break;" for number, text in enumerate(texts))
    (tmp_path / "reals.c").write_text(f"""
        #define TAOT_PREFIX test_
        #include "{RUNTIME_DIR}/host_program.h"
        int evaluate(int which, double x, int64_t n, double *result) {{
            taot_env state = {{NULL, 0, 0, NULL}}, *env = &state;
            switch (which) {{ {cases} }}
            return env->fault != NULL;
        }}
    """)
    run("cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "reals.c", "-lm", "-o", "reals.so", cwd=tmp_path)
    evaluate, result, raised = ctypes.CDLL(str(tmp_path / "reals.so")).evaluate, ctypes.c_double(), 0
    for number, text in enumerate(texts):
        for x, n in ((1.5, 4), (-3.25, 0), (0.0, 4096)):
            failed = evaluate(number, ctypes.c_double(x), ctypes.c_int64(n), ctypes.byref(result))
            try:
                expected = eval(text, FUNCTIONS | {"x": x, "n": n})
            except (ArithmeticError, ValueError):
                raised += 1
                assert failed, (text, x, n)
            else:
                assert not failed and result.value == expected, (text, x, n)
    assert 20 < raised < 300
