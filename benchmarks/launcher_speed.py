"""Compiled launchers of fla and Liger against their own Python under the JIT: host time and GPU time.

Needs a Hopper GPU. Run from the repository's root: PYTHONPATH=tests python benchmarks/launcher_speed.py
"""

import importlib
import sys
from functools import partial

import torch
from measuring import Report, gpu_microseconds, host_microseconds, interleaved
from support.projects import built

CALLS, ROUNDS = 40, 41
MOST_HOST = {"rms_norm_forward": 0.25, "chunk_gated_delta_rule": 0.1}
MOST_GPU = 1.02
SIZES = (128, 8192)  # rows, or the sequence's length. Host time is for the first


def random(*shape):
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def rms_norm_forward(pinned, rows):
    """The compiled function's arguments, the Python's call, and where its results are."""
    arguments = random(rows, 4096), random(4096), 1e-6
    return arguments, partial(pinned.rms_norm_forward, *arguments, 0.0, "llama", None), (0, 2)


def chunk_gated_delta_rule(pinned, length):
    q, k, v = (torch.nn.functional.normalize(random(1, length, 4, 64), dim=-1) for _ in range(3))
    arguments = q, k, v, -random(1, length, 4).float().abs(), random(1, length, 4).sigmoid()
    return arguments, partial(pinned.chunk_gated_delta_rule, *arguments, output_final_state=True), (0, 1)


def main():
    project = built("benchmarks/projects/launchers")
    sys.path[:0] = [str(project.build_dir), str(project.source)]
    launchers, pinned = map(importlib.import_module, ("launchers", "pinned"))
    launchers.aot_register_torch()
    report, card = Report(), torch.cuda.get_device_name()
    cases = [
        (make.__name__, size, *make(pinned, size))
        for make in (rms_norm_forward, chunk_gated_delta_rule)
        for size in SIZES
    ]

    report.table(
        f"GPU time on {card}", "Function", "Size", "JIT, us", "Ours, us", "x JIT", f"At most {MOST_GPU}", "Bit-equal"
    )
    for name, size, arguments, jit, places in cases:
        ours, expected = partial(getattr(launchers, name), *arguments), jit()
        equal = all(torch.equal(result, expected[place]) for result, place in zip(ours(), places, strict=True))
        times = gpu_microseconds({"jit": jit, "ours": ours})
        ratio = times["ours"] / times["jit"]
        report.row(name, size, *times.values(), ratio, report.verdict(ratio <= MOST_GPU), report.verdict(equal))

    title = f"Host time of a call, with torch {torch.__version__}"
    report.table(title, "Function", "JIT, us", "Ours, us", "As a torch operator, us", "x JIT", "At most", "Met")
    for name, size, arguments, jit, _ in cases:
        if size == SIZES[0]:
            ours, operator = (partial(getattr(owner, name), *arguments) for owner in (launchers, torch.ops.launchers))
            calls = {"jit": jit, "ours": ours, "operator": operator}
            times = interleaved({way: host_microseconds(call, CALLS) for way, call in calls.items()}, ROUNDS)
            ratio = times["ours"] / times["jit"]
            report.row(name, *times.values(), ratio, MOST_HOST[name], report.verdict(ratio <= MOST_HOST[name]))
    report.finish()


if __name__ == "__main__":
    main()
