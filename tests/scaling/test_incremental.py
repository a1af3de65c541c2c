"""Each kind of change rebuilds what it affects, and nothing else."""

import json
import os

import pytest
from scaling.harness import (
    FILL,
    GENERATORS,
    HEAD,
    cached_results,
    copy_package,
    copy_triton,
    external_library,
    fill_project,
    replace_in,
)
from support.projects import new_project

PLAIN = [f"k{number}" for number in range(7)]
KERNELS = f"""{HEAD}
from constants import LIMIT
from helpers import doubled
from external import outside

@triton.jit
def helped(out):
    tl.store(out, doubled(21))

@triton.jit
def limited(out):
    tl.store(out, LIMIT)

@triton.jit
def linked(out):
    tl.store(out, outside(tl.load(out)))
""" + "".join(f"\n@triton.jit\ndef {name}(out):\n    tl.store(out, 10{name[1]})\n" for name in PLAIN)
HELPERS = f"{HEAD}\n@triton.jit\ndef doubled(x):\n    return x * 2\n"
FILES = external_library(17) | {
    "kernels.py": KERNELS,
    "helpers.py": HELPERS,
    "constants.py": f"{HEAD}LIMIT = tl.constexpr(5)\n",
    "caller.c": '#include "ops.triton.h"\nint main(void) { return ops_k0_num_algos(); }\n',
}
TEN_KERNELS = f"""
    foreach(name helped limited {" ".join(PLAIN)})
      triton_add_kernel(${{name}} SOURCE kernels.py SIGNATURE "*i32:16" GRID 1 ${{options_of_${{name}}}})
    endforeach()
    triton_add_kernel(linked SOURCE kernels.py SIGNATURE "*i32:16" GRID 1 OPTIONS "extern_libs={{'ours': 'ours.ll'}}")
    triton_link_kernels(ops KERNELS helped limited linked {" ".join(PLAIN)} ARCHS 90)
    add_executable(caller caller.c)
    target_link_libraries(caller ops)
"""


@pytest.mark.parametrize("generator", GENERATORS)
def test_edits_to_sources(watched, generator):
    project = watched(TEN_KERNELS, FILES).configure(generator=generator)
    assert project.build() == dict.fromkeys(["helped", "limited", "linked", *PLAIN], 1)

    def after(file, old, new):
        before = project.library()
        replace_in(project.source / file, old, new)
        compiles = project.build()
        assert (project.library() != before) == bool(compiles)
        assert generator != "Ninja" or "caller.c.o" not in project.output
        return compiles

    assert after("kernels.py", "tl.store(out, 103)", "tl.store(out, 999)") == {"k3": 1}
    assert after("helpers.py", "def doubled", "def unused(x):\n    return x * 9\n\n@triton.jit\ndef doubled") == {}
    assert after("helpers.py", "x * 2", "x * 3") == {"helped": 1}
    assert after("ours.ll", "17", "18") == {"linked": 1}

    # A file that only a later edit imports, and that a configure step is the first to see.
    project.project.write("more.py", "VALUE = 6\n")
    replace_in(
        project.source / "constants.py", "LIMIT = tl.constexpr(5)", "import more\nLIMIT = tl.constexpr(more.VALUE)"
    )
    replace_in(project.source / "CMakeLists.txt", "foreach(name", "set(options_of_k5 NUM_WARPS 2)\nforeach(name")
    assert project.build() == {"limited": 1, "k5": 1}
    assert after("more.py", "6", "7") == {"limited": 1}

    stamps = {path: path.stat().st_mtime_ns for path in project.project.folder().rglob("*")}
    assert project.build() == {}
    assert "Triton kernels" not in project.output  # each rule that starts Python says so
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps
    assert len(os.listdir(project.project.folder() / "results")) == 10


@pytest.mark.parametrize("generator", GENERATORS)
def test_changes_to_the_compiler(watched, generator, tmp_path):
    project = watched(*fill_project(1), cache=tmp_path / "cache")
    triton_init = copy_triton(tmp_path / "site")
    project.env["PYTHONPATH"] = str(tmp_path / "site")
    project.configure(f"-DTritonAOT_DIR={copy_package(tmp_path)}", generator=generator, rules=1)
    assert project.build() == {"fill": 1}

    def after_appending(path, text="# changed\n"):
        with open(path, "a") as file:
            file.write(text)
        return project.build()

    package = tmp_path / "triton_aot_build"
    assert after_appending(project.ptxas) == {"fill": 1}
    assert after_appending(triton_init) == {"fill": 1}
    assert after_appending(package / "compiler/backend.py") == {"fill": 1}
    assert after_appending(package / "codegen/templates/kernels.c.j2", 'const char *ops_new = "a new line";\n') == {}
    assert b"a new line" in project.library()


