"""What a private kernel's checks and grids leave to the host, compared with Python."""

import ast
import random
from types import SimpleNamespace

import pytest

from triton_aot_build.model import host_expressions
from triton_aot_build.planning.host_values import HostValues

pytestmark = pytest.mark.quick


def condition(generator, depth):
    if depth == 0:
        return generator.choice(["n > 0", "n == 0", "m != 0", "m / n > 2", "n / m < x", "int(x / n) > 1", "m // n > 1"])
    a, b, c = (condition(generator, generator.randrange(depth)) for _ in range(3))
    return generator.choice([f"({a} and {b} and {c})", f"({a} or {b})", f"(not {a})", f"({a} if {b} else {c})"])


def test_the_host_works_out_nothing_that_python_would_skip():
    generator, skipped = random.Random(17), 0
    for _ in range(400):
        values = HostValues(SimpleNamespace(parameters=()), (), (), real_names={"x"})
        texts = [condition(generator, 3) for _ in range(2)]  # candidates share the values that they have in common
        rewritten = [ast.unparse(values.rewrite(host_expressions.parse(text), ())) for text in texts]
        for m, n in ((9, 0), (0, 0), (0, 3), (9, 2), (1, 1)):
            known = {"m": m, "n": n, "x": 4.5}
            try:
                expected = [eval(text, known) for text in texts]
            except ZeroDivisionError:
                continue
            passed = {name: eval(text, known) for name, text in values.extras.items()}
            assert [eval(text, passed) for text in rewritten] == expected, (texts, m, n)
            skipped += n == 0 and any("/ n" in text for text in values.extras.values())
    assert skipped > 20
