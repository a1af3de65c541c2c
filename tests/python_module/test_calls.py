"""What callers pass, and what they are told when it is wrong."""

import importlib.util
import pickle
import random
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from support.device import Array
from support.remote import import_file

stand_ins = import_file(str(Path(__file__).parent / "samples" / "stand_ins.py"))
DLPack, Interface, Tensor, module = stand_ins.DLPack, stand_ins.Interface, stand_ins.Tensor, stand_ins.import_module

PROJECT = "tests/projects/python_module"
pytestmark = pytest.mark.on_device(PROJECT)
emulator_only = pytest.mark.on_device(PROJECT, only="emulator")
VALUES = np.arange(100, dtype=np.float32)


def operands(gpu, wrap=Interface, dtype=np.float32):
    return wrap(gpu.array(VALUES, dtype)), wrap(gpu.array(2 * VALUES, dtype)), wrap(gpu.output(100, dtype))


@pytest.mark.parametrize("kind", ["Interface", "DLPack", "OldDLPack", "Tensor"])
def test_each_kind_of_array(project, gpu, kind):
    x, y, out = operands(gpu, getattr(stand_ins, kind))
    assert module(project).add(x, y, out, 99) is None
    assert out.get().tolist() == [*3 * VALUES[:99], 77]


@emulator_only
def test_dlpacks_exchange_api_gives_the_array_and_its_stream(project, gpu):
    exchanged = import_file(str(Path(__file__).parent / "samples" / "libraries.py")).Exchanged
    x, out, exchanged.current_stream = exchanged(gpu, VALUES), exchanged(gpu, VALUES), gpu.stream()
    module(project).add(x, x, out, 100)
    assert gpu.launch()["stream"] == exchanged.current_stream and out.get().tolist() == list(2 * VALUES)
    module(project).corner(exchanged(gpu, VALUES[:96].reshape(8, 12), lambda whole: whole[:, 4:]), out)
    assert out.get()[:64].tolist() == VALUES[:96].reshape(8, 12)[:, 4:].ravel().tolist()


def test_addresses_and_names(project, gpu):
    x, y, out = operands(gpu, lambda array: array)
    module(project).add(x + 4, n=np.int64(99), out=out.address, y=y.address, stream=gpu.stream())
    assert out.get().tolist() == [*3 * VALUES[:99] + 1, 77]


def test_calls_that_do_not_fit_the_parameters(project, gpu):
    add, (x, y, out) = module(project).add, operands(gpu)
    for arguments, keywords, saying in [
        ((x, y, out), {}, "'n' is missing"),
        ((x, y, out, 1, 1024), {}, "takes 4 positional arguments, not 5"),
        ((x, y, out, 1), {"BLOCK": 1024}, "no parameter 'BLOCK'"),
        ((x, y, out, 1), {"x": x}, "'x' is given twice"),
        ((x, None, out, 1), {}, "'y' must be an array on a GPU or an address, not .*NoneType"),
        ((x, True, out, 1), {}, "'y' must be an array"),
        ((x, y, out, 1.0), {}, "'n' must be an int, not .*float"),
        ((x, y, out, 1), {"stream": "fast"}, "'stream' must be a torch or CuPy stream"),
    ]:
        with pytest.raises(TypeError, match=rf"^add\(\).*{saying}"):
            add(*arguments, **keywords)
    assert set(out.get()) == {77}


@pytest.mark.parametrize("kind", ["Interface", "DLPack", "Tensor"])
def test_a_wrong_dtype(project, gpu, kind):
    wrap = getattr(stand_ins, kind)
    x, _, out = operands(gpu, wrap)
    for dtype, name in [(np.int32, "int32"), (np.complex64, "of a type that Triton lacks")]:
        with pytest.raises(TypeError, match=f"'y' is {name}, but the kernel was built for float32"):
            module(project).add(x, wrap(gpu.array(VALUES, dtype)), out, 100)


def test_arrays_that_are_not_on_the_gpu(project, gpu):
    x, y, out = operands(gpu, lambda array: array)
    for array in (VALUES, Tensor(x, device=-1), DLPack(x, (10, 0)), Interface(x, data=(VALUES.ctypes.data, False))):
        with pytest.raises(ValueError, match="'x' is not in the memory of a GPU"):
            module(project).add(array, y.address, out.address, 100)
    hollow = Tensor(x)
    hollow.data_ptr = lambda: 0
    with pytest.raises(ValueError, match="'x' has no memory"):
        module(project).add(hollow, y.address, out.address, 100)


