"""A new build folder takes what it can from the cache, and always gets what a build without the cache would."""

import ast
import itertools
import json
import random
import shutil
import site
import sys

import pytest
from scaling.harness import FILL, GENERATORS, HEAD, copy_package, replace_in
from support.projects import REPOSITORY, TRITON_AOT, UNOPTIMISED, new_project, run

from triton_aot_build.steps import file_clock
from triton_aot_build.steps.neighbours import Neighbours
from triton_aot_build.steps.self_contained import STANDARD_MODULES, looks_outside

BODY = """
    triton_add_kernel(fill SOURCE kernels.py PYTHON_PATH common SIGNATURE "*i32:16" GRID 1 ${MORE})
    triton_link_kernels(ops KERNELS fill ARCHS 90)
"""
STORES_VALUE = """
@triton.jit
def fill(out, STORED: tl.constexpr = VALUE):
    tl.store(out, STORED)
"""
ADDS_UP = f"{HEAD}import os, settings\nVALUE = settings.VALUE + int(os.getenv('ADDED', 0))\n{STORES_VALUE}"
CALLS = [{"arch": "90", "calls": [{"signature": "*i32:16, 7"}]}]
RECORD = {"name": "fill", "module": "kernels", "parameters": ["out", "VALUE"], "archs": CALLS}
PROFILE = json.dumps({"format_version": 1, "kernels": [RECORD]})


class Folders:
    """One project and one cache. Each build is in a new folder, inside the source folder as people have it."""

    def __init__(self, root, tools, files, body=BODY):
        self.project, self.cache, self._numbers = new_project(root, body, files), root / "cache", itertools.count()
        self.cmake_dir, self.env = tools.cmake_dir, tools.env | {"TRITON_AOT_CACHE_DIR": self.cache}

    def configure(self, *arguments, generator="Ninja", **env):
        self.project.build_dir = self.project.source / f"build é{next(self._numbers)}"
        ours = f"-DTritonAOT_DIR={self.cmake_dir}", "-DCMAKE_C_COMPILER_FORCED=ON", "-DTRITON_AOT_JOBS=2"
        self.said = self.project.configure(*ours, *arguments, generator=generator, env=self.env | env).stdout
        return self

    def build(self, target="ops_triton_ops", **env):
        self.printed = self.project.build("--target", target, env=self.env | env).stdout
        return self

    def value(self):
        return int(self.project.kernel("fill").builds[0].cases[0].instances[0].constants["STORED"])

    def work(self):
        """Which of the slow steps this folder has run."""
        folder = self.project.folder()
        return {step for step, trace in {"import": "started", "plan": "results"}.items() if (folder / trace).exists()}


@pytest.fixture
def folders(tmp_path, tools):
    return Folders(tmp_path, tools, {"kernels.py": ADDS_UP, "common/settings.py": "VALUE = 100"})


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_new_folder_is_as_good_as_the_first(folders, generator):
    def files():
        folder = folders.project.folder()
        paths = [*folder.glob("include/*"), *folder.glob("capsules/*"), *folder.glob("runtime/*.c")]
        paths += [folder / name for name in ("manifest.json", "images.bin", "runtime.c", "library.json")]
        return {path.name: path.read_bytes() for path in [*paths, folders.project.build_dir / "libops.so"]}

    folders.configure(generator=generator).build("ops")
    assert folders.work() == {"import", "plan"}
    first, first_folder = files(), folders.project.build_dir
    shutil.rmtree(first_folder)  # nothing may still lead there

    folders.configure(generator=generator).build("ops")
    assert folders.work() == set() and files() == first
    assert "ops_fill: 1 variant for sm_90" in folders.printed
    assert "kernels.py" in run(*TRITON_AOT, "inspect", folders.project.build_dir).stdout
    assert "Triton kernels" not in folders.build("ops").printed
    (folders.project.source / "CMakeLists.txt").touch()
    assert "Compiling Triton" not in folders.build("ops").printed and folders.work() == set()

    replace_in(folders.project.source / "common/settings.py", "100", "101")
    assert folders.build("ops").value() == 101 and files()["libops.so"] != first["libops.so"]


