"""What launchers do, traced, built and run. torch is imported inside the tests, by the process that runs them."""

import ctypes
import math
from importlib.util import find_spec

import pytest
from support.library import INVALID_ARGUMENT, Failed

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="tracing needs torch")
on_device = pytest.mark.on_device("tests/projects/traced")

MULTIPROCESSOR_COUNT = 16


def run(ops, gpu, project, name, sizes=(), suffix="", **scalars):
    """Its arguments after a call with random tensors, and its results."""
    import torch
    from tracing.calling import Caller, make_arguments

    torch.manual_seed(0)
    call = Caller(project, ops, name, gpu)
    arguments = make_arguments(
        call.interface.entries, dict(sizes), lambda _, shape, dtype: (torch.randn(shape) * 4).to(dtype), scalars
    )
    return arguments, call(arguments, dict(sizes), suffix)


def in_python(project, name):
    """One of the functions that use only torch. Running the whole file would register its operator again."""
    import ast

    import torch

    tree = ast.parse((project.source / "launchers.py").read_text())
    scope = {"torch": torch}
    exec(ast.unparse(next(node for node in tree.body if getattr(node, "name", "") == name)), scope)
    return scope[name]


@on_device
@pytest.mark.parametrize(
    ("name", "n"),
    [("pointwise", None), *(("reductions", n) for n in (1, 9, 1500)), *(("layouts", n) for n in (0, 1, 6))],
)
def test_operators_give_torchs_values_and_layouts(ops, gpu, project, name, n):
    import torch

    arguments, results = run(ops, gpu, project, name, {} if n is None else {"n": n})
    for ours, theirs in zip(results, in_python(project, name)(**arguments), strict=True):
        is_sum = name == "reductions" and ours.dtype == torch.float32
        torch.testing.assert_close(ours, theirs, **({"atol": 1e-3, "rtol": 1e-4} if is_sum else {}))
        assert ours.numel() <= 1 or 1 in ours.shape or ours.stride() == theirs.stride()


@on_device
@pytest.mark.parametrize("n", [0, 8, 3_000_000])
def test_numbers_have_pythons_values_and_the_jits_types(ops, gpu, project, n):
    import numpy as np

    _, (noted,) = run(ops, gpu, project, "arithmetic", n=n, eps=0.25)
    values, widths = noted.t().tolist()
    scale = float(np.float32((n + 1) ** -0.5 * 0.25 + 0.1))
    assert values[:5] == [n * 1000, scale, math.isqrt(n + 9), max(n, 5) + math.ceil(n / 7), 1 << (n + 1).bit_length()]
    assert widths[:2] == [64 if n * 1000 >= 2**31 else 32, 32]
    count = ctypes.c_int()
    gpu.call("cuDeviceGetAttribute", ctypes.byref(count), MULTIPROCESSOR_COUNT, 0)
    assert values[5] == count.value + 1


@on_device
def test_an_assert_refuses_the_call_with_its_message(ops, gpu, project):
    with pytest.raises(Failed, match=r"AssertionError: n is unlucky \(.*launchers.py:\d+\)") as failure:
        run(ops, gpu, project, "arithmetic", n=13, eps=1.0)
    assert failure.value.code == INVALID_ARGUMENT


@on_device
@pytest.mark.parametrize("twice", [True, False])
def test_autograd_functions_custom_operators_and_caches(ops, gpu, project, twice):
    arguments, (out,) = run(ops, gpu, project, "scale", {"n": 70}, twice=twice)
    assert out.equal(arguments["x"] * (2 if twice else 3) + 2)


@on_device
def test_a_result_that_is_a_view_of_an_argument_is_a_copy(ops, gpu, project):
    import torch

    arguments, (transposed,) = run(ops, gpu, project, "in_place")
    torch.manual_seed(0)
    assert arguments["x"].equal(torch.randn(4, 8) * 8)
    assert transposed.equal(arguments["x"].t()) and transposed.stride() == (1, 8)


@on_device
@pytest.mark.parametrize(("n", "block"), [(5, 16), (48, 16), (128, 64), (200, 64)])
def test_pruning_heuristics_hooks_and_best_config(ops, gpu, project, n, block):
    arguments, (total,) = run(ops, gpu, project, "total", {"n": n})
    assert total.item() == pytest.approx(arguments["x"].sum().item() + math.ceil(n / block), abs=1e-3)


@on_device
def test_tuning_runs_the_winners_hook_and_tells_its_config(ops, gpu, project):
    arguments, (total,) = run(ops, gpu, project, "total", {"n": 640}, suffix="_tune")
    assert round(total.item() - arguments["x"].sum().item(), 1) in (10, 40)


@on_device
@pytest.mark.parametrize("suffix", ["", "_tune"])
def test_descriptors_get_their_block_shapes_from_hooks(ops, gpu, project, suffix):
    arguments, (out,) = run(ops, gpu, project, "negated_half", {"n": 21}, suffix)
    assert out.equal(-arguments["x"][:, 16:])


@on_device
def test_one_tensor_for_two_arguments_and_no_bound_on_an_absent_size(ops, gpu, project):
    x, out = gpu.array([1, 2, 3, 4], "float32"), gpu.array([0] * 4, "float32")
    for target in (out, x):
        ops.reverse(x, target, None, 10.0, 0)
        assert target.get().tolist() == [14, 13, 12, 11]
    with pytest.raises(Failed, match="break WHERE"):
        ops.reverse(x, out, x, 10.0, 0)
