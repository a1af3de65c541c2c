"""Wherever a parameter's value comes from, the library runs what the JIT compiles for the same call."""

import json
import os
import sys

import pytest
from oracle.whole_calls import Kernel
from support.projects import REPOSITORY, new_project, run

SEEDS = range(int(os.environ.get("WHOLE_CALLS", 12)))


def check(root, seeds, emulated):
    kernels = list(map(Kernel, seeds))
    body = "".join(kernel.declaration() for kernel in kernels)
    body += f"triton_link_kernels(ops KERNELS {' '.join(kernel.name for kernel in kernels)} ARCHS 90)\n"
    source = "import triton\nimport triton.language as tl\n" + "".join(kernel.source() for kernel in kernels) + "\n"
    project = new_project(root, body, {"kernels.py": source})
    project.configure()
    project.build()
    trace = root / "trace.jsonl"
    command = [sys.executable, "-m", "oracle.whole_calls", project.source, project.build_dir, trace, *seeds]
    env = {"PYTHONPATH": os.pathsep.join(filter(None, [str(REPOSITORY / "tests"), os.environ.get("PYTHONPATH")]))}
    result = project.emulate(*command, flags=["--trace", trace], env=env) if emulated else run(*command, env=env)
    outcomes = json.loads(result.stdout.splitlines()[-1])
    assert len(outcomes) == len(seeds)
    assert not any(outcomes), "\n".join(filter(None, outcomes))


def test_images_and_values_on_the_emulator(tmp_path):
    check(tmp_path, SEEDS, emulated=True)


@pytest.mark.gpu
def test_values_on_a_gpu(tmp_path):
    check(tmp_path, range(60), emulated=False)
