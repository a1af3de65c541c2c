"""The manual's examples build and run. Its shell commands are run as they are written."""

import json
import os
import re
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.library import INVALID_ARGUMENT
from support.manual import example
from support.projects import REPOSITORY, Project, new_project, run

from triton_aot_build.support.locations import cmake_modules_dir

SAMPLES = Path(__file__).parent / "samples"
KERNELS = (SAMPLES / "kernels.py").read_text()
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="tracing needs torch")

# An active environment with no network, and one architecture where the example names none.
ACTIVE = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "TritonAOT_DIR": cmake_modules_dir(),
    "TRITON_AOT_PYTHON": sys.executable,
    "TRITON_AOT_ARCHS": "90",
    "CMAKE_GENERATOR": "Ninja",
    "PIP_NO_INDEX": 1,
}


def shell(commands, project, env=None, **options):
    return run("bash", "-ec", commands, cwd=project.source, env=ACTIVE | (env or {}), **options).stdout


def folder(root, files):
    project = Project(root, root / "build")
    for name, text in files.items():
        project.write(name, text)
    return project


def python_path(*folders):
    return os.pathsep.join(map(str, [*folders, REPOSITORY / "tests", REPOSITORY]))


def assert_declares(header, prototypes):
    declared = set(header.read_text().splitlines())
    assert [line for line in re.sub(r" /\*.*", "", prototypes).splitlines() if line not in declared] == []


@needs_torch
def test_a_function_in_a_c_program_and_exported(tmp_path):
    files = {"CMakeLists.txt": example("function/CMakeLists.txt"), "main.c": example("function/main.c")}
    project = folder(tmp_path / "source", files | {"norm.py": example("norm.py")})
    output = example("function/output")
    assert shell(example("build-and-run"), project).endswith(output)
    prototypes = example("function/header") + example("function-functions")
    assert_declares(project.folder() / "include/ops.triton.h", prototypes)
    assert "libcuda" not in run("ldd", project.build_dir / "app").stdout

    shell(example("export") + example("check-export") + example("compile-export"), project)
    assert not any(str(tmp_path) in path.read_text() for path in project.source.glob("third_party/**/*.[ch]"))
    (project.source / "libops.so").replace(project.build_dir / "libops.so")
    assert shell(example("emulate"), project) == output

    main = '#include "ops.triton.h"\nint main(void) { return -ops_normalize(0, 0, 0, 0, 0); }'
    head = "cmake_minimum_required(VERSION 3.16)\nproject(user C)\nadd_executable(app main.c)\n"
    user = folder(tmp_path / "user", {"CMakeLists.txt": head + example("use-export"), "main.c": main})
    (project.source / "third_party").rename(user.source / "third_party")
    shell("cmake -B build && cmake --build build", user)
    assert project.emulate(user.build_dir / "app", check=False).returncode == -INVALID_ARGUMENT


def test_a_kernel_in_a_c_program_and_the_commands_that_read_its_build(tmp_path):
    files = {"CMakeLists.txt": example("kernel/CMakeLists.txt"), "main.c": example("kernel/main.c")}
    project = folder(tmp_path, files | {"kernels.py": example("kernel/kernels.py")})
    assert shell(example("build-and-run"), project).endswith(example("kernel/output"))
    assert "cuLibraryLoadData failed" in shell(example("inject-faults"), project, check=False)
    assert "tt.func public @scale" in shell(example("show"), project)
    shell(example("record-a-library"), project)
    assert json.loads((tmp_path / "k.json").read_text())["libraries"][0]["name"] == "scale"
    report = example("spills").partition("|")[0]  # jq may not be installed
    assert '"spill_bytes": 0' in shell(report, project)


