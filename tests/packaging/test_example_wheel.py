"""example_project, as pip builds it."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from support.projects import REPOSITORY, run

from triton_aot_build.support.locations import cmake_modules_dir

SAMPLES = Path(__file__).parent / "samples"
PIP = [sys.executable, "-m", "pip"]


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(REPOSITORY / "example_project", tmp_path / "example", ignore=shutil.ignore_patterns("build"))


def test_an_isolated_pip_build_gives_a_wheel_that_needs_nothing(example, empty, tmp_path):
    # An unoptimised nanobind is much quicker to compile.
    settings = [f"-Cbuild-dir={tmp_path}/build", "-Ccmake.build-type=Debug", "-Ccmake.define.TRITON_AOT_ARCHS=90"]
    empty.pip("wheel", example, "--wheel-dir", tmp_path, *settings)
    (wheel,) = tmp_path.glob("*.whl")
    code = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert sorted(Path(name).name.partition(".")[0] for name in code) == ["__init__", "_native"]

    empty.install(wheel)
    assert not list(empty.root.glob("lib/*/site-packages/triton*"))
    script = SAMPLES / "add_with_example.py"
    assert empty.emulate(tmp_path / "build", script).stdout == "[11.0, 22.0, 33.0]\n"


@pytest.mark.gpu
def test_the_wheel_equals_the_jit(example, tmp_path):
    """TRITON_AOT_EXAMPLE_WHEEL or support/prebuild.py may give a wheel that was built with no GPU."""
    for module in ("torch", "cupy"):
        pytest.importorskip(module)
    prebuilt = os.environ.get("TRITON_AOT_PREBUILT")
    carried = Path(prebuilt).glob("example_kernels-*.whl") if prebuilt else iter(())
    source = os.environ.get("TRITON_AOT_EXAMPLE_WHEEL") or next(carried, example)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", f"-Ccmake.define.TritonAOT_DIR={cmake_modules_dir()}"]
    run(*PIP, "install", *offline, "--target", tmp_path / "site", os.path.abspath(source))
    env = {"PYTHONPATH": f"{tmp_path / 'site'}:{example}", "PYTHONWARNINGS": "ignore"}
    output = run(sys.executable, SAMPLES / "compare_example.py", env=env).stdout
    assert output.count(": equal\n") == 10, output
