"""Translated heuristics give what their Python gives."""

import ast
import math
import random
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy
import pytest

from triton_aot_build.loading import load_kernels
from triton_aot_build.model.facts import LoadRequest
from triton_aot_build.spec.archs import Arch
from triton_aot_build.spec.expressions import fold, parse

SAMPLE = str(Path(__file__).parent / "kernels" / "rules.py")
KERNEL = "@triton.jit\ndef kernel(x, n, A: tl.constexpr, B: tl.constexpr = 4):\n    pass\n"


def translated(project, rule, before="", **fields):
    return project.load(f"{before}@triton.heuristics({{'A': {rule}}})\n{KERNEL}", **fields).heuristics[0]


def test_translations_agree_with_python_on_random_arguments():
    rules = runpy.run_path(SAMPLE)["RULES"]
    heuristics = load_kernels([LoadRequest("k", "kernel", SAMPLE, "", (Arch("90"),))])[0]["90"].heuristics
    assert [(h.name, h.problem) for h in heuristics] == [(name, "") for name in rules]
    generator = random.Random(0)
    for _ in range(300):
        arguments = {
            "n": generator.choice([0, 1, 16, 2048, generator.randint(-50, 50), generator.randint(1, 1 << 20)]),
            "m": generator.choice([-3, 1, 2, 16, generator.randint(1, 300)]),
            "bias": generator.choice([None, 0, 5]),
            "MODE": generator.choice(["sum", "mean", "none"]),
            "sizes": (generator.randint(0, 9), generator.randint(0, 9)),
            "desc": SimpleNamespace(shape=[generator.randint(1, 99)], strides=[generator.randint(1, 2)]),
        }
        known = {**arguments, "sizes[0]": arguments["sizes"][0], "sizes[1]": arguments["sizes"][1]}
        known |= {f"desc.{field}[0]": value[0] for field, value in vars(arguments["desc"]).items()}
        for heuristic in heuristics:
            result = fold(parse(heuristic.expression), known)
            try:
                expected = arguments[heuristic.name] = known[heuristic.name] = rules[heuristic.name](arguments)
            except (AssertionError, LookupError, ValueError):
                assert ast.unparse(result) == "fail()", (heuristic, arguments)
                continue
            assert isinstance(result, ast.Constant), heuristic
            assert (result.value, type(result.value)) == (expected, type(expected)), (heuristic, arguments)


def test_logarithms_give_pythons_results_even_where_its_floats_are_wrong(project):
    rules = [
        "2 ** math.ceil(math.log2(n))",
        "1 << (n - 1).bit_length()",
        "int(math.log2(n))",
        "int(1 + math.log2(n))",
        "round(math.log2(n))",
        "math.ceil(math.log(n, 2))",
        "math.floor(math.log(n) / math.log(2))",
        "math.ceil(math.log2(n) / 2)",
        "int(math.pow(2, math.floor(math.log2(n))))",
        "pow(2, int(math.log2(max(n, 16))))",
        "int(2 ** numpy.ceil(numpy.log2(n)))",
    ]
    table = ", ".join(f"'H{number}': lambda a: (lambda_{number})(a['n'])" for number in range(len(rules)))
    helpers = "".join(f"lambda_{number} = lambda n: {rule}\n" for number, rule in enumerate(rules))
    heuristics = project.load(f"import math, numpy\n{helpers}@triton.heuristics({{{table}}})\n{KERNEL}").heuristics
    assert [h.expression for h in heuristics[:3]] == ["2 ** ceil_log2(n)", "1 << (n - 1).bit_length()", "floor_log2(n)"]
    sizes = {*range(1, 50), *(2**exponent + gap for exponent in range(5, 62) for gap in (-23, -1, 0, 1, 22))}
    for rule, heuristic in zip(rules, heuristics, strict=True):
        assert heuristic.problem == "", rule
        for n in sizes:
            expected = eval(rule, {"math": math, "numpy": numpy, "n": n})
            assert fold(parse(heuristic.expression), {"n": n}).value == expected, (rule, n)


