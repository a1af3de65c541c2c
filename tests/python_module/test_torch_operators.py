"""aot_register_torch, with the real torch. On the emulator its tensors are the CPU's, copied there and back."""

import functools
import importlib.util
from pathlib import Path

import numpy as np
import pytest
from support.remote import import_file

if not importlib.util.find_spec("torch"):
    pytest.skip("needs torch", allow_module_level=True)

module = import_file(str(Path(__file__).parent / "samples/stand_ins.py")).import_module
Strided = import_file(str(Path(__file__).parent / "samples/libraries.py")).Strided

PROJECT = "tests/projects/python_functions"
ENV = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
on_device, on_gpu = pytest.mark.on_device(PROJECT, env=ENV), pytest.mark.on_device(PROJECT, env=ENV, only="gpu")


def through_the_emulator(gpu, function):
    import torch

    def call(*arguments, **keywords):
        copies = []

        def to_device(tensor):
            whole = np.frombuffer(bytes(tensor.untyped_storage()), tensor.detach().numpy().dtype)
            layout = tensor.shape, [stride * tensor.itemsize for stride in tensor.stride()]
            view = functools.partial(np.lib.stride_tricks.as_strided, shape=layout[0], strides=layout[1])
            copies.append((tensor, Strided(gpu, whole, lambda whole: view(whole[tensor.storage_offset() :]))))
            return copies[-1][1]

        results = function(*torch.utils._pytree.tree_map_only(torch.Tensor, to_device, arguments), **keywords)
        for tensor, copy in copies:
            np.copyto(tensor.detach().numpy(), copy.get())
        return torch.utils._pytree.tree_map_only(Strided, lambda each: torch.from_numpy(each.get()).clone(), results)

    return call


@functools.cache
def operators(project, gpu):
    """torch, the operators, and a function that makes random tensors."""
    import torch

    pyops = module(project)
    if gpu.emulated:
        for name in ("product", "square", "square_backward", "grow", "shorten", "gather"):
            setattr(pyops, name, through_the_emulator(gpu, getattr(pyops, name)))
    pyops.aot_register_torch()
    return torch, torch.ops.pyops, functools.partial(torch.rand, device="cpu" if gpu.emulated else "cuda")


@on_device
def test_opcheck(project, gpu):
    torch, ops, random = operators(project, gpu)
    for operator, arguments in [
        (ops.product, (random(20).half(), None, 2.0)),
        (ops.grow, (random(20), random(()))),
        (ops.shorten, (random(20),)),
        (ops.gather, (random(5, 8)[:, :4], 2.0, random(6), None, True)),
        (ops.gather, (random(1, 4), 2.0, random(2), random(3), False)),
    ]:
        torch.library.opcheck(operator, arguments)
    assert str(ops.grow.default._schema) == "pyops::grow(Tensor(a0!) total, Tensor rate) -> ()"


@on_device
def test_one_compiled_graph_serves_every_size(project, gpu):
    torch, ops, random = operators(project, gpu)

    def model(x, offsets, rate):
        out, _ = ops.gather(x, 2.0, offsets, None, True)
        total = ops.square(out.sum(1))
        ops.grow(total, rate)
        return total + 1

    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager" if gpu.emulated else "inductor")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows in (7, 3, 20):
            x, offsets, rate = random(rows, 4), random(rows + 1), random(())
            expected = (2 * x + offsets[1:, None]).sum(1) ** 2 * (1 + rate) + 1
            torch.testing.assert_close(compiled(x, offsets, rate), expected)


@on_device
def test_a_shape_that_depends_on_the_path_is_guarded(project, gpu):
    torch, ops, random = operators(project, gpu)
    compiled = torch.compile(lambda x: ops.shorten(x).shape[0], fullgraph=True, dynamic=True, backend="eager")
    assert [compiled(random(n)) for n in (20, 30, 6, 1)] == [10, 15, 6, 1]


@on_device
def test_autograd_from_a_forward_and_a_backward_function(project, gpu):
    torch, ops, random = operators(project, gpu)
    x = random(20, requires_grad=True)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        ops.shorten(x).sum().backward()

    def save(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    def backward(ctx, grad):
        return ops.square_backward(grad.contiguous(), *ctx.saved_tensors)

    torch.library.register_autograd("pyops::square", backward, setup_context=save)
    ops.square(x).sum().backward()
    assert torch.equal(x.grad, 2 * x)
    torch.library.opcheck(ops.square, (x,))


@on_device
def test_namespaces(project, gpu):
    torch, _, random = operators(project, gpu)
    pyops, x = module(project), random(5)
    pyops.aot_register_torch()
    pyops.aot_register_torch(namespace="mine")
    assert torch.equal(torch.ops.mine.square(x), x * x)
    for namespace, saying in [("aten", r"torch\.ops\.aten\.square exists already"), ("a.b", "is not a name")]:
        with pytest.raises(ValueError, match=saying):
            pyops.aot_register_torch(namespace)


@on_gpu
def test_torchs_tensors_are_read_through_the_exchange_api(project, gpu):
    torch, _, random = operators(project, gpu)

    class Mute(torch.Tensor):
        data_ptr = stride = None

    x = random(8)
    assert torch.equal(module(project).square(x.as_subclass(Mute)), x * x)


@on_gpu
def test_streams_and_graphs(project, gpu):
    torch, ops, random = operators(project, gpu)
    pyops, total, rate = module(project), random(1000), torch.ones((), device="cuda")
    start, graph = total.clone(), torch.cuda.CUDAGraph()
    pyops.load()
    with torch.cuda.graph(graph):
        ops.grow(total, rate)
        squared = pyops.square(total)
    graph.replay()
    graph.replay()
    assert torch.equal(squared, (4 * start) ** 2) and squared.untyped_storage().resizable()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        assert pyops.square(total.fill_(3)).unique().tolist() == [9]
    assert pyops.ramp(3).tolist() == [0, 1, 2] and ops.ramp(0).shape == (0,)
    torch.library.opcheck(ops.ramp, (5,))


@on_gpu
def test_torch_compiles_own_graphs(project, gpu):
    torch, ops, random = operators(project, gpu)

    @torch.compile(fullgraph=True, mode="reduce-overhead")
    def model(x, rate):
        total = ops.square(x)
        ops.grow(total, rate)
        return total

    for _ in range(4):
        x, rate = random(1000), random(())
        torch.testing.assert_close(model(x, rate), x * x * (1 + rate))
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]


@on_gpu
@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_other_libraries_get_their_own_arrays(project, gpu, name):
    pyops, library, values = module(project), importlib.import_module(name), np.arange(20, dtype=np.float32)
    x, offsets = library.asarray(values), library.asarray(values[:6])
    out = pyops.square(x)
    assert type(out) is type(x) and out.tolist() == list(values * values)
    if name == "cupy":
        out, _ = pyops.gather((x.reshape(5, 4), 1), offsets, None, True)
        assert out.tolist() == (values.reshape(5, 4) + values[1:6, None]).tolist()
