"""GPU time with SELECT estimate, never tuned, against the autotuned JIT. Needs a Hopper GPU, and fla.

PYTHONPATH=tests python benchmarks/estimate_speed.py [--tune-ms 100]
"""

import argparse
import functools
import re
import statistics
from collections import defaultdict

import torch
import triton
from estimate_cases import HELD_OUT, launches
from jit_ahead import compiled_in_parallel
from measuring import Report, gpu_microseconds, on_current_stream
from support.library import Library
from support.projects import built


def autotuner_of(kernel):
    return kernel if isinstance(kernel, triton.runtime.Autotuner) else autotuner_of(kernel.fn)


def compile_every_config(launch):
    arguments, tuner = dict(launch.arguments), autotuner_of(launch.kernel)
    if launch.kernel is not tuner:
        arguments |= {name: rule(arguments) for name, rule in launch.kernel.values.items()}
    for config in tuner.configs:
        tuner.fn.warmup(grid=(1,), **arguments, **config.all_kwargs())


def through_library(ops, launch, suffix="", *more):
    """A function of the stream."""
    prototype = re.search(rf"^int ops_{launch.name}\((.*)\);$", ops.header, re.MULTILINE)[1]
    known = launch.arguments | launch.extra
    values = [known[re.search(r"(\w+?)_?$", parameter)[1]] for parameter in prototype.split(", ")[1:]]
    return lambda stream: getattr(ops, launch.name + suffix)(*values, *more, stream=stream)


def measure(ops, launch, first_algo, tune_ms):
    """Microseconds under the JIT, with the estimate, and with the first config."""
    tuner = autotuner_of(launch.kernel)
    tuner.cache.clear()  # so that it tunes for this very shape, whatever its key leaves out
    tuner.cache_results = False
    tuner.do_bench = functools.partial(triton.testing.do_bench, warmup=tune_ms / 4, rep=tune_ms)
    ways = {
        "jit": lambda: launch.kernel[launch.grid](**launch.arguments),
        "estimate": on_current_stream(through_library(ops, launch)),
        "first": on_current_stream(through_library(ops, launch, "_algo", first_algo)),
    }
    return gpu_microseconds(ways, rounds=10)


def summarise(report, title, rows, has_target=False):
    ours, first = ([row["jit"] / row[way] for row in rows] for way in ("estimate", "first"))
    mean = statistics.geometric_mean(ours)
    met = report.verdict(mean >= 0.9 and min(ours) >= 0.6) if has_target else ""
    report.row(title, len(rows), mean, min(ours), statistics.geometric_mean(first), min(first), met)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune-ms", type=float, default=100, help="how long the JIT times a config (default: its own)")
    arguments, report = parser.parse_args(), Report()
    every = list(launches())
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}")
    with compiled_in_parallel():
        for launch in every:
            compile_every_config(launch)
    project = built("benchmarks/projects/estimate")
    ops = Library(project)
    first = {each.interface.name: each.builds[0].cases[0].instances[0].algo for each in project.manifest().kernels}

    by_kernel = defaultdict(list)
    report.table("Speed as a share of the autotuned JIT's", "kernel", "shape", "JIT, us", "estimate", "first config")
    for launch in sorted(every, key=lambda each: (each.name not in HELD_OUT, each.name)):
        times = measure(ops, launch, first[launch.name], arguments.tune_ms)
        by_kernel[launch.name].append(times)
        jit = times["jit"]
        report.row(launch.name, launch.shape, f"{jit:.1f}", jit / times["estimate"], jit / times["first"])

    title = "Geometric means. The target is a mean of 0.90, and no shape under 0.6"
    report.table(title, "kernels", "shapes", "estimate", "least", "first config", "least", "met")
    for name, rows in by_kernel.items():
        summarise(report, name, rows)
    for title, held_out in (("Fitted on", [False]), ("Held out", [True]), ("All", [False, True])):
        rows = [row for name, each in by_kernel.items() if (name in HELD_OUT) in held_out for row in each]
        summarise(report, title, rows, has_target=True)
    report.finish()


if __name__ == "__main__":
    main()
