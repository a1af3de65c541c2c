"""Runs the installed torch_demo operator in each of PyTorch's modes. Prints a line a mode."""

import traceback

import torch
from torch_demo import add


def model(x, y):
    return add(add(x, y).relu(), y)


def is_right(out, x, y):
    return torch.equal(out, (x + y).relu() + y)


def inputs(n=100_003):
    return torch.randn(n, device="cuda"), torch.randn(n, device="cuda")


def eager():
    return all(is_right(model(x, y), x, y) for x, y in map(inputs, (0, 17, 1 << 20)))


def opcheck():
    checks = ("test_schema", "test_faketensor")
    return set(torch.library.opcheck(add, inputs(), test_utils=checks).values()) == {"SUCCESS"}


def cuda_graph():
    (x, y), graph = inputs(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = model(x, y)
    x.normal_()  # a launch that escaped the capture would not see this
    graph.replay()
    return is_right(out, x, y)


def compiled(mode=None):
    torch.compiler.reset()
    function = torch.compile(model, fullgraph=True, mode=mode)
    return all(is_right(function(x, y), x, y) for x, y in (inputs() for _ in range(4)))


def compiled_into_graphs():
    return compiled("reduce-overhead")


for check in (cuda_graph, eager, opcheck, compiled, compiled_into_graphs):  # the first launch of all is captured
    try:
        verdict = "right" if check() else "wrong"
    except Exception:
        verdict = traceback.format_exc()
    print(f"{check.__name__}: {verdict}")
