"""Compiles many of the JIT's kernels on every core, where its autotuner would take them one by one."""

import multiprocessing
from concurrent.futures import Future
from contextlib import contextmanager, suppress

import triton

_jobs = []


class _Collector:
    def submit(self, compile_one):
        _jobs.append((compile_one, Future()))
        return _jobs[-1][1]


def _fill_cache(index):
    with suppress(Exception):  # the parent meets it again
        kernel = _jobs[index][0]()
        triton.runtime.driver.active.launcher_cls(kernel.src, kernel.metadata)  # a run of the C compiler


@contextmanager
def compiled_in_parallel():
    """Each `kernel.warmup(...)` inside is compiled on leaving. Threads would spend their time waiting for the GIL."""
    with triton.AsyncCompileMode(_Collector()):
        yield
        with multiprocessing.get_context("fork").Pool() as pool:
            pool.map(_fill_cache, range(len(_jobs)), chunksize=1)
        while _jobs:
            compile_one, future = _jobs.pop()
            future.set_result(compile_one())
