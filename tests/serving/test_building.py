"""Building from a profile alone: with `triton-aot build`, CMake and setuptools."""

import codecs
import json
import sys
from pathlib import Path

import pytest
from support.projects import REPOSITORY, TRITON_AOT, Project, new_project, run

from triton_aot_build import RecordedKernels
from triton_aot_build.spec.archs import parse_archs
from triton_aot_build.spec.recorded_declaration import declare_recorded
from triton_aot_build.support.errors import BuildError

SAMPLES = Path(__file__).parent / "samples"
SCRIPT = """\
import triton, triton.language as tl

@triton.jit
def put(out, VALUE: tl.constexpr):
    tl.static_assert(VALUE != 13, "unlucky")
    tl.store(out, VALUE)

@triton.jit
def changed(out, added):
    pass

class Holder:
    renamed = put
del put

def make():
    @triton.jit
    def inner(out):
        pass
"""
CALL = """
import sys; sys.path[:0] = sys.argv[2:]
import host, importlib
from support.device import Device
fast, script = importlib.import_module(sys.argv[1]), importlib.import_module("01-script")
fast.aot_serve(on_miss="error")
gpu = Device()
gpu.use(0)
script.Holder.renamed[(1,)](out := host.output(gpu, 1), 7)
print(out.get()[0])
"""


def kernel(name, parameters, *signatures, module="01-script", arch="90"):
    calls = [{"signature": signature} for signature in signatures]
    return {"name": name, "module": module, "parameters": parameters, "archs": [{"arch": arch, "calls": calls}]}


def profile(*kernels):
    return json.dumps({"format_version": 1, "kernels": kernels}, indent=2)


PUT = kernel("put", ["out", "VALUE"], "*fp32:16, 7")
MIXED = profile(
    kernel("put", ["out", "VALUE"], "*fp32:16, 7", "*fp32:16, 13"),
    kernel("changed", ["out"], "*fp32:16"),
    kernel("inner", ["out"], "*fp32:16"),
    kernel("far", ["out"], "*fp32:16", module="not_installed.kernels"),
)


def stored(build_dir, name, *paths):
    command = [sys.executable, "-W", "ignore", "-c", CALL, name, REPOSITORY / "tests", SAMPLES, *paths]
    return Project(build_dir, build_dir).emulate(*command).stdout


def test_the_command_names_what_it_cannot_build_and_serves_the_rest(tmp_path):
    (tmp_path / "01-script.py").write_text(SCRIPT)
    # As an editor on Windows saves it.
    (tmp_path / "my profile.json").write_bytes(codecs.BOM_UTF8 + MIXED.replace("\n", "\r\n").encode())
    command = [*TRITON_AOT, "build", "--profile", "my profile.json", "--name", "fast", "-o", "out put"]
    output = run(*command, cwd=tmp_path).stdout
    for words in (
        "some calls of 01-script.put are left to the JIT: cannot build put (01-script.py:4) for sm_90: unlucky",
        "01-script.changed is left to the JIT: it had other parameters when it was recorded",
        "01-script.inner is left to the JIT: importing",
        "not_installed.kernels.far is left to the JIT",
    ):
        assert words in output
    assert stored(tmp_path / "out put", "fast", tmp_path / "out put", tmp_path) == "7.0\n"
    assert "01_script.put/1/sm_90" in run(*TRITON_AOT, "inspect", tmp_path / "out put").stdout

    before = (tmp_path / "out put/fast.abi3.so").read_bytes()
    strict = run(*command, "--strict", "--include", "*.put", cwd=tmp_path, check=False)
    assert strict.returncode == 1 and "01-script.put: cannot build" in strict.stdout
    assert (tmp_path / "out put/fast.abi3.so").read_bytes() == before


