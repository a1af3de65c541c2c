"""Times builds beside triton.tools, and beside the limit: the same compiles in one warm process a core.

    PYTHONPATH=tests python benchmarks/build_speed.py [--cores 16] [--variants 200] [--large 2000]

A build is timed from an empty folder to the linked library, with CMake's configure step.
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from building import rivals, workload

FIRST_LAUNCH = """
import ctypes, sys, time
from support.device import Device
gpu = Device()
gpu.use(0)
x, stream, factor = gpu.array([1] * 1024, "float32"), gpu.stream(), int(sys.argv[2])
arguments = ctypes.c_void_p(stream), ctypes.c_void_p(x.address), 1024, factor
start = time.perf_counter()
status = ctypes.CDLL(sys.argv[1]).ops_scale(*arguments)
print(time.perf_counter() - start)
assert status == 0 and (x.get() == factor).all()
"""


@dataclass
class Build:
    seconds: float
    megabytes: float  # of the largest process
    variants: int
    stages: str


def build(project, cores, cache):
    env = {"TRITON_AOT_CACHE_DIR": str(cache)}
    start = time.monotonic()
    workload.configure(project, cores, env=env)
    configured = time.monotonic()
    command = ["cmake", "--build", project.build_dir, "--parallel", str(cores)]
    with subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - start
    assert status == 0, output
    variants = sum(len(each.variants()) for kernel in project.manifest().kernels for each in kernel.builds)
    return Build(seconds, usage.ru_maxrss / 1024, variants, f"configure {configured - start:.2f}, {stages(project)}")


def warm_build(project, cores, cache, prepare=lambda: None):
    """The median of three, each in a folder that has never been built in."""
    builds = []
    for _ in range(3):
        prepare()
        project.build_dir = Path(tempfile.mkdtemp(dir=cache.parent))
        builds.append(build(project, cores, cache))
    return sorted(builds, key=lambda each: each.seconds)[1]


def less_warm_builds(project, cores, cache, cold):
    """With every compile in the cache, but not the whole library."""

    def move_the_sources():
        project.source = project.source.rename(tempfile.mkdtemp(dir=cache.parent))

    moved = warm_build(project, cores, cache, move_the_sources)
    row(f"Warm / cold, with the sources at a new path ({moved.stages})", moved.seconds / cold.seconds, " x")
    project.write("kernels.py", "import time\n" + (project.source / "kernels.py").read_text())
    build(project, cores, cache)
    imported = warm_build(project, cores, cache)
    row(f"Warm / cold, if the file is not self-contained ({imported.stages})", imported.seconds / cold.seconds, " x")


def stages(project):
    """From Ninja's log. Stages may overlap."""
    rules = [line.split("\t") for line in (project.build_dir / ".ninja_log").read_text().splitlines()[1:]]
    outputs = {"load": "loaded.json", "compile": "/compiled.", "generate": "manifest.json", "C": ".c.o", "link": ".so"}
    parts = []
    for stage, output in outputs.items():
        if spans := [(int(rule[0]), int(rule[1])) for rule in rules if output in rule[3]]:
            parts.append(f"{stage} {(max(end for _, end in spans) - min(start for start, _ in spans)) / 1000:.2f}")
    return ", ".join(parts)


def limit(source, compiles, cores, cache):
    """Seconds once the processes are warm, and seconds with their start-up."""
    context = multiprocessing.get_context("fork")
    position, everyone_is_warm = context.Value("i", 0), context.Barrier(cores + 1, timeout=300)
    arguments = (str(source), str(cache), compiles, position, everyone_is_warm)
    processes = [context.Process(target=rivals.serve_compiles, args=arguments) for _ in range(cores)]
    start = time.monotonic()
    for process in processes:
        process.start()
    everyone_is_warm.wait()
    warm = time.monotonic()
    for process in processes:
        process.join()
        assert process.exitcode == 0, "a compile failed"
    return time.monotonic() - warm, time.monotonic() - start


