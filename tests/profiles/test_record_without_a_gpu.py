"""`triton-aot record --arch` on a script that is written for a GPU."""

import shutil
import sys
from pathlib import Path

import pytest
from support.projects import TRITON_AOT, run

from triton_aot_build.spec.profile import read_profile

pytest.importorskip("torch")

SCRIPT = Path(__file__).with_name("samples") / "training.py"


def record(folder, *arguments):
    return run(
        *TRITON_AOT, "record", "-o", "k.json", *arguments, cwd=folder, check=False, env={"TRITON_CACHE_DIR": folder}
    )


@pytest.mark.parametrize(
    "cards", [{"90": 132}, pytest.param({"80": 108, "90": 132}, marks=pytest.mark.exhaustive)], ids=["one", "two"]
)
def test_a_training_step_is_recorded_up_to_the_line_that_needs_a_result(tmp_path, cards):
    shutil.copy(SCRIPT, tmp_path)
    result = record(tmp_path, *(f"--arch=sm_{arch}" for arch in cards), "--", sys.executable, SCRIPT.name, "read")
    line = len(SCRIPT.read_text().splitlines())
    assert result.returncode == 1 and f"record: {tmp_path / SCRIPT.name}:{line} needs the values" in result.stdout
    assert "SELECT estimate" in result.stdout and "could not" not in result.stdout
    kernels = {kernel.name: kernel for kernel in read_profile(tmp_path / "k.json").kernels}
    for index, (arch, sms) in enumerate(cards.items()):
        double, halve, total_length = (kernels[name].archs[index] for name in ("double", "halve", "total_length"))
        assert double.arch == arch and all(call.estimated and not call.keys for call in double.calls)
        blocks = {int(str(kernels["double"].entries(call)["BLOCK"])) for call in double.calls}
        assert blocks == {128, 256, 1024}  # for 16 million elements
        backward, under_autocast = (call.signature for call in halve.calls)
        assert (backward, under_autocast) == (f"*bf16, *bf16:16, i32, {sms}", "*fp16:16, *fp16:16, i32:1, 0")
        assert [call.signature for call in total_length.calls] == ["*i32:16, *i32:16, 156"]
        assert [call.signature[-1] for call in kernels["mark"].archs[index].calls] == ["1", "2", "3"]
    assert (
        "training::registered failed on fake tensors" in result.stdout and result.stdout.count("on fake tensors") == 1
    )
    assert not list(tmp_path.rglob("*.autotune.json"))


@pytest.mark.exhaustive
def test_small_tensors_have_the_values_that_they_have_on_the_cpu(tmp_path):
    command = sys.executable, SCRIPT.with_name("values.py")
    expected = run(*command, "cpu").stdout
    assert expected.count("\n") > 200
    assert record(tmp_path, "--arch", "90", "--", *command, "cuda").stdout.startswith(expected + "not known\n" * 4)


def test_an_unknown_architecture_is_refused_before_the_run(tmp_path):
    result = record(tmp_path, "--arch", "91", "--", "echo", "it ran")
    assert result.returncode == 1 and "--arch" in result.stdout and "it ran" not in result.stdout
