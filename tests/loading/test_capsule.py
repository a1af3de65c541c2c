"""A capsule compiles and runs as the original does, and changes only when the kernel's meaning may."""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import triton
import triton.language as tl
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource

from triton_aot_build.capsule import restore
from triton_aot_build.loading import load_kernels
from triton_aot_build.loading.child import run_in_child
from triton_aot_build.model.facts import LoadRequest
from triton_aot_build.model.jobs import Job
from triton_aot_build.spec.archs import Arch
from triton_aot_build.spec.signature import parse_entry
from triton_aot_build.support import records
from triton_aot_build.support.errors import BuildError
from triton_aot_build.triton_api import standin

SAMPLES = Path(__file__).parent / "kernels"
KERNELS = (
    *("through_modules", "through_closures", "through_objects", "through_an_aggregate"),
    *("with_flags", "global_until_assigned", "by_target", "in_gluon"),
)
STORE = "@triton.jit\ndef kernel(out, BLOCK: tl.constexpr):\n    tl.store(out, {})\n"


def load_library(folder=SAMPLES):
    source = str(folder / "library" / "kernels.py")
    found = load_kernels([LoadRequest(name, name, source, "", (Arch("90"),)) for name in KERNELS])
    return {name: by_arch["90"].capsule for name, by_arch in zip(KERNELS, found, strict=True)}


def compiled(get_kernel, stage, arch="90", line_info=False):
    """One stage's text or bytes, or the compiler's error, from a process and a cache of its own."""

    def work():
        standin.set_target(Arch(arch))
        kernel = get_kernel()
        kind = GluonASTSource if kernel.is_gluon() else triton.compiler.ASTSource
        with tempfile.TemporaryDirectory() as cache:
            os.environ.update(TRITON_CACHE_DIR=cache, TRITON_DISABLE_LINE_INFO=str(int(not line_info)))
            source = kind(kernel, {"out": "*fp32", "BLOCK": "constexpr"}, {"BLOCK": 128})
            try:
                return triton.compile(source, target=standin.gpu_target(Arch(arch))).asm[stage]
            except triton.CompilationError as error:
                return str(error)

    triton.runtime.cache.triton_key()  # slow, so not once a child
    return run_in_child(work, "the test's kernel")


def original(name):
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(SAMPLES))
    return getattr(importlib.import_module("library.kernels"), name)


@pytest.fixture(scope="module")
def capsules():
    return load_library()


@pytest.mark.parametrize("name", KERNELS)
def test_cubin_is_the_originals(capsules, name):
    expected = compiled(lambda: original(name), "cubin")
    assert expected[:4] == b"\x7fELF"
    assert compiled(lambda: restore(capsules[name]).kernel, "cubin") == expected


def test_line_info_is_the_originals(capsules):
    expected = compiled(lambda: original("through_closures"), "ttir", line_info=True)
    assert 'helpers.py":' in expected
    assert compiled(lambda: restore(capsules["through_closures"]).kernel, "ttir", line_info=True) == expected


def test_each_target_takes_its_own_branch(capsules):
    for arch in ("80", "90"):
        assert f"constant {arch[0]}.0" in compiled(lambda: restore(capsules["by_target"]).kernel, "ttir", arch)


def test_only_what_a_kernel_reaches_is_in_its_capsule(capsules, tmp_path):
    shutil.copytree(SAMPLES / "library", tmp_path / "library")
    for name, old, new in [
        ("constants.py", "constexpr(99)", "constexpr(98)"),
        ("constants.py", "return a_module_that_is_not_installed", "return 0"),
        ("kernels.py", "import triton\n", "\n\n\nimport triton\n"),
        ("kernels.py", "* 10", "* 11"),
        ("constants.py", "constexpr(3.0)", "constexpr(4.0)"),
    ]:
        file = tmp_path / "library" / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
    edited = load_library(tmp_path)
    changed = [name for name in KERNELS if edited[name].code != capsules[name].code]
    assert changed == ["through_modules", "through_closures"]


