"""Tensor entries and the keywords of triton_add_function, as far as they are checked with no tracing."""

import random
import shlex
from pathlib import Path

import pytest

from triton_aot_build import Function, Kernel
from triton_aot_build.codegen.sources import headers
from triton_aot_build.integrations.cmake_bridge.keywords import declared_from
from triton_aot_build.model.program import Case, Program, Result, Temporary
from triton_aot_build.model.program import Path as HostPath
from triton_aot_build.model.workspace import regions
from triton_aot_build.planning.function_binding import bind_function
from triton_aot_build.planning.function_interface import function_interface
from triton_aot_build.planning.functions import CheckedFunction
from triton_aot_build.spec import dtypes
from triton_aot_build.spec.declaration import declare
from triton_aot_build.spec.function_declaration import declare_function
from triton_aot_build.spec.signature import Tensor, parse_entry
from triton_aot_build.spec.tensors import strides_of
from triton_aot_build.support.errors import BuildError

PARAMETERS = [("x", False), ("w", False), ("n", True), ("eps", True)]


def bound(arguments):
    declaration = declare_function(declared_from("function", ["f", "MODULE", "m", *shlex.split(arguments)]), Path())
    return bind_function(declaration, PARAMETERS, "m.py:1")


@pytest.mark.parametrize(
    ("arguments", "entries", "sizes"),
    [
        ('SIGNATURE "bf16[rows, 4096], FP32 [ ]"', "bf16[rows, 4096]; fp32[]", ("rows",)),
        ('SIGNATURE "?=fp16[m,k][lda,1]|None, n=3"', "fp16[m, k][lda, 1]|None; " * 2 + "3", ("m", "k", "lda")),
        ('SIGNATURE "T[2*b, H], T[b,]:16" CHOICES T=fp16|bf16 H=4|8', "T[2 * b, H]; T[b]:16", ("b",)),
        (
            'SIGNATURE "x = I8[m,\r\n\t4_096]\n[\xa0lda, 1] : 8 | none, w=0,"',
            "i8[m, 4096][lda, 1]:8|None; 0",
            ("m", "lda"),
        ),
        ('SIGNATURE "(i8[n], i8[n + 1]), i8[2**4], i32"', "(i8[n], i8[n + 1]); i8[16]; i32", ()),
    ],
)
def test_entries_and_sizes(arguments, entries, sizes):
    binding = bound(arguments)
    assert ("; ".join(map(str, binding.entries.values())), binding.sizes) == (entries, sizes)


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ('SIGNATURE "*fp16, None"', r"'\*fp16' is a pointer, and a function takes tensors.*\n.*fp16\[rows, 4096\]"),
        ('SIGNATURE "half[a], None"', "unknown type 'half'.*\n.*Did you mean 'fp16'"),
        ('SIGNATURE "fp16[a, b][1], None"', r"2 extent\(s\) and 1 stride"),
        ('SIGNATURE "fp16[1,1,1,1,1,1,1,1,1], None"', "rank 9; the limit is 8"),
        ('SIGNATURE "fp16[-1, 4], None"', "'-1' is not a count of elements"),
        ('SIGNATURE "fp16[1.5], None"', "'1.5' is not a count"),
        ('SIGNATURE "fp16[2**63], None"', "is not a count"),
        ('SIGNATURE "fp16[2**32, n, 2**31], None"', r"more than 2\*\*63 - 1 elements"),
        ('SIGNATURE "fp16[..., 4], None"', "'...' cannot stand for any size"),
        ('SIGNATURE "fp16[_, _], None"', "'_' cannot stand for any size.*\n.*Give each run-time size a name"),
        ('SIGNATURE "fp16[1,000], None"', "'000' starts with a zero.*\n.*A comma starts a new dimension"),
        ('SIGNATURE "fp16(m, k), None"', "shape goes in square brackets"),
        ('SIGNATURE "*fp16[m], None"', r"has both a '\*' and a shape"),
        ('SIGNATURE "torch.bfloat16[m], None"', "unknown type 'torch.bfloat16'.*\n.*Did you mean 'bf16'"),
        ('SIGNATURE "x: fp16[m], w: fp16[m]"', "has a colon after a name.*\n.*name=entry"),
        ('SIGNATURE "fp16[m]\u200b, None"', r"cannot read 'fp16\[m\]\\u200b'"),
        ("SIGNATURE fp16[m, k], None", "CMake has split SIGNATURE at its spaces"),
        ('SIGNATURE "fp16[arch], None"', "'arch' is the architecture"),
        ('SIGNATURE "fp16[a], None" RETURNS None y', "Write _ for a result that is None"),
        ('SIGNATURE "fp16[a], None" DEPENDS a.txt SIZES x=a', "unknown keyword 'SIZES'"),
        ('SIGNATURE "fp16[2^10], None"', r"is an exclusive or.*\n.*2\*\*10"),
        ('SIGNATURE "torch.float8_e4m3fn[m], None"', "Did you mean 'fp8e4nv'"),
        ('SIGNATURE "fp16[a / 2], None"', "uses '/', which gives a float"),
        ('SIGNATURE "fp16[a][1][1], None"', r"Write a tensor like fp16\[m, k\]"),
        ('SIGNATURE "fp16[2 * a], None"', "uses 'a', which is no whole extent or stride anywhere"),
        ('SIGNATURE "fp16[w], fp16[]"', "the size 'w' of 'x' has the name of a parameter"),
        ('SIGNATURE "fp16[a], None" CHOICES a=True|False', "'a' is a size, but CHOICES"),
        ('SIGNATURE "fp16[num_sms], None"', "'num_sms' is the card's SM count"),
        ('SIGNATURE "fp16[a]"', r"there is no entry for 'w' \(m.py:1\)"),
        ('SIGNATURE "fp16[a], None" "fp32[a], None"', "there are 2 signatures, and a function has one"),
        ('SIGNATURE "fp16[a], None, epps=1"', "'epps' matches no parameter.*\n.*Did you mean 'eps'"),
        ('SIGNATURE "fp16[a], None, 1" CHOICES n=1|2', "'n' is set by both"),
        ('SIGNATURE "fp16[rows], None" WHERE "row < 4"', "unknown name 'row'.*\n.*Did you mean 'rows'"),
        ('SIGNATURE "fp16[a], None" WRITES w', "WRITES: 'w' is not a tensor parameter"),
        ('SIGNATURE "fp16[a], None" RETURNS y _ _ y', r"triton_add_function\(f\): RETURNS: 'y' is given twice"),
        ('SIGNATURE "fp16[a], None" RETURNS 1y', "'1y' is not a name"),
        ('SIGNATURE "fp16[a], None" GRID 1', "unknown keyword 'GRID'"),
        (f'SIGNATURE "({",".join(f"i8[s{i}]" for i in range(65))}), None"', "there are 65 sizes; the limit is 64"),
    ],
)
def test_mistakes(arguments, saying):
    with pytest.raises(BuildError, match=saying):
        bound(arguments)


