"""Serves tests/projects/served beside a real torch on a real GPU. Its arguments are that project's two folders."""

import importlib
import sys
import threading

import torch
import triton

sys.path[:0] = sys.argv[1:]
fast = importlib.import_module("fast")
assert fast.aot_serve(on_miss="error")
shop, compiling = map(importlib.import_module, ("shop", "compiling"))
x = torch.arange(64.0, device="cuda")


def scaled(x, step=1):
    return compiling.with_scale(x, torch.empty_like(x), step) + 1


def check(name, actual, expected):
    assert torch.equal(actual, expected), (name, actual, expected)
    print(name, flush=True)


with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):  # its image is loaded during the capture
    captured = scaled(x)
x += 1
graph.replay()
check("graph", captured, x * 2 + 5)

with torch.cuda.stream(side := torch.cuda.Stream()):
    side.wait_stream(torch.cuda.default_stream())
    torch.cuda._sleep(20_000_000)
    late = x + 7
    check("stream", scaled(late), late * 2 + 5)

out = torch.empty_like(x)
thread = threading.Thread(target=lambda: shop.scale[(4,)](x, out, 64))
thread.start()
thread.join()
check("thread", out, x * 2 + 4)

shop.copy_tiles(x.repeat(2).view(8, 16), out := torch.empty(128, device="cuda"))
check("descriptor", out, x.repeat(2))
triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
shop.own_descriptor[(1,)](x, out := torch.empty_like(x))
check("scratch", out, x)

shop.scale[(4,)](x.cpu().pin_memory(), out, 64)
check("pinned memory", out, x * 2 + 4)
try:
    shop.scale[(4,)](x.cpu(), out, 64)
except ValueError as error:
    print(error)

fast.aot_serve()
check("miss", scaled(x, step=2), x * 2 + 6)
for backend in ("eager", "inductor"):
    for step in (1, 2):
        torch.compiler.reset()
        check(f"{backend} {step}", torch.compile(scaled, backend=backend, fullgraph=True)(x, step), x * 2 + 4 + step)
traced = torch.compile(compiling.with_heuristics, backend="eager", fullgraph=True)
check("heuristics", traced(x, torch.empty_like(x)), x * 2 + 4)
broken = torch.compile(compiling.with_a_graph_break, backend="eager")
check("graph break", broken(x, torch.zeros(1, device="cuda")), x.sum().view(1))
fast.aot_stop_serving()
check("stopped", scaled(x), x * 2 + 5)
