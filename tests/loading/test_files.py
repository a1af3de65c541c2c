"""Finding and importing kernel files, well-behaved or not."""

import os
import py_compile
import sys
from importlib.util import spec_from_file_location

import pytest

from triton_aot_build.capsule import restore
from triton_aot_build.loading import load_kernels
from triton_aot_build.loading.importer import input_behind
from triton_aot_build.model.facts import LoadRequest, Parameter
from triton_aot_build.spec.archs import Arch

KERNEL = "@triton.jit\ndef kernel(out, N: tl.constexpr = 1):\n    tl.store(out, N)\n"


def with_default(expression):
    return KERNEL.replace("= 1", f"= {expression}")


def default_of(facts):
    return facts.parameters[1].default


def test_parameters_and_alias(project):
    facts = project.load(
        '''
        @triton.jit(do_not_specialize=["n"], do_not_specialize_on_alignment=[2], debug=True)
        def real(x: tl.const, n: tl.int64, y: "*fp16", T: tl.constexpr = tl.float16, s=-0.5):
            """First.

            Second.
            """
        alias = real
        ''',
        kernel="alias",
    )
    assert (facts.python_name, facts.file, facts.line) == ("real", str(project.file), 3)
    assert (facts.doc, facts.options) == ("First.\n\nSecond.", {"debug": "True"})
    assert (facts.configs, facts.tune_key, facts.hooks, facts.notices) == ((), None, (), ())
    assert facts.parameters == (
        Parameter("x", False, "", True, None, True, True),
        Parameter("n", False, "i64", False, None, False, False),
        Parameter("y", False, "*fp16", False, None, True, False),
        Parameter("T", True, "", False, "tl.float16", True, True),
        Parameter("s", False, "", False, "-0.5", True, True),
    )


def test_postponed_annotations(project):
    project.file.write_text("from __future__ import annotations\nimport triton\n" + KERNEL)
    assert project.load().parameters[1].constexpr


@pytest.mark.parametrize("with_init", [True, False])
def test_relative_imports(project, with_init):
    if with_init:
        project.write("package/__init__.py", "")
    sizes = project.write("package/sizes.py", "N = 12\n")
    source = project.write("package/ops/kernels.py", "from ..sizes import N\n" + with_default("N"))
    by_source = project.load(source=str(source))
    by_module = project.load(source="", module="package.ops.kernels", python_path=(str(project.folder),))
    assert default_of(by_source) == "12"
    assert str(sizes) in by_source.imports
    assert by_source == by_module
    assert not list(project.folder.rglob("__pycache__"))


def test_a_package_may_import_the_extension_that_is_being_built(project):
    project.write("package/__init__.py", "from ._core import add\nN = 3\n")
    source = project.write("package/kernels.py", "from . import N\n" + with_default("N"))
    assert default_of(project.load(source=str(source))) == "3"
    project.write("package/kernels.py", "from . import add\n" + with_default("add"))
    assert "No module named 'package._core' (see package/__init__.py:2)" in project.error(source=str(source))


@pytest.mark.parametrize("name", ["01-vector.add.py", "random.py", "triton.py", "pytest.py", "ядро #$'.py"])
def test_file_names(project, name):
    source = project.write(f"a folder/{name}", with_default("4"))
    assert default_of(project.load(source=str(source))) == "4"


def test_files_of_one_name_and_files_of_one_package_are_kept_apart(project):
    project.write("package/__init__.py", "seen = []\n")
    count = "from . import seen\nseen.append(1)\n" + with_default("len(seen)")
    files = [project.write(f"{n}/kernels.py", with_default(n)) for n in (5, 6)]
    files += [project.write(f"package/{name}.py", count) for name in "ab"]
    found = load_kernels([LoadRequest("k", "kernel", str(file), "", (Arch("90"),)) for file in files])
    assert [default_of(by_arch["90"]) for by_arch in found] == ["5", "6", "1", "1"]


