"""GPU time with a profile, and after _tune, against the autotuned JIT. Needs a GPU.

PYTHONPATH=tests python benchmarks/profile_speed.py
"""

import sys
import tempfile
from pathlib import Path

import speed_cases
import torch
import triton
from measuring import Report, gpu_microseconds, on_current_stream
from support.library import Library
from support.projects import TRITON_AOT, Project, built, run

SPEED = "benchmarks/projects/speed"


def compare(report, scratch):
    # The JIT's winners are kept on disk, so that this process runs the configs that the profile recorded.
    profile, remember = scratch / "profile.json", {"TRITON_CACHE_AUTOTUNING": "1"}
    run(*TRITON_AOT, "record", "-o", profile, "--", sys.executable, __file__, "autotune", env=remember)
    with_profile = Project(built(SPEED).source, scratch / "build")
    with_profile.configure(f"-DPROFILE={profile}")
    with_profile.build()
    for kernel in vars(speed_cases.kernels).values():
        if isinstance(kernel, triton.runtime.Autotuner):
            kernel.cache_results = True

    ops, ratios = Library(built(SPEED)), []
    report.table("Against the autotuned JIT", "kernel", "shape", "JIT, us", "with a profile", "after _tune")
    libraries = (Library(with_profile), ""), (ops, "_tune"), (ops, "")
    for profiled, tuning, case in zip(*(speed_cases.cases(each, suffix) for each, suffix in libraries), strict=True):
        tuning.ours(None)
        # All three work on the same memory, since its placement alone can change a time by a percent or two.
        shared = case.ours.__defaults__[1]
        launches = {"profile": lambda s, p=profiled, v=shared: p.ours(s, values=v), "tune": case.ours}
        times = gpu_microseconds({"jit": case.jit} | {name: on_current_stream(ours) for name, ours in launches.items()})
        ratios += [times["jit"] / times["profile"], times["jit"] / times["tune"]]
        report.row(case.name, case.shape, f"{times['jit']:.1f}", *ratios[-2:])
    report.target(f"Least {min(ratios):.3f}, at least 0.98", min(ratios) >= 0.98)


def main():
    if sys.argv[1:] == ["autotune"]:
        for case in speed_cases.cases(None):
            case.jit()
        return
    report = Report()
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        compare(report, Path(scratch))
    report.finish()


if __name__ == "__main__":
    main()