@pytest.mark.parametrize("generator", GENERATORS)
def test_configuring_again_sees_a_variable_that_a_file_reads(watched, generator):
    body, _ = fill_project(1)
    chooses = 'import os\nMORE = tl.constexpr(__import__(os.environ["CHOSEN"]).MORE)\n'
    kernels = FILL.replace("VALUE)", "VALUE + MORE)") + chooses
    project = watched(body, {"kernels.py": kernels, "one.py": "MORE = 1\n", "two.py": "MORE = 2\n"})

    def configured_with(**variables):
        project.env |= variables
        return project.configure(generator=generator, rules=1)

    assert configured_with(CHOSEN="one").build(CHOSEN="two", WATCH_HOOK='grep -qw 1001 "$ptx" || exit 1') == {"fill": 1}
    assert configured_with(CHOSEN="two").build(WATCH_HOOK='grep -qw 1002 "$ptx" || exit 1') == {"fill": 1}
    assert configured_with(UNRELATED="1").build() == {}
    project.project.write("two.py", "MORE = 3\n")
    assert project.build(WATCH_HOOK='grep -qw 1003 "$ptx" || exit 1') == {"fill": 1}


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_build_sees_the_variables_that_configuring_saw(watched, generator):
    body, _ = fill_project(1)
    reads = """import os
os.getenv("SERVICE_TOKEN")
MORE = tl.constexpr(int(os.getenv("GAIN", 0)) + int(os.getenv("UNSET", 0)) + int(dict(os.environ).get("COPIED", 0)))
"""
    project = watched(body, {"kernels.py": FILL.replace("VALUE)", "VALUE + MORE)") + reads})
    shell = {"GAIN": "100", "COPIED": "20", "LATER": "3", "SERVICE_TOKEN": "read-value", "OTHER": "unread-value"}
    project.env |= shell
    project.configure(generator=generator, rules=1)
    for name in shell:
        del project.env[name]
    stored = b"".join(path.read_bytes() for path in project.project.build_dir.rglob("*") if path.is_file())
    assert b"read-value" not in stored

    replace_in(project.source / "kernels.py", "VALUE + MORE", "VALUE + MORE + 1")
    assert project.build(UNSET="7", SERVICE_TOKEN="x", WATCH_HOOK='grep -qw 1121 "$ptx" || exit 1') == {"fill": 1}
    assert "Configure again" not in project.output
    (project.project.folder() / "loaded.json").unlink()  # as cleaning does
    assert project.build() == {}
    assert "read SERVICE_TOKEN from this build's environment" in project.output
    replace_in(project.source / "CMakeLists.txt", "GRID 1", "GRID 2")  # the build tool now runs CMake
    replace_in(project.source / "kernels.py", "import os", "import os\nos.getenv('LATER')")
    assert project.build() == {}
    assert "read LATER, SERVICE_TOKEN from this build's environment" in project.output


def test_a_new_profile_compiles_only_the_configs_that_it_adds(watched):
    def profile(*winners):
        calls = [{"signature": f"*i32:16, {value}", "options": "num_warps=4", "keys": [{}]} for value in winners]
        arch = {"arch": "90", "configs": [f"VALUE={value}, num_warps=4" for value in (1, 2, 3)], "calls": calls}
        kernel = {"name": "fill", "module": "kernels", "parameters": ["out", "VALUE"], "archs": [arch]}
        return json.dumps({"format_version": 1, "kernels": [kernel]})

    body, files = fill_project(3, first=1)
    project = watched(body.replace("GRID 1", "GRID 1 PROFILE p.json"), files | {"p.json": profile(2)})
    assert project.configure(rules=1).build() == {"fill": 1}
    project.project.write("p.json", profile(2, 3))
    assert project.build() == {"fill": 1}
    assert len(project.project.kernel("fill").builds[0].variants()) == 2


def test_a_file_saved_while_it_is_loaded_is_loaded_again(watched):
    project = watched(*fill_project(1)).configure(rules=1)
    # The last line stands for the editor: by the time it runs, the loader has read the old text.
    saved = FILL.replace("VALUE)", "VALUE + 7000)")
    project.project.write("kernels.py", f"{FILL}\nwith open(__file__, 'w') as file:\n    file.write({saved!r})\n")
    assert project.build(WATCH_HOOK='grep -qw 8000 "$ptx" || exit 1') == {"fill": 1}


def test_a_compiler_or_library_replaced_in_mid_build_reaches_no_cache(watched, tmp_path):
    body = """
        triton_add_kernel(k0 SOURCE kernels.py SIGNATURE "*i32:16" GRID 1)
        triton_add_kernel(linked SOURCE kernels.py SIGNATURE "*i32:16" GRID 1 OPTIONS "extern_libs={'ours': 'ours.ll'}")
        triton_link_kernels(ops KERNELS k0 linked ARCHS 90)
    """
    project = watched(body, FILES, cache=tmp_path / "cache").configure(rules=1)
    hook = f'sed -i s/17/18/ "{project.source}/ours.ll"; [ $kernel = linked ] || sed -i "2i # new" "$0"'
    project.build(succeeds=False, WATCH_HOOK=hook)
    assert "an external library changed during the build" in project.output
    assert not cached_results(tmp_path / "cache")
    assert project.build() == {"k0": 1, "linked": 1}
    assert len(cached_results(tmp_path / "cache")) == 2


def test_a_file_that_never_settles_is_named(watched):
    body, _ = fill_project(1)
    project = watched(body, {"kernels.py": FILL, "count.txt": ""}).configure(rules=1)
    path = project.source / "count.txt"
    project.project.write(
        "kernels.py", f"{FILL}\nopen({str(path)!r}).read()\nprint(file=open({str(path)!r}, 'a'), flush=True)\n"
    )
    project.build(succeeds=False)
    assert "count.txt' keeps changing while the kernels are loaded" in project.output


@pytest.mark.parametrize(("read", "imports"), [("OTHER", 1), ("CC", 2)])
def test_a_second_configure_imports_only_if_the_file_reads_what_the_first_set(tmp_path, monkeypatch, read, imports):
    monkeypatch.delenv("CC", raising=False)
    log = tmp_path / "imports"
    source = f"{FILL}import os\nos.getenv('{read}')\nos.system('echo >> {log}')\n"
    project = new_project(tmp_path, fill_project(1)[0], {"kernels.py": source})
    project.configure()
    project.configure()
    assert len(log.read_text()) == imports