@pytest.mark.parametrize("kind", ["Interface", "DLPack"])
def test_a_read_only_array_needs_a_const_pointer(project, gpu, kind):
    x, _, out = operands(gpu)
    frozen = getattr(stand_ins, kind)(gpu.array(VALUES), read_only=True)
    module(project).add(x, frozen, out, 100)
    assert out.get().tolist() == list(2 * VALUES)
    with pytest.raises(ValueError, match=r"'out' is read-only.*\*kfp32"):
        module(project).add(x, x, frozen, 100)


def test_scalars_arrive_exactly_or_are_refused(project, gpu):
    floats, integers = Interface(gpu.output(3, np.float64)), Interface(gpu.output(5, np.int64))
    good = {
        "f32": 0.125,
        "f16": 42,
        "f64": 0.1,
        "i8": -128,
        "u16": 65535,
        "i64": -(2**63),
        "u64": 2**64 - 1,
        "flag": True,
    }
    module(project).scalars(floats, integers, **good)
    assert floats.get().tolist() == [0.125, 42, 0.1]
    assert integers.get().tolist() == [-128, 65535, -(2**63), 2**63 - 1, 1]
    too_far = {"i8": (-129, 128), "u16": (-1, 65536), "i64": (2**63, -(2**63) - 1), "u64": (-1, 2**64), "flag": (2, -1)}
    for name, values in too_far.items():
        for value in values:
            with pytest.raises(OverflowError, match=f"'{name}' is {value}, which does not fit"):
                module(project).scalars(floats, integers, **good | {name: value})
    with pytest.raises(OverflowError, match="'f32' is too large for a float"):
        module(project).scalars(floats, integers, **good | {"f32": 10**400})
    with pytest.raises(TypeError, match="'f32' must be a float"):
        module(project).scalars(floats, integers, **good | {"f32": "1"})


def test_narrow_floats_are_rounded_as_the_jit_does(project, gpu):
    """To fp16 in one step, and to bf16 by cutting a float short."""
    chance, bits = random.Random(12), Interface(gpu.output(4, np.int16))
    numbers = [
        1 + 2**-11 + 2**-30,
        2**-25 + 2**-60,
        65520 - 2**-20,
        1 + 2**-7 - 2**-30,
        2049,
        2**24 + 1,
        1e300,
        -1e-300,
    ]
    for _ in range(12):
        low, high = (np.array([0, 1], np.uint16) + chance.randrange(0x7BFF)).view(np.float16).tolist()
        numbers.append(chance.choice([1, -1]) * (low + high) / 2 * (1 + chance.choice([-1, 0, 1]) * 2**-40))
    for number in [*numbers, float("inf"), float("nan")]:
        module(project).halves(bits, number, number, (number, number))
        with np.errstate(over="ignore"):
            fp16, bf16 = np.float16(float(number)).view(np.uint16), np.float32(number).view(np.uint32) >> 16
        assert bits.get().view(np.uint16).tolist() == [fp16, fp16, fp16, bf16], number


def test_a_type_that_was_not_built_is_also_no_variant(project, gpu):
    pyops, singles, halves = module(project), operands(gpu), operands(gpu, dtype=np.float16)
    integers, addresses = operands(gpu, dtype=np.int32), [each.address for each in operands(gpu, lambda array: array)]
    for call in (
        lambda: pyops.add(*halves, 100),
        lambda: pyops.typed(*singles, 100),
        lambda: pyops.typed(halves[0], *integers[1:], 100),
        lambda: pyops.typed(*addresses, 100, T="fp64"),
    ):
        with pytest.raises(pyops.Error) as raised:
            call()
        error = pickle.loads(pickle.dumps(raised.value))
        assert isinstance(error, TypeError) and error.code == pyops.Error.NO_VARIANT
    with pytest.raises(TypeError) as raised:
        pyops.add(*singles, "100")
    assert not isinstance(raised.value, pyops.Error)


