import shutil
from pathlib import Path

import pytest
from support.environments import InstalledProject, installed_of


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return installed_of(tmp_path_factory)


@pytest.fixture
def sample(installed, tmp_path):
    """Copies a sample out of the checkout."""

    def copy(name, cmake="cmake", source="source", build="build", environment=installed):
        shutil.copytree(Path(__file__).parent / "samples" / name, tmp_path / source)
        return InstalledProject(tmp_path / source, tmp_path / build, environment, cmake)

    return copy
