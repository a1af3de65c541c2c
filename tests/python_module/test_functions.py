"""Functions in a Python module: what they take, return and refuse."""

import importlib.util
import inspect
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support.remote import import_file

if not importlib.util.find_spec("torch"):
    pytest.skip("tracing needs torch", allow_module_level=True)

module = import_file(str(Path(__file__).parent / "samples/stand_ins.py")).import_module
libraries = import_file(str(Path(__file__).parent / "samples/libraries.py"))
Strided, Exchanged, Tensor = libraries.Strided, libraries.Exchanged, libraries.Tensor

PROJECT = "tests/projects/python_functions"
on_device = pytest.mark.on_device(PROJECT)
VALUES = np.arange(40, dtype=np.float32)
ROWS, OFFSETS = VALUES.reshape(5, 8), 100 * VALUES[:6]


@on_device
@pytest.mark.parametrize("kind", ["Strided", "Exchanged"])
def test_results_are_new_arrays_of_the_callers_library(project, gpu, kind):
    pyops, array = module(project), getattr(libraries, kind)
    for values in (VALUES, VALUES.astype(np.float16), VALUES[:1]):
        x = array(gpu, values)
        out = pyops.product(x, x, 2)
        assert type(out) is array and out.dtype == values.dtype
        assert out.get().tolist() == list(2 * values * values)
    assert pyops.product(factor=3, y=None, x=array(gpu, VALUES)).get().tolist() == list(3 * VALUES)
    assert [pyops.shorten(array(gpu, VALUES[:n])).shape for n in (8, 9)] == [(8,), (4,)]
    assert not Exchanged.lent


@on_device
def test_tuples_strides_choices_and_results_that_are_none(project, gpu):
    gather, offsets = module(project).gather, Strided(gpu, OFFSETS)
    x, expected = Strided(gpu, ROWS, lambda whole: whole[:, 4:]), 2 * ROWS[:, 4:] + OFFSETS[1:, None]
    out, copy = gather((x, 2), offsets, None, False)
    assert (out.get().tolist(), out.strides, copy) == (expected.tolist(), (4, 1), None)
    out, copy = gather((x, 2), offsets, Strided(gpu, np.zeros(3, np.float16)), transposed=True)
    assert (out.get().tolist(), out.strides, copy.get().tolist()) == (expected.tolist(), (1, 5), list(OFFSETS))
    assert (
        str(inspect.signature(gather))
        == "(scaled, offsets, wants_copy, transposed, *, R=None, unused=None, stream=None)"
    )


@on_device
def test_a_stride_counts_only_where_there_is_a_second_element(project, gpu):
    pyops = module(project)
    assert pyops.square(Strided(gpu, VALUES, lambda whole: whole[4:5:7])).get().tolist() == [16]
    assert pyops.square(Strided(gpu, VALUES, lambda whole: whole[:0:7])).shape == (0,)


@on_device
def test_writing_in_place_and_tuning(project, gpu):
    pyops, total, rate = module(project), Strided(gpu, VALUES), Strided(gpu, np.float32(2))
    assert pyops.grow(total, rate) is None and pyops.grow_tune(total, rate) is None
    assert total.get().tolist() == list(9 * VALUES)
    for kind in (Strided, Exchanged):
        with pytest.raises(ValueError, match="'total' is read-only, and the function writes to it"):
            pyops.grow(kind(gpu, VALUES, read_only=True), rate)


