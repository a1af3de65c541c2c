"""`triton-aot record` on the real JIT, with a driver that launches nothing."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.projects import TRITON_AOT, new_project, run

from triton_aot_build.spec.profile import read_profile

SAMPLES = Path(__file__).with_name("samples")
HEADING = "# For a CMakeLists.txt in the current folder:"


@pytest.fixture(scope="module")
def jit_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("jit")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "source")


@pytest.fixture
def record(folder, jit_cache):
    def record(*arguments, check=True, **env):
        command = [*TRITON_AOT, "record", "-o", "k.json", "--", sys.executable, *arguments]
        return run(*command, cwd=folder, check=check, env={"TRITON_CACHE_DIR": jit_cache, **env})

    return record


def winners(folder):
    (kernel,) = read_profile(folder / "k.json").kernels
    calls = [(record.arch, call) for record in kernel.archs for call in record.calls]
    return sorted((arch, key["n"], str(kernel.entries(call)["BLOCK"])) for arch, call in calls for key in call.keys)


def test_the_printed_declarations_build_the_images_that_the_jit_launched(record, folder, tmp_path):
    printed = record("everything.py").stdout
    assert "recorded 4 kernels" in printed and "could not" not in printed
    assert str(tmp_path) not in (folder / "k.json").read_text()
    declarations = printed.partition(HEADING)[2].rpartition("triton-aot record:")[0]
    for expected in (
        'GRID "cdiv(n, BLOCK)"',
        'GRID "cdiv(n, ROWS), 1"',
        "it uses 'rows', which the kernel is not given",
        "x=*T, bias=*fp16|None",
        'NUM_WARPS "1 if BLOCK == 32 else 2"',
        "(bias is None and T == tl.float32 and BLOCK == 64)",
        "tensordesc<fp32[ROWS, 16]>",
    ):
        assert expected in declarations
    project = new_project(tmp_path, declarations + "triton_link_kernels(ops KERNELS copy rows my_load clear ARCHS 90)")
    project.configure()
    assert "profile" not in project.build().stdout.replace(str(tmp_path), "")
    for name, launched in json.loads((folder / "images.json").read_text()).items():
        images = {variant.binary.images[0].sha256 for variant in project.kernel(name).builds[0].variants()}
        assert images >= set(launched), name
    (case,) = project.kernel("copy").builds[0].cases
    blocks = {winner.key: case.instances[winner.instance].constants["BLOCK"] for winner in case.winners}
    assert blocks == {(1,): "64", (1000,): "256", (1024,): "256"}


def test_runs_and_cards_are_merged_even_at_the_same_time(record, folder):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda card: record("copies.py", 256, 512, CARD=card), ["80", "90"]))
    assert winners(folder) == [("80", 256, "64"), ("80", 512, "128"), ("90", 256, "64"), ("90", 512, "128")]
    record("copies.py", 512, BLOCKS=2)
    assert winners(folder) == [("80", 256, "64"), ("80", 512, "128"), ("90", 256, "64"), ("90", 512, "256")]


def test_a_new_winner_replaces_only_that_of_the_same_arguments(record, folder):
    def signatures():
        kernels = read_profile(folder / "k.json").kernels
        return [call.signature for kernel in kernels for call in kernel.archs[0].calls]

    printed = record("winners.py", BLOCKS=4).stdout
    assert "its launches differ in their grids" in printed and 'GRID "n // ROWS"' not in printed
    assert signatures() == [
        "tensordesc<fp32[16, 16]>, i32:16, 16",
        "i32:16, i32, 16, 2, True",
        "i32:16, i32, 32, 4, False",
    ]
    record("winners.py", BLOCKS=2)
    assert signatures() == [
        "tensordesc<fp32[32, 16]>, i32:16, 32",
        "i32:16, i32, 32, 2, False",
        "i32:16, i32, 32, 4, False",
    ]


def test_pytest_its_subprocesses_and_another_sitecustomize(record, folder):
    (folder / "site").mkdir()
    (folder / "site" / "sitecustomize.py").write_text("MARK = 7")
    (folder / "test_it.py").write_text(
        "import os, subprocess, sys, sitecustomize\n"
        "def test_it():\n"
        "    assert sitecustomize.MARK == 7 and 'triton' not in sys.modules\n"
        "    abrupt = 'import copies, os; os._exit(0)'\n"
        "    subprocess.run([sys.executable, '-c', abrupt, '256'], check=True)\n"
    )
    record("-m", "pytest", "-q", "test_it.py", PYTHONPATH=folder / "site", PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    assert winners(folder) == [("90", 256, "64")]


@pytest.mark.parametrize(
    ("code", "status", "saying"),
    [
        ("import copies; sys.exit(3)", 3, "failed with status 3"),
        ("os.kill(os.getpid(), 9)", 137, "failed with status 137"),
        ("pass", 1, "no Triton kernel was seen"),
    ],
)
def test_a_failed_run_leaves_the_file_alone(record, folder, code, status, saying):
    before = shutil.copy(SAMPLES / "version-1.json", folder / "k.json").read_bytes()
    result = record("-c", f"import os, sys; {code}", 256, check=False)
    assert result.returncode == status and saying in result.stdout
    assert (folder / "k.json").read_bytes() == before


def test_another_kind_of_file_is_refused_before_the_run(record, folder):
    (folder / "k.json").write_text('{"name": "my package"}')
    result = record("-c", "print('it ran')", check=False)
    assert result.returncode == 1 and "no format_version" in result.stdout and "it ran" not in result.stdout
