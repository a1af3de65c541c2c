"""Functions through the rest of the product: the header, inspect, profiles and rebuilds."""

import importlib.util
import json
import re

import pytest
from support.projects import REPOSITORY, TRITON_AOT, built, new_project, run

from triton_aot_build import Function
from triton_aot_build.spec.function_declaration import declare_function
from triton_aot_build.steps import functions
from triton_aot_build.support.errors import BuildError

PROJECT = "tests/projects/functions"
LAUNCHERS = (REPOSITORY / PROJECT / "launchers.py").read_text()
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="tracing needs torch")


def test_without_torch_the_build_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(functions, "find_spec", lambda name: None)
    declaration = declare_function(Function("f", module="m"), tmp_path)
    with pytest.raises(BuildError, match=r"triton_add_function\(f\): .*PyTorch.*\n.*triton-aot-build\[functions\]"):
        functions.trace([(None, declaration)], worker=None)


@needs_torch
def test_the_header_states_results_and_requirements():
    header = (built(PROJECT).folder() / "include/ops.triton.h").read_text()
    for text in (
        "(void *stream, const void *x, const void *y, float factor, void *out, int64_t n, triton_aot_dtype T);",
        "int ops_increase(void *stream, float *total, const float *x, float *out, int64_t n);",
        "Gives x * factor, plus y if there is one.",
        "@param[out] out T[n], contiguous\n",
        "@param[out] centered fp32[rows, cols], contiguous\n",
        "@param[out] out fp32[3, rows], with strides [1, 3]\n",
        "@param total fp32[n], contiguous; changed in place\n",
        "8 < cols <= 32",
        "13 columns are unlucky",
    ):
        assert text in header


@needs_torch
def test_inner_kernels_are_private_and_built_once():
    project = built(PROJECT)
    symbols = run("nm", "--dynamic", "--defined-only", "--just-symbols", project.build_dir / "libops.so").stdout
    assert not re.search("center_kernel|increase_kernel|total_kernel", symbols)
    by_name = {function.interface.call.name: function for function in project.manifest().functions}
    steps = by_name["many_steps"].kernels  # 121 launches
    assert len({variant.binary for kernel in steps for variant in kernel.builds[0].variants()}) == 2
    for kernel in by_name[
        "axpy"
    ].kernels:  # three pointers, and still one variant for aligned tensors and one for others
        (instance,) = kernel.builds[0].cases[0].instances
        assert [variant.fallback for variant in instance.variants] == [False, True]


@needs_torch
def test_inspect_prints_the_host_program():
    def inspect(*flags):
        return run(*TRITON_AOT, "inspect", built(PROJECT).build_dir, *flags).stdout

    text = inspect("--kernel", "ops_center", "--arch", "90")
    assert re.search(r"refuse: .*13 columns are unlucky", text) and "workspace part 0" in text
    assert re.search(r"launch center_kernel\(x=x, out=centered, means=means, cols=cols, .*# launchers.py:\d+", text)
    assert "ops_center/center_kernel" in text and "increase" not in text
    assert ".entry increase_kernel" in inspect("--kernel", "increase/increase_kernel", "--show", "ptx")
    (library,) = json.loads(inspect("--json"))["libraries"]
    assert [kernel["name"] for kernel in library["kernels"]] == ["axpy_kernel"]
    selects = {kernel["name"]: kernel["select"] for function in library["functions"] for kernel in function["kernels"]}
    assert (selects["increase/increase_kernel"], selects["split_total/total_kernel"]) == ("estimate", "first")


@needs_torch
@pytest.mark.exhaustive
def test_where_and_archs_may_leave_a_function_out_for_some_cards(tmp_path):
    body = """
        set(common SOURCE doubling.py FUNCTION double SIGNATURE "fp32[16]:16")
        triton_add_function(newer ${common} WHERE "arch >= 90")
        triton_add_function(nowhere ${common} ARCHS 100)
        triton_link_kernels(ops PYTHON_MODULE KERNELS newer nowhere ARCHS 80 90)
    """
    project = new_project(tmp_path, body, {"doubling.py": "def double(x):\n    return x * 2"})
    project.configure()
    assert "nothing is built for sm_80: WHERE rules it out" in project.build().stdout
    assert [[build.arch.name for build in each.builds] for each in project.manifest().functions] == [["90"], []]

    project.write("CMakeLists.txt", (project.source / "CMakeLists.txt").read_text().replace(">= 90", ">= 100"))
    assert "WHERE leaves no call possible" in project.configure(check=False).stdout


