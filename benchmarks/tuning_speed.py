"""How good the winner of `_tune` is under the JIT's timing, and what tuned keys add to a launch. Needs a Hopper GPU.

PYTHONPATH=tests python benchmarks/tuning_speed.py
"""

import ctypes
import functools
import itertools
import time

import torch
import triton
import triton.testing
from measuring import Report, interleaved
from support.device import Device
from support.library import Library
from support.projects import built

from triton_aot_build.model.manifest import read_image

DECODER_SHAPES = [(1, 2048, 2048), (1, 16384, 2048), (1, 2048, 8192), (16, 3072, 2048), (512, 2048, 2048)]
BATCH = 200


def calls():
    for m, n, k in DECODER_SHAPES:
        x, w, out = (torch.randn(shape, device="cuda", dtype=torch.float16) for shape in [(m, k), (n, k), (m, n)])
        yield "matmul", f"{m} x {n} x {k}", (x, w, out, m, n, k, *x.stride(), *w.T.stride(), *out.stride())
    for n in (1 << 14, 1 << 20):
        yield "add", n, (*(torch.randn(n, device="cuda") for _ in range(3)), n)


def winners(report, ops):
    columns = "kernel", "shape", "best, us", "first config's speed", "winner's speed", "_tune, ms"
    report.table("Against the best config under triton.testing.do_bench", *columns)
    bench, ratios = functools.partial(triton.testing.do_bench, warmup=1, rep=10, return_mode="median"), []
    for name, shape, arguments in calls():
        torch.cuda.synchronize()
        start = time.perf_counter()
        getattr(ops, f"{name}_tune")(*arguments)
        milliseconds = 1000 * (time.perf_counter() - start)
        algos = range(getattr(ops, f"{name}_num_algos")())
        launches = {algo: functools.partial(getattr(ops, f"{name}_algo"), *arguments, algo) for algo in algos}
        times = interleaved({algo: functools.partial(bench, launch) for algo, launch in launches.items()}, 3)
        best = min(times.values())
        ratios.append(best / times[ops.select(name, *arguments)])
        report.row(name, shape, f"{1000 * best:.1f}", best / times[0], ratios[-1], round(milliseconds))
    report.target(f"Least {min(ratios):.3f}, at least 0.97", min(ratios) >= 0.97)


def launch_cost(report, ops, project):
    gpu, stream, x = Device(), torch.cuda.Stream(), torch.zeros(1 << 20, device="cuda")
    handle, address = ctypes.c_void_p(stream.cuda_stream), ctypes.c_void_p(x.data_ptr())
    for n in range(10, 1010, 10):
        ops.add_tune(x, x, x, n)

    def nanoseconds(loop, *arguments):
        stream.synchronize()
        start = time.perf_counter_ns()
        assert loop(BATCH, handle, *arguments) == 0
        return (time.perf_counter_ns() - start) / BATCH

    def bare_twin(n):
        instance = project.kernel("add").builds[0].cases[0].instances[ops.select("add", x, x, x, n)]
        binary = instance.variants[0].binary
        image = read_image(project.folder(), project.manifest(), binary.images[0])
        library = gpu.make("cuLibraryLoadData", image, None, None, 0, None, None, 0)
        kernel = ctypes.c_void_p(gpu.make("cuLibraryGetKernel", library, binary.symbol.encode()))
        launch, blocks = ctypes.CDLL("libcuda.so.1").cuLaunchKernel, triton.cdiv(n, int(instance.constants["BLOCK"]))
        return functools.partial(nanoseconds, ops.dll.bare_adds, launch, kernel, blocks, address, n)

    new_keys = itertools.count(1100, BATCH)
    measures = {
        "bare": bare_twin(500),
        "a tuned key": lambda: nanoseconds(ops.dll.our_adds, address, 500, 0),
        "a key beside it": lambda: nanoseconds(ops.dll.our_adds, address, 501, 0),
        "a new key each time": lambda: nanoseconds(ops.dll.our_adds, address, next(new_keys), 1),
    }
    times = interleaved(measures, 301)
    bare = times.pop("bare")
    report.table("Host cost of a launch, with 100 tuned keys", "call", "ns", "bare, ns", "ratio")
    for name, each in times.items():
        report.row(name, round(each), round(bare), each / bare)
    worst = max(times["a tuned key"], times["a key beside it"]) / bare
    report.target(f"A key that was seen before: {worst:.3f}, at most 1.03", worst <= 1.03)


def main():
    report, project = Report(), built("benchmarks/projects/tuning")
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}")
    ops = Library(project)
    winners(report, ops)
    launch_cost(report, ops, project)
    report.finish()


if __name__ == "__main__":
    main()
