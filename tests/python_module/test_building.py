"""The module as a file: in a wheel, on other Pythons and vendors, and its type stub."""

import ast
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from support.environments import Environment, wheelhouse_of
from support.projects import REPOSITORY, TRITON_AOT, built, new_project, run

SAMPLES = Path(__file__).parent / "samples"
PROJECT = "tests/projects/python_module"
KERNELS = {"kernels.py": (REPOSITORY / PROJECT / "kernels.py").read_text()}
ADD = 'SOURCE kernels.py KERNEL add SIGNATURE "*fp32:16, *fp32:16, *fp32:16, i32:any, 64" GRID "cdiv(n, BLOCK)"'
SEARCH_PATH = f"{SAMPLES}:{REPOSITORY / 'tests'}"


def test_a_wheel_holds_the_module_and_its_stub(tmp_path, tmp_path_factory):
    environment = Environment(tmp_path / "environment", wheelhouse_of(tmp_path_factory)).create()
    source = shutil.copytree(SAMPLES / "wheel", tmp_path / "source")
    environment.uv("build", "--wheel", source, "-o", tmp_path, f"-Cbuild-dir={tmp_path / 'build'}")
    (wheel,) = tmp_path.glob("fast_kernels-1.0.0-cp310-abi3-*.whl")
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name and name[-1] != "/"}
    assert names == {f"fast_kernels/{name}" for name in ("__init__.py", "py.typed", "ops.abi3.so", "ops.pyi")}

    environment.install(wheel)
    script = """if True:
        import ctypes, pickle
        from fast_kernels import ops
        cuda, context, x = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
        host = (ctypes.c_float * 4)(1, 2, 3, 4)
        cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0), cuda.cuCtxSetCurrent(context)
        cuda.cuMemAlloc_v2(ctypes.byref(x), ctypes.c_size_t(16)), cuda.cuMemcpyHtoD_v2(x, host, ctypes.c_size_t(16))
        pickle.loads(pickle.dumps(ops.add))(x.value, x.value, x.value, 3)
        cuda.cuMemcpyDtoH_v2(host, x, ctypes.c_size_t(16))
        print(list(host), ops.Error)
    """
    printed = environment.emulate(tmp_path / "build", "-c", script).stdout
    assert "[2.0, 4.0, 6.0, 4.0] <class 'fast_kernels.ops.Error'>" in printed


def _pythons():
    """This one, and every other from 3.10 on that pyenv has."""
    others = Path.home().glob(".pyenv/versions/3.1[0-9].*[0-9]/bin/python")
    return [pytest.param(sys.executable, id="this"), *(pytest.param(p, id=p.parts[-3]) for p in sorted(others))]


@pytest.mark.parametrize("python", _pythons())
def test_it_imports_alone_and_raises_without_a_gpu(python):
    script = """if True:
        import sys
        before = set(sys.modules)
        import pyops
        assert set(sys.modules) - before == {"pyops"}
        try:
            pyops.add(16, 16, 16, n=1)
        except pyops.Error as error:
            assert isinstance(error, RuntimeError) and error.code in (error.NO_DRIVER, 100), error.code  # or no device
            print(error)
    """
    printed = run(python, "-S", "-c", script, cwd=built(PROJECT).build_dir, env={"CUDA_VISIBLE_DEVICES": ""}).stdout
    assert printed.startswith("add: ")


def test_it_exports_and_needs_nothing_more():
    module = built(PROJECT).build_dir / "pyops.abi3.so"
    assert run("nm", "-D", "--defined-only", "--format=just-symbols", module).stdout.split() == ["PyInit_pyops"]
    needed = {
        line.split("[")[1].split(".")[0] for line in run("readelf", "-d", module).stdout.split("\n") if "NEEDED" in line
    }
    assert {name for name in needed if not name.startswith("ld-linux")} <= {"libc", "libdl", "libpthread"}


def test_the_stub_and_the_module_agree():
    project = built(PROJECT)
    stub = ast.parse((project.folder("pyops") / "pyops.pyi").read_text())
    script = "import pyops; print({n: f.__doc__ for n, f in vars(pyops).items() if type(f) is type(len)})"
    docs = ast.literal_eval(run(sys.executable, "-c", script, cwd=project.build_dir).stdout)
    functions = {node.name: node for node in stub.body if isinstance(node, ast.FunctionDef)}
    assert functions.keys() == docs.keys()
    assert ast.get_docstring(functions["add"]) == docs["add"]
    assert docs["awkward"].endswith(ast.get_docstring(functions["awkward"]))
    assert 'Has """quotes""", a \\ backslash' in docs["awkward"]
    script = "import inspect, pyops; print(inspect.signature(pyops.typed_algo))"
    printed = run(sys.executable, "-c", script, cwd=project.build_dir).stdout
    assert printed == "(x, y, out, n, algo_id, *, T=None, stream=None)\n"


def test_a_type_checker_reads_the_stub(tmp_path):
    pytest.importorskip("mypy")
    shutil.copy(built(PROJECT).folder("pyops") / "pyops.pyi", tmp_path)
    calls = ["add(1, 2, 3, n=4)", "add(1, 2, 3, 4.5)", "nested((1, (2, 3)))", "chosen(1, 'left', 1, True)"]
    (tmp_path / "user.py").write_text("\n".join(["import pyops", *(f"pyops.{call}" for call in calls)]))
    printed = run(sys.executable, "-m", "mypy", "--strict", "user.py", cwd=tmp_path, check=False).stdout
    assert [line.split(": ")[0] for line in printed.splitlines() if ": error" in line] == ["user.py:3", "user.py:5"]


def test_amd_from_a_project_with_only_cxx_and_parameters_named_as_macros(tmp_path):
    body = f"triton_add_kernel(add {ADD} EXTRA_ARGS X_OK=i32 METH_NOARGS=i32 defined=i32)\n"
    body += "triton_link_kernels(_amd PYTHON_MODULE KERNELS add ARCHS gfx942 PREFIX k)"
    project = new_project(tmp_path, body, KERNELS, languages="CXX")
    project.configure()
    project.build()
    script = """if True:
        import _amd, stand_ins, support.device
        gpu = support.device.Device(vendor="hip")
        gpu.use(1)
        x, out = gpu.array([1, 2, 3], "f4"), gpu.output(3)
        gpu.use(0)
        through_dlpack = stand_ins.DLPack(x, (10, 1))
        _amd.add(through_dlpack, stand_ins.Tensor(x, device=1), out.address, 2, X_OK=0, METH_NOARGS=0, defined=0)
        gpu.use(1)
        print(out.get(), through_dlpack.streams)
    """
    emulate = [*TRITON_AOT, "emulate", "--build-dir", project.build_dir, "--devices", 2, "--"]
    printed = run(*emulate, sys.executable, "-c", script, env={"PYTHONPATH": f"{SEARCH_PATH}:{project.build_dir}"})
    assert "[ 2.  4. 77.] [0]" in printed.stdout


@pytest.mark.parametrize(
    ("target", "kernel", "saying"),
    [
        ("my-ops", "add", "Python cannot import a module named 'my-ops'"),
        ("ops", "lambda", "cannot have a kernel named 'lambda'"),
    ],
)
def test_names_that_python_cannot_use(tmp_path, target, kernel, saying):
    body = f"triton_add_kernel({kernel} {ADD})\ntriton_link_kernels({target} PYTHON_MODULE KERNELS {kernel} PREFIX k)"
    result = new_project(tmp_path, body, KERNELS).configure(check=False)
    assert result.returncode != 0 and saying in result.stdout
