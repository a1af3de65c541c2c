"""Users' wheels, built by scikit-build-core."""

import re
import sys
from pathlib import Path

from support.device import has_gpu
from support.projects import run


def test_a_wheel_from_an_sdist_is_repaired_installed_and_run(sample, empty, call_put, tmp_path):
    empty.uv("build", sample("wheel"), "--out-dir", tmp_path, f"-Cbuild-dir={tmp_path}/build")
    assert list(tmp_path.glob("demo-1.0.tar.gz"))
    repair = [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", tmp_path / "repaired"]
    (plain,) = tmp_path.glob("*.whl")
    run(*repair, plain, env={"PATH": f"{Path(sys.executable).parent}:{empty.inactive['PATH']}"})
    (repaired,) = tmp_path.glob("repaired/*manylinux*.whl")
    (tmp_path / "build/libdemo_ops.so").unlink()

    for wheel in (plain, repaired):
        empty.install("--reinstall", wheel)
        found = {path.name for path in empty.root.glob("lib/*/site-packages/*")}
        assert found == {"demo", "demo-1.0.dist-info"}  # no copied library, and no dependency
        assert call_put(empty, tmp_path / "build") == "142"
    if not has_gpu():
        output = empty.run("-c", "import demo; print('imported'); demo.put(0)", check=False).stdout
        assert "imported" in output and re.search("RuntimeError: .* driver .* is not installed", output)


def test_an_editable_install_rebuilds_on_import(sample, empty, call_put, tmp_path):
    source = sample("wheel")
    empty.install("triton-aot-build")
    settings = [f"-Cbuild-dir={tmp_path}/build", "-Ceditable.rebuild=true"]
    empty.install("--no-build-isolation", "--editable", source, *settings)
    helper = source / "kernels/helper.py"
    helper.write_text(helper.read_text().replace("42", "43"))
    (source / "native/CMakeLists.txt").touch()
    # The emulator reads the build once, as it starts.
    assert "Triton kernels in demo_ops: 90\n" in empty.run("-c", "import demo").stdout
    assert call_put(empty, tmp_path / "build") == "143"


def test_architectures_come_from_the_table_the_environment_or_a_config_setting(sample, installed, tmp_path):
    source = sample("wheel")
    with open(source / "native/CMakeLists.txt", "a") as file:
        file.write('message(FATAL_ERROR "configuring is enough")\n')

    def configure(settings=None, **env):
        settings = {"build-dir": str(tmp_path / "build"), **(settings or {})}
        code = f"from scikit_build_core.build import build_wheel; build_wheel('dist', {settings})"
        return installed.run("-c", code, cwd=source, env=env, check=False).stdout

    assert "in demo_ops: 86\n" in configure(TRITON_AOT_ARCHS="86")
    assert "in demo_ops: 90\n" in configure()  # the kept build folder does not remember an earlier environment
    assert "in demo_ops: 80 89\n" in configure({"cmake.define.TRITON_AOT_ARCHS": "80;89"}, TRITON_AOT_ARCHS="86")

    (source / "pyproject.toml").write_text((source / "pyproject.toml").read_text().replace("archs", "arches"))
    output = configure()
    assert "unknown key 'arches' in [tool.triton-aot]" in output and "Did you mean 'archs'?" in output


def test_projects_that_do_not_use_us_are_left_alone(installed, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.15...3.31)\nproject(other NONE)\n")
    (tmp_path / "pyproject.toml").write_text("[project]\nname = 'other'\nversion = '1'\n[tool.triton-aot]\nwrong = 1")
    output = installed.run("-c", "from scikit_build_core.build import *; build_wheel('dist')", cwd=tmp_path).stdout
    assert "other-1-" in output and not re.search("(?i)warning|triton", output)
