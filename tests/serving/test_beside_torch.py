"""Real torch tensors and torch.compile, with no GPU."""

import os
import sys
from pathlib import Path

import pytest
from support.projects import REPOSITORY, built

pytest.importorskip("torch")


def test_tensors_are_read_through_dlpack_and_torch_compile_traces_what_it_did():
    project = built("tests/projects/served")
    paths = os.pathsep.join(map(str, (project.build_dir, project.source, REPOSITORY / "tests", REPOSITORY)))
    script = Path(__file__).parent / "samples/torch_on_the_emulator.py"
    output = project.emulate(sys.executable, script, env={"PYTHONPATH": paths}).stdout
    assert "'x' is *i32, where the nearest build has *fp32" in output
    assert "'shop._total': {'served': 1, 'missed': 0" in output and "'shop.scale': {'served': 6, 'missed': 1" in output
