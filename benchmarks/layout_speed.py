"""GPU time with no hints against the JIT's with the same config, on the layouts and sizes that models use. Needs a GPU.

    PYTHONPATH=tests python benchmarks/layout_speed.py [set...]

The sets are in layouts/. blind.py was written by a model that had not seen how variants are chosen, and the analysis
has not been changed for it. The held-out sets began the same way, but some of their calls have led to changes.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import triton
from layouts.launches import Launch, catching
from measuring import Report, gpu_microseconds, on_current_stream
from support.library import Library
from support.projects import REPOSITORY, new_project

SETS = {
    "main": "cases.cases",
    "held-out": "held_out.cases",
    "held-out-2": "held_out_2.cases",
    "held-out-3": "held_out_3.cases",
    "blind": "blind.cases",
    "multiples-of-8": "cases.multiples_of_8",
}
JIT_PROCESSES = 8


def cases_of(name):
    module, function = SETS[name].split(".")
    return list(getattr(importlib.import_module(f"layouts.{module}"), function)())


def build(calls, root):
    """Returns the library, and the name in it of each declaration."""
    names = {}
    with catching(lambda launch: names.setdefault(launch.declaration(), f"k{len(names)}")):
        for call in calls:
            call()
    source = ["def innermost(kernel):\n    return kernel if hasattr(kernel, 'params') else innermost(kernel.fn)"]
    body = []
    for (module, kernel, keywords), name in names.items():
        source.append(f"from {module} import {kernel}\n{name} = innermost({kernel})")
        body.append(
            f'triton_add_kernel({name} SOURCE shim.py PYTHON_PATH "{REPOSITORY}/benchmarks" "{REPOSITORY}" {keywords})'
        )
    body.append(f"triton_link_kernels(ops KERNELS {' '.join(names.values())} ARCHS 90)")
    project = new_project(root, "\n".join(body), {"shim.py": "\n".join(source)})
    project.configure()
    project.build()
    return Library(project), names


def compare(launch, ours):
    """Whether the two leave the same bits, or else the same values to rounding, in every tensor."""
    tensors = [each.detach() for each in launch.arguments.values() if isinstance(each, torch.Tensor)]
    before, results = [each.untyped_storage().clone() for each in tensors], []
    for run in (ours, launch.jit):
        for tensor, saved in zip(tensors, before, strict=True):
            tensor.untyped_storage().copy_(saved)
        run()
        results.append([each.double().nan_to_num() for each in tensors])
    if all(map(torch.equal, *results)):
        return "bits"
    return "rounding" if all((a - b).abs().max() <= 0.02 * b.abs().max() for a, b in zip(*results, strict=True)) else ""


def measure(report, title, cases, ops, names):
    ratios, kernels = [], set()

    def time(launch):
        function = getattr(ops, f"{names[launch.declaration()]}_algo")
        values = launch.run_time_arguments().values()
        ours = on_current_stream(lambda stream: function(launch.grid, *values, 0, stream=stream))
        same = compare(launch, ours)
        times = gpu_microseconds({"jit": launch.jit, "ours": ours}, rounds=24)
        ratios.append(times["jit"] / times["ours"])
        kernels.add(launch.kernel.fn)
        report.row(launch.kernel.__name__, label, f"{times['jit']:.1f}", ratios[-1], same or report.verdict(False))

    report.table(title, "kernel", "call", "JIT, us", "our speed / JIT's", "equal to")
    for label, call in cases:  # noqa: B007
        with catching(time):
            call()
    print(f"\n{len(ratios)} launches of {len(kernels)} kernels")
    if title == "multiples-of-8":
        report.target(f"Least {min(ratios):.2f}, at least 5", min(ratios) >= 5)
        return
    # Leads over the JIT would hide losses, so the second mean counts them as ties.
    mean, capped = (statistics.geometric_mean(min(ratio, most) for ratio in ratios) for most in (1e9, 1))
    report.target(f"Geometric mean {mean:.3f} ({capped:.3f} without leads), at least 0.98", mean >= 0.98)
    report.target(f"Least {min(ratios):.3f}, at least 0.85", min(ratios) >= 0.85)


def main():
    sys.path.append(str(REPOSITORY))  # for the example's matmul
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--warm", type=int, help="only fill the JIT's cache, for this share of the cases")
    arguments = parser.parse_args()
    sets = {name: cases_of(name) for name in arguments.sets}
    calls = [call for cases in sets.values() for _, call in cases]
    if arguments.warm is not None:
        with catching(Launch.jit):
            for call in calls[arguments.warm :: JIT_PROCESSES]:
                call()
        return
    report = Report()
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRITON_CACHE_DIR"] = f"{scratch}/jit"
        command = [sys.executable, __file__, *sets, "--warm"]
        warming = [subprocess.Popen([*command, str(share)]) for share in range(JIT_PROCESSES)]
        ops, names = build(calls, Path(scratch))
        for process in warming:
            process.wait()
        for name, cases in sets.items():
            measure(report, name, cases, ops, names)
    report.finish()


if __name__ == "__main__":
    main()
