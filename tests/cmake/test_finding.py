"""How find_package finds the package, and how the package finds its Python."""

import re
import shutil
import sys

import pytest
from support.environments import Environment, InstalledProject
from support.projects import REPOSITORY, run


@pytest.fixture
def asking(tmp_path, installed):
    """A project that compiles nothing."""
    project = InstalledProject(tmp_path / "source", tmp_path / "build", installed)
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.23)
        project(asking NONE)
        find_package(TritonAOT ${VERSION} CONFIG REQUIRED)
        get_property(python GLOBAL PROPERTY _TRITON_AOT_PYTHON)
        message("python=${python}")
        """,
    )
    return project


def environment_used(project, *arguments, **options):
    return re.search(r"python=(.*)/bin/python", project.configure(*arguments, **options).stdout)[1]


def test_an_active_environment_is_enough_and_is_remembered(asking, installed):
    assert asking.configure(active=False, check=False).returncode != 0
    assert environment_used(asking) == str(installed.root)
    assert environment_used(asking, active=False) == str(installed.root)


def test_cmake_dir_is_enough(asking, installed):
    folder = run(installed.triton_aot, "cmake-dir").stdout.strip()
    assert environment_used(asking, f"-DTritonAOT_DIR={folder}", active=False) == str(installed.root)


def test_triton_aot_python_chooses_the_interpreter(asking, installed):
    assert environment_used(asking, env={"TRITON_AOT_PYTHON": sys.executable}) == sys.prefix
    assert environment_used(asking) == sys.prefix
    assert environment_used(asking, f"-DTRITON_AOT_PYTHON={installed.python}") == str(installed.root)


def test_a_chosen_interpreter_without_triton_is_not_passed_over(asking, installed, tmp_path):
    bare = Environment(tmp_path / "bare", installed.wheelhouse).create()
    result = asking.configure(f"-DTRITON_AOT_PYTHON={bare.python}", check=False)
    assert result.returncode != 0 and re.search(rf"no Python with triton.*\n *{bare.python}\n", result.stdout)


@pytest.mark.parametrize(("version", "found"), [("0.1", True), ("0.1...<99", True), ("99", False), ("0...<0.1", False)])
def test_versions(asking, version, found):
    assert (asking.configure(f"-DVERSION={version}", check=False).returncode == 0) == found


def test_an_editable_install(asking, installed, tmp_path):
    checkout = tmp_path / "check out"
    for name in ("cmake", "triton_aot_build"):
        shutil.copytree(REPOSITORY / name, checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, checkout)
    editable = asking.environment = Environment(tmp_path / "my env", installed.wheelhouse).create()
    editable.install("--editable", checkout)
    with open(checkout / "cmake/TritonAOTConfig.cmake", "a") as config:
        config.write('message("edited after installing")\n')

    assert "edited after installing" in asking.configure().stdout
    assert environment_used(asking) == str(editable.root)

    shutil.rmtree(asking.build_dir)
    folder = run(editable.triton_aot, "cmake-dir").stdout.strip()
    assert environment_used(asking, f"-DTritonAOT_DIR={folder}", active=False) == str(editable.root)

    asking.write("pyproject.toml", "[project]\nname = 'asking'\nversion = '1'\n")
    build_wheel = "from scikit_build_core.build import build_wheel; build_wheel('dist')"
    output = editable.run("-c", build_wheel, cwd=asking.source).stdout
    assert "edited after installing" in output and f"python={editable.root}/" in output