FACTORIES = """\
import abc, functools, triton, triton.language as tl

class Forward:
    @staticmethod
    @triton.jit
    def kernel(out):
        tl.store(out, 1)

class Backward(abc.ABC):
    @staticmethod
    @triton.jit
    def kernel(out, n=2):
        tl.store(out, n)

@triton.jit
def doubled(x):
    return 2 * x

@functools.cache
def make(value, apply=doubled, *, kinds=(tl.float16,)):
    value = tl.constexpr(value)
    kinds = kinds or (tl.float32,)
    kind = kinds[0]
    @triton.jit
    def kernel(out):
        tl.store(out, apply(tl.full((), value, kind)))
    return kernel

TABLE = {"a": make(3), 1.5: make(4)}
lazy = None

def prepare():
    global lazy
    @triton.jit
    def defined_late(out):
        tl.store(out, 12)
    lazy = defined_late

def logging(path, limit):
    open(path, "a").write("once")
    @triton.jit
    def logged(out):
        pass
    return logged

def shifting(n):
    n += 1
    @triton.jit
    def shifted(out):
        pass
    return shifted

def launch(out):
    prepare()
    for kernel in (Forward.kernel, Backward.kernel, *TABLE.values(), make(5), lazy):
        kernel[(1,)](out)
        yield out

def main():
    @triton.jit
    def launched_at_once(out):
        pass
    open("main ran", "a").write("once")
    launched_at_once[(1,)](OUT)
"""
RECORD_FACTORIES = """
import factories, os, torch
factories.OUT = torch.zeros(1, device="cuda")
list(factories.launch(factories.OUT))
factories.main()
factories.logging(os.path.abspath("log"), float("inf"))[(1,)](factories.OUT)
factories.shifting(1)[(1,)](factories.OUT)
"""
SERVE_FACTORIES = """
import sys; sys.path[:0] = sys.argv[1:]
import factories, fast, host
from support.device import Device
fast.aot_serve(on_miss="error")
gpu = Device()
gpu.use(0)
print(*(int(out.get()[0]) for out in factories.launch(host.output(gpu, 1))))
"""


def test_namesakes_and_kernels_that_a_function_makes(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "factories.py").write_text(FACTORIES.replace('"main ran"', repr(str(tmp_path / "main ran"))))
    run(*TRITON_AOT, "record", "--arch=90", "-o", "k.json", "--", sys.executable, "-c", RECORD_FACTORIES, cwd=tmp_path)
    found = {each.get("found_as") for each in json.loads((tmp_path / "k.json").read_text())["kernels"]}
    made = "make(tl.constexpr(5), doubled, kinds=(tl.float16, ))"
    logging = f"logging('{tmp_path}/log', float('inf'))"
    assert found == {None, "Backward.kernel", "TABLE['a']", "TABLE[#1]", made, "prepare()", logging, "shifting(2)"}
    output = run(*TRITON_AOT, "build", "--profile", "k.json", "--name", "fast", "-o", ".", cwd=tmp_path).stdout
    assert output.count("left to the JIT") == 3 and "factories.launched_at_once is left to the JIT" in output
    assert "more than a build may do again (it writes to" in output and "changes its parameter 'n'" in output
    assert (tmp_path / "main ran").read_text() == (tmp_path / "log").read_text() == "once"
    command = [sys.executable, "-W", "ignore", "-c", SERVE_FACTORIES, REPOSITORY / "tests", SAMPLES, tmp_path]
    assert Project(tmp_path, tmp_path).emulate(*command).stdout == "1 2 6 8 10 12\n"


@pytest.mark.parametrize(
    ("found_as", "words"),
    [
        ("open('made', 'w')", "defines no kernel 'inner'"),
        ("make(open('made', 'w'))", "ValueError"),
        ("make(()", "SyntaxError"),
    ],
)
def test_a_profile_has_only_a_maker_of_kernels_called(tmp_path, found_as, words):
    (tmp_path / "01-script.py").write_text(f"from io import open\n{SCRIPT}")
    (tmp_path / "k.json").write_text(profile(kernel("inner", ["out"], "*fp32:16") | {"found_as": found_as}))
    command = [*TRITON_AOT, "build", "--strict", "--profile", "k.json", "--name", "fast", "-o", "."]
    result = run(*command, cwd=tmp_path, check=False)
    assert result.returncode == 1 and words in result.stdout and "record again" in result.stdout


