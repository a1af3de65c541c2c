"""Libraries that are built from one file share its import, and an edit starts only the rules that it has work for."""

import os
import re
import shutil

import pytest
from scaling.harness import FILL, GENERATORS, HEAD, fill_project, replace_in
from support.projects import new_project

NUMBERS = range(4)
# One library is in another directory, with the defaults of this one.
PROJECT = """
    triton_kernel_defaults(SOURCE kernels.py MOCK_IMPORTS absent)
    foreach(n 0 1 2)
      triton_add_kernel(k${n} SIGNATURE "*i32:16" GRID 1)
      if(n EQUAL 0 OR NOT ALONE)
        triton_link_kernels(ops${n} KERNELS k${n} ARCHS 90)
      endif()
    endforeach()
    if(NOT ALONE)
      add_subdirectory(below)
    endif()
"""
BELOW = """
    triton_add_kernel(k3 SIGNATURE "*i32:16" GRID 1)
    triton_link_kernels(ops3 KERNELS k3 ARCHS 90)
"""
KERNELS = f"""{HEAD}import absent, os
os.system('echo >> "$WATCH_LOG.imports"')
""" + "".join(f"\n@triton.jit\ndef k{n}(out):\n    tl.store(out, 10{n})\n" for n in NUMBERS)


@pytest.mark.parametrize("generator", GENERATORS)
def test_edits_to_a_file_that_libraries_share(watched, generator):
    project = watched(PROJECT, {"kernels.py": KERNELS, "below/CMakeLists.txt": BELOW})
    kernels, log = project.source / "kernels.py", project.root / "compiles.log.imports"

    def imports():
        count = len(log.read_text())
        log.write_text("")
        return count

    def libraries():
        return [path.read_bytes() for path in sorted(project.project.build_dir.rglob("libops?.so"), key=str)]

    def rules():
        return re.findall(r"(Loading the|Loading|Compiling|Generating C for) Triton kernels", project.output)

    project.configure(generator=generator, rules=1)
    assert imports() == 1
    assert project.build() == {f"k{n}": 1 for n in NUMBERS} and imports() == 0
    built = libraries()
    assert project.configure(generator=generator, rules=1).build() == {} and rules() == ["Loading the"]

    replace_in(kernels, "import absent", "# a comment that moves every kernel\nimport absent")
    assert project.build() == {} and imports() == 1
    assert rules() == ["Loading the"]
    assert project.project.kernel("k1", "ops1").line == kernels.read_text().splitlines().index("def k1(out):") + 1
    assert project.build() == {} and rules() == []

    replace_in(kernels, "103", "999")
    assert project.build() == {"k3": 1} and imports() == 1
    # Make skips the library's own load if its stamp falls in the same clock tick as the shared one.
    assert rules()[-2:] == ["Compiling", "Generating C for"] and len(rules()) <= 4
    assert [old == new for old, new in zip(built, libraries(), strict=True)] == [False, True, True, True]

    # The libraries' own rules report an error. Its fix is in a file that the shared rule has never seen.
    project.project.write("more.py", "VALUE = \n")
    replace_in(kernels, "@triton.jit\ndef k0", "import more\nMORE = tl.constexpr(more.VALUE)\n@triton.jit\ndef k0")
    replace_in(kernels, "100", "MORE")
    project.build(succeeds=False)
    assert "triton_add_kernel(k" in project.output and "more.py" in project.output
    for value in (7, 8):
        project.project.write("more.py", f"VALUE = {value}\n")
        assert project.build() == {"k0": 1}
    assert project.build() == {} and rules() == []

    # An error that is met just after cleaning must not leave the file unwatched.
    replace_in(kernels, "def k1", "deff k1")
    project.project.build("--target", "clean")
    project.build(succeeds=False)
    replace_in(kernels, "deff k1", "def k1")
    project.build()
    replace_in(kernels, "101", "888")
    assert project.build() == {"k1": 1}

    # A library that is left alone with the file watches it again.
    project.configure("-DALONE=ON", generator=generator, rules=1).build()
    replace_in(kernels, "out, MORE", "out, MORE + 1")
    assert project.build() == {"k0": 1}


