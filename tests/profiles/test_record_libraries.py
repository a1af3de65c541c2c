"""`triton-aot record` on a C++ program: run it, build again with the profile, and see what is left."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support.device import hints
from support.projects import TRITON_AOT, Project, built, new_project, run

from triton_aot_build.spec.profile import read_profile
from triton_aot_build.spec.signature import promises

PROGRAM = "tests/projects/recorded"
STRICT = {"TRITON_AOT_FALLBACK": "error"}
AS_IF_REAL = ("env", "-u", "TRITON_AOT_EMULATED")


def emulated(project, *steps, trace="/dev/null", through=()):
    flags = "--build-dir", project.build_dir, "--trace-only", "--trace", trace
    return [*TRITON_AOT, "emulate", *flags, "--", *through, project.build_dir / "app", *steps]


def record(profile, command, **options):
    return run(*TRITON_AOT, "record", "-o", profile, "--", *command, **options)


def calls(profile, name):
    (found,) = (each for each in read_profile(profile).libraries if each.name == name)
    return [call for arch in found.archs for call in arch.calls]


def variants(project, name, target="ops"):
    """By case and algo."""
    return {
        (case.selection, instance.algo): [promises(variant.entries) for variant in instance.variants]
        for case in project.kernel(name, target).builds[0].cases
        for instance in case.instances
    }


def test_a_rebuilt_library_has_what_its_program_uses(tmp_path):
    first, profile, trace = built(PROGRAM), tmp_path / "k.json", tmp_path / "trace"
    steps = "fork", "eights", "transposed", "scale", "tune", "empty"
    assert "fallback" in run(*emulated(first, "transposed"), env=STRICT, check=False).stdout
    said = record(profile, emulated(first, *steps, trace=trace)).stdout
    assert "to the declarations of clear, matmul, scale," in said and str(tmp_path) not in profile.read_text()
    launches = [each for each in map(json.loads, trace.read_text().splitlines()) if each["event"] == "launch"]
    at_4088 = {name: int(hint) for name, hint in hints(launches[1]).items()}
    assert at_4088["K"] == 8

    project = Project(first.source, tmp_path / "build")
    project.configure(f"-DPROFILE={profile}")
    project.build()
    run(*emulated(project, *steps), env=STRICT)
    promised = {"b": 16, "c": 16}
    transposed = {"a": 8, "K": 4, "a_row": 1, "a_column": 4, "b_row": 1, "b_column": 4} | promised
    assert variants(project, "matmul") == {((), 0): [at_4088, transposed, promised]}
    tuned = ("given", "tl.float32", "'twice'")
    assert variants(project, "scale") == {
        (("None", "tl.float32", "'twice'"), 0): [{}],
        (("None", "tl.float32", "'a\\tb'"), 0): [{"x": 16}, {}],
        **{(tuned, algo): [{"x": 16, "bias": 16}, {"bias": 16}] for algo in range(3)},
    }
    assert not any(case.winners for case in project.kernel("scale").builds[0].cases)


@pytest.mark.exhaustive
def test_a_dropped_config_comes_back_and_a_winner_replaces_its_rivals(tmp_path):
    first, profile, steps = built(PROGRAM), tmp_path / "k.json", ("scale", "tune")
    tuned = ("given", "tl.float32", "'twice'")
    record(profile, emulated(first, *steps, "odd"))
    project = Project(first.source, tmp_path / "build")
    project.configure(f"-DPROFILE={profile}")
    project.build()
    result = record(profile, emulated(project, "last"), check=False)
    assert result.returncode == 3 and "a profile dropped it" in result.stdout
    record(profile, emulated(project, "tune", through=AS_IF_REAL))
    (winner,) = (call for call in calls(profile, "scale") if call.entry_point == "tune")
    assert winner.keys == ({"n": 4096},)
    project.build()
    run(*emulated(project, *steps, "last"), env=STRICT)
    assert [algo for selection, algo in variants(project, "scale") if selection == tuned] == [winner.algo]


def test_a_refused_call_and_a_killed_program_lose_nothing(tmp_path):
    project, profile = built(PROGRAM), tmp_path / "k.json"
    assert record(profile, emulated(project, "odd"), env=STRICT, check=False).returncode == 3
    assert record(profile, emulated(project, "transposed", "kill"), check=False).returncode == 137
    assert [call.hints for call in calls(profile, "clear")] == ["x:4"]
    assert len(calls(profile, "matmul")) == 1 and calls(profile, "unused") == []


def test_calls_that_no_variant_could_tell_apart_make_one_note(tmp_path):
    run(*emulated(built(PROGRAM), *["scale"] * 50), env={"TRITON_AOT_RECORD_FOLDER": tmp_path})
    (file,) = tmp_path.iterdir()
    assert file.read_text().count("\tplain\t") == 1


@pytest.mark.parametrize("folder", ["missing", "x" * 5000], ids=["missing", "too long"])
def test_a_library_that_cannot_make_notes_runs_on_in_silence(tmp_path, folder):
    command = emulated(built(PROGRAM), "scale", "tune")
    assert run(*command, env={"TRITON_AOT_RECORD_FOLDER": tmp_path / folder}).stdout == ""


def test_the_notes_of_version_1_are_read_and_broken_ones_are_left_out(tmp_path):
    samples = Path(__file__).with_name("samples")
    notes = shutil.copy(samples / "notes-version-1.txt", tmp_path / "1.calls")
    with open(notes, "a") as file:
        file.write("\n1\tscale\tsm_90\tpl\n9\tscale\t.\n\n1\tscale\tsm_90\tplain\t.\n")
    copy = f"import os, shutil; shutil.copy({str(notes)!r}, os.environ['TRITON_AOT_RECORD_FOLDER'])"
    said = record(tmp_path / "k.json", [sys.executable, "-c", copy]).stdout
    assert "a later release built" in said and said.count("cannot be read") == 1
    assert read_profile(tmp_path / "k.json").libraries == read_profile(samples / "version-2.json").libraries


@pytest.mark.gpu
def test_a_gpu_gives_winners(tmp_path):
    record(tmp_path / "k.json", [built(PROGRAM).build_dir / "app", "tune", "eights"])
    (winner,) = calls(tmp_path / "k.json", "scale")
    assert winner.is_winner and winner.keys == ({"n": 4096},)
    assert {call.read_hints()["K"] for call in calls(tmp_path / "k.json", "matmul")} == {8}


@pytest.mark.exhaustive
def test_the_kernels_inside_a_function_are_recorded(tmp_path):
    pytest.importorskip("torch")
    body = """
        triton_add_function(twice SOURCE twice.py SIGNATURE "fp32[n]" WHERE "0 < n < 2**31" ${more})
        triton_link_kernels(ops KERNELS twice ARCHS 90)
        add_executable(app main.c)
        target_link_libraries(app ops TritonAOT::driver)
    """
    launcher = """
        import torch, triton, triton.language as tl

        @triton.autotune([triton.Config({"BLOCK": block}, num_warps=1) for block in (128, 256, 512)], key=["n"])
        @triton.jit
        def double(x, out, n, BLOCK: tl.constexpr):
            at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(out + at, 2 * tl.load(x + at, at < n), at < n)

        def twice(x):
            out = torch.empty_like(x)
            double[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, out, x.numel())
            return out
    """
    main = """
        #include <stdio.h>
        #include <triton_aot_driver.h>
        #include "ops.triton.h"
        int main(void) {
            void *memory;
            if (triton_aot_malloc(&memory, 1 << 16)) return 2;
            return ops_twice(0, (float *)memory + 1, (float *)memory + 2048, 1024) != 0 && puts(ops_last_error()) >= 0;
        }
    """
    project, profile = new_project(tmp_path, body, {"twice.py": launcher, "main.c": main}), tmp_path / "k.json"
    project.configure()
    project.build()
    refused = record(profile, emulated(project), env=STRICT, check=False)
    assert refused.returncode == 1 and "give the function that PROFILE" in refused.stdout
    project.configure(f"-Dmore=PROFILE;{profile}")
    project.build()
    run(*emulated(project), env=STRICT)
    (kernel,) = project.manifest().all_kernels()
    (instance,) = kernel.builds[0].cases[0].instances
    assert {"out": 16, "n": 4}.items() <= promises(instance.variants[0].entries).items()