def test_an_edit_between_configuring_and_building(folders):
    folders.configure().build()
    assert not any(folders.configure().project.build_dir.rglob("import-*.json"))
    replace_in(folders.project.source / "common/settings.py", "100", "200")
    assert folders.build(ADDED="5").value() == 200


def test_what_makes_a_new_folder_import_again(folders, tmp_path):
    def value_after(expected_work, **env):
        folders.configure(**env).build()
        assert folders.work() == expected_work
        return folders.value()

    everything = {"import", "plan"}
    assert value_after(everything) == value_after(set(), UNREAD="1") == 100
    assert value_after(everything, ADDED="7") == value_after(set(), ADDED="7") == 107
    assert value_after(everything) == 100
    replace_in(folders.project.source / "common/settings.py", "100", "200")
    assert value_after(everything) == 200
    for name in ("notes.txt", ".kernels.py.swp", "build/log", "settings/h100.json"):
        folders.project.write(name, "")
    assert value_after(set()) == 200
    folders.project.write("settings/__init__.py", "VALUE = 300")  # it hides the other
    assert value_after(everything) == 300

    # The import gives the same again, so the rest is still taken from the cache.
    installed = tmp_path / "site-packages"
    installed.mkdir()
    assert value_after({"import"}, PYTHONPATH=installed) == value_after(set(), PYTHONPATH=installed)
    (installed / "torch-9.dist-info").mkdir()
    assert value_after({"import"}, PYTHONPATH=installed) == 300
    assert value_after({"import"}, PYTHONPATH=installed, TORCH_SOMETHING="1") == 300

    folders.cmake_dir = copy_package(tmp_path / "release")
    replace_in(tmp_path / "release/triton_aot_build/codegen/templates/kernels.c.j2", "Edits will", "Changes will")
    value_after(everything, PYTHONPATH=installed, TORCH_SOMETHING="1")
    assert "Changes will" in (folders.project.folder() / "kernels.c").read_text()


def test_going_back_to_an_earlier_version_of_a_source(folders):
    for added, work in (("1", {"import", "plan"}), ("2", {"import", "plan"}), ("1", {"plan"})):
        folders.project.write("kernels.py", ADDS_UP.replace("'ADDED', 0", f"'ADDED', {added}"))
        assert folders.configure().build().value() == 100 + int(added) and folders.work() == work


def test_a_cleaned_folder_keeps_its_variables(folders):
    cleaned = folders.configure(ADDED="7").build().project.build_dir
    folders.configure().project.build_dir = cleaned
    folders.build("clean")
    (folders.project.source / "CMakeLists.txt").touch()
    assert folders.build().value() == 107


def test_an_editable_install_that_is_pointed_at_another_checkout(tmp_path, tools):
    files = {f"checkout{value}/kernels.py": f"{HEAD}VALUE = {value}\n{STORES_VALUE}" for value in (1, 2)}
    folders = Folders(tmp_path, tools, files, BODY.replace("SOURCE kernels.py PYTHON_PATH common", "MODULE kernels"))
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    (installed,) = tmp_path.glob("venv/lib/*/site-packages")
    (installed / "others.pth").write_text("\n".join(site.getsitepackages()))
    for value in (1, 2):
        (installed / "kernels.pth").write_text(str(folders.project.source / f"checkout{value}"))
        assert folders.configure(f"-DTRITON_AOT_PYTHON={tmp_path}/venv/bin/python").build().value() == value


@pytest.mark.quick
def test_a_module_that_appears_while_the_import_runs(tmp_path):
    def digest_after(*names):
        began = file_clock.now(tmp_path / "started")
        for name in names:
            (tmp_path / name).touch()
        return Neighbours([str(tmp_path / "kernels.py"), "/common/settings.py"], []).digest(loading_began=began)

    assert digest_after("notes.txt", "unrelated.py") and not digest_after("settings.py")


