"""What a launch costs the host, and how soon a process has its first result. Needs a Hopper GPU.

PYTHONPATH=tests python benchmarks/launch_cost.py
"""

import ctypes
import functools
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import speed_cases
import torch
import triton
from measuring import Report, interleaved
from support.device import Device
from support.library import Tensor, descriptor
from support.projects import REPOSITORY, built, run
from support.remote import import_file

KERNELS = REPOSITORY / "example_project/kernels.py"
BATCH, N, THREADS = 200, 1008, 8

FIRST_RESULT = """if True:
    import ctypes, sys, time
    from support.device import Device
    gpu = Device()
    gpu.use(0)
    x = ctypes.c_void_p(gpu.output(1024).address)
    start = time.perf_counter()
    assert ctypes.CDLL(sys.argv[1]).ops_add(None, x, x, x, 1024) == 0
    gpu.synchronize()
    print(time.perf_counter() - start)
"""
FIRST_JIT_RESULT = """if True:
    import time, torch
    x = torch.zeros(1024, device="cuda")
    torch.cuda.synchronize()
    start = time.perf_counter()
    import kernels
    kernels.add[(1,)](x, x, x, 1024, 1024)
    torch.cuda.synchronize()
    print(time.perf_counter() - start)
"""


class Loops:
    """projects/launch/loops.c. Each method times one batch, and returns nanoseconds a launch."""

    def __init__(self, project):
        self.dll, self.stream = ctypes.CDLL(str(project.build_dir / "libloops.so")), torch.cuda.Stream()

    def time(self, name, *arguments, count=BATCH, stream=None):
        function, stream = self.dll[name], stream or self.stream
        function.restype = ctypes.c_double
        stream.synchronize()
        values = [ctypes.c_void_p(value) if isinstance(value, int) else value for value in arguments]
        nanoseconds = function(count, ctypes.c_void_p(stream.cuda_stream), *values)
        assert nanoseconds > 0, f"{name} failed"
        return nanoseconds

    def bare_twin(self, name, arguments, binary, blocks, parameters):
        """A bare launch of the handle that `name` loads on its first call."""
        self.time(name, *arguments, count=1)
        handle = ctypes.c_void_p.in_dll(self.dll, "last_handle").value
        values = [ctypes.c_int64(value) if isinstance(value, int) else value for value in (*parameters, 0, 0)]
        assert len(values) == len(binary.slots)
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = blocks, binary.threads, binary.shared
        return lambda keep=values, stream=None: self.time("bare", handle, *shape, pointers, stream=stream)

    def in_threads(self, measures):
        """As `interleaved`, with each measure run by several threads at once, on streams of their own."""
        streams = [torch.cuda.Stream() for _ in range(THREADS)]
        self.dll.start_together(THREADS)
        with ThreadPoolExecutor(THREADS) as pool:

            def mean_of(measure):
                return statistics.mean(pool.map(lambda stream: measure(stream=stream), streams))

            times = interleaved({name: functools.partial(mean_of, each) for name, each in measures.items()}, 301)
        self.dll.start_together(1)
        return times


def tools_launcher(scratch):
    """The add kernel through Triton's own tools, as a C function."""
    nvidia = Path(triton.__file__).parent / "backends/nvidia"
    signature = "*fp32:16, *fp32:16, *fp32:16, i32:16, 1024"
    flags = ["-n", "add", "-w", "4", "-s", signature, "-g", "(n + 1023) / 1024, 1, 1", "-o", "add", "-on", "add"]
    run(sys.executable, "-m", "triton.tools.compile", KERNELS, *flags, cwd=scratch)
    run(sys.executable, "-m", "triton.tools.link", *scratch.glob("*.h"), "-o", "linked", cwd=scratch)
    run("cc", "-O2", "-shared", "-fPIC", f"-I{nvidia}/include", *scratch.glob("*.c"), "-o", scratch / "tools.so")
    ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(scratch / "tools.so")).add_default


