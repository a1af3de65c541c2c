"""The C++ header refuses a pointer of the wrong type, and deduces type variables."""

import shutil

import pytest
from support.projects import built, run

TYPED = "tests/projects/typed"
VENDOR_TYPES = (
    "struct CUstream_st;\nstruct __half { unsigned short bits; };\nstruct __nv_bfloat16 { unsigned short bits; };\n"
)
ARGUMENTS = "__half *h, __nv_bfloat16 *b, float *f, void *v, const float *constant, struct mine *m"
PROGRAM = """
#include <cstdio>
#include "ops.triton.hpp"
#include "triton_aot_driver.h"

template <class T> T *on_device(unsigned short bits) {
    void *memory;
    triton_aot_malloc(&memory, 4);
    triton_aot_copy_to_device(nullptr, memory, &bits, 2);
    return static_cast<T *>(memory);
}

int main() {
    float *out = on_device<float>(0), result;
    auto show = [&](int status) {
        triton_aot_copy_to_host(nullptr, &result, out, 4);
        std::printf("%d:%g ", status, result);
    };
    auto *half = on_device<__half>(0x4200);
    auto *brain = on_device<__nv_bfloat16>(0x4200);
    show(ops::widen(nullptr, half, out, 1));
    show(ops::add(nullptr, half, half, nullptr, out));
    show(ops::add(nullptr, brain, brain, half, out));
    show(ops::add(nullptr, (void *)half, (void *)half, nullptr, out, TRITON_AOT_BF16, TRITON_AOT_FP32));
}
"""


def check(tmp_path, body, compiler="c++", before=""):
    source = tmp_path / "use.cpp"
    source.write_text(f'{before}\n{VENDOR_TYPES}#include "ops.triton.hpp"\nvoid use({ARGUMENTS}) {{ {body} }}\n')
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter", "-fsyntax-only"]
    return run(compiler, *flags, "-I", built(TYPED).folder() / "include", source, check=False)


@pytest.mark.parametrize("compiler", ["c++", "clang++"])
def test_right_calls_compile_beside_any_macro(tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    calls = ["widen(v, h, f, 1)", "new_(v, v, v, 1)", "widen(v, m, NULL, 1)", "add_algo(v, b, v, constant, f, 0)"]
    calls += ["rounded(v, h, f)", "rounded(v, nullptr, f, TRITON_AOT_FP32)"]
    body = "".join(f"(void)ops::{call};" for call in calls) + 'static_assert(BLOCK_SIZE == 1024, "restored");'
    result = check(tmp_path, body, compiler, before="#include <linux/fs.h>\n#define residual 7\n#define x 8")
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("call", "saying"),
    [
        ("(void)ops::widen(v, b, f, 1)", "not the one in the kernel's signature"),
        ("(void)ops::widen(v, h, m, 1)", "not the one in the kernel's signature"),
        ("(void)ops::widen(v, h, constant, 1)", "cannot be const"),
        ("(void)ops::add(v, h, b, f, f)", "differ in their element types"),
        ("(void)ops::add(v, f, f, f, f)", "not among the CHOICES"),
        ("(void)ops::add(v, v, v, f, f)", "pass its triton_aot_dtype"),
        ("(void)ops::rounded(v, nullptr, f)", "pass its triton_aot_dtype"),
        ("(void)ops::add(v, h, h, v, f, TRITON_AOT_BF16, TRITON_AOT_FP32)", "leave the triton_aot_dtype out"),
        ("(void)ops::widen(v, &h, f, 1)", "the address of a pointer"),
        ("(void)ops::widen(h, (CUstream_st *)v, f, 1)", "a stream, which comes first"),
        ("(void)ops::add(v, h, h, NULL, f)", "write nullptr"),
        ("ops::widen(v, h, f, 1)", "nodiscard"),
    ],
)
def test_a_wrong_call_does_not_compile(tmp_path, call, saying):
    result = check(tmp_path, f"{call};")
    assert result.returncode and saying in result.stdout, result.stdout


@pytest.mark.parametrize("compiler", ["c++", "nvcc"])
def test_a_program(tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    project, is_cuda = built(TYPED), compiler == "nvcc"
    runtime, source = project.folder() / "runtime", tmp_path / ("main.cu" if is_cuda else "main.cpp")
    source.write_text(("#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n" if is_cuda else VENDOR_TYPES) + PROGRAM)
    run("cc", "-c", runtime / "triton_aot_driver.c", cwd=tmp_path)
    folders = ["-I", project.folder() / "include", "-I", runtime / "include", "-L", project.build_dir]
    extra = ["-cudart", "shared"] if is_cuda else []
    run(
        compiler,
        "-std=c++17",
        source,
        "triton_aot_driver.o",
        *folders,
        *extra,
        "-lops",
        "-ldl",
        "-o",
        "app",
        cwd=tmp_path,
    )
    result = project.emulate(tmp_path / "app", env={"LD_LIBRARY_PATH": project.build_dir})
    assert result.stdout == "0:4 0:6 0:67 0:64 "


def test_both_headers_say_what_a_call_must_meet():
    for path in (built(TYPED).folder() / "include").glob("ops.triton.h*"):
        assert all(
            words in path.read_text() for words in ("BLOCK_SIZE > 0", "aligned to 4 bytes", "one of TRITON_AOT_FP16")
        )
    assert len(list(path.parent.iterdir())) == 2