def test_a_type_variable_whose_arrays_are_all_none(project, gpu):
    pyops, out, bias = module(project), Interface(gpu.output(1)), gpu.array([2], np.float16)
    for given, keywords, expected in [(None, {}, 1), (Interface(bias), {}, 3), (None, {"R": "fp32"}, 1)]:
        pyops.biased(out, given, **keywords)
        assert out.get()[0] == expected
    with pytest.raises(TypeError, match="'R' is shown by no array"):
        pyops.biased(out, bias.address)
    with pytest.raises(TypeError, match="'R' is shown by no array"):  # this kernel reads R itself
        pyops.rounded(out, None)
    pyops.rounded(out, None, R="fp16")
    assert out.get()[0] == 2048


def test_arrays_show_a_type_variable(project, gpu):
    typed = module(project).typed
    for dtype in (np.float16, np.int32):
        x, y, out = operands(gpu, dtype=dtype)
        typed(x, y, out, 100)
        assert out.get().tolist() == list(3 * VALUES)
    with pytest.raises(TypeError, match="'y' is float16, but another argument makes its type int32"):
        typed(x, operands(gpu, dtype=np.float16)[1], out, 100)
    with pytest.raises(TypeError, match="'x' is float32, but the kernel was built for int32 or float16 or bfloat16"):
        typed(*operands(gpu), 100)
    with pytest.raises(TypeError, match="'x' is int32, but another argument makes its type float16"):
        typed(x, y, out, 100, T="fp16")


def test_addresses_need_the_type_named(project, gpu):
    for name in ("fp16", "float16", np.float16, np.dtype("float16"), "torch.float16"):
        x, y, out = operands(gpu, lambda array: array, np.float16)
        module(project).typed(x.address, y.address, out.address, 100, T=name)
        assert out.get().tolist() == list(3 * VALUES)
    for name, saying in [(None, "is shown by no array"), ("half", "must be a type"), ("fp64", "was built for")]:
        with pytest.raises(TypeError, match=f"'T' .*{saying}"):
            module(project).typed(x.address, y.address, out.address, 100, T=name)


def test_choices(project, gpu):
    pyops, out = module(project), Interface(gpu.output(1))
    for choices, expected in [(("up", 1, False), 1), (("down", 1.0, True), -2), (("down", 0.5, True), -1)]:
        pyops.chosen(out, *choices)
        assert out.get()[0] == expected
    with pytest.raises(pyops.Error, match=r"MODE.*sideways") as raised:
        pyops.chosen(out, MODE="sideways", STEP=1, TWICE=True)
    assert raised.value.code == pyops.Error.NO_VARIANT == -3
    with pytest.raises(ValueError, match="'MODE' holds a NUL"):
        pyops.chosen(out, "up\0", 1, True)


def test_optional_arguments(project, gpu):
    out = Interface(gpu.output(2))
    module(project).maybe(out, None, None)
    assert out.get().tolist() == [0, 77]
    module(project).maybe(out, out, 0)
    assert out.get().tolist() == [1, 0]
    empty = Interface(gpu.output(0), data=(0, False))
    module(project).maybe(out, empty, 2.5)
    assert out.get().tolist() == [1, 2.5]


def test_tuples_hold_their_run_time_items(project, gpu):
    out, extra = Interface(gpu.output(1, np.int32)), Interface(gpu.array([5], np.int32))
    module(project).nested((out, [3, extra]))
    assert out.get()[0] == 7 * 3 + 5
    with pytest.raises(TypeError, match="'parts' has 3 items, but the kernel takes 2"):
        module(project).nested((out, 7, (3, extra)))
    with pytest.raises(TypeError, match=r"'parts\[2\]\[0\]' must be an int"):
        module(project).nested((out, (extra, 3)))


def test_descriptors(project, gpu):
    values = np.arange(16 * 12, dtype=np.float32).reshape(16, 12)
    whole, corner = gpu.array(values), module(project).corner
    fields = types.SimpleNamespace(base=whole.address, shape=[4, 8], strides=[12, 1], padding="nan")
    for source, expected in [
        (Tensor(whole), values[:8, :8]),
        (Interface(whole), values[:8, :8]),
        (Interface(whole, shape=(8, 12), strides=(96, 4)), values[::2, :8]),
        (DLPack(whole, view=lambda array: array[1::2, 4:]), values[1::2, 4:]),
        (fields, np.vstack([values[:4, :8], np.full((4, 8), np.nan)])),
    ]:
        out = Interface(gpu.output((8, 8)))
        corner(source, out)
        np.testing.assert_array_equal(out.get(), expected)
    for wrap in (Tensor, Interface, DLPack):
        with pytest.raises(ValueError, match="'source' has rank 6, but the kernel takes rank 2"):
            corner(wrap(gpu.output((1,) * 6)), out)
    with pytest.raises(TypeError, match="'source' must be an array"):
        corner(whole.address, out)


