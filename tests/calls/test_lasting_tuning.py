"""What tuning leaves behind: arguments, winners for other keys, and files. tests/faults has the damaged files."""

import numpy as np
import pytest
from support.library import DTYPE, INVALID_ARGUMENT, NO_VARIANT, Library

PROJECT = "tests/projects/tuning"
TYPES = {"i8": np.int8, "i32": np.int32}
emulated = pytest.mark.on_device(PROJECT, only="emulator", flags="--trace-only", fresh=True)


def entries(path):
    return [line for line in path.read_text().splitlines() if line.startswith(("ops_", "other_"))]


@pytest.mark.on_device(PROJECT, fresh=True)
@pytest.mark.parametrize(("dtype", "counted"), [("i8", True), ("i32", False)])
def test_sizes_give_the_results_of_the_jit(ops, gpu, dtype, counted):
    total, x = gpu.output(2, np.int32), gpu.array(np.ones(101), TYPES[dtype])
    steps = gpu.array([5], np.int32) if counted else None
    ops.drain_tune(total, x, steps, 100, DTYPE[dtype], stream=gpu.stream())
    assert total.get().tolist() == [100, 77] and x.get().tolist() == [2] * 100 + [1]
    ops.drain_tune(total, x, steps, 100, DTYPE[dtype])  # the JIT zeroes nothing for a key that it knows
    assert total.get().tolist() == [300, 77] and x.get().tolist() == [4] * 100 + [1]
    ops.aot_retune_drain(total, x, steps, 100, DTYPE[dtype])
    assert total.get().tolist() == [400, 77] and x.get().tolist() == [8] * 100 + [1]
    assert not counted or steps.get()[0] == 8


@pytest.mark.on_device(PROJECT)
def test_a_size_that_cannot_be_is_refused_before_anything_is_written(ops, gpu):
    total, x = gpu.output(1, np.int32), gpu.output(1, np.int32)
    ops.refuses("drain_tune", total, x, x, 0, DTYPE["i32"], code=INVALID_ARGUMENT, saying="SIZES divides by zero")
    ops.refuses("drain_tune", total, x, x, -1, DTYPE["i32"], code=INVALID_ARGUMENT, saying="'x' a negative size")
    assert total.get()[0] == 77 and "it zeroes total." in ops.header and "it restores x, steps." in ops.header


@emulated
def test_a_known_key_costs_one_launch_even_in_a_capture(ops, gpu):
    out, stream = gpu.output(128, np.int32), gpu.stream()
    ops.tell_tune(out, 1, 1000)
    assert len(gpu.launches()) > 2
    with gpu.capture(stream) as replay:
        ops.tell_tune(out, 1, 1000, stream=stream)
    replay()
    assert gpu.launch()["algo"] == 1
    ops.aot_retune_tell(out, 1, 1000)
    assert len(gpu.launches()) > 2


@emulated
def test_a_new_winner_takes_over_the_keys_near_it(ops, gpu):
    out, keys = gpu.output(128, np.int32), [(1, 900), (30, 40), (900, 1)]
    assert [ops.select("tell", out, *key) for key in keys] == [0, 0, 0]
    ops.tell_tune(out, 1, 1000)
    assert [ops.select("tell", out, *key) for key in keys] == [1, 1, 1]
    ops.tell_tune(out, 1000, 1)
    assert [ops.select("tell", out, *key) for key in keys] == [1, 1, 0]


@emulated
def test_a_neighbours_winner_that_cannot_launch_gives_way(ops, gpu):
    out = gpu.output(128, np.int32)
    ops.tall_tune(out, 1, 1)
    assert [ops.select("tall", out, rows, 1) for rows in (65535, 65536)] == [1, 0]
    gpu.events()
    ops.tall(out, 65536, 1)
    assert gpu.launch()["algo"] == 0


@pytest.mark.on_device(PROJECT, fresh=True)
def test_saved_results_serve_another_copy_of_the_library(ops, gpu, project, tmp_path):
    out, path, later = gpu.output(128, np.int32), tmp_path / "tuning.txt", Library(project, "changed")
    ops.tall_tune(out, 1, 1)
    ops.aot_save_tuning(str(path))
    later.aot_load_tuning(str(path))
    assert later.select("tall", out, 1, 1) == ops.select("tall", out, 1, 1)
    with gpu.capture(stream := gpu.stream()):
        later.tall_tune(out, 1, 1, stream=stream)  # which only a known key can do


@emulated
def test_entries_that_do_not_fit_are_left_aside_and_kept(ops, gpu, project, tmp_path):
    out, first, second = gpu.output(128, np.int32), tmp_path / "first", tmp_path / "second"
    other, later = Library(project, "other"), Library(project, "changed")
    for library, function in [(ops, ops.tell_tune), (ops, ops.tall_tune), (other, other.tell_tune)]:
        function(out, 1, 1000)
        library.aot_save_tuning(str(first))
    saved = entries(first)
    assert [line.split()[0] for line in saved] == ["ops_tall", "ops_tell", "other_tell"]
    assert " | rows=1 cols=1000 | algo 1 | BLOCK=128 num_ctas=1 " in saved[1]
    later.aot_load_tuning(str(first))
    assert [later.select(name, out, 1, 1000) for name in ("tall", "tell")] == [1, 0]
    later.tell_tune(out, 1, 1000)
    later.aot_save_tuning(str(second))
    assert set(entries(second)) > set(saved) and len(entries(second)) == 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "second"]


@pytest.mark.on_device(PROJECT, only="emulator", flags="--trace-only --devices 2", fresh=True)
def test_a_loaded_entry_serves_every_card_of_its_kind(ops, gpu, tmp_path):
    out, path = gpu.output(128, np.int32), str(tmp_path / "tuning.txt")
    ops.tell_tune(out, 1, 1000)
    ops.aot_save_tuning(path)
    gpu.use(1)
    assert ops.select("tell", out, 1, 1000) == 0
    ops.aot_load_tuning(path)
    assert ops.select("tell", out, 1, 1000) == 1
    ops.aot_save_tuning(path)
    assert len(entries(tmp_path / "tuning.txt")) == 1


@pytest.mark.on_device(PROJECT, env={"TRITON_AOT_FALLBACK": "error"})
def test_fallbacks_can_be_errors(ops, gpu):
    out = gpu.output(513, np.int32)
    words = r"ops_loose: TRITON_AOT_FALLBACK=error refuses sm_90, algo 0 .* a slower fallback, because 'out'"
    for name, more in [("loose", ()), ("loose_tune", ()), ("loose_algo", (0,))]:
        ops.refuses(name, out + 4, 1, 1, *more, code=NO_VARIANT, saying=words)
    ops.loose(out + 4, 0, 1)  # nothing would run
    assert set(out.get()) == {77}
    ops.loose(out, 1, 1)
    assert out.get()[0] == 512


@pytest.mark.on_device(PROJECT, only="emulator", env={"TRITON_AOT_FALLBACK": "1"})
def test_a_misspelled_fallback_setting_is_not_ignored(ops, gpu):
    ops.refuses("loose", gpu.output(512, np.int32), 1, 1, code=INVALID_ARGUMENT, saying="must be 'error' or 'allow'")