def test_a_file_that_looks_at_the_machine_is_imported_in_every_folder(tmp_path, tools):
    marker = tmp_path / "elsewhere/marker"
    source = f"{HEAD}import os\nVALUE = int(os.path.exists({str(marker)!r}))\n{STORES_VALUE}"
    folders = Folders(tmp_path, tools, {"kernels.py": source, "common/unused.py": ""})
    assert folders.configure().build().value() == 0
    assert folders.configure("--log-level=VERBOSE").build().work() == {"import"}
    assert "kernels.py:4 may look at the machine: os" in folders.said
    marker.mkdir(parents=True)
    assert folders.configure().build().value() == 1


def test_no_value_of_a_variable_reaches_the_cache(folders):
    replace_in(
        folders.project.source / "kernels.py", "import os, settings", "import os, settings\nos.getenv('HF_TOKEN')"
    )
    replace_in(folders.project.source / "common/settings.py", "VALUE", "import os\nos.getenv('PLACE')\nVALUE")
    for secret, work in (({}, set()), ({"HF_TOKEN": "hf_abcdef"}, {"import"})):
        for _ in range(2):
            folders.configure(PLACE="somewhere private", **secret).build()
        assert folders.work() == work
    # A capsule holds the variables that its code names.
    helper = "@triton.constexpr_function\ndef given():\n    return int('HF_TOKEN' in os.environ)\n@triton.jit"
    replace_in(folders.project.source / "kernels.py", "@triton.jit", helper)
    replace_in(folders.project.source / "kernels.py", "out, STORED)", "out, given())")
    assert "hf_abcdef" in (folders.configure(**secret).build().project.folder() / "loaded.json").read_text()
    stored = b"".join(path.read_bytes() for path in folders.cache.glob("entries/*/*"))
    assert b"PLACE" in stored and b"somewhere private" not in stored and b"hf_abcdef" not in stored


def test_warnings_are_given_again(tmp_path, tools):
    tuned = '@triton.autotune([triton.Config({"VALUE": 1}, pre_hook=lambda args: args["out"].zero_())], key=[])\n'
    files = {"kernels.py": FILL.replace("@triton.jit", f"{tuned}@triton.jit"), "common/unused.py": ""}
    folders = Folders(tmp_path, tools, files)
    for _ in range(2):
        assert folders.configure("-DMORE=CONFIGS;VALUE=2").said.count("CONFIGS replaces") == 1
    assert folders.build().work() == {"plan"}


def test_edits_replace_entries_and_damage_is_noticed(folders):
    def entries():
        return [path for path in folders.cache.glob("entries/*/*") if b"triton-aot result" not in path.read_bytes()]

    folders.configure().build("ops")
    count = len(entries())
    replace_in(folders.project.source / "common/settings.py", "100", "200")
    library = (folders.configure().build("ops").project.build_dir / "libops.so").read_bytes()
    assert len(entries()) == count
    for path in entries():
        path.write_bytes(path.read_bytes()[:-1])
    assert (folders.configure().build("ops").project.build_dir / "libops.so").read_bytes() == library
    assert folders.work() == {"import", "plan"}


def test_a_function_is_not_traced_again(tmp_path, tools):
    pytest.importorskip("torch")
    launcher = "import torch\ndef filled(x):\n    out = torch.empty_like(x)\n    fill[(1,)](out, 7)\n    return out\n"
    body = """
        triton_add_function(filled SOURCE kernels.py SIGNATURE "x=i32[n]")
        triton_link_kernels(ops PYTHON_MODULE KERNELS filled ARCHS 90)
    """
    folders = Folders(tmp_path, tools, {"kernels.py": FILL + launcher}, body)
    first = folders.configure().build().project.manifest()
    assert folders.configure().build().project.manifest() == first and folders.work() == set()
    assert "def filled" in (folders.project.folder() / "ops.pyi").read_text()


def test_a_recorded_kernel_that_was_left_out_is_tried_again(tmp_path, tools):
    files = {"profile.json": PROFILE, "kernels.py": f"{FILL}\n1 +"}
    body = """
        triton_add_recorded_kernels(served PROFILE profile.json PYTHON_PATH .)
        triton_link_kernels(ops PYTHON_MODULE KERNELS served ARCHS 90)
    """
    folders = Folders(tmp_path, tools, files, body)

    def served(hook=""):
        folders.configure(f"-DTRITON_AOT_PTXAS={tools.ptxas}").build(WATCH_LOG=tmp_path / "log", WATCH_HOOK=hook)
        return len(folders.project.manifest().recorded)

    assert served() == 0
    folders.project.write("kernels.py", FILL)
    assert served(hook="kill -SEGV $PPID") == 0
    assert served() == 1
    assert served() == 1 and folders.work() == set()