@needs_torch
def test_python_modules_torch_operators_and_the_readmes_library(tmp_path):
    lists = example("module/CMakeLists.txt")
    assert example("readme/function") in lists and example("readme/module") in lists
    include, call = example("readme/call").split("\n\n")
    files = {
        "CMakeLists.txt": f"{lists}add_executable(app main.c)\n{example('readme/library')}{example('autograd.cmake')}",
        "pyproject.toml": example("module/pyproject.toml"),
        "norm.py": example("norm.py"),
        "launchers.py": "def square(x): return x * x\ndef square_backward(grad, x): return 2 * grad * x\n",
        "main.c": f"#include <stdio.h>\n{include}\n"
        f"int main(void) {{ float *x = 0, *y = 0; void *stream = 0; int rows = 0; {call} }}",
    }
    project = folder(tmp_path / "source", files)
    shell(example("module/install"), project, {"PIP_TARGET": tmp_path / "site", "SKBUILD_BUILD_DIR": "build"})
    assert project.emulate(project.build_dir / "app").stdout.startswith("ops_normalize: AssertionError: there is")

    calls = [example(name) for name in ("module/call", "module/operator", "readme/python", "autograd.py")]
    path = f"PYTHONPATH={python_path(tmp_path / 'site', project.build_dir)}"
    project.emulate("env", path, sys.executable, SAMPLES / "call_modules.py", *calls)


@needs_torch
def test_serving(tmp_path):
    files = {"warm_up.py": example("serving/warm_up.py"), "serve.py": example("serving/serve.py")}
    project = folder(tmp_path, files | {"norm.py": example("norm.py")})
    record, build, serve = example("readme/serving").splitlines(keepends=True)
    assert (record, build) == (example("serving/record"), example("serving/build"))
    shell(record + build, project)

    project.write("site/sitecustomize.py", (SAMPLES / "served_torch.py").read_text())
    emulated = f"triton-aot emulate --build-dir . --trace trace -- env PYTHONPATH='{python_path('site')}' "
    emulated += "PYTHONWARNINGS=ignore:TRITON_DEFAULT_FP_FUSION "  # Triton 3.9 warns so under the JIT too
    assert shell(emulated + serve, project) == ""
    assert (tmp_path / "trace").read_text().count('"launch"') == 2
    assert shell(emulated + "python serve.py", project) == example("serving/output")


def test_the_fragments_of_the_guides_and_the_reference(tmp_path):
    """Declarations whose names clash each get a project() of their own."""
    lists = f"""\
{example("cross")}{example("estimate")}{example("sizes")}{example("heuristics")}
triton_add_kernel(partial SOURCE kernels.py KERNEL split_k SIGNATURE "*fp16, *fp16, *fp32, *=i32" GRID "1, SPLIT")
add_subdirectory(types)
add_subdirectory(profile)
{example("defaults")}
triton_link_kernels(ops KERNELS add copy matmul split_k softmax partial)
triton_link_kernels(my_library KERNELS profile::copy)
add_executable(app main.c typed.cpp)
target_compile_features(app PRIVATE cxx_std_17)
target_link_libraries(app PRIVATE ops TritonAOT::driver)
{example("install")}{example("install-headers")}"""
    main = f"""\
#include <stdio.h>
#include "ops.triton.h"
#include "triton_aot_driver.h"
static float *device_memory(size_t bytes) {{ void *memory = 0; triton_aot_malloc(&memory, bytes); return memory; }}
{example("allocator")}
int main(void) {{
    void *stream = 0, *a = device_memory(64), *b = a, *c = a, *pointer = a;
    float *workspace = a, written[2] = {{0}};
    int M = 4, N = 4, K = 4, rows = 4, cols = 4, row_stride = 4;
    {{ {example("descriptor")} }}
    _Static_assert(_Generic(allocate, __typeof__(((triton_aot_allocator *)0)->allocate): 1), "");
    _Static_assert(_Generic(release, __typeof__(((triton_aot_allocator *)0)->release): 1), "");
    {example("tune")}
    {example("select")}
    triton_aot_copy_to_host(stream, written, workspace, sizeof written);
    printf("%g %g\\n", written[0], written[1]);
}}"""
    files = {
        "main.c": main,
        "typed.cpp": "struct __half { short bits; };\n" + example("typed"),
        "kernels.py": KERNELS,
        "other.py": re.sub(r"@triton.autotune.*\n", "", KERNELS),
        "types/CMakeLists.txt": "project(types C)\n" + example("two-types"),
        "types/kernels.py": KERNELS,
        "profile/CMakeLists.txt": "project(profile C)\n" + example("printed") + example("recorded"),
        "profile/library.py": KERNELS,
        "profile/kernels.json": example("kernels.json"),
    }
    project = new_project(tmp_path, lists, files, languages="C CXX")
    project.configure("-DTRITON_AOT_ARCHS=90")
    project.build()
    first, second = (project.emulate(project.build_dir / "app", cwd=tmp_path).stdout for _ in range(2))
    assert "ops.tuning" in first and second == "7 7\n"

    run("cmake", "--install", project.build_dir, "--prefix", tmp_path / "installed")
    headers = tmp_path / "installed/include"
    assert_declares(headers / "ops.triton.h", example("kernel-functions") + example("library-functions"))
    assert (headers / "my_library.triton.h").exists()
    head = "cmake_minimum_required(VERSION 3.23)\nproject(user C)\nadd_executable(app main.c)\n"
    main = '#include "ops.triton.h"\nint main(void) { return ops_matmul_num_algos(); }'
    user = folder(tmp_path / "user", {"CMakeLists.txt": head + example("use-installed"), "main.c": main})
    shell("cmake -B build && cmake --build build", user, {"CMAKE_PREFIX_PATH": tmp_path / "installed"})
    assert run(user.build_dir / "app", check=False).returncode == 2


