"""What a built library needs and exports, and the programs that use it."""

import re

import pytest
from support.device import has_gpu
from support.projects import built, run


@pytest.fixture
def basics():
    return built("tests/projects/basics")


def test_three_libraries_in_one_program(basics):
    assert basics.emulate(basics.build_dir / "program/program").stdout == "81601 83202 84803 42 -1\n"


@pytest.mark.gpu
def test_three_libraries_in_one_program_on_a_gpu(basics):
    assert run(basics.build_dir / "program/program").stdout == "81601 83202 84803 42 -1\n"


@pytest.mark.skipif(has_gpu(), reason="needs a machine with no driver")
def test_no_driver_is_an_error_and_the_program_lives(basics):
    result = run(basics.build_dir / "program/program", check=False)
    assert result.returncode == 1
    assert re.fullmatch(r"-1 ops_nothing: the NVIDIA driver .* is not installed: libcuda.so.1.*\n", result.stdout)


@pytest.mark.parametrize("source", ["tests/projects/basics", "example_project"])
def test_a_library_needs_only_libc_and_exports_only_its_api(source):
    project = built(source)
    library = project.build_dir / "libops.so"
    needed = set(re.findall(r"NEEDED.*\[(\w+)", run("readelf", "-d", library).stdout))
    assert needed <= {"libc", "libdl", "libpthread", "ld"}
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()}
    header = (project.folder() / "include/ops.triton.h").read_text()
    assert exported == set(re.findall(r"^\w[\w *]*?(ops_\w+)\(", header, re.MULTILINE))


@pytest.mark.parametrize("compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++11", "c++ -x c++ -std=c++20"])
def test_headers_compile_together(basics, compiler):
    includes = [f"-include{basics.folder(name)}/include/{name}.triton.h" for name in ("ops", "archive", "ops")]
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-trigraphs", "-fsyntax-only"]
    assert run(*compiler.split(), *flags, *includes, "/dev/null").stdout == ""


def test_the_header_documents_the_kernel(basics):
    header = (basics.folder() / "include/ops.triton.h").read_text()
    assert 'Ends a comment * / and opens one / * with "quotes", a \\ backslash, %s, {{ braces }}' in header
    assert "@param n i32; must be a multiple of 16" in header
    assert "int ops_own_grid(void *stream, triton_aot_grid grid, int32_t *out);" in header
    assert "float f32, float f16, float bf16, double f64, int8_t i8, int16_t i16," in header