def test_text_as_editors_save_it(project):
    text = "import triton, triton.language as tl\n" + with_default("'é'").replace("    ", "\t")
    project.file.write_text(text, encoding="utf-8")
    plain = project.load()
    assert default_of(plain) == "'é'"
    project.file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert project.load() == plain


def test_an_edit_of_the_same_size_and_time_is_seen(project):
    import py_compile

    sizes = project.write("sizes.py", "N = 1\n")
    py_compile.compile(str(sizes))
    stamp = sizes.stat().st_mtime_ns
    project.write("sizes.py", "N = 2\n")
    os.utime(sizes, ns=(stamp, stamp))
    assert default_of(project.load("from sizes import N\n" + with_default("N"))) == "2"


def test_sources_include_the_file_of_a_constant(project):
    sizes = project.write("sizes.py", "N = tl.constexpr(2)\n")
    assert project.load("from sizes import N\n" + with_default("N")).sources == (
        str(project.file),
        str(sizes),
    )


def test_imports_include_a_module_that_is_loaded_by_path_from_its_pyc(project):
    sizes = project.write("settings/sizes.py", "N = 5\n")
    py_compile.compile(str(sizes))
    read = f"import importlib.util as u\ns = u.spec_from_file_location('s', {str(sizes)!r})\n"
    facts = project.load(read + "m = u.module_from_spec(s)\ns.loader.exec_module(m)\nN = m.N\n" + with_default("N"))
    assert facts.imports == (str(project.file), str(sizes))


def test_imports_include_what_a_heuristic_reads(project):
    (table := project.folder / "limit.txt").write_text("9")
    module = project.write("limits.py", "MORE = 1\n")
    read = f"def limit():\n    import limits\n    return int(open({str(table)!r}).read()) + limits.MORE\n"
    facts = project.load(read + "@triton.heuristics({'N': lambda a: a['out'] > limit()})\n" + KERNEL)
    assert facts.heuristics[0].expression == "out > 10"
    assert {str(table), str(module)} <= set(facts.imports)


def test_a_project_may_be_in_a_system_folder():
    ours, systems = ["/usr/src/app/sizes.json", "/dev/shm/app/sizes.json"], ["/usr/share/zoneinfo/UTC", "/dev/stdin"]
    assert list(filter(input_behind, ours + systems)) == ours


def test_imports_include_data_files(project):
    (project.folder / "size.txt").write_text("9")
    unrelated = project.write("unrelated.py", "")
    read = "import json, pathlib, unrelated\nN = int(pathlib.Path(__file__).with_name('size.txt').read_text())\n"
    facts = project.load(read + with_default("N"))
    assert facts.sources == (str(project.file),)
    assert facts.imports == (str(project.file), str(project.folder / "size.txt"), str(unrelated))


@pytest.mark.parametrize(
    ("value", "defaults", "loads"),
    [("1", ["1", "1"], 1), ("triton.runtime.driver.active.get_current_target().arch", ["80", "90"], 2)],
)
def test_a_file_is_loaded_again_only_if_it_asks_for_the_target(project, capfd, value, defaults, loads):
    found = project.load_archs("print('loading')\n" + with_default(value))
    assert [default_of(facts) for facts in found.values()] == defaults
    assert capfd.readouterr().out.count("loading") == loads


def test_what_a_file_does_to_its_process_stays_there(project):
    before = os.getcwd()
    text = "import os, sys\nos.chdir('/')\nos.environ['TRITON_INTERPRET'] = '1'\nsys.stdout.close()\n"
    assert default_of(project.load(text + KERNEL + "if __name__ == '__main__':\n    1 / 0\n")) == "1"
    assert os.getcwd() == before


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("import sys; sys.exit(3)", "kernels.py:2 exits the program, with 3"),
        ("import os; os._exit(0)", "kernels.py:2 exits the program, with 0"),
        ("import os; os.abort()", "crashed (Aborted) at kernels.py:2"),
        ("import posix; posix._exit(0)", "ended the process with status 0"),
        ("input()", "raised EOFError"),
        ("def f(:", "kernels.py:2: invalid syntax"),
        ("import not_installed", "kernels.py:2 imports 'not_installed', which is not installed"),
        ("import not_installed", "MOCK_IMPORTS not_installed"),
    ],
)
def test_a_file_that_does_not_finish(project, line, expected):
    assert expected in project.error(f"{line}\n{KERNEL}")


