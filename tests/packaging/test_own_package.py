"""This package, installed in each way."""

import shutil

import pytest
from support.environments import InstalledProject
from support.projects import REPOSITORY, run

from triton_aot_build import __version__


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_an_installed_package_builds_a_kernel(installer, form, empty, wheelhouse, sample, tmp_path):
    if form != "git":
        (source,) = wheelhouse.glob("triton_aot_build-*" + {"wheel": ".whl", "sdist": ".tar.gz"}[form])
    elif shutil.which("git") and (REPOSITORY / ".git").exists():
        source = f"triton-aot-build @ git+{REPOSITORY.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    if installer == "pip":
        empty.pip("install", "--no-compile", source)
    else:
        empty.install(source)
    assert run(empty.triton_aot, "--version").stdout == f"triton-aot-build {__version__}\n"

    project = InstalledProject(sample("package"), tmp_path / "build", empty)
    project.edit("CMakeLists.txt", "triton_link_kernels(archive STATIC KERNELS put ARCHS 90)", "")
    project.edit("CMakeLists.txt", "ops archive", "ops")
    project.configure()
    project.build("--target", "ops_triton_ops")
    assert [build.arch for build in project.kernel("put").builds] == ["90"]
    assert str(empty.root) in (project.folder() / "loaded.json").read_text()
