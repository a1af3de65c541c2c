"""Libraries that C and C++ projects install, and the ways that such projects take this package."""

import re
import shutil

import pytest
from support.environments import InstalledProject
from support.projects import REPOSITORY, run

FIND = "find_package(TritonAOT 0.1 CONFIG REQUIRED)"
LTO = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_FLAGS=-flto", "-DCMAKE_CXX_FLAGS=-flto"]


@pytest.fixture
def first(tmp_path):
    source = shutil.copytree(REPOSITORY / "tests/cmake/samples/first", tmp_path / "source")
    return lambda environment: InstalledProject(source, tmp_path / "build", environment)


def test_an_installed_package_can_be_moved_and_needs_no_python(package, sample, empty, tmp_path):
    run("cmake", "--install", package.build_dir, "--prefix", tmp_path / "installed")
    prefix = (tmp_path / "installed").rename(tmp_path / "moved here")
    assert {str(path.relative_to(prefix)) for path in prefix.glob("share/*/*")} == {
        "share/demo/archive.triton.h",
        "share/typed/archive.triton.hpp",
    }
    for path in filter(lambda path: path.is_file(), prefix.rglob("*")):
        for place in (package.source.parent, package.environment.root, tmp_path):
            assert bytes(place) not in path.read_bytes(), path

    consumer = InstalledProject(sample("consumer"), tmp_path / "build", empty)
    consumer.configure(f"-DCMAKE_PREFIX_PATH={prefix}", active=False)
    commands = consumer.build("--verbose").stdout
    assert "libarchive.a" in commands and not re.search(r"/python[\d.]*\s", commands)
    assert package.emulate(consumer.build_dir / "app").stdout == "142 142\n"


def test_fetch_content_and_a_static_library_with_lto(first, empty, wheelhouse):
    empty.install("triton", "jinja2", "scikit-build-core")
    project, (sdist,) = first(empty), wheelhouse.glob("triton_aot_build-*.tar.gz")
    fetch = f'include(FetchContent)\nFetchContent_Declare(aot URL "{sdist}")\nFetchContent_MakeAvailable(aot)'
    project.edit("CMakeLists.txt", FIND, fetch)
    project.edit("CMakeLists.txt", "ops KERNELS", "ops STATIC KERNELS")
    project.configure(*LTO)
    project.configure(active=False)  # from another shell
    project.build()
    assert project.emulate(project.build_dir / "app").stdout == "142\n"


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang")
def test_add_subdirectory_with_clang_and_lto(first, installed, wheelhouse):
    project = first(installed)
    run("tar", "xf", *wheelhouse.glob("triton_aot_build-*.tar.gz"), cwd=project.source)
    (vendored,) = project.source.glob("triton_aot_build-*")
    project.edit("CMakeLists.txt", FIND, f"add_subdirectory({vendored.name})\n{FIND}")
    project.configure("-DLANGUAGE=CXX", "-DCMAKE_CXX_COMPILER=clang++", *LTO)
    project.build()
    assert project.emulate(project.build_dir / "app").stdout == "142\n"
    assert str(vendored) in (project.folder() / "loaded.json").read_text()  # not the installed copy


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_kernels_in_a_program_written_in_cuda(first, installed):
    project = first(installed)
    (project.source / "main.c").rename(project.source / "main.cu")
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.23)
        project(first CXX CUDA)
        find_package(TritonAOT CONFIG REQUIRED)
        add_executable(app main.cu)
        target_compile_options(app PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
        target_link_libraries(app PRIVATE TritonAOT::driver)
        triton_add_kernel(put SOURCE kernels.py SIGNATURE "*i32:16" GRID 1)
        triton_link_kernels(app PREFIX ops KERNELS put)
        """,
    )
    assert "Triton kernels in app: 90\n" in project.configure("-DCMAKE_CUDA_ARCHITECTURES=90").stdout
    project.build()
    assert project.emulate(project.build_dir / "app").stdout == "142\n"
