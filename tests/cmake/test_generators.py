"""Building and rebuilding, on each generator and on each CMake that TRITON_AOT_TEST_CMAKES names."""

import os
import re
from pathlib import Path

import pytest
from scaling.harness import fill_project
from support.projects import new_project, run

NINJA, MULTI, MAKE = "Ninja", "Ninja Multi-Config", "Unix Makefiles"
EXTRA_CMAKES = list(filter(None, os.environ.get("TRITON_AOT_TEST_CMAKES", "").split(":")))
BUILDS = [("cmake", NINJA, "C"), ("cmake", MULTI, "CXX"), ("cmake", MAKE, "C")]
BUILDS += [(cmake, *rest) for cmake in EXTRA_CMAKES for rest in ((MULTI, "C"), (MAKE, "CXX"))]


def did_nothing(project):
    return not re.search(r"launch\.py|Configuring|Building|Linking", project.build("--verbose").stdout)


@pytest.mark.parametrize(("cmake", "generator", "language"), BUILDS)
def test_edits_rebuild_and_nothing_else_does(sample, cmake, generator, language):
    project = sample("first", cmake, source="my source é", build="my build é")
    app = project.build_dir / ("Debug/app" if generator == MULTI else "app")
    assert "Warning" not in project.configure(f"-DLANGUAGE={language}", generator=generator).stdout
    project.build()
    assert did_nothing(project)

    project.edit("helper.py", "42", "43")
    assert "Configuring" not in project.build().stdout
    assert project.emulate(app).stdout == "143\n"
    assert did_nothing(project)

    (project.source / "helper.py").rename(project.source / "renamed.py")
    project.edit("kernels.py", "from helper", "from renamed")
    project.edit("kernels.py", "answer() + 100", "answer()")
    assert "Configuring" not in project.build().stdout
    assert project.emulate(app).stdout == "43\n"
    assert did_nothing(project)

    if generator == MULTI:  # the configurations share their kernels
        assert "cmake_bridge " not in project.build("--verbose", "--config", "Release").stdout
        assert project.emulate(project.build_dir / "Release/app").stdout == "43\n"


@pytest.mark.parametrize("generator", [NINJA, MAKE])
def test_a_failed_build_fails_again_and_a_clean_one_recovers(sample, generator):
    project = sample("first")
    project.configure(generator=generator)
    project.build("--target", "ops_triton_ops")
    project.edit("helper.py", "42", "no_such_name")
    for _ in range(2):
        failed = project.build(check=False)
        assert failed.returncode != 0 and "no_such_name" in failed.stdout
    project.edit("helper.py", "no_such_name", "42")
    project.build("--clean-first")
    assert project.emulate(project.build_dir / "app").stdout == "142\n"


@pytest.mark.parametrize(
    ("cmake", "generator"), [("cmake", NINJA), *((each, MAKE) for each in ["cmake", *EXTRA_CMAKES])]
)
def test_targets_and_kernels_in_other_directories(sample, cmake, generator):
    project = sample("layout", cmake)
    assert "Warning" not in project.configure(generator=generator).stdout
    project.build("--target", "app")
    assert project.emulate(project.build_dir / "early/app").stdout == "5 5 7\n"
    assert did_nothing(project)


@pytest.mark.parametrize("generator", [NINJA, MAKE])
def test_punctuation_in_paths(sample, generator):
    project = sample("first", source="it's (a&b) $x" + ' "#1"' * (generator == NINJA), build="it's (a&b)")
    odd = project.source / '"#1" a:b <c> 100% [d]'
    odd.mkdir()
    (project.source / "helper.py").rename(odd / "helper.py")
    project.edit("CMakeLists.txt", "GRID 1", f"GRID 1 PYTHON_PATH [==[{odd.name}]==]")
    project.configure(generator=generator)
    project.build()
    assert did_nothing(project)
    project.edit(odd / "helper.py", "42", "43")
    project.build()
    assert project.emulate(project.build_dir / "app").stdout == "143\n"


@pytest.mark.parametrize("folder", ["source", "build"])
def test_a_folder_that_cmake_cannot_use_is_refused(sample, folder):
    result = sample("first", **{folder: "c#"}).configure(generator=MAKE, check=False)
    assert result.returncode != 0 and "a folder whose path has '#'" in result.stdout


def test_emulated_tests_under_ctest(sample):
    project = sample("first", source="my source", build="my build")
    project.configure(generator=MULTI)
    project.build("--config", "Release")
    # The emulator's own dependency is not in the environment that built the project.
    env = {"PYTHONPATH": Path(pytest.importorskip("numpy").__file__).parents[1]}
    output = run("ctest", "-C", "Release", "-V", cwd=project.build_dir, env=env, check=False).stdout
    assert re.search(r"1: 142\n.*app \.+ +Passed", output), output
    assert re.search(r"2: .*is sm_80, but the kernel is built for 90.*\n.*other_card \.+\*+Failed", output), output
    assert '3: <a b><><c;d><"${e}\\><NAME>' in output


def test_make_with_a_space_in_a_subdirectory(tmp_path):
    body, files = fill_project(1)
    files = {"my ops/CMakeLists.txt": body, "my ops/kernels.py": files["kernels.py"]}
    project = new_project(tmp_path, 'add_subdirectory("my ops" ${BELOW})', files)
    result = project.configure(generator=MAKE, check=False)
    if result.returncode:
        assert "before CMake 3.28" in result.stdout and "give add_subdirectory a second argument" in result.stdout
        project.configure("-DBELOW=my_ops", generator=MAKE)
    project.build()
    assert list(project.build_dir.glob("my?ops/libops.so"))