@pytest.mark.slow
def test_setuptools(tmp_path):
    setup = """\
        from setuptools import Extension, setup
        from triton_aot_build import RecordedKernels
        from triton_aot_build.setuptools import _extend_build_ext, link_kernels
        from setuptools.dist import Distribution

        class WithOurHook(Distribution):  # whether or not this checkout is installed
            def run_commands(self):
                _extend_build_ext(self)
                super().run_commands()

        kernels = link_kernels(Extension("demo._fast", []), RecordedKernels("all", profile="k.json"), archs="90")
        setup(name="demo", packages=["demo"], ext_modules=[kernels], distclass=WithOurHook)
    """
    project = Project(tmp_path, tmp_path / "build")
    for name, text in {
        "setup.py": setup,
        "demo/__init__.py": "",
        "01-script.py": SCRIPT,
        "k.json": profile(PUT),
    }.items():
        project.write(name, text)
    run(sys.executable, "setup.py", "build", "--build-lib", "lib", cwd=tmp_path)
    assert {"_fast.abi3.so", "_fast.pyi"} <= {path.name for path in (tmp_path / "lib/demo").iterdir()}
    assert stored(project.build_dir, "demo._fast", tmp_path / "lib", tmp_path) == "7.0\n"


def test_the_command_refuses_a_file_as_its_output(tmp_path):
    (tmp_path / "fast.so").write_text("an earlier build")
    command = [*TRITON_AOT, "build", "--profile", "k.json", "--name", "fast", "-o", "fast.so"]
    assert "-o names the file 'fast.so'" in run(*command, cwd=tmp_path, check=False).stdout


def test_only_a_python_module_can_hold_them(tmp_path):
    body = "triton_add_recorded_kernels(all PROFILE k.json)\ntriton_link_kernels(ops KERNELS all ARCHS 90)"
    output = new_project(tmp_path, body, {"k.json": profile(PUT)}).configure(check=False).stdout
    assert "Add PYTHON_MODULE" in " ".join(output.split())


def declared(folder, text, archs="90", **keywords):
    (folder / "k.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    return declare_recorded(RecordedKernels("all", **{"profile": "k.json"} | keywords), folder, parse_archs(archs))


@pytest.mark.quick
def test_calls_that_differ_only_in_hints_are_one_declaration(tmp_path):
    put = kernel("put", ["out", "n"], "*fp32:16, i32:1", "*fp32, i32:16", "*fp16:16, i32")
    put["archs"] += kernel("put", [], "*fp16, i32", "*bf16, i32", arch="80")["archs"]
    found = declared(tmp_path, profile(put), archs="80 90 100")
    assert {str(each.signatures[0].positional[0]): [arch.name for arch in each.archs] for each in found} == {
        "*fp16": ["80", "90", "100"],
        "*bf16": ["80", "100"],  # a card with no record gets the calls of all
        "*fp32": ["90", "100"],
    }


@pytest.mark.quick
def test_globs_and_a_file_in_utf_16(tmp_path):
    found = declared(tmp_path, MIXED.encode("utf-16"), include="01-*", exclude=["*.inner", "*.ch?nged"])
    assert {each.label for each in found} == {"01-script.put"}


@pytest.mark.quick
@pytest.mark.parametrize(
    ("text", "keywords", "words"),
    [
        (MIXED, {"profile": None}, "PROFILE is missing"),
        (MIXED, {"profile": "j.json"}, "there is no file"),
        (MIXED, {"include": "put"}, r"INCLUDE 'put' matches no kernel[\s\S]*'\*\.put'"),
        (MIXED, {"exclude": "*"}, "EXCLUDE leaves no kernel"),
        (MIXED, {"python_path": "nowhere"}, "PYTHON_PATH: there is no folder"),
        (MIXED[:200], {}, "it is not JSON"),
        (profile(), {}, "has no kernels"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_mistakes(tmp_path, text, keywords, words):
    with pytest.raises(BuildError, match=r"^triton_add_recorded_kernels\(all\): .*" + words):
        declared(tmp_path, text, **keywords)