def test_a_kernel_takes_no_tensor():
    with pytest.raises(BuildError, match=r"is a tensor, and a kernel takes pointers.*\n.*triton_add_function"):
        declare(Kernel("k", module="m", signature="fp16[n]"), Path())


def test_any_text_is_refused_or_parses_back():
    generator, parsed = random.Random(15), 0
    counts = [
        "0",
        "7",
        "rows",
        "é",
        "2*rows",
        "cdiv(rows, 4)",
        "rows+1",
        "-1",
        "1<<70",
        "a.b",
        "'s'",
        "a<b",
        "",
        "None",
    ]
    noise = [*"[](),:|=*'\" \t\n\0#\\", "|None", ":16", "\udcff", "]["]
    for _ in range(3000):
        rank = generator.randrange(4)
        lists = (", ".join(generator.choices(counts, k=rank)) for _ in range(generator.choice([1, 1, 2])))
        text = generator.choice(["fp16", "T", "I64"]) + "".join(f"[{each}]" for each in lists)
        while generator.random() < 0.3:
            at = generator.randrange(len(text) + 1)
            text = text[:at] + generator.choice(noise) + text[at:]
        try:
            entry = parse_entry(text, ("T",))
        except BuildError as error:
            assert error.cause and error.fix, text
            continue
        assert parse_entry(str(entry), ("T",)) == entry, text
        if isinstance(entry, Tensor):
            parsed += 1
            assert len(strides_of(entry)) == len(entry.shape)
    assert parsed > 500