def tools(source, compiles, sample, cores, root):
    """Scaled up from the sample as if the work were shared perfectly, and with no time for linking."""
    # An odd step takes fast variants and fallbacks in turn.
    chosen = compiles[:: len(compiles) // min(sample, len(compiles)) | 1]
    with ThreadPoolExecutor(cores) as pool:
        seconds = list(
            pool.map(lambda i: rivals.tools_in_a_new_process(source, chosen[i], root / str(i)), range(len(chosen)))
        )
    return statistics.mean(seconds) * len(compiles) / cores, len(chosen)


def row(what, value, unit, most=None, least=None):
    target = f"at most {most}{unit}" if most else f"about {least}{unit} or more" if least else ""
    met = "" if not target else "yes" if (value <= most if most else value >= least) else "NO"
    print(f"| {what} | {value:.2f}{unit} | {target} | {met} |", flush=True)


def compare(root, options):
    project, cores = workload.mixed_project(root / "mixed", options.variants), options.cores
    source = project.source / "kernels.py"
    cold = build(project, cores, root / "cache")
    compiles = workload.compiles_of(project)
    warm_limit, whole_limit = limit(source, compiles, cores, root / "triton-cache")
    warm = warm_build(project, cores, root / "cache")
    start = time.monotonic()
    idle = "no work to do" in project.build().stdout
    idle_seconds = time.monotonic() - start
    most = 1.5 if cores >= 16 else 1.2
    row(f"Cold build: {len(compiles)} compiles, {cold.variants} variants kept ({cold.stages})", cold.seconds, " s")
    row("The limit", warm_limit, " s")
    row("Cold build / the limit", cold.seconds / warm_limit, " x", most)
    row("Cold build / the limit with its processes' start-up", cold.seconds / whole_limit, " x", most)
    if options.tools_sample:
        seconds, count = tools(source, compiles, options.tools_sample, cores, root / "tools")
        row(f"triton.tools (timed on {count} variants) / cold build", seconds / cold.seconds, " x", least=3)
    row(f"New folder, warm cache ({warm.stages})", warm.seconds, " s")
    row("Warm / cold", warm.seconds / cold.seconds, " x", 0.15)
    print(f"| Nothing to do | {idle_seconds:.2f} s | no rule runs | {'yes' if idle else 'NO'} |")
    less_warm_builds(project, cores, root / "cache", cold)


def scale_up(root, options):
    from support.device import has_gpu

    projects = [workload.uniform_project(root / str(count), count) for count in (options.large // 10, options.large)]
    small, large = (build(project, options.cores, project.source / "cache") for project in projects)
    row(f"Cold build of {large.variants} small variants ({large.stages})", large.seconds, " s")
    row(f"Time, {large.variants} / {small.variants} variants", large.seconds / small.seconds, " x", 10)
    row(f"Memory, {large.variants} / {small.variants} variants", large.megabytes / small.megabytes, " x", 10)
    row("The largest process", large.megabytes, " MB", 500)
    if has_gpu():
        last_factor = str(1 + options.large // 2)
        command = [sys.executable, "-c", FIRST_LAUNCH, projects[1].build_dir / "libops.so", last_factor]
        seconds = statistics.median(float(subprocess.check_output(command)) for _ in range(3))
        row("Its load plus first launch", seconds * 1000, " ms", 1)


def main():
    available = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=len(available), choices=range(1, len(available) + 1), metavar="N")
    parser.add_argument("--variants", type=int, default=200, help=f"mixed ones, up to {workload.MOST_MIXED}; 0 skips")
    parser.add_argument("--tools-sample", type=int, help="how many triton.tools is timed on (default: 8 + cores)")
    parser.add_argument("--large", type=int, default=2000, help="small variants for the scaling rows; 0 skips")
    options = parser.parse_args()
    options.variants = min(options.variants, workload.MOST_MIXED)
    options.tools_sample = 8 + options.cores if options.tools_sample is None else options.tools_sample
    os.sched_setaffinity(0, available[: options.cores])
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        # Everyone gets the bytecode that an ordinary installation has, from a first small build.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        sys.dont_write_bytecode = False
        sys.pycache_prefix = os.environ.setdefault("PYTHONPYCACHEPREFIX", str(root / "bytecode"))
        build(workload.uniform_project(root / "first", 2), 1, "off")
        print(f"| {options.cores} cores | Measured | Target | Met |\n|---|---|---|---|")
        if options.variants:
            compare(root, options)
        if options.large:
            scale_up(root, options)


if __name__ == "__main__":
    main()
