"""The host's own share of the calls that serving.py times: real torch, Triton and fla, on a driver that does nothing.

Needs fla, and no GPU. Run from the repository's root: PYTHONPATH=tests python benchmarks/serving_without_a_gpu.py
A real driver adds some microseconds to each launch in both columns, and torch's CUDA tensors cost more to make.
"""

import ctypes
import importlib
import os
import re
import sys
import time
import types
from pathlib import Path

import torch
import triton
from measuring import Report
from serving import PROGRAM, SOURCES
from support.projects import REPOSITORY, TRITON_AOT, run

WORK = REPOSITORY / "build/serving-without-a-gpu"
DRIVER = WORK / "libcuda.so.1"
TURNS, ROUNDS = 10, 50
VIEW_FUNCTION = 5  # its place in DLPackExchangeAPI, in words


def prepare():
    WORK.mkdir(parents=True, exist_ok=True)
    if not (profile := WORK / "profile.json").exists():
        run(*TRITON_AOT, "record", "--arch", "90", "-o", profile, "--", *PROGRAM)
    run(*TRITON_AOT, "build", "--profile", profile, "--name", "fast", "-o", WORK, "--python-path", SOURCES, "--strict")
    source = SOURCES / "idle_driver.c"
    callers = [*(REPOSITORY / "triton_aot_build/runtime").rglob("*.[ch]")]
    callers += Path(triton.__file__).parent.glob("backends/nvidia/driver.*")
    names = {name for path in callers for name in re.findall(r"\bcu[A-Z]\w+", path.read_text())}
    aliases = [f"-Wl,--defsym={name}=succeed" for name in names - set(re.findall(r"\w+", source.read_text()))]
    run("cc", "-O2", "-shared", "-fPIC", f"-Wl,-soname,{DRIVER.name}", *aliases, source, "-o", DRIVER)


def pretend_the_cpu_is_a_gpu():
    """What stands in on a launch's path is C, as torch's own functions are."""
    card = types.SimpleNamespace(name="NVIDIA H100", major=9, minor=0, multi_processor_count=132)
    vars(torch.cuda).update(
        is_available=lambda: sys._getframe(1).f_globals["__name__"].partition(".")[0] != "torch",
        get_device_capability=lambda device=None: (9, 0),
        get_device_name=lambda device=None: card.name,
        get_device_properties=lambda device=None: card,
        _initialized=True,
    )
    vars(torch._C).update(_cuda_getDevice=int, _cuda_getDeviceCount=lambda: 1, _cuda_getCurrentRawStream=abs)
    torch.Tensor.is_cuda = torch.Tensor.is_cpu
    ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.POINTER(ctypes.c_void_p)
    exchange = ctypes.py_object(torch.Tensor.__dlpack_c_exchange_api__)
    functions, driver = (
        ctypes.pythonapi.PyCapsule_GetPointer(exchange, b"dlpack_exchange_api"),
        ctypes.CDLL(str(DRIVER)),
    )
    ctypes.c_void_p.in_dll(driver, "torch_view").value = functions[VIEW_FUNCTION]
    functions[VIEW_FUNCTION] = ctypes.cast(driver.view_as_on_a_gpu, ctypes.c_void_p)
    # The JIT keeps the config that serving picked, since there is nothing to time.
    prune = triton.runtime.Autotuner.prune_configs
    triton.runtime.Autotuner.prune_configs = lambda tuner, kwargs: (
        [tuner.best_config] if hasattr(tuner, "best_config") else prune(tuner, kwargs)
    )
    triton.runtime.Autotuner.do_bench = staticmethod(lambda call, quantiles: [1.0] * 3)


def cost(launch, calls, driver_calls):
    """The microseconds of the best round, which other processes disturb least, and the calls of the driver."""
    launch()
    times, driver_calls.value = [], 0
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(calls):
            launch()
        times.append(time.perf_counter() - start)
    return 1e6 * min(times) / calls, driver_calls.value // (ROUNDS * calls)


def measure():
    driver_calls = ctypes.c_long.in_dll(ctypes.CDLL(str(DRIVER)), "driver_calls")
    pretend_the_cpu_is_a_gpu()
    sys.path[:0] = [str(WORK), str(SOURCES)]
    fast, launchers = map(importlib.import_module, ("fast", "launchers"))
    launchers.DEVICE = "cpu"

    def both(launch, calls):
        fast.aot_serve(on_miss="error")
        ours = cost(launch, calls, driver_calls)
        fast.aot_stop_serving()
        return ours, cost(launch, calls, driver_calls)

    report = Report()
    report.table("Host time of a call", "Call", "JIT, us", "Driver calls", "Served, us", "Driver calls", "x JIT")
    for name, launch in (launchers.launches() | {"chunk_gated_delta_rule": launchers.gated_delta_rule()}).items():
        calls = 50 if "arguments" in name else 1
        ours, jit = map(min, zip(*(both(launch, calls) for _ in range(TURNS)), strict=True))
        report.row(name, *jit, *ours, ours[0] / jit[0])


if __name__ == "__main__":
    os.environ.update(TRITON_CACHE_DIR=str(WORK / "cache"), TRITON_LIBCUDA_PATH=str(WORK))
    for step in sys.argv[1:] or ("prepare", "measure"):
        {"prepare": prepare, "measure": measure}[step]()
