"""What a generated Python module costs the host: a call with torch tensors against the JIT, and its import.

Needs a Hopper GPU. Run from the repository's root: PYTHONPATH=tests python benchmarks/python_call.py
"""

import importlib
import statistics
import sys

import torch
from measuring import Report, host_microseconds, interleaved
from support.projects import built, run

LENGTH, CALLS, ROUNDS = 1024, 200, 101
MOST_OF_JIT, MOST_IMPORT_MS = 0.45, 10


def import_milliseconds(folder):
    script = "import time; start = time.perf_counter(); import pyops; print(1e3 * (time.perf_counter() - start))"
    return statistics.median(float(run(sys.executable, "-c", script, cwd=folder).stdout) for _ in range(9))


def main():
    project = built("tests/projects/python_module")
    sys.path[:0] = [str(project.build_dir), str(project.source)]
    pyops, kernels = map(importlib.import_module, ("pyops", "kernels"))
    x, y, out = (torch.rand(LENGTH, device="cuda") for _ in range(3))
    x_address, y_address, out_address = x.data_ptr(), y.data_ptr(), out.data_ptr()
    launches = {
        "Triton JIT": lambda: kernels.add[(1,)](x, y, out, LENGTH, BLOCK=1024),
        "torch.add": lambda: torch.add(x, y, out=out),
        "module, torch tensors": lambda: pyops.add(x, y, out, LENGTH),
        "module, torch tensors by name": lambda: pyops.add(x=x, y=y, out=out, n=LENGTH),
        "module, addresses": lambda: pyops.add(x_address, y_address, out_address, LENGTH),
    }
    for name, launch in launches.items():
        out.zero_()
        launch()
        assert torch.equal(out, x + y), name
    costs = interleaved({name: host_microseconds(launch, CALLS) for name, launch in launches.items()}, ROUNDS)

    report = Report()
    report.table(f"Host cost of a call on {torch.cuda.get_device_name()}", "Call", "us", "x JIT")
    for name, cost in costs.items():
        report.row(name, cost, cost / costs["Triton JIT"])
    ratio, importing = costs["module, torch tensors"] / costs["Triton JIT"], import_milliseconds(project.build_dir)
    report.target(f"A call with torch tensors is {ratio:.2f} x the JIT; at most {MOST_OF_JIT}", ratio <= MOST_OF_JIT)
    report.target(f"Import takes {importing:.2f} ms; under {MOST_IMPORT_MS}", importing < MOST_IMPORT_MS)
    report.finish()


if __name__ == "__main__":
    main()
