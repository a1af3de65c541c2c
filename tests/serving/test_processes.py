"""Whole processes that serve: with a failing driver, with none, with no compiler, and under `triton-aot record`."""

import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from support.projects import REPOSITORY, TRITON_AOT, built, run

SAMPLES = Path(__file__).parent / "samples"
SERVED = "tests/projects/served"


@pytest.fixture(scope="module")
def faults():
    """How the attempts ended, for each kind of fault. The sanitizers watch the module, and Python's objects too."""
    folder = built("tests/serving/samples").build_dir
    assert "__asan_report" in run("nm", "--dynamic", "--undefined-only", folder / "fast.abi3.so").stdout
    # Python was not linked with ASan, which has to be loaded first, and to find libstdc++ as it starts.
    first = [run("cc", f"-print-file-name={name}").stdout.strip() for name in ("libasan.so", "libstdc++.so.6")]
    environment = {"LD_PRELOAD": " ".join(first), "LD_LIBRARY_PATH": folder / "fast", "PYTHONMALLOC": "malloc"}
    environment |= {"ASAN_OPTIONS": "detect_leaks=0", "PYTHONWARNINGS": "ignore"}  # Python frees little at exit
    outcomes = defaultdict(Counter)
    output = run(sys.executable, SAMPLES / "faults.py", folder, REPOSITORY / SERVED, env=environment).stdout
    for kind, outcome in re.findall(
        r"^(\w+) (\w+)$", output, re.MULTILINE
    ):  # Python may report a fault that it ignores
        outcomes[kind][outcome] += 1
    print(outcomes)
    return outcomes


def python(project, script, *before):
    tests = REPOSITORY / "tests"
    paths = [str(each) for each in (project.build_dir, project.source, SAMPLES, tests, tests / "profiles/samples")]
    return [*before, sys.executable, "-c", f"import sys; sys.path[:0] = {paths!r}\n{script}"]


def test_every_driver_call_fails_in_turn(faults):
    assert faults["driver"].keys() >= {"cuInit", "cuDeviceGetAttribute", "cuLibraryLoadData", "cuLaunchKernel"}


def test_the_modules_allocations_fail_in_turn(faults):
    assert faults["calloc"].keys() == {"MemoryError", "Error"}  # in its own C, and in the runtime's


def test_pythons_allocations_fail_in_turn(faults):
    pytest.importorskip("_testcapi")
    outcomes = faults["python"]
    assert outcomes["MemoryError"] > 100 and outcomes["NoneType"] > 10, outcomes


def test_with_no_driver_it_says_so_and_leaves_triton_alone():
    if run(sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')", check=False).returncode == 0:
        pytest.skip("this machine has a driver")
    script = (
        "import fast; print(fast.aot_serve(), fast.aot_statistics(), fast.aot_stop_serving(), 'triton' in sys.modules)"
    )
    output = run(*python(built(SERVED), script)).stdout
    assert "RuntimeWarning: fast serves nothing: NVIDIA's driver is not installed" in output
    assert output.endswith("False {} None False\n")


NO_COMPILER = """
import os
os.environ["PATH"] = os.environ["CC"] = ""
sys.addaudithook(lambda event, details: event == "subprocess.Popen" and "ldconfig" not in details[0] and print(details))
sys.modules["triton_aot_build"] = None
import fast, host
from support.device import Device
fast.aot_serve(on_miss="error")
import shop, triton
if triton.__version__ >= "3.9":
    del sys.modules["torch"]  # Triton then asks the driver for the device and the stream
    del triton.backends.backends["amd"]  # which would import the real one
active, gpu = triton.runtime.driver.active, Device()
gpu.use(0)
print(active.get_current_target().arch, active.utils.get_device_properties(0)["max_shared_mem"])
shop.sum_into(host.floats(gpu), out := host.Tensor(gpu.array([0], "float32")))
print(out.get()[0])
"""


def test_nothing_is_compiled_or_cached_though_the_package_asks_about_the_device(tmp_path):
    project = built(SERVED)
    environment = {"TRITON_CACHE_DIR": tmp_path / "cache", "PYTHONWARNINGS": "ignore"}
    assert project.emulate(*python(project, NO_COMPILER), env=environment).stdout == "90 232448\n2016.0\n"
    assert not (tmp_path / "cache").exists()


TWO_RELEASES = """
import host
from support.device import Device
from triton.backends.nvidia.driver import CudaUtils
CudaUtils.__init__ = lambda utils: setattr(utils, "load_binary", "compiled")
import declared, fast, shop, triton
fast.aot_serve(), declared.aot_serve()
gpu = Device()
gpu.use(0)
shop.scale[(4,)](x := host.floats(gpu), x, 64)
shop.stamp[(1,)](x, 0.5)
print(x.get()[:2], host.compiled, triton.runtime.driver.active.utils.load_binary)
"""


def test_modules_of_two_releases_serve_at_once_and_leave_the_jit_working(tmp_path):
    project = built(SERVED)
    module = (project.build_dir / "declared.abi3.so").read_bytes()
    (tmp_path / "declared.abi3.so").write_bytes(module.replace(b"_triton_aot_serving_", b"_triton_aot_earlier_"))
    script = f"sys.path.insert(0, {str(tmp_path)!r})\n{TWO_RELEASES}"
    output = project.emulate(*python(project, script), env={"PYTHONWARNINGS": "ignore"}).stdout
    assert output == "[0.5 6. ] [] compiled\n"


RECORDED = """
import fast, no_gpu, shop
from no_gpu import Tensor
assert fast.aot_serve()
Tensor.zero_ = lambda self: None
shop.scale[(0,)](Tensor("float32", 64), Tensor("float32", 64), 64)
shop.scale[(4,)](Tensor("float32", 64), Tensor("float32", 64), 64, STEP=8)
shop.BY_NAME["unusual"][(1,)](Tensor("float32", 1), (shop.tl.floor, shop.Span(shop.Sign.PLUS, 2)))
shop.total.cache_results = False
shop.sum_into(Tensor("float16", 16), Tensor("float32", 1))
shop.sum_into(Tensor("float16", 16), Tensor("float32", 1))
"""


def test_recording_a_served_process_adds_the_misses(tmp_path):
    project, profile = built(SERVED), tmp_path / "profile.json"

    def calls():
        kernels = json.loads(profile.read_text())["kernels"]
        return {(each["name"], call["signature"]) for each in kernels for call in each["archs"][0]["calls"]}

    profile.write_bytes((project.source / "profile.json").read_bytes())
    before = calls()
    project.emulate(*python(project, RECORDED, *TRITON_AOT, "record", "-o", profile, "--"))
    assert calls() == before | {
        ("scale", "*fp32:16, *fp32:16, i32:16, fp32, None, 8, 16"),
        ("unusual", "*fp32:16, (@triton.language.math.floor, (start=@Sign.PLUS, step=2)), *fp32, 2"),
        ("_total", "*fp16:16, *fp32:16, i32:16, 16, True"),
    }
