"""GPU time of our kernels against the JIT's. Needs a GPU.

PYTHONPATH=tests python benchmarks/kernel_speed.py [untuned] [tuned] [--json results.json]
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import liger_cases
import speed_cases
import torch
import triton
from measuring import Report, bit_equal, gpu_microseconds, on_current_stream
from support.library import Library
from support.projects import TRITON_AOT, Project, built, run
from triton.runtime.jit import mangle_type

SPEED = "benchmarks/projects/speed"


def without_hints(case):
    """A launch of the code that triton.tools compiles from a signature with no hints."""
    constexprs = {parameter.name for parameter in case.kernel.params if parameter.is_constexpr}
    arguments = {p.name: case.arguments.get(p.name, p.default) for p in case.kernel.params}
    constants = {name: value for name, value in arguments.items() if name in constexprs or value is None}
    signature = {name: "constexpr" if name in constants else mangle_type(value) for name, value in arguments.items()}
    compiled = triton.compile(triton.compiler.ASTSource(case.kernel, signature, constants), options=case.options)
    return lambda: compiled[(*case.grid, 1, 1)[:3]](*arguments.values())


def untuned(report):
    ops, rows = Library(built(SPEED)), []
    columns = "kernel", "shape", "JIT, us", "our speed / JIT's", "triton.tools' / JIT's", "bit-equal"
    report.table("No hints written, same config", *columns)
    every = [*speed_cases.cases(ops), *liger_cases.cases(Library(built("tests/projects/liger")))]
    for case in sorted(every, key=lambda case: [each.name for each in every].index(case.name)):
        equal = report.verdict(bit_equal(case)) if getattr(case, "outputs", ()) else "see tests"
        times = gpu_microseconds({"jit": case.jit, "ours": on_current_stream(case.ours)})
        slow = gpu_microseconds({"jit": case.jit, "tools": without_hints(case)}, rounds=3)
        ours, tools = times["jit"] / times["ours"], slow["jit"] / slow["tools"]
        rows.append({"kernel": case.name, "shape": case.shape, "ours": ours, "tools": tools})
        report.row(case.name, case.shape, f"{times['jit']:.1f}", ours, tools, equal)
    mean, least = statistics.geometric_mean(row["ours"] for row in rows), min(row["ours"] for row in rows)
    tools = statistics.geometric_mean(row["tools"] for row in rows)
    report.target(f"Geometric mean {mean:.3f} (triton.tools {tools:.3f}), at least 0.99", mean >= 0.99)
    report.target(f"Least {least:.3f}, at least 0.95", least >= 0.95)

    case = next(case for case in every if case.name == "matmul")
    values = list(case.arguments.values())[:12]
    times = gpu_microseconds(
        {"jit": case.jit, "ours": on_current_stream(lambda s: ops.hinted_matmul(*values, stream=s))}
    )
    jit, ours = (2 * 4096**3 / time / 1e6 for time in times.values())
    report.target(
        f"Hinted 4096^3 matmul: {ours:.0f} TFLOP/s, JIT {jit:.0f}, {ours / jit:.3f}, at least 0.98", ours >= 0.98 * jit
    )
    return rows


def tuned(report, scratch):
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
    for profiled, tuning, case in zip(
        *(speed_cases.cases(each, True, suffix) for each, suffix in libraries), strict=True
    ):
        tuning.ours(None)
        # All three work on the same memory, since its placement alone can change a time by a percent or two.
        shared = case.ours.__defaults__[1]
        launches = {"profile": lambda s, p=profiled, v=shared: p.ours(s, values=v), "tune": case.ours}
        times = gpu_microseconds({"jit": case.jit} | {name: on_current_stream(ours) for name, ours in launches.items()})
        ratios += [times["jit"] / times["profile"], times["jit"] / times["tune"]]
        report.row(case.name, case.shape, f"{times['jit']:.1f}", *ratios[-2:])
    report.target(f"Least {min(ratios):.3f}, at least 0.98", min(ratios) >= 0.98)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["untuned", "tuned"])
    parser.add_argument("--json", type=Path, help="save the first table, for speed_chart.py")
    arguments = parser.parse_args()
    if arguments.parts == ["autotune"]:
        for case in speed_cases.cases(None, autotuned=True):
            case.jit()
        return
    report = Report()
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}")
    if "untuned" in arguments.parts:
        rows = untuned(report)
        if arguments.json:
            arguments.json.write_text(json.dumps(rows))
    if "tuned" in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            tuned(report, Path(scratch))
    report.finish()


if __name__ == "__main__":
    main()
