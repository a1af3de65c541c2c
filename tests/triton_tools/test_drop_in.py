"""A script and a program that were written for Triton's tools."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from support.projects import TRITON_AOT, TRITON_VERSION, run

from triton_aot_build.emulator.library import stand_in_folder


def total(n, step, block, start=0):
    return sum(start + i * step + block for i in range(n))


EXPECTED = f"""algos: 2
aligned: 0 {total(96, 2, 64)}
unaligned: 0 {total(100, 2, 64, start=1)}
unit step: 0 {total(100, 1, 128)}
broken hint: 1 0
named algo: 0 {total(10, 1, 128)}
one variant: 0 {total(10, 3, 64)}
"""


@pytest.mark.parametrize("compiler", [f"{'clang' if shutil.which('clang') else 'gcc'} -std=c99", "g++ -flto"])
def test_the_program_runs(tools, gather, compiler):
    with stand_in_folder(13000, ["cc"]) as driver:
        program = tools.build_program(gather, *compiler.split(), *tools.STRICT, f"-L{driver}", "-l:libcuda.so.1")
    assert run(*TRITON_AOT, "emulate", "--build-dir", gather / "kept", "--", program).stdout == EXPECTED


@pytest.mark.gpu
def test_the_program_gives_the_same_with_both_tools(tools, tmp_path):
    from triton.backends.nvidia.driver import libcuda_dirs

    printed = {}
    for name, compile_, link in [
        ("theirs", [sys.executable, "-m", "triton.tools.compile"], [sys.executable, "-m", "triton.tools.link"]),
        ("ours", [*TRITON_AOT, "compile"], [*TRITON_AOT, "link"]),
    ]:
        folder = tmp_path / name
        for flags in tools.gather_flags(folder):
            run(*compile_, *flags)
        run(*link, *tools.headers_in(folder), "-o", folder / "linked")
        program = tools.build_program(folder, "gcc", *(f"-L{each}" for each in libcuda_dirs()), "-l:libcuda.so.1")
        printed[name] = run(program).stdout
    assert printed == {"theirs": EXPECTED, "ours": EXPECTED}


def prototypes(header):
    text = header.read_text().replace("TT_ResultTy", "CUresult").replace("TT_StreamTy", "CUstream")
    return set(re.findall(r"^\w+ \w+\(.*\);", text.replace("(void)", "()"), re.MULTILINE))


def test_files_and_prototypes_are_those_of_the_installed_triton(tools, gather, tmp_path):
    flags = map(json.dumps, tools.gather_flags(tmp_path))
    run(sys.executable, tools.SAMPLES / "without_a_gpu.py", *flags)
    run(sys.executable, tools.BACKENDS.parent / "tools/link.py", *tools.headers_in(tmp_path), "-o", tmp_path / "linked")
    theirs = {path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()}
    ours = {path.relative_to(gather) for pattern in ("[0-9]/*", "linked*") for path in gather.glob(pattern)}
    assert ours == theirs and len(theirs) == 8
    for header in (path for path in theirs if path.suffix == ".h"):
        wanted = prototypes(tmp_path / header)
        assert len(wanted) >= 3 and {line for line in prototypes(gather / header) if "my_" not in line} == wanted


def test_hints_add_no_variants(gather):
    from triton_aot_build.model import manifest

    kernels = [manifest.read_manifest(folder).kernels[0] for folder in manifest.find_library_folders(gather / "kept")]
    assert [len(build.variants()) for kernel in kernels for build in kernel.builds] == [1, 1, 1]


def test_hip(tools, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = [tools.KERNELS, "-n", "middle", "-on", "mid", "-s", "*i32:16, 8, i32, i32", "-g", "1,1,1"]
    assert tools.triton_aot("compile", *flags, "--target", "hip:gfx942:64", "--build-dir", "kept") == 0
    assert tools.triton_aot("link", *Path().glob("mid.*.h"), "--out", "linked") == 0
    (source,) = Path().glob("mid.*.c*")
    assert source.suffix == (".cpp" if TRITON_VERSION.startswith("3.6") else ".c")
    Path("main.c").write_text("""
        #include "linked.h"
        int main(void) {
            hipDeviceptr_t out;
            int host = 0;
            hipError_t result = hipMalloc(&out, 4);
            if (result == hipSuccess) result = mid_default(NULL, out, 3, 4);
            if (result == hipSuccess) result = hipMemcpyDtoH(&host, out, 4);
            printf("%d %d", (int)result, host);
        }
    """)
    with stand_in_folder(70100000, ["cc"]) as driver:
        run("gcc", *tools.INCLUDES, "main.c", "linked.c", source, f"-L{driver}", "-lamdhip64", "-lstdc++")
    assert run(*TRITON_AOT, "emulate", "--build-dir", "kept", "--", "./a.out").stdout == "0 80304"


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (["-g", "n // 64, 1, 1"], "divide with '/'"),
        (["-g", "1, 1, 1, 1"], "is not a grid"),
        (["-s", "*fp32:16?, *fp32, i32, i32, 64"], "asks for two variants"),
        (["-s", "*fp32, *fp32, i32, i32:1|None, 64"], "passed by its address"),
        (["-s", "*fp32, *fp32, i32, i32, Flase"], "unknown type 'Flase'"),
        (["-s", "*fp32, *fp32, int32, i32, 64"], "Did you mean 'i32'"),
        (["-on", "my-name"], "cannot start a C name"),
        (["-t", "cuda:ninety:32"], "--target"),
        (["-n", "constants", "-s", "*fp32, i32, True, None, relu, tl.float16, 0.5"], "leaves 2 configs open"),
    ],
)
def test_compile_refuses(tools, tmp_path, capsys, flags, saying):
    good = [tools.KERNELS, "-n", "gather", "-o", tmp_path / "out", "-t", "cuda:90:32", *tools.GATHER[0]]
    assert tools.triton_aot("compile", *good, *flags) == 1
    assert saying in capsys.readouterr().err and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ("", "", "both have gather_"),
        ('"symbol": "gather_', '"symbol": "other_', "have the same hints"),
        ('"format_version": 1', '"format_version": 2', "from a later release"),
        ('"format_version": 1', '"format_version": "1"', 'is "1", and must be a whole number'),
        ('"vendor": "cuda", ', "", "the field 'vendor' is missing"),
        ('"vendor": "cuda", ', "\n", "is not JSON"),
        ('"CUdeviceptr "', '"); evil("', "damaged"),
        ("// triton-aot-link: ", "// tt-linker: ", "is from triton.tools.compile"),
    ],
)
def test_link_refuses(tools, gather, tmp_path, capsys, old, new, saying):
    header = tools.headers_in(gather)[0]
    (tmp_path / "copy.h").write_text(header.read_text().replace(old, new))
    assert tools.triton_aot("link", header, tmp_path / "copy.h", "-o", tmp_path / "out") == 1
    assert saying in capsys.readouterr().err and not any(tmp_path.glob("out*"))


def test_link_refuses_what_an_address_cannot_show(tools, tmp_path, capsys):
    def header_with(pointer):
        flags = ["-n", "pair", "-s", f"(*i32, i32), {pointer}, i32", "-g", "1, 1, 1", "-t", "90"]
        assert tools.triton_aot("compile", tools.KERNELS, *flags, "-o", tmp_path / pointer[1:] / "out") == 0
        return next((tmp_path / pointer[1:]).glob("*.h"))

    aligned = header_with("*fp32:16")  # which would get NULL, and pass for any size
    for pointer in ("*fp32|None", "*fp32:2gb"):
        assert tools.triton_aot("link", aligned, header_with(pointer), "-o", tmp_path / "linked") == 1
        assert f"{pointer}, i32) differ in a way" in capsys.readouterr().err


def test_link_reads_version_1_and_passes_over_its_own_output(tools, tmp_path):
    for _ in range(2):
        assert tools.triton_aot("link", tools.SAMPLES / "version_1.h", *tmp_path.glob("*.h"), "-o", tmp_path / "k") == 0
    assert "CUresult fill_default(CUstream stream, CUdeviceptr out, int32_t n);" in prototypes(tmp_path / "k.h")
