"""What a function costs the host from C, beside bare launches of the same kernels. Needs a Hopper GPU.

PYTHONPATH=tests python benchmarks/function_cost.py
"""

import ctypes
from functools import partial

from measuring import Report, interleaved
from support.device import Device
from support.projects import built

CASES = ("no temporaries", "one temporary", "two of them autotuned, one temporary", "120 temporaries")
LAUNCHES_IN_A_BATCH = 240  # well inside the driver's queue, so that the host never waits for the GPU


def main():
    report, gpu = Report(), Device()
    gpu.use(0)
    loops = ctypes.CDLL(str(built("benchmarks/projects/function_cost").build_dir / "libloops.so"))
    loops.bare.restype = loops.ours.restype = ctypes.c_double
    stream, x, block = map(ctypes.c_void_p, (gpu.stream(), gpu.output(4096).address, gpu.output(4096).address))

    def timed(loop, count, *arguments, workspace=None):
        loops.use_block(workspace)
        gpu.synchronize()
        microseconds = loop(count, stream, *arguments)
        assert microseconds > 0, "a call failed"
        return microseconds

    columns = "Launches", "Kind", "Bare, us", "Ours, us", "With your allocator, us", "Limit, us", "Met"
    report.table("Host time of a call. The limit is 1.1 x the bare launches, plus 3 us.", *columns)
    for which, kind in enumerate(CASES):
        launches = loops.watch(which, stream, x, block)
        assert launches > 0, "the watched call failed"
        count = max(1, LAUNCHES_IN_A_BATCH // launches)
        measures = {
            "bare": partial(timed, loops.bare, count),
            "pool": partial(timed, loops.ours, count, which, x),
            "block": partial(timed, loops.ours, count, which, x, workspace=block),
        }
        times = interleaved(measures, rounds=151)
        limit = 1.1 * times["bare"] + 3
        report.row(launches, kind, *times.values(), limit, report.verdict(times["pool"] <= limit))
    report.finish()


if __name__ == "__main__":
    main()
