"""The programs that tracing gives, and what it refuses. All are traced in one process, and none is built."""

import math
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from tracing.tracing_only import in_a_process, trace_all

from triton_aot_build import Function
from triton_aot_build.spec import expressions

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="tracing needs torch")

SOURCE = Path(__file__).with_name("samples.py")
TRACED = {
    "one_block": {"signature": "fp32[n]", "where": "20 <= n <= 200"},
    "chain": {"signature": "fp32[m, n, 16]", "returns": "y", "where": ["m < 99", "n < 99"]},
    "flags": {"signature": "fp32[n]", "where": "1 < n < 1000"},
    "rare": {"signature": "fp32[n]", "where": "n > 1"},
    "needs_config": {"signature": "fp32[64]"},
    "infers": {"signature": "fp32[4, 8]"},
    "labels": {"signature": "fp32[n]", "where": "1 < n < 99"},
    "passes_idioms": {"signature": "fp32[n, 2], i32, fp64", "where": ["1 < n < 99", "-9 < k < -1"]},
    "looks_up_a_key": {"signature": "fp32[n]", "where": "2 <= n <= 4"},
    "shift": {"signature": "fp32[2], fp32"},
    "returns_an_object": {"signature": "fp32[4]"},
    "prints": {"signature": "fp32[n]", "where": "1 < n < 99"},
}
REFUSED = {
    "one_block": (
        r"'BLOCK' of 'copy_kernel' needs the value of 'next_power_of_2\(n\)'.*no bound",
        'WHERE "1 <= n <= 4096"',
    ),
    "one_block_above_one": ("no bound", 'WHERE "1 <= n <= 4096"'),
    "loops_over_a_size": (r"needs the value of 'n'", r"range\(len\(x\)\).*\n.*WHERE \"1 <= n <= 8\""),
    "reads_a_value": ("reads device memory on the host", r"int\(x.sum\(\)\)"),
    "autocasts": ("turns autocast on", r"dtype=torch.float16.*\n.*\.to\(dtype\)"),
    "multiplies": ("'matmul' .a matrix product.", "return x @ x"),
    "sorts": ("operator 'sort'", "x.sort"),
    "wants_indices": ("the indices from torch's 'max'", "in a kernel"),
    "stores_in_a_loop": ("'looping_kernel' .through 'out'. stores into the argument 'y'", "WRITES y"),
    "stores_in_one_mode": ("'switching_kernel' .through 'y'. stores into the argument 'y'", "WRITES y"),
    "stores_at_one_rate": ("'switching_kernel' .through 'y'. stores into the argument 'y'", "WRITES y"),
    "stores_on_the_third_trip": ("'rotating_kernel' .through 'third'. stores into the argument 'y'", "WRITES y"),
    "adds_in_place": ("'add_' stores into the argument 'x'", "WRITES x"),
    "counts_calls": ("does not do the same each time", "as an argument"),
    "reads_the_clock": (r"depends on time\(\)", r"time.time\(\)"),
    "uses_a_global_tensor": ("no argument, and that it did not make", r"x \* TABLE"),
    "keeps_state": ("kept between calls", "WRITES"),
    "rebinds_state": ("does not do the same each time", "as an argument"),
    "keeps_the_grid": ("does not do the same each time", "best_config"),
    "keeps_a_heuristic": ("does not do the same each time", "best_config"),
    "makes_a_key": ("turns 'n' into text", "CHOICES"),
    "hands_on_a_key": ("turns 'n' into text", "CHOICES"),
    "replaces_its_data": ("gives the argument 'x' other memory", r"x\.copy_"),
    "passes_an_address": ("address as a number", "Pass the tensor itself"),
    "always_raises": (r"every call raises AssertionError: x must be a matrix \(.*samples.py:\d+\)", "SIGNATURE"),
    "has_a_typo": ("raised AttributeError.*nmuel", r"samples.py:\d+: return x.nmuel"),
    "float_constant": ("'block' at build time, and that is a run-time float", "CHOICES"),
    "takes_a_float_remainder": ("a float's // or % needs the value of 'rate'", "CHOICES"),
    "launches_what_it_compiled": ("the compiled kernel", r"Launch with kernel\[grid\]"),
    "compares_storages": ("address as a number", "untyped_storage"),
    "calls_a_mock": ("extension.forward, which MOCK_IMPORTS leaves unknown", r"forward\(x, out\)"),
    "conjugates": ("operator '_conj'", r"conj\(\)"),
    "makes_a_stream": ("tracing it raised .*CUDA", r"torch.cuda.Stream\(\)"),
    "raises_either_way": ("every call raises AssertionError: even .*, or ValueError: odd", "SIGNATURE"),
    "casts": ("makes 'out_dtype' a run-time number", "out_dtype=tl.float16"),
    "copy_kernel": ("is a kernel", "triton_add_kernel"),
    "chian": ("has no function 'chian'", "Did you mean 'chain'"),
}
SIGNATURES = {name: "fp32[4], fp32[4]" for name in REFUSED if name.startswith("stores_")}
SIGNATURES |= {"float_constant": "fp32[4], fp32", "keeps_a_heuristic": "fp32[n]"}
SIGNATURES |= {"takes_a_float_remainder": "fp32[4], fp32", "casts": "fp32[4], fp16"}
SIGNATURES |= dict.fromkeys(("makes_a_stream", "raises_either_way", "hands_on_a_key"), "fp32[n]")
SIGNATURES |= dict.fromkeys(("one_block", "one_block_above_one", "loops_over_a_size", "makes_a_key"), "fp32[n]")