def test_a_descriptor_that_rounds_to_tf32_is_refused(project, gpu):
    out = Interface(gpu.output((8, 8)))
    fields = {"base": gpu.output((8, 8)).address, "shape": [8, 8], "strides": [8, 1], "padding": "zero"}
    module(project).corner(types.SimpleNamespace(**fields, round_f32_to_tf32=False), out)
    with pytest.raises(ValueError, match="'source' asks for round_f32_to_tf32"):
        module(project).corner(types.SimpleNamespace(**fields, round_f32_to_tf32=True), out)


def test_a_grid_and_parameters_named_as_ours(project, gpu):
    awkward, out = module(project).awkward, Interface(gpu.output(7, np.int32))
    awkward((2, 3), out, 10, 1)
    assert out.get().tolist() == [1, 11, 21, 31, 41, 51, 77]
    awkward(grid_=2, stream=out, grid=1, größe=0, stream_=gpu.stream())
    assert out.get().tolist() == [0, 1, 21, 31, 41, 51, 77]
    for grid, error in [((), ValueError), ((1, 1, 1, 1), ValueError), (-1, OverflowError), ((1, 2**32), OverflowError)]:
        with pytest.raises(error, match="'grid_'"):
            awkward(grid, out, 0, 0)


@emulator_only
def test_algos_loading_and_unloading(project, gpu):
    pyops, (x, y, out) = module(project), operands(gpu)
    assert pyops.tuned_num_algos() == 2
    pyops.tuned_algo(x, y, out, 100, 1)
    assert gpu.launch()["grid"] == [1, 1, 1]
    pyops.tuned_algo(x, y, out, 100, algo_id=0)
    assert gpu.launch()["grid"] == [2, 1, 1]
    with pytest.raises(pyops.Error, match="algo_id is -1") as raised:
        pyops.tuned_algo(x, y, out, 100, -1)
    assert raised.value.code == pyops.Error.INVALID_ARGUMENT
    pyops.unload()
    assert {event["event"] for event in gpu.events()} == {"unload"}
    pyops.load()
    assert {event["event"] for event in gpu.events()} == {"load"}


def test_tuning(project, gpu, tmp_path):
    pyops, (x, y, out) = module(project), operands(gpu)
    assert pyops.aot_select_tuned(x, y, out, 100) == 0 and out.get()[0] == 77
    pyops.tuned_tune(x, y, out, 100)
    assert out.get().tolist() == list(3 * VALUES)
    pyops.aot_retune_tuned(x, y, out, n=100)
    algo = pyops.aot_select_tuned(x, y, out, 100)
    assert (algo == 1 or not gpu.emulated) and pyops.aot_constant_tuned(algo, name="BLOCK") == 64 << algo
    pyops.aot_save_tuning(tmp_path / "tuning.txt")
    assert f"| n=100 | algo {algo} |" in (tmp_path / "tuning.txt").read_text()
    pyops.aot_load_tuning(str(tmp_path / "tuning.txt"))
    with pytest.raises(pyops.Error, match="No such file"):
        pyops.aot_load_tuning(tmp_path / "missing")
    with pytest.raises(pyops.Error, match="no constant 'BM'"):
        pyops.aot_constant_tuned(0, "BM")
    with pytest.raises(pyops.Error, match="the grid is"):
        pyops.aot_select_tuned(x, y, out, -1000)


@emulator_only
def test_which_stream_is_used(project, gpu):
    add, (x, y, out) = module(project).add, operands(gpu, lambda array: array)
    torchs, cupys, mine = gpu.stream(), gpu.stream(), gpu.stream()
    Tensor.current_streams[0] = torchs
    tensor, cupy_array, jax_array = Tensor(x), Interface(y, stream=cupys), DLPack(out)
    for first, second, stream, expected in [
        (x.address, y.address, None, 0),
        (x.address, cupy_array, None, cupys),
        (cupy_array, tensor, None, torchs),
        (tensor, cupy_array, mine, mine),
        (tensor, tensor, 0, 0),
        (tensor, tensor, types.SimpleNamespace(cuda_stream=mine), mine),
        (tensor, tensor, types.SimpleNamespace(ptr=mine), mine),
        (tensor, tensor, types.SimpleNamespace(__cuda_stream__=lambda: (0, mine)), mine),
    ]:
        add(first, second, jax_array, 1, stream=stream)
        assert gpu.launch()["stream"] == expected
        assert jax_array.streams[-1] == (expected or 1)
    Tensor.current_streams.clear()