def test_temporaries_that_live_together_never_share_memory():
    generator = random.Random(15)
    for _ in range(200):
        lives = [sorted(generator.choices(range(12), k=2)) for _ in range(generator.randrange(12))]
        sizes = ["0", "64", "4 * n", "n * m", "int(sqrt(float(n)))"]
        temporaries = [Temporary(f"t{i}", generator.choice(sizes), *life) for i, life in enumerate(lives)]
        parts = regions(temporaries)
        assert sorted(each.name for part in parts for each in part) == sorted(each.name for each in temporaries)
        for launch in range(12):
            assert all(sum(each.first <= launch <= each.last for each in part) <= 1 for part in parts)


def test_the_header_says_which_calls_get_which_layout():
    def path(condition, length, y):
        results = [Result("a", "fp32", (length,), ("1",))]
        if y == "given":
            results.append(Result("b", "i32", (), ()))
        return HostPath(condition, results=tuple(results))

    cases = tuple(Case({"y": y}, (path("n > 9", "n", y), path("True", "9", y))) for y in ("None", "given"))
    program = Program("f", "m.py", 1, "", {"y": "fp32[n]|None"}, ("a", "b"), cases, (), (), (), (), ())
    declaration = declare_function(Function("f", module="m", signature="fp32[n]|None"), Path())
    assert [result.layouts for result in function_interface(declaration, [program]).results] == [
        ("fp32[n], contiguous if (n > 9)", "fp32[9], contiguous otherwise"),
        ("i32[], contiguous if y is given", "None (the pointer is not used) if y is None"),
    ]


def test_a_typed_result_follows_only_the_variable_that_it_always_equals():
    def case(element, wide):
        results = (Result("same", element, (), ()), Result("other", wide, (), ()))
        return Case({"T": repr(dtypes.find(element))}, (HostPath("True", results=results),))

    cases = (case("fp16", "fp32"), case("bf16", "bf16"))
    program = Program("f", "m.py", 1, "", {"x": "T[n]"}, ("same", "other"), cases, (), (), (), (), ())
    declaration = declare_function(Function("f", module="m", signature="T[n]", choices=["T=fp16|bf16"]), Path())
    header = headers("ops", [], [function_interface(declaration, [program])])["ops.triton.hpp"]
    assert "triton_aot_pointer0 x, triton_aot_pointer1 same, triton_aot::varying_result<0xc00u> other" in header


@pytest.mark.parametrize(("entry", "warnings"), [("fp32[m][k]", 1), ("fp32[m][x_stride]", 0), ("fp32[m, 4][k, 1]", 0)])
def test_a_shape_written_as_a_c_array_gets_a_warning(entry, warnings):
    program = Program("f", "m.py", 1, "", {"x": entry}, (), (), (), (), (), (), ())
    interface = function_interface(declare_function(Function("f", module="m", signature=entry), Path()), [program])
    found = CheckedFunction(interface, (program,), (), (), ()).warnings
    assert ["write fp32[m, k]" in each for each in found] == [True] * warnings


@pytest.mark.parametrize(
    ("ratio", "condition", "extent", "warnings"),
    [
        ("fp32", "True", "int(float(10) * ratio)", 1),
        ("fp32", "1.0 - ratio >= 0.9", "10", 1),
        ("fp32", "ratio > 0.1", "10", 0),
        ("fp64", "1.0 - ratio >= 0.9", "int(float(10) * ratio)", 0),
    ],
)
def test_a_size_or_branch_from_a_rounded_float_gets_a_warning(ratio, condition, extent, warnings):
    cases = (Case({}, (HostPath(condition, results=(Result("out", "fp32", (extent,), ("1",)),)),)),)
    program = Program("f", "m.py", 1, "", {"ratio": ratio}, ("out",), cases, (), (), (), (), ())
    interface = function_interface(declare_function(Function("f", module="m", signature=ratio), Path()), [program])
    found = CheckedFunction(interface, (program,), (), (), ()).warnings
    assert ["Declare ratio=fp64" in each for each in found] == [True] * warnings
