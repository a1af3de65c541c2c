"""Which of the places that name architectures wins."""

import re
import shutil

import pytest
from support.environments import InstalledProject

from triton_aot_build.spec.library import choose_archs
from triton_aot_build.spec.settings import Settings


@pytest.fixture
def plain(sample):
    project: InstalledProject = sample("first")
    project.edit("CMakeLists.txt", "ARCHS 90", "${OWN}")
    return project


def chosen(project, *arguments, **options):
    return re.search(r"Triton kernels in ops: (.*)", project.configure(*arguments, **options).stdout)[1]


def test_each_place_outranks_those_before_it(plain):
    assert chosen(plain) == "80+PTX 90"
    assert chosen(plain, env={"TORCH_CUDA_ARCH_LIST": "8.6+PTX"}) == "86+PTX"
    assert chosen(plain) == "86+PTX"  # a reconfigure from another shell
    assert chosen(plain, "-DCMAKE_CUDA_ARCHITECTURES=75") == "75"
    plain.write("pyproject.toml", "[tool.triton-aot]\narchs = ['8.9']")
    assert chosen(plain) == "89"
    assert chosen(plain, env={"TRITON_AOT_ARCHS": "sm_100"}) == "100"
    assert chosen(plain) == "100"
    assert chosen(plain, "-DTRITON_AOT_ARCHS=120-real") == "120"
    assert chosen(plain, "-DOWN=ARCHS;90a") == "90"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize(("env", "expected"), [({}, "80+PTX 90"), ({"CUDAARCHS": "75"}, "75")])
def test_the_default_of_nvcc_is_not_a_choice(plain, env, expected):
    plain.edit("CMakeLists.txt", "project(first", "project(first CUDA")
    assert chosen(plain, env=env) == expected
    assert chosen(plain) == expected


def test_cards_too_old_for_triton_are_left_out_with_a_warning():
    warnings = []
    archs = choose_archs([], Settings(), "52;70-real;86", warnings.append, list)
    assert list(map(str, archs)) == ["86"]
    assert warnings[0].startswith("CMAKE_CUDA_ARCHITECTURES has 52, 70-real,")