def test_code_does_not_depend_on_the_hash_seed(project):
    project.write(
        "kernels.py",
        """
        NAMES = tl.constexpr(frozenset("abcdefgh"))
        @triton.jit
        def kernel(out):
            tl.store(out, "a" in NAMES)
        """,
    )
    script = (
        "from triton_aot_build import loading\nfrom triton_aot_build.model import facts\n"
        f"request = facts.LoadRequest('k', 'kernel', {str(project.file)!r}, '', (facts.Arch('90'),))\n"
        "print(loading.load_kernels([request])[0]['90'].capsule.code)"
    )
    env = {**os.environ, "PYTHONHASHSEED": "1"}
    output = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
    assert output.stdout.strip() == project.load().capsule.code


INTERPRET = """
import sys, numpy, triton.language as tl
from triton.runtime.interpreter import TensorHandle
from triton_aot_build import capsule
from triton_aot_build.model import facts
from triton_aot_build.support import records
from triton_aot_build.triton_api import standin
from triton_aot_build.spec.archs import Arch

standin.set_target(Arch("90"))
for line in sys.stdin:
    data = numpy.full(4, 2, numpy.float32)
    kind = tl.pointer_type(tl.float32)
    pointer = tl.tensor(TensorHandle(numpy.array([data.ctypes.data], numpy.uint64), kind), kind)
    capsule.restore(records.loads(facts.Capsule, line), interpret=True).kernel[(1,)](pointer, 4)
    print(data[0])
print("library" in sys.modules)
"""


def test_the_interpreter_runs_capsules_whose_files_are_gone(tmp_path):
    pytest.importorskip("numpy")
    shutil.copytree(SAMPLES / "library", tmp_path / "library")
    capsules = load_library(tmp_path)
    shutil.rmtree(tmp_path / "library")
    names = ("through_modules", "through_closures", "through_objects", "with_flags", "by_target")
    run = subprocess.run(
        [sys.executable, "-c", INTERPRET],
        input="\n".join(records.dumps(capsules[name]) for name in names),
        env={**os.environ, "TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
    )
    assert run.stdout.split() == ["40.0", "43.0", "121.0", "3.0", "90.0", "False"], run.stderr


def test_constants_from_their_spelling(project):
    restored = restore(project.load("SIZES = [1, 2]\n" + STORE.format(1), named=("SIZES",)).capsule)
    assert restored.constant("(tl.bfloat16, ('False', False), -0.5)") == (tl.bfloat16, ("False", False), -0.5)
    assert restored.constant("@SIZES") == [1, 2]
    blocked = gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0])
    text = "SliceLayout(0, parent=BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0]))"
    assert restored.constant(text) == gl.SliceLayout(0, blocked)
    with pytest.raises(BuildError, match="Did you mean 'BlockedLayout'"):
        restored.constant("BlockLayout([1])")
    with pytest.raises(BuildError, match="Gluon refuses"):
        restored.constant("BlockedLayout([1])")


def test_a_patch_to_triton_reaches_the_kernel_and_nothing_else(project):
    patch = "@triton.jit\ndef seven():\n    return 7\ntl.math.seven = seven\n"
    capsule = project.load(patch + STORE.format("tl.math.seven()")).capsule
    assert "constant 7.0" in compiled(lambda: restore(capsule).kernel, "ttir")
    restore(capsule)
    assert not hasattr(tl.math, "seven")


def test_a_module_passed_as_a_value(project):
    project.write("numbers_.py", "A = tl.constexpr(6)\nB = tl.constexpr(2)\n")
    capsule = project.load("import numbers_\n" + STORE.format("getattr(numbers_, 'A')")).capsule
    assert "constant 6.0" in compiled(lambda: restore(capsule).kernel, "ttir")


def test_settings_made_at_import_apply_to_that_kernel_alone(project):
    text = "N = 5\n" + STORE.format("N")
    plain = project.load(text).capsule
    lenient = project.load("import os\nos.environ['TRITON_ALLOW_NON_CONSTEXPR_GLOBALS'] = '1'\n" + text).capsule
    assert "constant 5.0" in compiled(lambda: restore(lenient).kernel, "ttir")
    assert "Cannot access global" in compiled(lambda: [restore(c).kernel for c in (lenient, plain)][1], "ttir")


