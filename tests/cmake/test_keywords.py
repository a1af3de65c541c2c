"""Telling a value in upper case from a mistyped keyword."""

import shlex
from pathlib import Path

import pytest

from triton_aot_build.integrations.cmake_bridge.keywords import declared_from, defaults_from, parse_keywords
from triton_aot_build.support.errors import BuildError


@pytest.mark.parametrize(
    ("keyword", "values"),
    [
        ("MOCK_IMPORTS", "yaml PIL"),
        ("MOCK_IMPORTS", "yaml PIL ROOT MPI PIL.Image OCC_CORE grid"),
        ("ARCHS", "80 HOPPER ALL NATIVE"),
        ("WHERE", "n CAUSAL HAS_BIAS"),
        ("DEPENDS", "table.txt VERSION LICENSE"),
        ("PYTHON_PATH", "src LIB"),
    ],
)
def test_values_in_upper_case(keyword, values):
    kernel = declared_from("kernel", ["add", keyword, *values.split(), "GRID", "N"])
    assert (list(getattr(kernel, keyword.lower())), kernel.grid) == (values.split(), "N")


@pytest.mark.parametrize(
    ("arguments", "word", "meant"),
    [
        ("MOCK_IMPORTS yaml PIL IGNORE_HOOK", "IGNORE_HOOK", "IGNORE_HOOKS"),
        ("MOCK_IMPORTS yaml GIRD n", "GIRD", "GRID"),
        ("MOCK_IMPORTS yaml WARPS 4", "WARPS", "NUM_WARPS"),
        ("MOCK_IMPORTS yaml PYTHONPATH src", "PYTHONPATH", "PYTHON_PATH"),
        ("ARCHS 90 SIGNATUR x", "SIGNATUR", "SIGNATURE"),
        ("CONFIGS B=1 STAGES 3", "STAGES", "NUM_STAGES"),
    ],
)
def test_mistyped_keywords(arguments, word, meant):
    with pytest.raises(BuildError, match=f"(?s)unknown keyword '{word}'.*Did you mean '{meant}'"):
        declared_from("kernel", ["add", *shlex.split(arguments)])


def test_a_declared_kernel_may_be_named_like_a_keyword():
    words = ["KERNELS", "add", "KERNEL"]
    assert parse_keywords(words, [], [], ["KERNELS"], names=["KERNEL"]) == {"KERNELS": ["add", "KERNEL"]}
    with pytest.raises(BuildError, match="unknown keyword 'KERNEL'"):
        parse_keywords(words, [], [], ["KERNELS"])


def test_a_declaration_outranks_the_defaults(tmp_path):
    (tmp_path / "k.py").touch()
    (tmp_path / "a").mkdir()
    defaults = defaults_from(["SOURCE", "k.py", "PYTHON_PATH", "a;/", "SELECT", "estimate"], tmp_path)
    kernel = declared_from("kernel", ["add", "SELECT", "first"], defaults)
    assert (kernel.source, kernel.python_path, kernel.select) == (f"{tmp_path}/k.py", [f"{tmp_path}/a", "/"], "first")
    function = declared_from("function", ["f", "MODULE", "m"], defaults)
    assert (function.source, function.module, function.select) == (None, "m", "estimate")
    with pytest.raises(BuildError, match="unknown keyword 'GRID'"):
        defaults_from(["GRID", "1"], Path())
