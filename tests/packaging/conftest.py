import shutil
from pathlib import Path

import pytest
from support.environments import Environment, installed_of, wheelhouse_of


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    return wheelhouse_of(tmp_path_factory)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return installed_of(tmp_path_factory)


@pytest.fixture
def empty(wheelhouse, tmp_path):
    """An environment with nothing in it."""
    return Environment(tmp_path / "env", wheelhouse).create()


@pytest.fixture
def sample(tmp_path):
    """Copies a sample out of the checkout, with the kernel that all samples use."""

    def copy(name):
        samples = Path(__file__).parent / "samples"
        shutil.copytree(samples / name, tmp_path / name)
        shutil.copytree(samples / "kernels", tmp_path / name / "kernels")
        return tmp_path / name

    return copy
