"""This package, installed in each way."""

import re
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
        source = f"git+{REPOSITORY.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    if installer == "pip":
        empty.pip("install", "--no-compile", source)
    else:
        empty.install(source)
    assert run(empty.triton_aot, "--version").stdout == f"triton-aot-build {__version__}\n"

    project = InstalledProject(sample("package"), tmp_path / "build", empty)
    project.edit("CMakeLists.txt", "triton_link_kernels(archive", "return()\n# ")  # one library will do
    project.configure()
    project.build("--target", "ops_triton_ops")
    assert [str(build.arch) for build in project.kernel("put").builds] == ["90"]
    assert str(empty.root) in (project.folder() / "loaded.json").read_text()


def test_entry_point_groups_are_those_that_pip_accepts_on_python_3_10(installed):
    (listing,) = installed.root.glob("lib/*/site-packages/triton_aot_build-*.dist-info/entry_points.txt")
    groups = re.findall(r"^\[(.*)\]$", listing.read_text(), re.MULTILINE)
    assert "cmake.root" in groups and all(re.fullmatch(r"\w+(\.\w+)*", group) for group in groups)
