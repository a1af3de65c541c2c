"""A bug of ours, planted in a copy of the package, is reported as one. Advice about a stale build works."""

import os
import shlex
import shutil
import sys

import pytest
from support.projects import REPOSITORY, TRITON_AOT, Project, new_project, run

from triton_aot_build.support import records
from triton_aot_build.support.errors import BuildError, is_our_fault
from triton_aot_build.support.locations import PACKAGE_DIR

KERNEL = """
    import triton
    import triton.language as tl

    @triton.jit
    def put(out):
        tl.store(out, 41)
"""
BODY = """
    triton_add_kernel(put SOURCE kernels.py SIGNATURE "*i32:16" GRID 1)
    triton_link_kernels(ops KERNELS put ARCHS 90)
"""
SETUP = """
    from setuptools import Extension, setup
    from triton_aot_build import Kernel
    from triton_aot_build.setuptools import link_kernels

    put = Kernel("put", source="kernels.py", signature="*i32:16", grid="1")
    setup(name="demo", py_modules=[], ext_modules=[link_kernels(Extension("ops", []), put, archs="90")])
"""


def with_a_bug(root, file, function):
    """A checkout in which `function` raises a KeyError."""
    shutil.copytree(REPOSITORY / "cmake", root / "cmake")
    package = shutil.copytree(PACKAGE_DIR, root / "triton_aot_build")
    with open(package / file, "a") as source:
        source.write(f"\n\ndef planted(*arguments, **keywords):\n    return {{}}['oops']\n\n\n{function} = planted\n")
    return root


def check_report(result):
    assert result.returncode != 0
    before, _, traceback = result.stdout.partition("This is our fault, not yours. Please report it")
    (headline,) = (line for line in before.splitlines() if "a bug in triton-aot-build" in line)
    assert "put" in headline and "raised KeyError: 'oops'" in headline and "Traceback" not in before, result.stdout
    assert ", in planted" in traceback and "WHERE" not in traceback, result.stdout


def test_a_bug_under_cmake(tmp_path):
    checkout = with_a_bug(tmp_path / "checkout", "codegen/documentation.py", "of_launch")
    project = new_project(tmp_path, BODY, {"kernels.py": KERNEL})
    check_report(project.configure(f"-DTritonAOT_DIR={checkout / 'cmake'}", check=False))


def test_a_bug_under_setuptools(tmp_path):
    checkout = with_a_bug(tmp_path / "checkout", "codegen/documentation.py", "of_launch")
    project = new_project(tmp_path, "", {"kernels.py": KERNEL, "setup.py": SETUP})
    check_report(
        run(sys.executable, "setup.py", "build_ext", cwd=project.source, env={"PYTHONPATH": checkout}, check=False)
    )


@pytest.mark.parametrize(
    ("file", "function"),
    [
        ("compiler/backend.py", "run_job"),
        ("compiler/images.py", "registers_and_spills"),
        ("codegen/tables.py", "KernelTables"),
        ("loading/hooks.py", "of_kernel"),
    ],
)
def test_a_bug_on_the_command_line(tmp_path, file, function):
    checkout = with_a_bug(tmp_path / "checkout", file, function)
    kernels = new_project(tmp_path, "", {"kernels.py": KERNEL}).source / "kernels.py"
    flags = ["-n", "put", "-s", "*i32:16", "-g", "1,1,1", "-t", "cuda:90:32"]
    environment = {"TRITON_AOT_CACHE_DIR": tmp_path / "cache"}
    check_report(run(*TRITON_AOT, "compile", kernels, *flags, cwd=checkout, env=environment, check=False))


def test_whose_fault_an_exception_is():
    def raised(function):
        with pytest.raises(Exception) as caught:
            function()
        return caught.value

    def refuse():
        raise RuntimeError from BuildError("on purpose")

    ours = raised(lambda: records.loads(int, "{"))  # from the standard library, which we called
    wrapped = RuntimeError()
    wrapped.__cause__ = ours
    assert is_our_fault(ours) and is_our_fault(wrapped)
    assert not is_our_fault(raised(lambda: 1 / 0)) and not is_our_fault(raised(refuse))


def test_the_advice_for_a_file_that_was_replaced_by_an_older_one(tmp_path):
    project = Project(
        shutil.copytree(REPOSITORY / "tests/cmake/samples/first", tmp_path / "source"), tmp_path / "build"
    )
    project.configure()
    project.build()
    helper, app = project.source / "helper.py", project.build_dir / "app"
    helper.write_text(helper.read_text().replace("42", "43"))
    os.utime(helper, (1e9, 1e9))
    assert f"'{helper}' was edited after the build. Build again" in " ".join(
        project.emulate(app, check=False).stdout.split()
    )
    export = [*TRITON_AOT, "export", project.build_dir, "--target", "ops", "-o", tmp_path / "export"]
    advice = run(*export, check=False).stdout.splitlines()[-1]
    assert shlex.split(advice) == ["touch", str(helper)]
    run(*shlex.split(advice))
    project.build()
    assert project.emulate(app).stdout == "143\n"
    run(*export)
