"""Cards, driver versions, and the other ways in: linking, the CUDA runtime and HIP."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

from triton_aot_build.emulator.library import compile_library

SAMPLES = Path(__file__).parent / "samples"
BACKENDS = Path(importlib.util.find_spec("triton").origin).parent / "backends"

FITS = """
        images = [image_of("add")[0], image_of("add", "old")[0], image_of("add", "old", "ptx")[0]]
        ok("cuInit", 0)
        for device in range(make("cuDeviceGetCount", kind=c_int).value):
            start(device)
            name = create_string_buffer(50)
            ok("cuDeviceGetName", name, 50, device)
            print(name.value.decode(), *(status("cuModuleLoadData", byref(c_void_p()), i) for i in images))
        """


def test_each_device_takes_the_images_that_its_card_would(script):
    assert script(FITS, "--trace-only", "--arch=75,80,8.6,sm_90,120").stdout.splitlines() == [
        "emulated 75 209 209 218",
        "emulated 80 209 0 0",
        "emulated 86 209 0 0",
        "emulated 90 0 209 0",
        "emulated 120 209 209 0",
    ]


def test_an_old_driver_lacks_entry_points_and_new_ptx(script):
    code = FITS + 'print(make("cuDriverGetVersion", kind=c_int).value, hasattr(driver(), "cuStreamGetDevice"))'
    result = script(code, "--trace-only", "--arch=80", "--driver-version=12000")
    assert result.stdout.splitlines() == ["emulated 80 209 0 222", "12000 False"]


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """Stands for an installed driver to link with. It is built with every warning an error."""
    return compile_library(tmp_path_factory.mktemp("installed"), ["cc", "-Werror", "-O1"])


def compile_sample(build, output, source, library, *flags):
    (header,) = build.glob(f"**/{library}.triton.h")
    includes = [f"-isystem{BACKENDS / vendor / 'include'}" for vendor in ("nvidia", "amd")]
    command = [
        "cc",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-pthread",
        *includes,
        f"-I{header.parent}",
        SAMPLES / source,
    ]
    linking = [f"-L{build}", f"-l{library}", f"-Wl,-rpath,{build}", *flags]
    subprocess.run([*command, f"-DLIBRARY={library}", "-o", output, *linking], check=True)
    return output


def test_threads_in_a_program_linked_to_an_installed_driver(build, emulate, stand_in, tmp_path):
    # The old kind of run path beats LD_LIBRARY_PATH, and the driver that it leads to is no use.
    installed = tmp_path / "installed"
    installed.mkdir()
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", installed / "libcuda.so.1"], check=True)
    run_path = f"-Wl,--disable-new-dtags,-rpath,{installed}"
    result = emulate(compile_sample(build, tmp_path / "app", "threads.c", "ops", stand_in, run_path))
    assert (result.status, result.stdout) == (0, "8 threads were right\n"), result.stderr
    assert len({launch["stream"] for launch in result.events("launch")}) == 8
    assert result.events("exit")[0]["allocations"] == 0


@pytest.mark.parametrize("flag", ["-DCUDA", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"])
def test_the_cuda_runtime(build, emulate, stand_in, tmp_path, flag):
    result = emulate(compile_sample(build, tmp_path / "app", "runtime.c", "ops", stand_in, flag))
    assert (result.status, result.stdout) == (0, "emulated 90: 3 6 9; cudaErrorInvalidValue\n"), result.stderr


def test_the_hip_runtime(build, emulate, stand_in, tmp_path):
    program = compile_sample(build, tmp_path / "app", "runtime.c", "amd", stand_in, "-D__HIP_PLATFORM_AMD__")
    result = emulate(program, flags=["--arch=gfx942"])
    assert (result.status, result.stdout) == (0, "emulated gfx942: 3 6 9; hipErrorInvalidValue\n"), result.stderr
    assert {tuple(launch["block"]) for launch in result.events("launch")} == {(256, 1, 1)}
    assert emulate(program, flags=["--arch=90"]).stderr.endswith(": 100\n")


def test_amds_device_library(script):
    result = script(
        """
        from results import compare, device_library_values
        hip, address = CDLL("libamdhip64.so"), c_void_p()
        assert hip.hipMallocManaged(byref(address), c_size_t(10 * 1024), 1) == 0
        rows = np.ctypeslib.as_array(cast(address, POINTER(c_float)), (10, 256))
        rows[0] = np.linspace(0.5, 4, 256)
        kernel("device_library", address, c_void_p(address.value + 1024), library="amd")
        compare(rows[1:], device_library_values(rows[0]), 1e-5)
        print(status("cuInit", 0))
        """,
        "--arch=gfx942",
    )
    assert result.stdout == "100\n"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_program_built_by_nvcc(emulate, tmp_path):
    command = ["nvcc", "-cudart", "shared", SAMPLES / "own_kernel.cu", "-o", tmp_path / "app"]
    subprocess.run(command, check=True)
    result = emulate(tmp_path / "app")
    assert (result.status, result.stdout) == (0, "cudaSuccess cudaErrorNotSupported\n")
    assert result.stderr.count("\n") == 1 and "Only Triton kernels" in result.stderr