@pytest.fixture(scope="module")
def outcomes():
    functions = [Function(name, source=SOURCE, **keywords) for name, keywords in TRACED.items()]
    functions += [
        Function(
            f"bad_{name}",
            source=SOURCE,
            function=name,
            signature=SIGNATURES.get(name, "fp32[4]"),
            mock_imports="extension" if name == "calls_a_mock" else (),
        )
        for name in REFUSED
    ]
    return in_a_process(trace_all, functions)


def holds(condition, **values):
    return expressions.fold(expressions.parse(condition), values).value


def blocks_at(program, n):
    (path,) = program.cases[0].paths
    candidates = program.kernels[path.launches[0].kernel].candidates
    return [int(each.entries["BLOCK"].text) for each in candidates if holds(each.condition, n=n)]


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_give_the_cause_and_the_fix(outcomes, name):
    error, (cause, fix) = outcomes[f"bad_{name}"], REFUSED[name]
    assert re.search(cause, error.cause) and re.search(fix, error.fix), error


def test_a_size_in_a_constant_is_built_for_each_value(outcomes):
    assert [blocks_at(outcomes["one_block"], n) for n in (20, 32, 33, 128, 200)] == [[32], [32], [64], [128], [256]]


def test_paths_that_differ_only_in_constants_are_one(outcomes):
    for n in range(2, 130):
        assert blocks_at(outcomes["flags"], n) == [16 * 2 ** ((n % 2 == 0) + (n % 3 == 0) + (n > 100))]


def test_sizes_of_0_and_1_add_one_path_and_a_dropped_result_no_launch(outcomes):
    empty, usual = outcomes["chain"].cases[0].paths
    assert [holds(empty.condition, m=m, n=n) for m, n in ((0, 5), (5, 0), (1, 1), (5, 5))] == [True, True, False, False]
    assert (len(empty.launches), len(usual.launches)) == (0, 4)
    assert [(each.first, each.last) for each in usual.temporaries] == [(0, 1), (1, 2), (2, 3)]


def test_what_the_trace_proves_is_promised(outcomes):
    program = outcomes["chain"]
    first, second = (program.kernels[each.kernel] for each in program.cases[0].paths[-1].launches[:2])
    assert list(map(str, first.candidates[0].entries.values())) == ["*fp32", "*fp32:16", "i32:16", "64"]
    assert str(second.candidates[0].entries["x"]) == "*fp32:16" and first.stores == ("out",)


def test_a_branch_that_no_sample_reached_is_never_guessed(outcomes):
    (path,) = outcomes["rare"].cases[0].paths
    assert holds(path.condition, n=9) and not holds(path.condition, n=777_777)


def test_a_path_that_depends_on_best_config_keeps_one_config(outcomes):
    program = outcomes["needs_config"]
    assert [each.config for each in program.kernels[0].candidates] == [0]
    assert len(program.cases[0].paths[0].launches) == 2 and "only one of its configs" in program.notices[0]


@pytest.mark.parametrize("name", ["prints", "labels"])
def test_a_size_may_be_in_a_message(outcomes, name):
    assert len(outcomes[name].cases[0].paths[-1].launches) == 1


def test_a_size_in_a_key_has_its_value(outcomes):
    assert [blocks_at(outcomes["looks_up_a_key"], n) for n in (2, 3, 4)] == [[128], [64], [128]]


def test_a_triton_op_has_its_own_parameters(outcomes):
    assert outcomes["shift"].parameters == {"x": "fp32[2]", "by": "fp32"}


def test_a_function_that_gives_nothing_gets_a_notice(outcomes):
    assert "no results and no WRITES" in outcomes["returns_an_object"].notices[0]


def test_numbers_are_pythons(outcomes):
    program = outcomes["passes_idioms"]
    (path,) = program.cases[0].paths
    texts = [
        launch.scalars.get("n") or program.kernels[launch.kernel].candidates[0].entries["n"].text
        for launch in path.launches
    ]
    for n, k, rate in [(5, -3, -0.5), (2, -7, 0.25), (9, -4, 3.0)]:
        divided = (n // 2) // -2, (-n - 4) % -3, int(k / 2), ~k, k // 2.0
        values = [eval(text, dict(vars(math)), {"n": n, "k": k, "rate": rate}) for text in texts]
        assert values == [7, *divided, rate**2, n, 8 * n, math.sqrt(n)]


def test_copies_are_launched_under_inference_mode(outcomes):
    (path,) = outcomes["infers"].cases[0].paths
    assert len(path.launches) == 2