@pytest.mark.on_device(PROJECT, only="emulator", flags="--devices 2")
def test_the_launch_goes_to_the_arrays_device(project, gpu):
    pyops, near, near_stream = module(project), gpu.array(VALUES), gpu.stream()
    gpu.use(1)
    far = operands(gpu, lambda array: array)
    gpu.use(0)
    context = gpu.make("cuCtxGetCurrent")
    for wrap in (Interface, lambda array: Tensor(array, device=1), lambda array: DLPack(array, (2, 1))):
        x, y, out = map(wrap, far)
        pyops.add(x, y, out, 100)
        assert gpu.launch()["device"] == 1
        assert gpu.make("cuCtxGetCurrent") == context
        with pytest.raises(ValueError, match="'y' is on device 0, but 'x' is on device 1"):
            pyops.add(x, Interface(near), out, 100)
        with pytest.raises(pyops.Error, match="the arrays are on device 1, but the stream is on device 0"):
            pyops.add(x, y, out, 100, stream=near_stream)


def managed(gpu, values):
    array = Array(gpu, gpu.make("cuMemAllocManaged", values.nbytes, 1), values)
    gpu.call("cuMemcpyHtoD_v2", array.address, values.ctypes.data, values.nbytes)
    gpu.synchronize()
    return DLPack(array, (13, 0))


def test_managed_memory_through_dlpack(project, gpu):
    x, out = managed(gpu, VALUES), managed(gpu, 0 * VALUES)
    module(project).add(x, x, out, 100)
    assert out.get().tolist() == list(2 * VALUES)


@pytest.mark.on_device(PROJECT, only="emulator", flags="--devices 2")
def test_managed_memory_is_used_where_it_was_allocated_unless_something_else_decides(project, gpu):
    add, near, near_stream = module(project).add, Interface(gpu.array(VALUES)), gpu.stream()
    gpu.use(1)
    x, far = managed(gpu, VALUES), Interface(gpu.array(VALUES))
    gpu.events()
    for current in (1, 0):
        gpu.use(current)
        for other, stream, device in [(x, None, 1), (far, None, 1), (near, None, 0), (x, near_stream, 0)]:
            add(x, other, x, 1, stream=stream)
            assert gpu.launch()["device"] == device


@emulator_only
def test_calls_leak_no_references(project, gpu):
    pyops, (x, y, out) = module(project), operands(gpu, lambda array: array)
    tensor, interface, dlpack = Tensor(x), Interface(y), DLPack(out)
    watched = [tensor, tensor.dtype, interface.__cuda_array_interface__, dlpack, dlpack.exported]

    def counts_after_calls():
        pyops.add(tensor, interface, dlpack, 0)
        with pytest.raises(TypeError):
            pyops.typed(dlpack, interface, tensor, 0)
        return list(map(sys.getrefcount, watched))

    assert counts_after_calls() == counts_after_calls()


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
@pytest.mark.on_device(PROJECT, only="emulator", fresh=True)
def test_real_torch_answers_what_the_module_asks(project, gpu):
    import torch

    values = np.arange(16 * 12, dtype=np.float32).reshape(16, 12)
    whole, out = gpu.array(values), Interface(gpu.output((8, 8)))

    class Emulated(torch.Tensor):
        is_cuda, get_device, data_ptr = True, lambda self: 0, lambda self: whole.address

    host = torch.from_numpy(values)[::2]
    module(project).corner(host.as_subclass(Emulated), out, stream=0)
    np.testing.assert_array_equal(out.get(), values[::2, :8])
    with pytest.raises(ValueError, match="'source' is not in the memory of a GPU"):
        module(project).corner(host, out)
    for name in ("bool", "bfloat16", "float8_e4m3fn", "float8_e5m2fnuz"):
        with pytest.raises(TypeError, match=f"'source' is {name}, but"):
            module(project).corner(host.to(getattr(torch, name)).as_subclass(Emulated), out, stream=0)