def test_a_build_without_cmake(tmp_path):
    files = {"profile.json": PROFILE, "kernels.py": FILL}
    source = new_project(tmp_path, "", files).source
    env = {"TRITON_AOT_CACHE_DIR": tmp_path / "cache", "CC": f"{UNOPTIMISED} cc"}
    for output in (tmp_path / "first", tmp_path / "second"):
        arguments = "--profile", "profile.json", "--name", "fast", "--python-path", source, "-o", output
        assert "kernels.fill: 1 variant" in run(*TRITON_AOT, "build", *arguments, cwd=source, env=env).stdout
    assert (tmp_path / "first/fast.abi3.so").read_bytes() == (tmp_path / "second/fast.abi3.so").read_bytes()
    assert [path.parts[-4] for path in tmp_path.glob("*/*/*/results")] == ["first"]


OWN_IMPORTS = "import ours.helpers\nfrom . import sibling\nfrom ours import *"
INSIDE = [
    "import triton.language as tl, torch, math",
    "from triton.language.extra import libdevice",
    "from typing import Optional",
    "from os import getenv\nimport sys\nx = sys.version_info >= (3, 11), torch.__version__, model.eval()",
    "if TYPE_CHECKING:\n    from pathlib import Path",
    "from packaging import version",
    "import os\nA, B, C = os.getenv('A'), os.environ.get('B', 1), os.environ['C'] if 'C' in os.environ else 0",
    "if __name__ == '__main__':\n    import argparse\n    open('results')",
    "try:\n    from triton.tools import tensor_descriptor\nexcept ImportError:\n    pass",
    "x = tl.load(pointer)",
]
OUTSIDE = [
    "import time",
    "import subprocess as math",
    "from pathlib import Path",
    "import importlib.metadata",
    "import flash_attn",
    "import os as system",
    "import os.path",
    "from os import getcwd",
    "from ours import os as system",
    "x = ours.os.getcwd()",
    "x = os.environ.copy()",
    "x = os.getenv(os.getcwd())",
    "x = os.environ[open('name').read()]",
    "x = dict(os.environ)",
    "x = __import__('time')",
    "x = eval(text)",
    "x = torch.load('weights')",
    "x = np.fromfile('table')",
    "from torch.utils.cpp_extension import CUDA_HOME",
    "from torch import load",
    "from torch.utils import collect_env",
    "import torch._inductor.codecache",
    "from packaging import tags",
    "sys.path.append('elsewhere')",
    "def later():\n    import ours.optional",
    "try:\n    import ours.optional\nexcept ImportError:\n    pass",
    "with suppress(ImportError):\n    from . import optional",
    "if __name__ == '__main__':\n    pass\nelse:\n    import time",
    "if __name__ != '__main__':\n    import time",
]
NESTINGS = ["def f():", "class C:", "if x:", "for _ in x:", "while x:"]


@pytest.mark.quick
def test_one_statement_that_may_look_outside_is_enough():
    generator = random.Random(0)

    def nested(statement):
        for line in generator.choices(NESTINGS, k=generator.randrange(3)):
            statement = line + "\n    " + statement.replace("\n", "\n    ")
        return statement

    def is_inside(statements):
        return not any(looks_outside(ast.parse("\n".join(statements)), {"ours"}))

    for outside in OUTSIDE * 5:
        statements = [OWN_IMPORTS, *map(nested, generator.sample(INSIDE, k=generator.randrange(len(INSIDE) + 1)))]
        assert is_inside(statements), statements
        statements.insert(generator.randrange(len(statements) + 1), nested(outside))
        assert not is_inside(statements), statements


@pytest.mark.quick
def test_the_manual_lists_the_standard_modules():
    manual = (REPOSITORY / "docs/concepts/builds.md").read_text()
    assert [name for name in STANDARD_MODULES.split() if f"`{name}`" not in manual] == []