def tensor_map(encoding, tensor):
    space = (ctypes.c_char * 256)()
    aligned = (ctypes.c_char * 128).from_buffer(space, -ctypes.addressof(space) % 128)
    shape, strides = (ctypes.c_uint64 * 2)(32, 32), (ctypes.c_uint64 * 1)(64)
    box, steps = (ctypes.c_uint32 * 2)(*encoding.box[::-1]), (ctypes.c_uint32 * 2)(1, 1)
    fields = encoding.data_type, 2, tensor.data_ptr(), shape, strides, box, steps, 0, encoding.swizzle, 2, 0
    Device().call("cuTensorMapEncodeTiled", aligned, *fields)
    return aligned


def host_cost(report, project, scratch):
    loops, add = Loops(project), import_file(str(KERNELS)).add
    x, halves = torch.zeros(4096, device="cuda"), [torch.ones(32, 32, device="cuda").half() for _ in range(3)]
    vector = x.data_ptr(), N
    tensors = (Tensor * 3)(*(descriptor(each, (32, 32), (32, 1)) for each in halves))
    builds = {kernel.interface.name: kernel.builds[0] for kernel in project.manifest("loops", "ops").kernels}
    crowd, described = builds["among_many"], builds["multiply_tiles"].variants()[0].binary
    case = crowd.cases[-1]
    winner = case.instances[next(each.instance for each in case.winners if each.key == (N,))]
    maps = [
        value
        for pair in zip(described.tensor_maps, halves, strict=True)
        for value in (tensor_map(*pair), 32, 32, 32, 1)
    ]
    launches = [
        ("add", "plain", vector, 1.03, builds["add"].variants()[0].binary, 1, [x.data_ptr()] * 3 + [N]),
        (
            f"among {len(crowd.variants())} variants and {len(case.winners)} keys",
            *("crowded", vector, 1.05, winner.variants[0].binary),
            triton.cdiv(N, int(winner.constants["BLOCK"])),
            [x.data_ptr()] * 3 + [N],
        ),
        ("three descriptors", "described", (tensors,), 1.15, described, 1, [*maps, 32, 32, 32]),
    ]
    measures = {}
    for _, name, arguments, _, *bare in launches:
        measures[f"bare {name}"] = loops.bare_twin(f"ops_{name}", arguments, *bare)
        measures[name] = lambda name=name, arguments=arguments: loops.time(f"ops_{name}", *arguments)
    ctypes.c_int.in_dll(loops.dll, "launches_do_nothing").value = 1
    for _, name, arguments, *_ in launches:
        measures[f"idle {name}"] = lambda name=name, arguments=arguments: loops.time(
            f"idle_{name}", *arguments, count=2000
        )

    def jit(count=BATCH):
        loops.stream.synchronize()
        with torch.cuda.stream(loops.stream):
            start = time.perf_counter_ns()
            for _ in range(count):
                add[(1,)](x, x, x, N, 1024)
            return (time.perf_counter_ns() - start) / count

    from_tools = tools_launcher(scratch)
    measures |= {"tools": lambda: loops.time("tools", from_tools, *vector), "jit": jit}
    growing = (Tensor * 3)(*tensors)
    measures["anew"] = lambda: loops.time("ops_described_anew", growing)
    measures["scratch"] = lambda: loops.time("ops_with_scratch", halves[0].data_ptr(), count=1)
    measures["one"] = lambda: loops.time("ops_plain", *vector, count=1)
    times = interleaved(measures, 301)
    ours = functools.partial(loops.time, "ops_plain", *vector)
    threaded = loops.in_threads({"ours": ours, "bare": measures["bare plain"]})

    report.table("Host cost of a launch", "launch", "ns", "bare, ns", "ratio", "target", "met", "idle driver, ns")
    for label, name, _, target, *_ in launches:
        ratio = times[name] / times[f"bare {name}"]
        cells = round(times[name]), round(times[f"bare {name}"]), ratio, target, report.verdict(ratio <= target)
        report.row(label, *cells, round(times[f"idle {name}"]))
    ratio = threaded["ours"] / threaded["bare"]
    cells = round(threaded["ours"]), round(threaded["bare"]), ratio, 1.03, report.verdict(ratio <= 1.03)
    report.row(f"add, from {THREADS} threads at once", *cells, "")
    for label, name, bare in (
        ("three descriptors, each new", "anew", "bare described"),
        ("add, triton.tools", "tools", "bare plain"),
        ("add, JIT", "jit", "bare plain"),
    ):
        report.row(label, round(times[name]), round(times[bare]), times[name] / times[bare], "", "", "")
    report.target(f"Over a do-nothing driver {times['idle plain']:.0f} ns, at most 100", times["idle plain"] <= 100)
    plain, with_scratch = times["one"] / 1000, times["scratch"] / 1000
    print(f"\nFirst launch after a sync: {plain:.1f} us, with scratch memory {with_scratch:.1f} us")