def test_a_wheel_and_a_kernel_in_a_python_module(tmp_path):
    lists = "cmake_minimum_required(VERSION 3.23)\nproject(demo C)\n" + example("wheel/CMakeLists.txt")
    files = {
        "CMakeLists.txt": f"{lists}{example('wheel/shared')}triton_link_kernels(ops PYTHON_MODULE KERNELS add)\n",
        "pyproject.toml": example("wheel/pyproject.toml") + '[project]\nname = "my-package"\nversion = "1"\n',
        "kernels.py": KERNELS,
        "core.c": '#include "ops.triton.h"\nint algos(void) { return ops_add_num_algos(); }',
    }
    project = folder(tmp_path, files)
    shell("unset TRITON_AOT_ARCHS; pip wheel --no-build-isolation --no-deps . -C build-dir=build", project)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall(tmp_path / "site")
    script = f"""\
import ctypes, glob, ops
from support.device import Device
gpu = Device()
gpu.use(0)
result, n = gpu.output(2), 2
x, y, out = gpu.array([1, 2], "f").address, gpu.array([10, 20], "f").address, result.address
{example("call-a-kernel")}
print(result.get().tolist(), ctypes.CDLL(*glob.glob("site/my_package/_core.*.so")).algos())"""
    path = f"PYTHONPATH={python_path(project.build_dir)}"
    assert project.emulate("env", path, sys.executable, "-c", script, cwd=tmp_path).stdout == "[11.0, 22.0] 1\n"
    assert (tmp_path / "site/my_package/libmy_package_ops.so").exists()


@needs_torch
def test_setuptools(tmp_path):
    files = {
        "pyproject.toml": example("setuptools/pyproject.toml"),
        "setup.py": example("setuptools/setup.py"),
        "my_package/__init__.py": "",
        "kernels.py": KERNELS,
        "norm.py": example("norm.py"),
        "core.c": '#include "ops.triton.h"\n'
        "int none(void) { return ops_normalize(0, 0, 0, 0, 0) * ops_add_num_algos(); }",
    }
    project = folder(tmp_path, files)
    shell("python setup.py build_ext --inplace", project, {"CFLAGS": "-O0"})
    call = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).none())"
    output = project.emulate(sys.executable, "-c", call, *tmp_path.glob("my_package/_core*.so")).stdout
    assert output == f"{INVALID_ARGUMENT}\n"


def test_the_drop_in_for_triton_tools(tmp_path):
    """Triton's copy of cuda.h, and an empty library, stand in for the toolkit."""
    main = '#include "kernels.h"\nint main(void) { return add_get_num_algos(); }'
    project = folder(tmp_path, {"kernels.py": KERNELS, "main.c": main})
    include = Path(find_spec("triton").origin).parent / "backends/nvidia/include"
    commands = "cc -shared -x c /dev/null -o libcuda.so\n" + example("triton-tools")
    shell(commands, project, {"CPATH": include, "LIBRARY_PATH": tmp_path})
    assert run(tmp_path / "a.out", env={"LD_LIBRARY_PATH": tmp_path}, check=False).returncode == 1
    assert_declares(tmp_path / "out/kernels.h", example("triton-tools/header"))
