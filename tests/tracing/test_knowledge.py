"""What tracing takes as certain about an expression holds at every point, and its text means the same."""

import itertools
import random
from importlib.util import find_spec

import pytest
from tracing.tracing_only import in_a_process

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="tracing needs torch")

FORMS = ["{} + {}", "{} - {}", "{} * {}", "{} // (abs({}) + 1)", "{} % (abs({}) + 1)", "min({}, {})", "max({}, {})"]
FORMS += ["next_power_of_2({}) * {}", "cdiv({}, abs({}) + 1)", "{0} * {1} - {0}"]


def expression(chance, depth):
    if depth == 0:
        return chance.choice(["a", "b", "a", "b", "1", "3", "16"])
    return "(" + chance.choice(FORMS).format(*(expression(chance, chance.randrange(depth)) for _ in range(2))) + ")"


def comparison(chance):
    left, right = expression(chance, chance.randrange(3)), expression(chance, chance.randrange(2))
    return f"{left} {chance.choice(['<', '<=', '==', '!=', '>=', '>'])} {right}"


def check_seeds(count):
    from triton_aot_build.spec import expressions
    from triton_aot_build.tracing import samples, symbols
    from triton_aot_build.tracing.knowledge import Knowledge

    names = {"a": symbols.size("a"), "b": symbols.integer("b")}
    functions = {name: function for name, (function, _, _) in expressions.FUNCTIONS.items()}
    every = [{"a": a, "b": b} for a, b in itertools.product(range(18), range(-4, 9))]
    certain = 0
    for chance in map(random.Random, range(count)):
        *given, asked, number = texts = [*(comparison(chance) for _ in range(3)), expression(chance, 3)]
        symbolic = {text: symbols.from_syntax(expressions.parse(text), names) for text in texts}
        points = [each for each in every if all(eval(text, functions, each) for text in given)]
        known = Knowledge()
        for text in given if points else ():
            known = known if symbols.is_known(symbolic[text]) else known.assuming(symbolic[text], True)
        (low, high), multiple, truth = (
            known.range(symbolic[number]),
            known.multiple(symbolic[number]),
            known.value(symbolic[asked]),
        )
        certain += truth is not None
        written = compile(symbols.text(symbolic[number]), "", "eval")
        for point in points:
            value = eval(number, functions, point)
            assert low <= value <= high and value % multiple == 0, (texts, point)
            assert eval(written, functions, point) == value, (texts, point)
            assert truth in (None, eval(asked, functions, point)), (texts, point)
        if points and truth is None:
            found = samples.search(symbolic[asked], known, points[0], 2).samples
            assert found.keys() >= {eval(asked, functions, each) for each in points}, texts
    return certain


def test_ranges_multiples_truths_and_samples():
    assert in_a_process(check_seeds, 60) > 5