def test_a_hang_names_its_line(project, monkeypatch):
    monkeypatch.setenv("TRITON_AOT_TIMEOUT", "0.5")
    source = project.write("é.py", "import time\ndef wait():\n    time.sleep(60)\nwait()\n" + KERNEL)
    assert "still running after 0.5 s at é.py:4" in project.error(source=str(source))
    monkeypatch.setenv("TRITON_AOT_TIMEOUT", "soon")
    assert "TRITON_AOT_TIMEOUT is 'soon'" in project.error(KERNEL)


def test_a_traceback_has_only_the_users_frames(project):
    project.write("sizes.py", "def size():\n    return 1 // 0\nN = size()\n")
    message = project.error("import sizes\n" + KERNEL)
    assert "raised ZeroDivisionError: integer division or modulo by zero (sizes.py:3)" in message
    frames = [line.split(",")[0].strip() for line in message.splitlines() if "File " in line]
    assert frames == ['File "kernels.py"', 'File "sizes.py"', 'File "sizes.py"']


def test_wrong_names(project):
    project.write("kernels.py", KERNEL + "def launch():\n    kernel[(1,)](0)\nSIZE = 1\n")
    assert "has no kernel 'kernal'.\n  Did you mean 'kernel'?" in project.error(kernel="kernal")
    assert "'launch' (kernels.py:5) is a function, not a @triton.jit kernel" in project.error(kernel="launch")
    assert "Did you mean 'SIZE'?" in project.error(named=("SIZ",))
    assert "Did you mean 'kernels.py'?" in project.error(source=str(project.folder / "kernel.py"))
    message = project.error(source="", module="kernelz", python_path=(str(project.folder),))
    assert "no module named 'kernelz'.\n  Did you mean 'kernels'?" in message
    assert "cannot mock 'triton'" in project.error(mock_imports=("triton",))


def test_one_of_tritons_drivers_is_active(project):
    active = "[name for name, b in triton.backends.backends.items() if b.driver.is_active()]"
    found = project.load_archs(f"ACTIVE = tuple({active})\n" + with_default("ACTIVE"), ("90", "gfx942"))
    assert [default_of(facts) for facts in found.values()] == ["('nvidia',)", "('amd',)"]


def test_a_kernel_inside_a_class(project):
    text = "class Ops:\n    @staticmethod\n    @triton.jit\n    def run(out):\n        tl.store(out, 1)\n"
    assert restore(project.load(text, kernel="Ops.run").capsule).kernel.__qualname__ == "Ops.run"


def test_an_editable_install_of_another_checkout_gives_no_module_and_starts_no_build(project, monkeypatch):
    class Redirecting:  # as scikit-build-core's does
        rebuild_flag = True

        def find_spec(self, name, path, target=None):
            if name in ("pack.sizes", "pack.extension"):
                assert not self.rebuild_flag
                return spec_from_file_location(name, project.folder / "other/sizes.py")

    monkeypatch.setattr(sys, "meta_path", [Redirecting(), *sys.meta_path])
    project.write("other/sizes.py", "BLOCK = 1")
    project.write("pack/__init__.py", "")
    project.write("pack/sizes.py", "BLOCK = 2")
    kernel = "@triton.jit\ndef kernel(B: tl.constexpr = (sizes.BLOCK, extension.BLOCK)):\n    pass"
    file = project.write("pack/kernels.py", f"from . import sizes, extension\n{kernel}")
    assert project.load(source=str(file)).parameters[0].default == "(2, 1)"
