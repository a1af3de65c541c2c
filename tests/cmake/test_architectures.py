"""Which of the places that name architectures wins."""

import re
import shutil

import pytest
from support.environments import InstalledProject
from support.projects import TRITON_VERSION

from triton_aot_build.spec.settings import Settings
from triton_aot_build.steps.architectures import choose_archs
from triton_aot_build.support.errors import BuildError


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
    assert chosen(plain, "-DCMAKE_CUDA_ARCHITECTURES=75") == "75+PTX"
    plain.write("pyproject.toml", "[tool.triton-aot]\narchs = ['8.9']")
    assert chosen(plain) == "89"
    assert chosen(plain, env={"TRITON_AOT_ARCHS": "sm_100"}) == "100"
    assert chosen(plain) == "100"
    assert chosen(plain, "-DTRITON_AOT_ARCHS=120-real") == "120"
    assert chosen(plain, "-DOWN=ARCHS;90a") == "90"


def test_the_list_of_rocm(plain):
    assert chosen(plain, "-DGPU_TARGETS=gfx90a;gfx942") == "gfx90a gfx942"


def test_a_mistyped_card_is_not_skipped():
    with pytest.raises(BuildError, match="unknown architecture '90-rael'"):
        choose_archs([], Settings(), print, {"CMAKE_CUDA_ARCHITECTURES": "80;90-rael"})


def test_only_those_that_some_kernel_has_are_reported(plain):
    plain.edit("CMakeLists.txt", "GRID 1", "GRID 1 ARCHS 90")
    assert chosen(plain) == "90"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize(("env", "expected"), [({}, "80+PTX 90"), ({"CUDAARCHS": "75"}, "75+PTX")])
def test_the_default_of_nvcc_is_not_a_choice(plain, env, expected):
    plain.edit("CMakeLists.txt", "project(first", "project(first CUDA")
    assert chosen(plain, env=env) == expected
    assert chosen(plain) == expected


@pytest.mark.parametrize(
    ("variables", "expected", "warning"),
    [
        ({"CMAKE_CUDA_ARCHITECTURES": "70-real;86-real"}, "86", "CMAKE_CUDA_ARCHITECTURES has 70-real,"),
        ({"CMAKE_CUDA_ARCHITECTURES": "70;86-real"}, "80+PTX 86", "has 70,"),
        ({"CMAKE_CUDA_ARCHITECTURES": "70;90-real"}, "90", "has 70,"),
        ({"CMAKE_CUDA_ARCHITECTURES": "75;86;89"}, "75+PTX 86 89+PTX", None),
        ({"TORCH_CUDA_ARCH_LIST": "6.0 7.0+PTX"}, "80+PTX", "has 6.0, 7.0+PTX,"),
        ({"TORCH_CUDA_ARCH_LIST": '"8.0\\;9.0"'}, "80 90", None),
        ({"TORCH_CUDA_ARCH_LIST": "Ada+PTX"}, "89+PTX", None),
        ({"GPU_TARGETS": "gfx9-4-generic:sramecc+"}, "gfx942 gfx950", None),
        ({"CMAKE_CUDA_ARCHITECTURES": "80;90"}, "80+PTX 90", None),
        ({"CMAKE_CUDA_ARCHITECTURES": "90"}, "90", "newer cards will have no kernels"),
        ({"CMAKE_CUDA_ARCHITECTURES": "90a;120f-real"}, "90 120 121", None),
        ({"TORCH_CUDA_ARCH_LIST": "Volta+Tegra;Ampere;9.5"}, "80 86+PTX", "has Volta+Tegra, 9.5,"),
        ({"PYTORCH_ROCM_ARCH": "gfx803;gfx942:sramecc+:xnack-"}, "gfx942", "has gfx803,"),
        ({"GPU_TARGETS": "gfx900;gfx803"}, "80+PTX 90", "GPU_TARGETS is left aside: this Triton can build none"),
        ({"CMAKE_HIP_ARCHITECTURES": "gfx908;gfx1030"}, "gfx908 gfx1030", None),
        ({"PYTORCH_ROCM_ARCH": "gfx942", "TORCH_CUDA_ARCH_LIST": "9.0"}, "90", None),
    ],
)
def test_a_list_for_another_compiler(variables, expected, warning):
    warnings = []
    assert " ".join(map(str, choose_archs([], Settings(), warnings.append, variables))) == expected
    assert [warning in each for each in warnings] == ([True] if warning else [])


@pytest.mark.skipif(not TRITON_VERSION.startswith("3.6"), reason="later ones have a ptxas for it")
def test_a_card_that_triton_s_ptxas_does_not_know(plain):
    output = " ".join(plain.configure(env={"TORCH_CUDA_ARCH_LIST": "9.0 11.0"}).stdout.split())
    assert "has 11.0, which this Triton cannot build" in output and "kernels in ops: 90 " in output
    plain.configure("-DOWN=ARCHS;110")
    output = plain.build(check=False).stdout
    assert "no ptxas for sm_110" in output and "TRITON_AOT_PTXAS" in output and "WHERE" not in output


def test_a_project_for_amd_in_c90(plain):
    plain.write("main.c", "int main(void) { return 0; }")
    assert chosen(plain, "-DCMAKE_HIP_ARCHITECTURES=gfx908", "-DCMAKE_C_STANDARD=90") == "gfx908"
    plain.build()
    assert plain.manifest().vendor == "hip"
