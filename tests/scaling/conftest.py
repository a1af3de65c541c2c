import functools
import itertools
from types import SimpleNamespace

import pytest
from scaling.harness import PTXAS, Watched, copy_package, fill_project, write_script


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    """With a copy of this package, so that saving a file of it does not fail a test that counts rebuilds."""
    root = tmp_path_factory.mktemp("tools")
    env = {"PYTHONDONTWRITEBYTECODE": "", "TRITON_AOT_CACHE_SIZE": ""}
    return SimpleNamespace(root=root, cmake_dir=copy_package(root), env=env, ptxas=write_script(root / "ptxas", PTXAS))


@pytest.fixture
def watched(tmp_path, tools):
    """Makes a project, each time in another folder."""
    numbers = itertools.count()
    return lambda body, files, cache="off": Watched(
        tmp_path / f"projects/no {next(numbers)}", body, files, tools, cache
    )


@pytest.fixture(scope="session")
def clean_library_of(tmp_path_factory, tools):
    """What `fill_project(6)` gives when nothing disturbs it. CMake's generators link objects in different orders."""

    @functools.cache
    def build(generator):
        project = Watched(tmp_path_factory.mktemp("clean"), *fill_project(6), tools)
        assert project.configure(rules=1, generator=generator).build(jobs=1) == {"fill": 6}
        return project.library()

    return build


@pytest.fixture
def clean_library(clean_library_of):
    return clean_library_of("Ninja")
