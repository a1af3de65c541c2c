"""Interleaved timing, and the tables that the benchmarks print."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Case:
    """One launch, through our library and through the JIT."""

    name: str
    shape: str
    ours: Callable  # takes the stream
    kernel: object
    arguments: dict
    grid: tuple
    options: dict = field(default_factory=dict)
    outputs: tuple = ()

    def jit(self):
        self.kernel[self.grid](**self.arguments, **self.options)


def interleaved(measures, rounds):
    """The mean of each measure, less its highest and lowest tenth. A median would jump with the GPU's clock steps.

    The order turns every round, so that no measure always follows the same one.
    """
    names, samples = list(measures), {name: [] for name in measures}
    for turn in range(rounds):
        order = names[turn % len(names) :] + names[: turn % len(names)]
        for name in order if turn // len(names) % 2 else reversed(order):
            samples[name].append(measures[name]())
    cut = rounds // 10
    return {name: statistics.mean(sorted(values)[cut : rounds - cut]) for name, values in samples.items()}


def children_cpu_seconds(work):
    before = os.times()
    work()
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def host_microseconds(launch, calls):
    """A measure for `interleaved`: the host's time for each of `calls` launches."""
    import torch

    def measure():
        torch.cuda.synchronize()  # so that a full queue never holds a call back
        start = time.perf_counter()
        for _ in range(calls):
            launch()
        return 1e6 * (time.perf_counter() - start) / calls

    return measure


def gpu_microseconds(launches, rounds=96):
    """GPU time of each launch function, from replaying about a millisecond of it as a graph."""
    import torch

    def replay_time(launch, count):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(side):
            graph.capture_begin()
            for _ in range(count):
                launch()
            graph.capture_end()
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

        def measure():
            graph.replay()  # warms the caches, and hides the second replay's own start
            start.record()
            graph.replay()
            stop.record()
            stop.synchronize()
            return 1000 * start.elapsed_time(stop) / count

        return measure

    side, measures = torch.cuda.Stream(), {}
    for name, launch in launches.items():
        launch()
        torch.cuda.synchronize()
        count = max(1, min(200, round(1000 / replay_time(launch, 2)())))
        measures[name] = replay_time(launch, count)
    return interleaved(measures, rounds if count < 20 else rounds // 2)  # the long ones are the power-hungry ones


def on_current_stream(ours):
    import torch

    return lambda: ours(torch.cuda.current_stream().cuda_stream)


def bit_equal(case):
    import torch

    results = []
    for launch in (on_current_stream(case.ours), case.jit):
        for output in case.outputs:
            output.fill_(len(results) + 77)
        launch()
        results.append([output.clone() for output in case.outputs])
    return bool(case.outputs) and all(map(torch.equal, *results))


class Report:
    """Prints Markdown tables, and remembers whether every target was met."""

    def __init__(self):
        self.all_met = True

    def table(self, title, *columns):
        print(f"\n{title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells):
        print(
            "|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True
        )

    def verdict(self, met):
        self.all_met &= bool(met)
        return "yes" if met else "NO"

    def target(self, text, met):
        print(f"\n{text}: {self.verdict(met)}", flush=True)

    def finish(self):
        raise SystemExit(0 if self.all_met else 1)