def test_stacked_decorators_keep_the_jits_order(project):
    facts = project.load(
        "@triton.heuristics({'B': lambda a: a.get('A', 7)})\n"
        "@triton.autotune([triton.Config({'A': 2})], key=[])\n"
        "@triton.heuristics({'n': lambda a: a.get('A', 7) + a['B']})\n" + KERNEL
    )
    assert [(h.name, h.expression) for h in facts.heuristics] == [("B", "7"), ("n", "A + B")]


def test_torchs_types_need_no_torch(project):
    rule = "lambda a: a['x'].dtype in (torch.half, torch.bfloat16) or a['x'].dtype is torch.bool"
    heuristic = translated(project, rule, "import torch\n", mock_imports=("torch",))
    assert heuristic.expression == "x.dtype in (tl.float16, tl.bfloat16) or x.dtype == tl.int1"


def test_a_question_about_the_target_is_answered_for_each(project):
    rule = "lambda a: a['n'] > (64 if tl.target_info.cuda_capability_geq(9) else 32)"
    found = project.load_archs(f"@triton.heuristics({{'A': {rule}}})\n{KERNEL}")
    assert [facts.heuristics[0].expression for facts in found.values()] == ["n > 32", "n > 64"]


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ("lambda a: a['x'].numel() > 1", "it reads '.numel' of an argument"),
        ("lambda a: a['n'] / 2", "it divides with '/'"),
        ("lambda a: a['nn']", "it reads 'nn', which is not a parameter. Did you mean 'n'?"),
        ("lambda a: a.get('B', 5)", "whether the Python caller passes 'B'"),
        ("lambda a: 'ab'[a['n']]", "it looks a run-time value up"),
        ("lambda a: len([n for n in (1, 2) if n > a['n']])", "it uses 'len("),
        ("lambda a: 2 ** __import__('math').log2(a['n'])", "a logarithm or a power as a float"),
        ("lambda a: round(a['n'])", "it calls round()"),
        ("lambda a: len({a['x'].dtype, a['n'].dtype}) == 1", "it puts a run-time value in a set"),
        ("lambda a: a['x'].dtype == tl.float16", "a torch tensor's dtype never equals"),
        ("lambda a: a['x'].dtype not in (tl.int8, tl.uint8)", "a torch tensor's dtype never equals"),
        ("lambda a: 3 in {a['n']: 1}", "among a dictionary's keys"),
        ("lambda a: (a['n'], 2).count(1)", "it calls count() on a run-time value"),
        ("lambda a: 1 in {'n': a['n']}.values()", "it uses a dict_values"),
        ("lambda a: a['n'] in [*range(6000)]", "too many branches or steps"),
        ("lambda a: 1 // 0", "it raises ZeroDivisionError"),
        ("lambda a: a['n'] > torch.LIMIT", "torch.LIMIT, which MOCK_IMPORTS leaves unknown"),
        ("lambda a: a['n'] > 4 * torch.cuda.get_device_properties(0).multi_processor_count", "the SM count"),
    ],
)
def test_what_cannot_be_translated_says_why(project, rule, problem):
    heuristic = translated(project, rule, "import torch\n", mock_imports=("torch",))
    assert heuristic.expression is None
    assert problem in heuristic.problem
    assert heuristic.problem.endswith(f"({project.file}:3)")


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("while a['n'] > 1: pass", "a 'while' loop whose end the build cannot see"),
        ("del a['n']", "it has the statement 'del"),
        ("return rule(a)", "it calls itself"),
        ("n = a['n']\n    for _ in range(99): n = n + n\n    return n", "too long"),
        ("sizes = []\n    if a['n']: sizes += [1]\n    return sizes[0]", "raises IndexError"),
    ],
)
def test_functions_that_cannot_be_translated(project, body, problem):
    assert problem in translated(project, "rule", f"def rule(a):\n    {body}\n").problem