AWKWARD = '''
    import torch
    from launchers import axpy, increase
    from settings import FACTOR

    def awkward(run, env, results, out, flip, mode="a"):
        """Ends */ a comment."""
        assert results != 7, 'a "quoted" 100%s */ é'
        increase(run[0], run[1])
        return axpy(run[0], None, FACTOR * env / results if flip else 1.0)
'''
MAIN = """
    #include <cstdio>
    #include "ops.triton.h"
    #include "triton_aot_driver.h"

    int main() {
        float host[12] = {1, 1, 1, 1, 2, 2, 2, 2}, *x = nullptr;
        if (triton_aot_malloc((void **)&x, sizeof host)) return 1;
        if (triton_aot_copy_to_device(nullptr, x, host, sizeof host)) return 1;
        for (int results : {7, 0, 3}) {
            if (ops_awkward(nullptr, x, x + 4, 1.5, results, 0, x + 8, 4, true)) std::puts(ops_last_error());
        }
        if (triton_aot_copy_to_host(nullptr, host, x, sizeof host)) return 1;
        std::printf("%g\\n", host[8]);
    }
"""


def profile_with_a_winner():
    call = {"signature": "*fp32:16, *fp32:16, i32, 256", "options": "num_warps=4", "keys": [{"n": 4}]}
    record = {"arch": "90", "configs": ["BLOCK=64", "BLOCK=256"], "calls": [call]}
    kernel = {"name": "increase_kernel", "module": "launchers", "parameters": ["x", "step", "n", "BLOCK"]}
    return json.dumps({"format_version": 1, "kernels": [kernel | {"archs": [record]}]})


@needs_torch
@pytest.mark.exhaustive
def test_a_cpp_project_with_a_profile_two_cards_and_an_edit(tmp_path):
    body = """
        triton_add_function(awkward SOURCE awkward.py SIGNATURE "(fp32[bytes]:16, fp32[bytes]:16), fp64, i32, i64"
          CHOICES "flip=True" WRITES run WHERE "1 < bytes < 99" PROFILE profile.json)
        triton_link_kernels(ops STATIC KERNELS awkward ARCHS 80 90)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE ops TritonAOT::driver)
    """
    files = {"awkward.py": AWKWARD, "launchers.py": LAUNCHERS, "settings.py": "FACTOR = 2.0"}
    files |= {"main.cpp": "#include <initializer_list>\n" + MAIN, "profile.json": profile_with_a_winner()}
    project = new_project(tmp_path, body, files, languages="CXX")
    project.configure("-DCMAKE_CXX_STANDARD=11")
    assert "the profile has no matching call of increase_kernel on sm_80" in project.build().stdout
    (function,) = project.manifest().functions
    tuned = next(kernel for kernel in function.kernels if kernel.python_name == "increase_kernel")
    assert [[each.algo for each in build.cases[0].instances] for build in tuned.builds] == [[0, 1], [1]]
    refused, divided, answer = project.emulate(project.build_dir / "app", flags=["--arch", "80"]).stdout.splitlines()
    assert 'a "quoted" 100%s */ é' in refused and re.search("divi(des|sion) by zero", divided) and answer == "9"

    assert "no work to do" in project.build().stdout
    project.write("settings.py", "FACTOR = 4.0")
    assert "Triton compile" not in project.build().stdout
    assert project.emulate(project.build_dir / "app").stdout.splitlines()[-1] == "18"


@needs_torch
@pytest.mark.exhaustive
def test_a_kernel_that_never_compiles_fails_the_build(tmp_path):
    body = """
        triton_add_function(in_one_block SOURCE launchers.py SIGNATURE "fp32[3]")
        triton_link_kernels(ops KERNELS in_one_block ARCHS 90)
    """
    project = new_project(tmp_path, body, {"launchers.py": LAUNCHERS})
    project.configure()
    failure = project.build(check=False)
    assert failure.returncode != 0
    assert re.search(r"triton_add_function\(in_one_block\): axpy_kernel: cannot build .*power of 2", failure.stdout)
    assert "tl.arange(0, BLOCK)" in failure.stdout
