"""The example's C++ program."""

import numpy as np
import pytest
from support.projects import REPOSITORY, built, run
from support.remote import import_file


def test_it_checks_its_own_numbers_on_the_emulator():
    project = built("example_project")
    lines = project.emulate(project.build_dir / "app").stdout.splitlines()
    assert "emulated" in lines[0]
    assert [line.split()[:2] for line in lines[1:]] == [
        [name, "ok"] for name in ("add", "softmax", "matmul", "attention")
    ]


def test_it_notices_wrong_numbers():
    project = built("example_project")
    result = project.emulate(project.build_dir / "app", flags=["--trace-only"], check=False)
    assert (result.returncode, result.stdout.count("WRONG")) == (1, 4)


@pytest.mark.gpu
def test_its_results_are_the_jits_bit_for_bit(tmp_path):
    import torch

    kernels = import_file(str(REPOSITORY / "example_project/kernels.py"))
    run(built("example_project").build_dir / "app", tmp_path)
    launches = {
        "add": lambda *arrays: kernels.add[(10,)](*arrays, 10000, 1024),
        "softmax": lambda *arrays: kernels.softmax[(7,)](*arrays, 800, 800, 800, 1024),
        "matmul": lambda *arrays: kernels.matmul.fn[(4,)](
            *arrays, 150, 272, 96, 96, 1, 272, 1, 272, 1, 128, 256, 64, num_warps=8
        ),
        "attention": lambda *arrays: kernels.attention[(2, 2)](*arrays, 150, 0.125, 64, 128, 64, num_warps=8),
    }
    for name, launch in launches.items():
        dtype = np.float32 if name in ("add", "softmax") else np.float16
        *inputs, ours = (
            torch.from_numpy(np.fromfile(path, dtype)).cuda() for path in sorted(tmp_path.glob(f"{name}.*"))
        )
        theirs = torch.full_like(ours, 77)
        launch(*inputs, theirs)
        assert torch.equal(ours, theirs), name