@on_device
def test_what_is_refused(project, gpu):
    pyops, x, rows = module(project), Strided(gpu, VALUES), Strided(gpu, ROWS[:, :4])
    layout, gaps = pyops.ArrayLayoutError, Strided(gpu, VALUES, lambda whole: whole[::2])
    backwards, offsets = Strided(gpu, ROWS[:, :4], lambda whole: whole[::-1]), Strided(gpu, OFFSETS)
    for function, arguments, error, saying in [
        (pyops.square, [rows], layout, "'x' has rank 2, but the function takes rank 1"),
        (pyops.square, [gaps], layout, r"'x' has the strides \(2,\), but fp32\[n\] needs \(1,\)"),
        (pyops.product, [x, gaps, 1], layout, r"'y' has the shape \(20,\), but T\[n\] needs \(40,\)"),
        (pyops.gather, [(rows, 1), x, None, False], layout, r"'offsets' .* fp32\[rows \+ 1\] needs \(6,\)"),
        (pyops.gather, [(backwards, 1), offsets, None, False], pyops.Error, "'pitch' is negative"),
        (pyops.square, [Strided(gpu, np.int32([1]))], pyops.ArrayTypeError, "the function was built for float32"),
        (pyops.product, [x, Strided(gpu, np.float16(VALUES)), 1], pyops.ArrayTypeError, "another argument makes"),
        (pyops.square, [x.address], TypeError, "'x' must be an array on a GPU, not"),
        (pyops.square, [Strided(gpu, VALUES, lambda whole: whole[1:])], pyops.Error, "not aligned to 16"),
        (pyops.shorten, [Strided(gpu, VALUES[:13])], pyops.Error, "AssertionError: 13 is unlucky"),
        (pyops.ramp, [3], TypeError, "Import torch first"),
    ]:
        with pytest.raises(error, match=saying):
            function(*arguments)
    assert issubclass(layout, pyops.Error) and issubclass(layout, ValueError) and layout.code == pyops.Error.NO_VARIANT


@on_device
def test_a_library_that_cannot_make_the_result(project, gpu):
    class RowMajor(Strided):
        def __array_namespace__(self):
            namespace = super().__array_namespace__()
            namespace.permute_dims = lambda array, axes: RowMajor(gpu, array.get().transpose(axes))
            return namespace

    class Bare(Strided):
        __array_namespace__ = property()

    pyops = module(project)
    with pytest.raises(pyops.ArrayLayoutError, match=r"cannot hold .* the strides \(1, 5\)"):
        pyops.gather((RowMajor(gpu, ROWS[:, :4]), 1), Strided(gpu, OFFSETS), None, True)
    with pytest.raises(TypeError, match="allocated by the library of the first array"):
        pyops.square(Bare(gpu, VALUES))


@on_device
def test_calls_leak_no_references(project, gpu):
    pyops, x, offsets = module(project), Exchanged(gpu, ROWS[:, :4]), Strided(gpu, OFFSETS)
    before = sys.getrefcount(x), sys.getrefcount(offsets)
    out, copy = pyops.gather((x, 1), offsets, offsets, False)
    with pytest.raises(ValueError):
        pyops.square(x)
    assert (sys.getrefcount(x), sys.getrefcount(offsets)) == before
    assert sys.getrefcount(out) == sys.getrefcount(copy) == 2 and not Exchanged.lent


@pytest.mark.on_device(PROJECT, only="emulator", fresh=True)
def test_torch_supplies_the_stream_the_results_and_the_workspace(project, gpu):
    pyops, allocated = module(project), libraries.pretend_torch_is_imported(gpu)
    total, rate, Exchanged.current_stream = Tensor(gpu, VALUES), Tensor(gpu, np.float32(1)), gpu.stream()
    pyops.grow(total, rate)
    assert allocated == [(256,)] and {launch["stream"] for launch in gpu.launches()} == {Exchanged.current_stream}
    pyops.grow(total, rate, stream=gpu.stream())
    assert allocated == [(256,)] and total.get().tolist() == list(4 * VALUES)
    assert pyops.ramp(3).get().tolist() == [0, 1, 2] and gpu.launches()[-1]["stream"] == Exchanged.current_stream
    out, _ = pyops.gather((Tensor(gpu, ROWS[:, :4]), 1), Strided(gpu, OFFSETS), None, True)
    assert type(out) is Tensor and out.get().tolist() == (ROWS[:, :4] + OFFSETS[1:, None]).tolist()
    assert pyops.square(Tensor(gpu, VALUES[:0])).shape == (0,)


@on_device
def test_the_stub_is_true_to_the_module(project):
    pyops, stub = module(project), {}
    exec((project.folder("pyops") / "pyops.pyi").read_text(), stub)
    for name in (name for name in dir(pyops) if inspect.isbuiltin(getattr(pyops, name))):
        assert list(inspect.signature(stub[name]).parameters) == list(
            inspect.signature(getattr(pyops, name)).parameters
        )
    returned = [stub[name].__annotations__["return"] for name in ("grow", "square_tune", "gather")]
    assert returned == [None, Any, tuple[Any, Any]] and "ArrayLayoutError" in stub
