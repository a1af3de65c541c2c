"""The real torch, CuPy and JAX, on a GPU."""

import sys

import numpy as np
import pytest

PROJECT = "tests/projects/python_module"
pytestmark = pytest.mark.on_device(PROJECT, only="gpu", env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
A_WHILE = 200_000_000  # GPU cycles: long enough that a kernel on the wrong stream would overtake


def module(project):
    sys.path.insert(0, str(project.build_dir))
    import pyops

    return pyops


def test_torch_types_views_and_descriptors(project):
    import torch
    from triton.tools.tensor_descriptor import TensorDescriptor

    pyops = module(project)
    for dtype in (torch.float16, torch.bfloat16, torch.int32):
        x = torch.arange(100, device="cuda").to(dtype)
        out = torch.zeros_like(x)
        pyops.typed(x, x, out, 100)
        assert torch.equal(out, x + x)
    x, out = torch.nn.Parameter(torch.rand(1001, device="cuda")), torch.zeros(1000, device="cuda")
    pyops.add(x[1:], x, out, 1000)
    assert torch.equal(out, x[1:] + x[:-1])
    view, out = torch.rand(32, 32, device="cuda")[::2, 4:], torch.zeros(8, 8, device="cuda")
    for source in (view, TensorDescriptor.from_tensor(view, [8, 8])):
        pyops.corner(source, out.zero_())
        assert torch.equal(out, view[:8, :8])
    with pytest.raises(ValueError, match="'x' is not in the memory of a GPU"):
        pyops.add(x.cpu(), x, out, 1)
    with pytest.raises(TypeError, match="'x' is float64"):
        pyops.add(x.double(), x, out, 1)


def test_torchs_current_stream_and_graphs(project):
    import torch

    pyops, stream = module(project), torch.cuda.Stream()
    x, out = torch.zeros(2, 1024, device="cuda")
    pyops.add(x, x, out, 1024)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(A_WHILE)
        pyops.add(x.fill_(1), x, out, 1024)
    pyops.add(out, x, out, 1024, stream=stream)
    torch.cuda.synchronize()
    assert out.unique().tolist() == [3]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        pyops.add(out, x, out, 1024)
    graph.replay()
    graph.replay()
    assert out.unique().tolist() == [5]


def test_cupy_on_its_stream_and_beside_torch(project):
    import cupy
    import torch

    pyops, stream, torch_stream = module(project), cupy.cuda.Stream(non_blocking=True), torch.cuda.Stream()
    same_stream = torch.cuda.ExternalStream(stream.ptr)
    x, ones, out = (cupy.asarray(np.full(1024, value, np.float32)) for value in (0, 1, 0))
    tens = torch.full((1024,), 10.0, device="cuda")
    pyops.add(x, x, out, 1024)
    torch.cuda.synchronize()
    with stream:
        with torch.cuda.stream(same_stream):
            torch.cuda._sleep(A_WHILE)
        x.data.copy_from_device_async(ones.data, x.nbytes, stream)
        pyops.add(x, x, out, 1024)
        with torch.cuda.stream(torch_stream):
            pyops.add(out, tens, out, 1024)  # must wait for CuPy's stream
            torch.cuda._sleep(A_WHILE)
            pyops.add(out, tens, out, 1024)  # and CuPy's stream must wait for this
        assert set(out.get().tolist()) == {22}
        pyops.add(out, ones, out, 1024, stream=stream)
        assert set(out.get().tolist()) == {23}


def test_jax(project):
    import jax.numpy as jnp
    import torch

    pyops = module(project)
    x, out = jnp.arange(100, dtype=jnp.float32) * 2, torch.zeros(100, device="cuda")
    pyops.add(x, x + 1, out, 100)
    assert out.tolist() == list(range(1, 400, 4))
    x, out = jnp.arange(100, dtype=jnp.bfloat16), jnp.zeros(100, jnp.bfloat16)
    pyops.typed(x, x, out, 100)
    assert (out + 0).astype(int).tolist() == list(range(0, 200, 2))
