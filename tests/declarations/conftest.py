"""Checks declarations in this process, against kernels that are loaded once."""

import shlex
from pathlib import Path

import pytest

from triton_aot_build.execution.process import Worker
from triton_aot_build.integrations.cmake_bridge.keywords import declared_from
from triton_aot_build.model.facts import LoadRequest
from triton_aot_build.planning.checking import check_kernel
from triton_aot_build.spec.archs import Arch, parse_archs
from triton_aot_build.spec.declaration import declare
from triton_aot_build.spec.settings import Settings

KERNELS = Path(__file__).parent / "kernels"


@pytest.fixture(scope="session")
def checked():
    """Takes the arguments of triton_add_kernel, without SOURCE, and plans the kernel for 80 and 90."""
    archs, facts = parse_archs("80 90"), {}
    with Worker(Settings()) as worker:
        options = worker.backend_options(archs[0])

        def plan(arguments):
            name, *rest = shlex.split(arguments)
            declaration = declare(declared_from("kernel", [name, "SOURCE", "kernels.py", *rest]), KERNELS)
            if name not in facts:
                request = LoadRequest(name, name, declaration.source, "", (Arch("80"), Arch("90")))
                (facts[name],) = worker.load_kernels([request])
            return check_kernel(declaration, archs, facts[name], options)

        yield plan
