"""Programs for other systems than the build machine's, and a Triton that has no CUDA headers."""

import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support.projects import REPOSITORY, TRITON_AOT, Project, built, run

from triton_aot_build.support.locations import RUNTIME_DIR

SOURCE = "tests/projects/toolchains"
ANSWER = "2.5 5 7.5\n"
CROSS_COMPILER = "aarch64-linux-gnu-gcc"
TOOLCHAIN_FILE = """
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER {compiler})
set(CMAKE_FIND_ROOT_PATH /usr/aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
"""


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


@pytest.fixture(autouse=True)
def no_chosen_compiler(monkeypatch):
    monkeypatch.delenv("CC", raising=False)


@pytest.fixture(scope="module")
def native():
    return built(SOURCE)


@pytest.fixture(scope="module")
def export(native, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "ops"
    run(*TRITON_AOT, "export", native.build_dir, "--target", "ops", "-o", folder)
    return folder


def link_app(export, output, *compiler):
    sources = [REPOSITORY / SOURCE / "main.c", export / "kernels.c", export / "runtime.c"]
    includes = [f"-I{folder}" for folder in (export, export / "include", RUNTIME_DIR / "include")]
    run(*compiler, *includes, *sources, RUNTIME_DIR / "triton_aot_driver.c", "-ldl", "-lpthread", "-o", output)
    return output


@needs(CROSS_COMPILER, "qemu-aarch64")
def test_cross_compiling_to_aarch64(tmp_path):
    (tmp_path / "arm.cmake").write_text(TOOLCHAIN_FILE.format(compiler=shutil.which(CROSS_COMPILER)))
    project = Project(REPOSITORY / SOURCE, tmp_path / "build")
    active = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    toolchain = ["--toolchain", tmp_path / "arm.cmake", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
    run("cmake", "-S", project.source, "-B", project.build_dir, "-GNinja", *toolchain, env=active)
    project.build()
    app = project.build_dir / "app"
    assert "AArch64" in run("readelf", "-h", app).stdout
    assert ANSWER in run("ctest", "--test-dir", project.build_dir, "--verbose", env={"CC": "cc"}).stdout
    assert project.emulate("qemu-aarch64", app).stdout == ANSWER

    # The build knows its compiler, so only qemu is missing.
    result = project.emulate(app, check=False, env={"PATH": tmp_path})
    assert result.returncode == 1 and "qemu-aarch64 is not installed" in result.stdout


@needs("musl-gcc")
def test_a_program_for_musl(native, export, tmp_path):
    app = link_app(export, tmp_path / "app", "musl-gcc")
    assert native.emulate(app).stdout == ANSWER
    result = native.emulate(app, check=False, env={"PATH": tmp_path})
    assert result.returncode == 1 and re.search("built for .*-linux-musl.*Set CC", result.stdout, re.DOTALL)


def test_a_static_program_is_refused(native, export, tmp_path):
    app = link_app(export, tmp_path / "app", "cc", "-static")
    for command in ([app], ["env", app]):
        result = native.emulate(*command, check=False)
        assert result.returncode == 1 and "is linked statically" in result.stdout and "-static" in result.stdout


def test_a_static_launcher_and_a_library_among_the_arguments_are_not_refused(native, tmp_path):
    launcher = "#include <unistd.h>\nint main(int count, char **words) { return execv(words[1], words + 1); }"
    run("cc", "-static", "-xc", "-", "-o", tmp_path / "launcher", input=launcher)
    command = [tmp_path / "launcher", native.build_dir / "app", native.build_dir / "libops.so"]
    assert native.emulate(*command).stdout == ANSWER


def test_a_triton_without_nvidias_headers(native, tmp_path):
    """As conda-forge packages it."""
    triton = Path(importlib.util.find_spec("triton").origin).parent
    run("cp", "--recursive", "--symbolic-link", triton, tmp_path)
    shutil.rmtree(tmp_path / "triton/backends/nvidia/include")
    (tmp_path / "cuda.h").write_text("#error the machine's own toolkit was used")
    search_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    environment = {"PYTHONPATH": search_path, "CPATH": tmp_path}
    assert native.emulate(native.build_dir / "app", env=environment).stdout == ANSWER
    environment["TRITON_AOT_EMULATE_FAIL"] = "cuMemAlloc_v2:1:2"
    assert "CUDA_ERROR_OUT_OF_MEMORY" in native.emulate(native.build_dir / "app", env=environment, check=False).stdout


@needs("cargo", "bindgen")
def test_the_manuals_rust_crate(native, export, tmp_path):
    manual = "".join(page.read_text() for page in (REPOSITORY / "docs").rglob("*.md"))
    crate = Project(tmp_path, tmp_path / "target")
    for name, text in re.findall(r"<!-- file: (\S+) -->\n```rust\n(.*?)```", manual, re.DOTALL):
        crate.write(name, text)
    crate.write("Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n')
    shutil.copytree(export, tmp_path / "ops")
    stand_in = native.emulate("printenv", "LD_LIBRARY_PATH").stdout.strip().split(":")[0]  # for -lcudart
    options = ["--offline", "--target-dir", crate.build_dir]
    run("cargo", "build", *options, cwd=tmp_path, env={"RUSTFLAGS": f"-L {stand_in}"})
    assert native.emulate(crate.build_dir / "debug/app").stdout == "[2.5, 5.0, 7.5]\n"
