"""What the compiler is asked for shows in the images, and what it gives back is checked."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import triton
from support.projects import TRITON_AOT, built, new_project, run

from triton_aot_build.compiler.layout import check_slots
from triton_aot_build.execution.toolchain import check_triton_version
from triton_aot_build.model import manifest
from triton_aot_build.support.errors import BuildError

HARDWARE = "tests/projects/hardware"
KERNELS = """
    import triton
    import triton.language as tl
    from triton.language.extra import libdevice


    @triton.jit
    def compute(x, out):
        tile = tl.load(x + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16))
        tl.store(out + tl.arange(0, 16), libdevice.j0(tl.sum(tl.dot(tile, tile), 1)))
"""
STAND_IN_LIBDEVICE = """
    target triple = "nvptx64-nvidia-cuda"
    define float @__nv_j0f(float %x) { ret float 1234.0 }
"""


def first_image(project, name, target="ops", position=0):
    binary = project.kernel(name, target).builds[0].variants()[0].binary
    return binary, manifest.read_image(project.folder(target), project.manifest(target), binary.images[position])


@pytest.mark.parametrize("target", ["ops", "portable", "amd"], ids=["cubin", "ptx", "hsaco"])
def test_a_layout_that_differs_from_the_images_is_refused(target):
    binary, image = first_image(built(HARDWARE), "copy_tiles", target)
    check_slots(binary.slots, image, binary.symbol, "9.9")
    for wrong in (binary.slots[:-1], (*binary.slots[:-1], replace(binary.slots[-1], size=4))):
        with pytest.raises(BuildError, match=r"Triton 9\.9 compiled it with parameters of"):
            check_slots(wrong, image, binary.symbol, "9.9")


def test_buffer_addressing_needs_the_promise():
    def assembly(kernel):
        arguments = ["--target", "amd", "--kernel", kernel, "--arch", "gfx942", "--variant", "0", "--show", "amdgcn"]
        return run(*TRITON_AOT, "inspect", built(HARDWARE).build_dir, *arguments).stdout

    assert "buffer_load" in assembly("buffered")
    assert re.findall(r"\b(buffer|global)_load", assembly("unbuffered"))[:1] == ["global"]
    assert "buffer_load" not in assembly("unbuffered")


def test_line_info_only_on_request():
    project = built(HARDWARE)
    assert b"kernels.py" in first_image(project, "checked_maths")[1]
    binary, image = first_image(project, "maths")
    assert b"kernels.py" not in image
    assert binary.registers <= 32


def test_options_reach_the_compiler(tmp_path):
    body = """
        set(common SOURCE kernels.py KERNEL compute SIGNATURE "*fp32:16, *fp32:16" GRID 1)
        triton_add_kernel(plain ${common})
        triton_add_kernel(changed ${common} OPTIONS ptx_version=80 default_dot_input_precision=ieee maxnreg=40
                          "extern_libs={'libdevice': 'my lib.ll'}")
        triton_add_kernel(unoptimised ${common} OPTIONS "ptx_options=--opt-level 0")
        triton_link_kernels(ops KERNELS plain changed unoptimised ARCHS 80+PTX)
    """
    project = new_project(tmp_path, body, {"kernels.py": KERNELS, "my lib.ll": STAND_IN_LIBDEVICE})
    project.configure()
    assert "ops_changed: 1 variant for sm_80 (CUDA 12.0; PTX: CUDA 12.0)" in project.build().stdout
    plain, changed, unoptimised = (
        first_image(project, name, position=1)[1] for name in ("plain", "changed", "unoptimised")
    )
    for mark in (rb"\.version 8\.0", rb"\.maxnreg 40", rb"449A4000|1150959616"):  # the last is 1234.0
        assert re.search(mark, changed) and not re.search(mark, plain)
    assert b"tf32" in plain and b"tf32" not in changed
    assert unoptimised == plain
    assert first_image(project, "unoptimised")[1] != first_image(project, "plain")[1]


def test_another_ptxas_decides_the_least_driver(tmp_path):
    body = """
        triton_add_kernel(compute SOURCE kernels.py SIGNATURE "*fp32:16, *fp32:16" GRID 1)
        triton_link_kernels(ops KERNELS compute ARCHS 90)
    """
    real = Path(triton.__file__).parent / "backends/nvidia/bin/ptxas"
    wrapper = f'#!/bin/sh\necho "$@" >> "{tmp_path}/calls"\nexec "{real}" "$@"\n'
    project = new_project(tmp_path, body, {"kernels.py": KERNELS, "ptxas": wrapper})
    (project.source / "ptxas").chmod(0o755)
    project.configure(f"-DTRITON_AOT_PTXAS={project.source}/ptxas")
    assert "1 variant for sm_90 (CUDA 12.0)" in project.build().stdout
    assert "--gpu-name=sm_90a" in (tmp_path / "calls").read_text()


def test_an_older_triton_is_refused_and_a_newer_one_warns():
    warnings = []
    with pytest.raises(BuildError, match=r"Triton 3\.5\.1 is too old"):
        check_triton_version("3.5.1", warnings.append)
    for version in ("3.6.0", "3.9.0+git1234", "3.10.0"):
        check_triton_version(version, warnings.append)
    assert [warning.split()[1] for warning in warnings] == ["3.10.0"]
