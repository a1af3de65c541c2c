"""link_kernels."""

import importlib.util
import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from support.projects import run

from triton_aot_build.integrations.setuptools.building import cores_for
from triton_aot_build.spec.settings import Settings

OWN_COMMAND = """
from setuptools.command.build_ext import build_ext

class Own(build_ext):
    def build_extension(self, extension):
        print("own command builds", extension.name)
        super().build_extension(extension)
"""


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def build_in_place(environment, source, *flags, **options):
    (source / "call_put.py").write_text((Path(__file__).parent / "samples/call_put.py").read_text())
    return environment.run("setup.py", "build_ext", "--inplace", *flags, cwd=source, **options).stdout


def stored(environment, source):
    return environment.emulate(source / "build", source / "call_put.py").stdout.strip()


def test_an_isolated_build_from_an_sdist(sample, empty, call_put, tmp_path):
    source = sample("setuptools")
    (source / "kernels/unused.py").write_text("")
    empty.uv("build", "--sdist", source, "--out-dir", tmp_path)
    with tarfile.open(tmp_path / "demo-1.0.tar.gz") as sdist:
        in_kernels = {Path(name).name for name in sdist.getnames() if "/kernels/" in name}
    assert in_kernels == {"core.c", "helper.py", "kernels.py"}

    run("tar", "xf", "demo-1.0.tar.gz", cwd=tmp_path)
    empty.install(tmp_path / "demo-1.0")
    assert call_put(empty, tmp_path / "demo-1.0/build") == "142"
    (extension,) = empty.root.glob("lib/*/site-packages/demo/*.so")
    assert "ops_" not in run("nm", "-D", extension).stdout


def test_an_sdist_leaves_out_the_built_extension_and_warns_of_files_outside(sample, installed, tmp_path):
    source = sample("setuptools")
    (source / "kernels/kernels.py").rename(source / "demo/kernels.py")  # so loading it imports the extension
    outside = (source / "kernels/helper.py").rename(tmp_path / "helper.py")
    edit(source / "setup.py", '"kernels/kernels.py"', '"demo/kernels.py", python_path=".."')
    shutil.copy(importlib.util.find_spec("markupsafe._speedups").origin, source / "demo/_speedups.so")
    for name in ("setup.py", "demo/__init__.py"):  # any extension will do for one that was built in place
        edit(source / name, "._core", "._speedups")
    output = installed.run("setup.py", "sdist", cwd=source).stdout
    with tarfile.open(source / "dist/demo-1.0.tar.gz") as sdist:
        assert {Path(name).name for name in sdist.getnames() if "/demo/" in name} == {"__init__.py", "kernels.py"}
    assert output.count("outside the project") == 1 and f"'{outside}'" in output


def test_edits_rebuild_beside_the_projects_own_command(sample, installed):
    source = sample("setuptools")
    edit(source / "setup.py", "setup(", f"{OWN_COMMAND}\nsetup(cmdclass={{'build_ext': Own}}, ")
    output = build_in_place(installed, source, "--parallel=2")
    assert output.count("own command builds demo._core") == output.count("ops_put: 1 variant") == 1
    assert " -c " not in build_in_place(installed, source)

    edit(source / "kernels/helper.py", "42", "43")
    assert "runtime.c" not in build_in_place(installed, source)
    assert stored(installed, source) == "143"

    edit(source / "kernels/helper.py", "43", "no_such_name")
    for _ in range(2):
        output = build_in_place(installed, source, check=False)
        assert "error: " in output and "no_such_name" in output and "Traceback" not in output


def test_an_editable_install(sample, empty):
    source = sample("setuptools")
    empty.install("--editable", source)
    assert empty.run("-c", "import demo; print(demo._core.__file__)").stdout.startswith(str(source / "demo/_core."))


def test_a_command_named_in_pyproject_is_kept_and_the_cache_is_cmakes(sample, installed, package):
    source = sample("setuptools")
    (source / "commands.py").write_text(OWN_COMMAND)
    edit(source / "pyproject.toml", "packages =", 'cmdclass.build_ext = "commands.Own"\npackages =')
    assert "own command builds" in build_in_place(installed, source)
    (folder,) = source.glob("build/*/*.triton-aot/ops")
    assert sorted(os.listdir(folder / "results")) == sorted(os.listdir(package.folder() / "results")) != []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[put]", "['put']", "link_kernels(demo._core): 'put' is not a Kernel."),
        ("[put]", "[]", "link_kernels(demo._core): there are no kernels."),
        ('prefix="ops"', 'archs="sm_91"', "unknown architecture 'sm_91'"),
        ("*i32:16", "*i33", "i33"),
        ('grid="1"', 'depends=iter(["a"])', "Kernel(put): depends cannot be a list_iterator."),
        ('grid="1"', 'grid=("1", "1")', "Kernel(put): grid cannot be a tuple."),
        ('Kernel("put"', "Kernel(lambda: 0", "a Kernel's name is <function"),
    ],
)
def test_mistakes_are_plain_errors(sample, installed, old, new, message):
    source = sample("setuptools")
    edit(source / "setup.py", old, new)
    output = build_in_place(installed, source, check=False)
    assert "error: " in output and message in output and "Traceback" not in output


def test_other_projects_are_left_alone(installed):
    code = "import setuptools, sys; setuptools.Distribution().get_command_class('build_ext'); print(*sys.modules)"
    modules = installed.run("-c", code).stdout.split()
    assert "triton_aot_build.setuptools" in modules and "triton_aot_build.integrations" not in modules


def test_the_cores_that_a_build_is_given(monkeypatch):
    monkeypatch.setenv("MAX_JOBS", "37")
    assert [cores_for(Settings(jobs=5), 3), cores_for(Settings(jobs=5), None), cores_for(Settings(), 0)] == [3, 5, 37]
    monkeypatch.delenv("MAX_JOBS")
    assert cores_for(Settings(), True) == len(os.sched_getaffinity(0))


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_pytorchs_extension_and_command(sample, empty):
    source = sample("setuptools")
    imports = "from torch.utils.cpp_extension import BuildExtension, CppExtension as Extension"
    edit(source / "setup.py", "setup(", f"{imports}\nsetup(cmdclass={{'build_ext': BuildExtension}}, ")
    edit(source / "demo/__init__.py", "from ._core", "import torch\nfrom ._core")
    empty.install("triton-aot-build")
    empty.borrow("torch")
    build_in_place(empty, source)
    assert list(source.glob("build/*/build.ninja"))
    assert stored(empty, source).endswith("142")


@pytest.mark.gpu
def test_a_torch_operator_under_torch_compile_and_cuda_graphs(sample, tmp_path):
    """Builds with the environment's own packages, so this one must be installed there."""
    pytest.importorskip("torch")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--verbose"]
    source = sample("torch_operator").rename(tmp_path / "operator")
    env = {"CFLAGS": "-O0 -g0", "CXXFLAGS": "-O0 -g0", "TRITON_AOT_JOBS": 2}  # PyTorch's headers are slow enough
    run(sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", source, env=env)
    script = Path(__file__).parent / "samples/use_torch_operator.py"
    env = {"PYTHONPATH": tmp_path / "site", "TORCHINDUCTOR_COMPILE_THREADS": 1}
    output = run(sys.executable, script, env=env).stdout
    assert output.count(": right\n") == 5, output
