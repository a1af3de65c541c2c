"""The variants that the build adds by itself."""

import random
import re
import sys

import numpy as np
import pytest
from support.device import hints
from support.projects import REPOSITORY, built

from triton_aot_build.model import manifest
from triton_aot_build.spec.signature import promises

FEATURES = "tests/projects/features"


def assumed(variant):
    return {name: str(value) for name, value in promises(variant.entries).items()}


def holds(assumptions, values):
    return all(
        values[name] == 1 if hint == "1" else values[name] % int(hint) == 0 for name, hint in assumptions.items()
    )


def matmul_variants(project):
    return project.kernel("matmul").builds[-1].cases[0].instances[0].variants


@pytest.mark.on_device(FEATURES, only="emulator")
def test_unit_strides_are_found_by_use_not_by_name(ops, gpu):
    x, y = gpu.array(np.arange(32 * 48), np.float32), gpu.output((48, 32))
    ops.transpose(x, y, 32, 48, 48, 1, 32, 1)
    assert {name for name, hint in hints(gpu.launch()).items() if hint == "1"} == {"step_b", "step_d"}
    np.testing.assert_array_equal(y.get(), np.arange(32 * 48).reshape(32, 48).T)


@pytest.mark.on_device(FEATURES)
def test_a_wrong_guess_costs_no_correctness(ops, gpu):
    generator = random.Random(0)
    for _ in range(25):
        rows, cols, offset = generator.choice([1, 16, 19]), generator.choice([1, 16, 21]), generator.choice([0, 0, 1])
        steps = [generator.choice([(32, 1), (1, 32), (33, 1), (64, 2)]) for _ in range(2)]
        x, y = np.arange(2048, dtype=np.float32), gpu.output(2048)
        ops.transpose(gpu.array(x) + 4 * offset, y, rows, cols, *steps[0], *steps[1])
        expected, (row, col) = np.full(2048, 77, np.float32), np.indices((rows, cols))
        expected[col * steps[1][0] + row * steps[1][1]] = x[offset + row * steps[0][0] + col * steps[0][1]]
        np.testing.assert_array_equal(y.get(), expected)


@pytest.mark.on_device("example_project", only="emulator", flags="--trace-only")
def test_the_first_variant_whose_assumptions_hold_is_picked(ops, gpu, project):
    generator, memory, variants, picked = random.Random(1), gpu.output(64), matmul_variants(project), set()
    for _ in range(1000):
        values = {name: memory + generator.choice([0] * 9 + [2]) for name in "abc"}
        values |= {name: generator.choice([64] * 4 + [1, 1000, 1002, 77]) for name in "MNK"}
        for first, second in (("am", "ak"), ("bk", "bn"), ("cm", "cn")):
            steps = generator.choice([(64, 1), (1, 64)] * 4 + [(-16, 1), (17, 1), (1, 17), (1, 18), (0, 0), (1, 1)])
            values |= dict(zip((f"stride_{first}", f"stride_{second}"), steps, strict=True))
        ops.matmul_algo(*values.values(), 0)
        expected = next(variant for variant in variants if holds(assumed(variant), values))
        assert gpu.launch()["sha256"] == expected.binary.images[0].sha256
        picked.add(variants.index(expected))
    assert len(picked) == len(variants) > 8


@pytest.mark.parametrize("b_strides", [(4096, 1), (1, 4096)], ids=["plain", "transposed"])
def test_an_odd_row_count_keeps_the_wide_accesses(b_strides):
    project = built("example_project")
    names = ["a", "b", "c", "M", "N", "K", *(f"stride_{axis}" for axis in ("am", "ak", "bk", "bn", "cm", "cn"))]

    def accesses(rows):
        values = dict(zip(names, [0, 0, 0, rows, 4096, 4096, 4096, 1, *b_strides, 4096, 1], strict=True))
        variants = project.kernel("matmul").builds[0].cases[0].instances[0].variants
        variant = next(variant for variant in variants if holds(assumed(variant), values))
        ptx = manifest.read_image(project.folder(), project.manifest(), variant.binary.images[1]).decode()
        return variant.fallback, set(re.findall(r"\b(?:ld|st|cp\.async\S*)\.global\S*", ptx))

    assert accesses(1000) == accesses(1) == accesses(4096)
    assert accesses(1000) == (False, {"cp.async.cg.shared.global", "st.global.v4.b32"})


def test_the_log_names_the_cause_of_a_fallback_once():
    project = built("example_project")
    program = f"""if True:
        from support.device import Device
        from support.library import Library
        from support.projects import Project
        ops, gpu = Library(Project(".", {str(project.build_dir)!r})), Device()
        gpu.use(0)
        x = gpu.output(64)
        for _ in range(2):
            ops.add(x, x, x, 32)
            ops.add(x, x + 4, x, 32)
    """
    options = {"flags": ["--trace-only", "--trace", "/dev/null"], "cwd": REPOSITORY / "tests"}
    assert project.emulate(sys.executable, "-c", program, **options).stdout == ""
    fast, slow = project.emulate(
        sys.executable, "-c", program, env={"TRITON_AOT_LOG": 1}, **options
    ).stdout.splitlines()
    assert fast == "triton-aot: ops_add: sm_90, algo 0 (BLOCK=1024), assumes x:16 y:16 out:16 n:4"
    assert re.search(r"fallback, because 'y' \(0x\w+\) is not aligned to 16 bytes.* the hint y=\*kfp32:any ", slow)


def test_a_64_bit_stride_is_taken_for_1_only_where_nothing_can_overflow():
    project = built(FEATURES)
    best = project.kernel("wide_transpose", "wide").builds[0].variants()[0]
    assert {name for name, hint in assumed(best).items() if hint == "1"} == {"step_b", "step_d"}
    assert all(
        assumed(variant).get("step") != "1" for variant in project.kernel("stepped", "wide").builds[0].variants()
    )


def test_each_integer_mode_is_analysed():
    off, on = built(FEATURES).kernel("stepped", "wide").builds[0].cases
    assert ["extra" in assumed(case.instances[0].variants[0]) for case in (off, on)] == [False, True]