def test_configuring_again_starts_python_only_for_the_libraries_that_changed(tmp_path):
    body = """
        foreach(n 0 1 2)
          if(n EQUAL 2 AND NAME)
            set(ENV{ARGUMENT} ${NAME})
          endif()
          triton_add_kernel(k${n} SOURCE kernels.py KERNEL k SIGNATURE "*i32:16" GRID 1 ${MORE${n}})
          triton_link_kernels(ops${n} KERNELS k${n} ARCHS 90)
        endforeach()
    """
    source = f"""{HEAD}import os
@triton.jit
def k(out):
    tl.store(out, 1)
k.__doc__ = os.environ.get("ARGUMENT", "unset")
"""
    project = new_project(tmp_path, body, {"kernels.py": source})

    def starts(*arguments, **options):
        trace = project.configure("--trace-source=Python.cmake", *arguments, **options).stdout
        return trace.count("execute_process(COMMAND ${command}")

    def headers_with(word):
        return [word in path.read_text() for path in sorted(project.build_dir.rglob("ops?.triton.h"))]

    assert [starts(), starts()] == [3, 1]
    assert starts("-DMORE1=EXTRA_ARGS;added=i32") == 2 and headers_with("added") == [False, True, False]
    assert starts(env={"ARGUMENT": "everywhere"}) == 1 and headers_with("everywhere") == [True] * 3
    assert starts("-DNAME=latest") == 2 and headers_with("latest") == [False, False, True]
    replace_in(project.source / "kernels.py", "out", "renamed")
    assert starts() == 2 and headers_with("renamed") == [True] * 3
    # The last library is never answered in another's environment, even by a configure that then fails.
    replace_in(project.source / "kernels.py", "renamed, 1", "renamed, 2")
    assert "triton_add_kernel(k1)" in project.configure("-DMORE1=NUM_WARPS;3", check=False).stdout
    assert headers_with("latest") == [False, False, True]


def test_a_file_that_the_project_writes_between_two_libraries(tmp_path):
    body = """
        triton_add_kernel(a SOURCE old/kernels.py KERNEL fill SIGNATURE "*i32:16, 1" GRID 1)
        triton_link_kernels(first KERNELS a ARCHS 90)
        file(COPY ${FROM}/kernels.py DESTINATION ${CMAKE_BINARY_DIR})
        triton_add_kernel(b SOURCE ${CMAKE_BINARY_DIR}/kernels.py KERNEL fill SIGNATURE "*i32:16, 1" GRID 1)
        triton_link_kernels(second KERNELS b ARCHS 90)
    """
    project = new_project(tmp_path, body, {"old/kernels.py": FILL, "new/kernels.py": FILL.replace("out", "renamed")})
    os.utime(project.source / "new/kernels.py", (1, 1))  # the copy keeps it, so no build tool would see the change
    for folder in ("old", "old", "new"):
        project.configure(f"-DFROM={folder}")
    assert "renamed" in next(project.build_dir.rglob("second.triton.h")).read_text()


def test_a_kernel_that_nobody_declared_changes_nothing(tmp_path):
    def kernel(name, heuristic):
        definition = f"@triton.jit\ndef {name}(out, BLOCK: tl.constexpr):\n    tl.store(out, BLOCK)\n"
        return f"@triton.heuristics({{'BLOCK': lambda _: {heuristic}}})\n{definition}"

    source = f"{HEAD}import os\nSTATE = {{}}\ndef block(size):\n    return STATE.setdefault('block', size)\n"
    source += kernel("crashes", "os.abort()") + kernel("unused", "block(16)")
    source += kernel("first", "block(32)") + kernel("second", "block(64)")
    body = """
        foreach(name first second)
          triton_add_kernel(${name} SOURCE kernels.py SIGNATURE "*i32:16" GRID 1)
          triton_link_kernels(${name} KERNELS ${name} ARCHS 90)
        endforeach()
    """
    project = new_project(tmp_path, body, {"kernels.py": source})
    project.configure()
    project.build("--target", "first_triton_first", "second_triton_second")
    built = [project.kernel(name, name).builds[0].cases[0].instances[0] for name in ("first", "second")]
    assert [each.constants["BLOCK"] for each in built] == ["32", "64"]


def test_c_that_is_deleted_after_the_load_rule_made_it(tmp_path):
    """As the build tool does when it is interrupted in the generate rule."""
    project = new_project(tmp_path, *fill_project(1))
    project.configure()
    project.build("--target", "ops_triton_ops")
    source, folder = (project.folder() / "kernels.c").read_text(), project.folder().relative_to(project.build_dir)
    shutil.rmtree(project.build_dir)
    project.configure()
    project.build("--target", folder / "loaded.json")
    (project.build_dir / folder / "kernels.c").unlink()
    project.build("--target", "ops_triton_ops")
    assert (project.build_dir / folder / "kernels.c").read_text() == source


def test_configuring_again_sees_a_new_file(watched):
    body = """
        triton_add_kernel(fill SOURCE kernels.py PYTHON_PATH common SIGNATURE "*i32:16" GRID 1)
        triton_link_kernels(ops KERNELS fill ARCHS 90)
    """
    kernels = f"""{HEAD}import glob, os, settings
EXTRA = glob.glob(os.path.dirname(__file__) + "/common/*.json")
VALUE = tl.constexpr(settings.VALUE + len(EXTRA))
@triton.jit
def fill(out):
    tl.store(out, VALUE)
"""
    project = watched(body, {"kernels.py": kernels, "common/settings.py": "VALUE = 100"})
    assert project.configure().build() == {"fill": 1}
    for name, text in {"common/tuned.json": "{}", "settings.py": "VALUE = 200"}.items():
        assert project.configure().build() == {}
        project.project.write(name, text)
        assert project.configure().build() == {"fill": 1}
