"""What emulation costs, beside Triton's bare interpreter, on the example's add, softmax and matmul.

Run `python benchmarks/emulator_cost.py`. Each side is a whole process that checks its numbers against
numpy. The two take turns, and the medians are printed.
"""

import argparse
import ctypes
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from triton_aot_build.support.locations import cmake_dir

EXAMPLE = Path(__file__).resolve().parents[1] / "example_project"
# Elements to add, rows of 1000 for the softmax, and the side of the matrices.
SIZES = {"small": (10_000, 16, 128), "large": (4_000_000, 2048, 1024)}
COLUMNS = 1000


def workload(size, allocate, add, softmax, matmul):
    """Prints the seconds spent in launches."""
    n, rows, side = SIZES[size]
    random = np.random.default_rng(0)

    def filled(shape, dtype):
        array = allocate(shape, dtype)
        array[...] = random.standard_normal(shape, np.float32)
        return array

    x, y, total = (filled((n,), np.float32) for _ in range(3))
    scores, shares = (filled((rows, COLUMNS), np.float32) for _ in range(2))
    a, b, c = (filled((side, side), np.float16) for _ in range(3))
    start = time.perf_counter()
    add(x, y, total, n)
    softmax(scores, shares, COLUMNS, COLUMNS, COLUMNS, rows)
    matmul(a, b, c, side, side, side, *(side, 1) * 3)
    print(time.perf_counter() - start)
    assert (total == x + y).all()
    assert np.allclose(shares, np.exp(scores) / np.exp(scores).sum(1, keepdims=True), 1e-4)
    assert np.allclose(c, a.astype(np.float32) @ b.astype(np.float32), 1e-2, 1e-2)


def emulated(size, build):
    runtime, library = ctypes.CDLL("libcudart.so"), ctypes.CDLL(f"{build}/libops.so")

    def allocate(shape, dtype):
        address, length = ctypes.c_void_p(), int(np.prod(shape)) * np.dtype(dtype).itemsize
        assert runtime.cudaMallocManaged(ctypes.byref(address), ctypes.c_size_t(length), 1) == 0
        return np.frombuffer((ctypes.c_char * length).from_address(address.value), dtype).reshape(shape)

    def launcher(name):
        def launch(*arguments):
            passed = [value.ctypes if isinstance(value, np.ndarray) else value for value in arguments]
            assert library[f"ops_{name}"](None, *passed) == 0

        return launch

    workload(size, allocate, *map(launcher, ("add", "softmax", "matmul")))


def bare(size, build):
    os.environ["TRITON_INTERPRET"] = "1"
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(EXAMPLE))
    import kernels
    import triton.language as tl
    from triton.runtime import interpreter

    def with_loops(tensor, scope, patch=interpreter._patch_lang_tensor):
        """Triton 3.6 cannot run the matmul's loop on numpy 2.4 without this."""
        patch(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda self: self.handle.data.item())

    interpreter._patch_lang_tensor = with_loops

    def pointer(array):
        kind = tl.pointer_type(getattr(tl, array.dtype.name))
        return tl.tensor(interpreter.TensorHandle(np.array([array.ctypes.data], np.uint64), kind), kind)

    def add(x, y, out, n):
        kernels.add[-(-n // 1024),](*map(pointer, (x, y, out)), n, 1024)

    def softmax(x, out, *sizes):
        kernels.softmax[sizes[-1],](pointer(x), pointer(out), *sizes[:-1], 1024)

    def matmul(a, b, c, m, n, *sizes):
        tile = kernels.matmul.configs[0].kwargs
        grid = -(-m // tile["BM"]) * -(-n // tile["BN"])
        kernels.matmul.fn[grid,](*map(pointer, (a, b, c)), m, n, *sizes, **tile)

    workload(size, np.empty, add, softmax, matmul)


def measure(command):
    """Wall seconds, CPU seconds of all its processes, and what it printed."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall_before, cpu_before = time.perf_counter(), cpu()
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout
    return time.perf_counter() - wall_before, cpu() - cpu_before, float(output or 0)


def compare(build, repeats):
    settings = [f"-DTritonAOT_DIR={cmake_dir()}", f"-DTRITON_AOT_PYTHON={sys.executable}", "-DTRITON_AOT_ARCHS=90"]
    for arguments in (["-S", EXAMPLE, "-B", build, *settings], ["--build", build, "--target", "ops"]):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    emulate = [sys.executable, "-m", "triton_aot_build", "emulate", "--build-dir", build, "--"]
    commands = {"emulate true": [*emulate, "true"]}
    for size in SIZES:
        side = [sys.executable, __file__, "--build-dir", build, "--size", size, "--side"]
        commands |= {f"{size}, bare": [*side, "bare"], f"{size}, emulated": [*emulate, *side, "emulated"]}
    measure(commands["emulate true"])  # compiles the driver, if it is not cached
    rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(repeats)]
    print(f"{'seconds':16}{'wall':>8}{'CPU':>8}{'in launches':>13}")
    for name in commands:
        wall, cpu, launches = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
        print(f"{name:16}{wall:8.2f}{cpu:8.2f}{launches:13.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", help="where to build the example (default: a temporary folder)")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--side", choices=["bare", "emulated"], help=argparse.SUPPRESS)
    parser.add_argument("--size", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        {"bare": bare, "emulated": emulated}[arguments.side](arguments.size, arguments.build_dir)
        return
    with tempfile.TemporaryDirectory() as temporary:
        compare(arguments.build_dir or temporary, arguments.repeats)


if __name__ == "__main__":
    main()
