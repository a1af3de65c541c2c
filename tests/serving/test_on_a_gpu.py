"""Record, build and serve, with real torch and a real JIT."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.projects import TRITON_AOT, built, run

pytestmark = pytest.mark.gpu
SAMPLES = Path(__file__).parent / "samples"


def test_unedited_fla_and_liger_give_the_jits_bits_with_no_compiler(tmp_path):
    import torch
    from serving.samples.ops import OPS

    profile, script = tmp_path / "profile.json", [sys.executable, SAMPLES / "ops.py"]
    jit = {"TRITON_CACHE_DIR": tmp_path / "jit-cache", "FLA_CACHE_RESULTS": 0, "OMP_NUM_THREADS": 1}

    def record(name):
        run(*TRITON_AOT, "record", "-o", profile, "--", *script, tmp_path / "jit", name, env=jit)

    with ThreadPoolExecutor(len(OPS)) as pool:
        list(pool.map(record, OPS))
    build = [*TRITON_AOT, "build", "--profile", profile, "--name", "fast", "-o", tmp_path / "fast", "--strict"]
    print(run(*build, env={"CUDA_VISIBLE_DEVICES": ""}).stdout)

    bare = {"PATH": "", "CC": "/no/compiler", "TRITON_HOME": tmp_path / "home", "TRITON_CACHE_DIR": tmp_path / "cache"}
    run(*script, tmp_path / "served", *OPS, "--serve", tmp_path / "fast", env=bare)
    report = json.loads((tmp_path / "served/report.json").read_text())
    print(report)
    for name in OPS:
        ours, theirs = (torch.load(tmp_path / folder / f"{name}.pt") for folder in ("served", "jit"))
        assert all(each.isfinite().all() and each.any() for each in theirs), name
        assert len(ours) == len(theirs) and all(map(torch.equal, ours, theirs)), name
    assert len(report["counts"]) == len(json.loads(profile.read_text())["kernels"]) >= 2 * len(OPS)
    assert not [line for line in report["started"] if any(word in line for word in ("ptxas", "cc", "compiler"))]
    assert not (tmp_path / "cache").exists() and not (tmp_path / "home").exists()


def test_streams_graphs_threads_descriptors_and_torch_compile():
    project = built("tests/projects/served")
    output = run(sys.executable, SAMPLES / "with_torch.py", project.build_dir, project.source).stdout
    assert "'x' cannot be accessed from Triton" in output and "stopped" in output
