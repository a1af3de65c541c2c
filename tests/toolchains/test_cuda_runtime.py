"""The everyday calls of the CUDA runtime, from a program that NVIDIA's own headers declare them to."""

import importlib.util
import os
import sys
import tempfile
from pathlib import Path

import pytest
from support.projects import run

TRITON_HEADERS = Path(importlib.util.find_spec("triton").origin).parent / "backends/nvidia/include"


def installed_runtime():
    """NVIDIA's libcudart, from a toolkit or from the wheels that come with torch."""
    folders = [
        Path("/usr/local/cuda/lib64"),
        *(lib for path in sys.path for lib in Path(path).glob("nvidia/cu*/lib")),
    ]
    return next((library for folder in folders for library in folder.glob("libcudart.so.1?")), None)


def run_everyday_calls(project, runtime, *headers):
    (header,) = project.build_dir.glob("**/ops.triton.h")
    includes = [f"-I{header.parent}", *(f"-isystem{folder}" for folder in headers)]
    libraries = [project.build_dir / "libops.so", runtime, f"-Wl,-rpath,{project.build_dir}:{runtime.parent}"]
    with tempfile.TemporaryDirectory() as work:
        source, program = Path(__file__).parent / "samples/everyday_calls.c", Path(work, "app")
        run("cc", "-Wall", "-Wextra", "-Werror", *includes, source, *libraries, "-o", program)
        assert run(program).stdout.splitlines()[-1].startswith("0 of ")


@pytest.mark.on_device("tests/projects/toolchains", only="emulator")
def test_with_the_headers_in_triton(project):
    stand_in = Path(os.environ["LD_LIBRARY_PATH"].split(":")[0], "libcudart.so")
    run_everyday_calls(project, stand_in, TRITON_HEADERS)


@pytest.mark.skipif(not installed_runtime(), reason="needs NVIDIA's CUDA runtime")
@pytest.mark.on_device("tests/projects/toolchains")
def test_linked_to_nvidias_runtime(project):
    runtime = installed_runtime()
    # The runtime's wheel lacks the folder crt/, which Triton has.
    run_everyday_calls(project, runtime, runtime.parent.parent / "include", TRITON_HEADERS)
