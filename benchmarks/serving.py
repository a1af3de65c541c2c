"""What serving saves: the first call of an unedited fla op, and the host's time for each launch, against the JIT.

Needs a Hopper GPU and fla. Run from the repository's root: PYTHONPATH=tests python benchmarks/serving.py
The JIT's first call takes a minute. To do other work meanwhile, pass `prepare`, and later `measure`.
"""

import importlib
import os
import re
import shutil
import sys

from measuring import Report, host_microseconds, interleaved
from support.projects import REPOSITORY, TRITON_AOT, run

SOURCES = REPOSITORY / "benchmarks/projects/serving"
WORK = REPOSITORY / "build/serving-benchmark"
PROGRAM = [sys.executable, SOURCES / "launchers.py"]
MOST_FIRST_CALL_SECONDS, MOST_MISS_MICROSECONDS = 0.1, 2
MOST_OF_JIT = {"4 arguments": 0.4, "40 arguments": 0.3, "chunk_gated_delta_rule": 0.5}
ROUNDS = 61


def prepare():
    """The recorded run is also the JIT's with an empty cache."""
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    profile = WORK / "profile.json"
    (WORK / "cold.txt").write_text(run(*TRITON_AOT, "record", "-o", profile, "--", *PROGRAM).stdout)
    build = ["build", "--profile", profile, "--name", "fast", "-o", WORK, "--python-path", SOURCES, "--strict"]
    print(run(*TRITON_AOT, *build, env={"CUDA_VISIBLE_DEVICES": ""}).stdout)


def first_call(output):
    return float(re.search(r"first call: (\S+)", output)[1])


def after_switching(launch, calls, switch):
    timed = host_microseconds(launch, calls)

    def measure():
        switch()
        for _ in range(3):
            launch()
        return timed()

    return measure


def measure():
    import torch

    report = Report()
    served = first_call(run(*PROGRAM, WORK, env={"PATH": "", "TRITON_CACHE_DIR": WORK / "unused"}).stdout)
    report.table(f"The first call of chunk_gated_delta_rule on {torch.cuda.get_device_name()}", "Run", "s")
    report.row("JIT, empty cache", first_call((WORK / "cold.txt").read_text()))
    report.row("JIT, warm cache", first_call(run(*PROGRAM).stdout))
    report.row("served", served)
    report.target(f"Served, it takes at most {MOST_FIRST_CALL_SECONDS} s", served <= MOST_FIRST_CALL_SECONDS)

    sys.path[:0] = [str(WORK), str(SOURCES)]
    fast, launchers = map(importlib.import_module, ("fast", "launchers"))

    def costs(launch, calls, on_miss):
        switches = {"JIT": fast.aot_stop_serving, "ours": lambda: fast.aot_serve(on_miss=on_miss)}
        found = interleaved({name: after_switching(launch, calls, each) for name, each in switches.items()}, ROUNDS)
        return found["JIT"], found["ours"]

    report.table("Host time of a call", "Call", "JIT, us", "Served, us", "x JIT", "At most", "Met")
    for name, launch in (launchers.launches() | {"chunk_gated_delta_rule": launchers.gated_delta_rule()}).items():
        jit, ours = costs(launch, 200 if "arguments" in name else 40, "error")
        report.row(name, jit, ours, ours / jit, MOST_OF_JIT[name], report.verdict(ours / jit <= MOST_OF_JIT[name]))

    report.table(f"A miss may add {MOST_MISS_MICROSECONDS} us", "Call", "Differs in", "JIT, us", "Added, us", "Met")
    for cause, change in {"a constant": {"block": 32}, "a type": {"dtype": torch.float16}}.items():
        for name, launch in launchers.launches(**change).items():
            jit, ours = costs(launch, 200, "jit")
            report.row(name, cause, jit, ours - jit, report.verdict(ours - jit <= MOST_MISS_MICROSECONDS))
    report.finish()


if __name__ == "__main__":
    os.environ["TRITON_CACHE_DIR"] = str(WORK / "cache")
    for step in sys.argv[1:] or ("prepare", "measure"):
        {"prepare": prepare, "measure": measure}[step]()