def estimating(report, project):
    """Launches with SELECT estimate. As in decoding, the growing size is one that no earlier call had."""
    rounds, loops = 301, Loops(project)
    x = torch.zeros(N + rounds * BATCH, device="cuda")
    (build,) = next(
        each for each in project.manifest("loops", "ops").kernels if each.interface.name == "estimated"
    ).builds
    same = x.data_ptr(), ctypes.pointer(ctypes.c_int32(N)), 0
    growing = x.data_ptr(), ctypes.pointer(ctypes.c_int32(N)), 1
    binary = build.variants()[0].binary  # its configs differ in nothing that a launch passes
    measures = {
        "bare": loops.bare_twin("ops_estimating", same, binary, 1, [x.data_ptr()] * 3 + [N]),
        "one size": lambda: loops.time("ops_estimating", *same),
        "a new size on every call": lambda: loops.time("ops_estimating", *growing),
    }
    times = interleaved(measures, rounds)
    bare = times.pop("bare")
    report.table(f"A launch that estimates among {len(build.algos)} configs", "sizes", "ns", "bare, ns", "ratio", "met")
    for name, nanoseconds in times.items():
        report.row(
            name, round(nanoseconds), round(bare), nanoseconds / bare, report.verdict(nanoseconds <= 1.05 * bare)
        )


def chain(report, project):
    """A hundred small kernels, from the first call to the last result."""
    loops, kernels, x = Loops(project), speed_cases.kernels, torch.zeros(4096, device="cuda")
    stream, address = ctypes.c_void_p(loops.stream.cuda_stream), ctypes.c_void_p(x.data_ptr())

    def from_the_jit():
        for step in range(100):
            if step % 3 == 0:
                kernels.layer_norm[(1,)](x, x, x, x, N, N, 1e-5, 1024)
            elif step % 3 == 1:
                kernels.softmax[(1,)](x, x, N, N, N, 1024)
            else:
                kernels.add[(1,)](x, x, x, N, 1024)

    def until_done(queue):
        with torch.cuda.stream(loops.stream):
            start = time.perf_counter_ns()
            queue()
            loops.stream.synchronize()
            return (time.perf_counter_ns() - start) / 1000

    loops.time("chain", x.data_ptr(), N)  # fails if any launch does
    from_c = functools.partial(loops.dll.chain, 100, stream, address, N)
    times = interleaved({"ours": lambda: until_done(from_c), "jit": lambda: until_done(from_the_jit)}, 101)
    ours, jit = times["ours"], times["jit"]
    report.target(f"A chain of 100: {ours:.0f} us, JIT {jit:.0f} us, {jit / ours:.2f} x, at least 4", jit >= 4 * ours)


def first_result(report, scratch):
    def milliseconds(*arguments, **options):
        return 1000 * float(run(sys.executable, "-c", *arguments, **options).stdout.split()[-1])

    library = built("example_project").build_dir / "libops.so"
    ours = statistics.median(milliseconds(FIRST_RESULT, library) for _ in range(5))
    empty_cache = {"TRITON_CACHE_DIR": scratch / "triton", "PYTHONDONTWRITEBYTECODE": 1}
    cold, warm = (milliseconds(FIRST_JIT_RESULT, cwd=KERNELS.parent, env=empty_cache) for _ in range(2))
    text = f"From a context to a first result: {ours:.2f} ms (JIT {cold:.0f} ms, or {warm:.0f} ms from its cache)"
    report.target(f"{text}, under 1 ms", ours < 1)


def main():
    report = Report()
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        first_result(report, Path(scratch))
        host_cost(report, built("benchmarks/projects/launch"), Path(scratch))
    estimating(report, built("benchmarks/projects/launch"))
    chain(report, built("benchmarks/projects/launch"))
    report.finish()


if __name__ == "__main__":
    main()
