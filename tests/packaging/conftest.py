import shutil
from pathlib import Path

import pytest
from support.environments import Environment, InstalledProject, installed_of, once, wheelhouse_of

SAMPLES = Path(__file__).parent / "samples"


def _copy(name, destination):
    """With the kernel that most samples share."""
    shutil.copytree(SAMPLES / name, destination)
    shutil.copytree(SAMPLES / "kernels", destination / "kernels")
    return destination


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
    """Copies a sample out of the checkout."""
    return lambda name: _copy(name, tmp_path / f"my {name}")


@pytest.fixture
def call_put():
    """What an environment's `demo` package stores, on the emulator."""
    return lambda environment, build_dir: environment.emulate(build_dir, SAMPLES / "call_put.py").stdout.split()[-1]


@pytest.fixture(scope="session")
def package(installed, tmp_path_factory):
    """The sample `package`, built. Tests share it, so they must not change it."""

    def project(folder):
        return InstalledProject(folder / "source", folder / "build", installed)

    def build(folder):
        _copy("package", folder / "source")
        project(folder).configure()
        project(folder).build()

    return project(once(tmp_path_factory, "package", build))