def test_an_annotation_from_torch_needs_no_torch(project):
    text = "import torch\n" + STORE.format(4).replace("(out,", "(out: torch.Tensor,", 1)
    capsule = project.load(text, mock_imports=("torch",)).capsule
    assert "constant 4.0" in compiled(lambda: restore(capsule).kernel, "ttir")


def test_what_cannot_be_copied_is_named(project):
    message = project.error("import threading\nLOCK = tl.constexpr(threading.Lock())\n" + STORE.format("LOCK"))
    assert "'LOCK' in kernel (kernels.py:5) holds a lock that cannot be copied" in message


def test_an_import_at_compile_time_is_refused(project):
    function = "@triton.constexpr_function\ndef size():\n    from sizes import N\n    return N\n"
    message = project.error(function + STORE.format("size()"))
    assert "imports 'sizes' (kernels.py:4)" in message
    assert "Move that import to the top" in message


def test_code_that_runs_at_compile_time_sees_the_imports_environment(project, monkeypatch):
    function = "import os\n@triton.constexpr_function\ndef gain():\n    return {}\n" + STORE.format("gain()")
    with monkeypatch.context() as importing:
        importing.setenv("DEMO_GAIN", "5")
        named = project.load(function.format("int(os.environ['DEMO_GAIN']) + ('DEMO_MORE' in os.environ)")).capsule
        computed = project.load(function.format("'demo_gain'.upper() in os.environ")).capsule
    monkeypatch.setenv("DEMO_MORE", "1")
    assert "constant 5.0" in compiled(lambda: restore(named).kernel, "ttir")
    with pytest.raises(RuntimeError, match=r"DEMO_GAIN.* a computed name"):
        restore(computed).kernel.fn.__globals__["gain"]()
    assert "globals() is called in gain (kernels.py:4)" in project.error(function.format("globals().get('N', 1)"))


def test_what_triton_refuses_once_a_worker_refuses_every_time(project):
    functions = "def size():\n    return 4\n@triton.constexpr_function\ndef gain():\n    return size()\n"
    capsule = project.load(functions + STORE.format("gain()")).capsule
    job = Job("binary", capsule, Arch("90"), {"out": parse_entry("*fp32"), "BLOCK": parse_entry("4")}, {}, "kernel")

    def twice():
        from triton_aot_build.compiler.backend import run_job

        return [str(run_job(job).outcome.failure) for _ in range(2)]

    assert ["Unsupported function" in each for each in run_in_child(twice, "the test's jobs")] == [True, True]


def test_objects_behave_as_their_originals():
    questions = {
        "level": (lambda v: v + 1, 3),
        "access": (lambda v: v.value, 3),
        "shape": (lambda v: (v.columns, v.name), (8, "WIDE")),
        "size": (lambda v: (v == type(v)(3), repr(v)), (True, "Size(rows=3)")),
        "scaled": (lambda v: (v.scaled, type(v)().scaled), (14, 7)),
        "private": (lambda v: v._read(), 4),
        "Single": (lambda v: (v.ONE.factor, isinstance(v.ONE, v)), (7, True)),
        "factorial": (lambda v: v(4), 24),
        "increment": (lambda v: v(2), 3),
        "pattern": (lambda v: v.match("aab")[0], "aa"),
        "lowest": (repr, "-inf"),
        "ordered": (list, ["b", "a"]),
        "pointer": (lambda v: v.element_ty is tl.float16, True),
        "block": (lambda v: v.numel, 4),
        "nan_rule": (lambda v: v == tl.PropagateNan.ALL, True),
    }
    request = LoadRequest("k", "kernel", str(SAMPLES / "objects.py"), "", (Arch("90"),), named=tuple(questions))
    restored = restore(load_kernels([request])[0]["90"].capsule)
    for name, (ask, expected) in questions.items():
        assert ask(restored.constant(f"@{name}")) == expected, name
