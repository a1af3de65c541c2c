"""Descriptors, clusters, launch attributes and Gluon against the JIT: results and GPU time. Needs a Hopper GPU.

    PYTHONPATH=tests python benchmarks/hardware_speed.py [--once]

--once runs each kernel one time, as compute-sanitizer wants.
"""

import sys

import torch
import triton
from measuring import Case, Report, bit_equal, gpu_microseconds, interleaved, on_current_stream
from support.library import Library, descriptor
from support.projects import built
from support.remote import import_file
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor as GluonDescriptor
from triton.tools.tensor_descriptor import TensorDescriptor

project = built("tests/projects/hardware")
ops = Library(project)
kernels, gluon_kernels = (import_file(str(project.source / name)) for name in ("kernels.py", "gluon_kernels.py"))
SIZE = 4096


def case(name, function, kernel, grid, arguments, constants, outputs, jit_arguments=None, **options):
    values = dict(zip(kernel.arg_names, [*(jit_arguments or arguments), *constants], strict=True))
    return Case(name, "", lambda stream: function(*arguments, stream=stream), kernel, values, grid, options, outputs)


def whole(tensor):
    return descriptor(tensor, tensor.shape, tensor.stride())


class Pair:
    """Two cases as one: one after the other, or side by side on two streams."""

    def __init__(self, name, first, second, side_by_side=False):
        self.name, self.outputs, self._cases = name, first.outputs + second.outputs, (first, second)
        self._other_stream = torch.cuda.Stream() if side_by_side else None

    def _launch(self, first, second):
        main = torch.cuda.current_stream()
        other = self._other_stream or main
        if other != main:
            other.wait_stream(main)
        first()
        with torch.cuda.stream(other):
            second()
        if other != main:
            main.wait_stream(other)

    def ours(self, stream):
        self._launch(*(on_current_stream(each.ours) for each in self._cases))

    def jit(self):
        self._launch(*(each.jit for each in self._cases))


def matmul_cases():
    a, b, c, d = (torch.randn(SIZE, SIZE, device="cuda", dtype=torch.float16) for _ in range(4))
    sizes, tiles = [SIZE] * 3, [128, 128, 64]
    persistent = (torch.cuda.get_device_properties(0).multi_processor_count,)
    maps = [TensorDescriptor.from_tensor(t, block) for t, block in ((a, [128, 64]), (b, [128, 64]), (c, [128, 128]))]
    described = [*map(whole, (a, b, c)), *sizes]
    for name, library in (("host descriptors", ops), ("the same from sm_80 PTX", Library(project, "portable"))):
        yield case(
            name,
            library.multiply_tiles,
            kernels.multiply_tiles,
            persistent,
            described,
            tiles,
            (c,),
            [*maps, *sizes],
            num_warps=8,
        )
    on_device = [
        case(
            "device-side descriptors",
            ops.multiply_on_device,
            kernels.multiply_on_device,
            persistent,
            [a, b, out, *sizes],
            tiles,
            (out,),
            num_warps=8,
        )
        for out in (c, d)
    ]
    yield on_device[0]
    yield Pair("the same on two streams", *on_device, side_by_side=True)
    a8, b8 = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
    yield case("fp8", ops.multiply_fp8, kernels.multiply, (32, 32), [a8, b8, c, *sizes], [128] * 3, (c,), num_warps=8)
    yield case(
        "num_ctas=2",
        ops.multiply_in_clusters,
        kernels.multiply,
        (16, 32),
        [a, b, c, *sizes],
        [256, 128, 64],
        (c,),
        num_warps=8,
        num_ctas=2,
    )
    layout = gl.NVMMASharedLayout(128, 16, 2)
    maps = [GluonDescriptor.from_tensor(t, [64, 64], layout) for t in (a, c)]
    yield case(
        "Gluon, descriptors", ops.gluon_copy, gluon_kernels.copy_tiles, (64, 64), [whole(a), whole(c)], [], (c,), maps
    )


def vector_cases():
    x, y, z, sums = (torch.randn(128 * 8192, device="cuda") for _ in range(4))
    steps = [
        case(
            "",
            ops.dependent_step,
            kernels.dependent_step,
            (1024,),
            [(1024,), *pair],
            [1024],
            pair[1:],
            pair,
            launch_pdl=True,
        )
        for pair in ((x, y), (y, z))
    ]
    yield Pair("dependent launch, a pair", *steps)
    arguments = [x, y, sums, torch.zeros(1, dtype=torch.int32, device="cuda")]
    yield case(
        "cooperative",
        ops.centre,
        kernels.centre,
        (128,),
        [(128,), *arguments],
        [8192, 256],
        (y,),
        arguments,
        launch_cooperative_grid=True,
    )
    layout = gl.BlockedLayout([4], [32], [4], [0])
    yield case("Gluon", ops.gluon_scale, gluon_kernels.scale, (1024,), [x, y, len(x), 0.3], [1024, layout], (y,))


def queued_microseconds(launches):
    """As gpu_microseconds, with no graph: scratch memory takes another path there."""
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def measure(launch):
        launch()
        start.record()
        for _ in range(8):
            launch()
        stop.record()
        stop.synchronize()
        return 1000 * start.elapsed_time(stop) / 8

    return interleaved({name: lambda launch=launch: measure(launch) for name, launch in launches.items()}, 31)


def main():
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    report = Report()
    title = f"{torch.cuda.get_device_name()}, Triton {triton.__version__}; matmuls are 4096^3"
    report.table(title, "kernel", "JIT, us", "our speed / JIT's", "at least 0.98", "bit-equal")
    for each in (*matmul_cases(), *vector_cases()):
        equal = report.verdict(bit_equal(each))
        if "--once" in sys.argv:
            report.row(each.name, "", "", "", equal)
            continue
        launches = {"jit": each.jit, "ours": on_current_stream(each.ours)}
        timers = {"": gpu_microseconds} | ({", no graph": queued_microseconds} if "device-side" in each.name else {})
        for label, timer in timers.items():
            times = timer(launches)
            ratio = times["jit"] / times["ours"]
            met = "no target" if "PTX" in each.name else report.verdict(ratio >= 0.98)
            report.row(each.name + label, f"{times['jit']:.1f}", ratio, met, equal)
    report.finish()


if __name__ == "__main__":
    main()
