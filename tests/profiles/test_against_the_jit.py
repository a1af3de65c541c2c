"""Record a real run, paste its declaration, build, and make the same calls from the library."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support.device import hints
from support.projects import REPOSITORY, TRITON_AOT, new_project, run

from triton_aot_build.spec.signature import spell_entries

# One process for each call, as a variant is logged only the first time it is picked.
REPLAY = """
import sys
import numpy as np
from support.device import Device
from support.library import Library
from support.projects import Project

gpu, saved = Device(), np.load(sys.argv[2])
gpu.use(0)
out = gpu.output(saved["c"].shape)
Library(Project(".", sys.argv[1])).matmul(gpu.array(saved["a"]), gpu.array(saved["b"]), out, *saved["sizes"].tolist())
print("bit-equal:", out.get().tobytes() == saved["c"].tobytes())
"""


@pytest.mark.gpu
def test_recorded_calls_get_the_jits_config_image_and_result(tmp_path):
    source = shutil.copytree(Path(__file__).with_name("samples"), tmp_path / "source")
    environment = {"TRITON_DISABLE_LINE_INFO": 1, "TRITON_CACHE_DIR": tmp_path / "jit"}
    command = [*TRITON_AOT, "record", "-o", "k.json", "--", sys.executable, "matmul.py"]
    printed = run(*command, cwd=source, env=environment).stdout
    declaration = re.search(r"(?s)triton_add_kernel\(.*PROFILE k.json\)", printed)[0]
    assert 'GRID "cdiv(M, BM), cdiv(N, BN)"' in declaration, printed
    project = new_project(tmp_path, f"{declaration}\ntriton_link_kernels(ops KERNELS matmul ARCHS native)")
    project.configure()
    project.build()
    (case,) = project.kernel("matmul").builds[0].cases

    got, expected = [], []
    for path in sorted(source.glob("product-*.npz")):
        replay = [sys.executable, "-c", REPLAY, project.build_dir, path]
        log = run(*replay, cwd=REPOSITORY / "tests", env={"TRITON_AOT_LOG": 1}).stdout
        algo, assumed = re.search(r"algo (\d+) .*, assumes([^;\n]*)", log).groups()
        (instance,) = [each for each in case.instances if each.algo == int(algo)]
        assumed = dict(re.findall(r"(\w+):(\d+)", assumed))
        (variant,) = [each for each in instance.variants if hints({"entries": spell_entries(each.entries)}) == assumed]
        got.append((int(algo), variant.binary.images[0].sha256, "bit-equal: True" in log))
        expected.append((int(np.load(path)["algo"]), str(np.load(path)["image"]), True))
    assert got == expected and len(got) == 4
    assert {instance.algo for instance in case.instances} == {algo for algo, _, _ in expected}
