"""Our object files come from the cache, whenever the compiler would have made the same ones."""

import shutil

from scaling.harness import fill_project, replace_in, write_script
from support.projects import new_project

# It logs what is really compiled.
LAUNCHER = """#!/bin/sh
case "$*" in *" -c "*runtime.c) echo >> "$0.log";; esac
exec "$@" -O0
"""


def test_a_new_folder_compiles_the_runtime_only_if_it_would_differ(tmp_path):
    project = new_project(tmp_path, *fill_project(1))
    launcher, log = write_script(tmp_path / "launcher", LAUNCHER), tmp_path / "launcher.log"
    cache, env = tmp_path / "cache", {"TRITON_AOT_CACHE_DIR": tmp_path / "cache"}

    def compiles(*arguments):
        log.write_text("")
        project.configure(
            f"-DCMAKE_C_COMPILER_LAUNCHER=BY_THE_SHELL=1;{launcher}", "-DCMAKE_C_COMPILER_FORCED=ON", *arguments
        )
        project.build("--target", "ops_triton_ops_runtime", env=env)
        (output,) = project.build_dir.rglob("runtime.c.o")
        return len(log.read_text()), output.read_bytes()

    count, first = compiles()
    assert count == 1
    project.build_dir = tmp_path / "another folder"
    assert compiles() == (0, first)

    # The build tool still knows what the object depends on.
    with open(next(project.build_dir.rglob("errors.c")), "a") as file:
        file.write("int added;\n")
    project.build("--target", "ops_triton_ops_runtime", env=env)
    assert len(log.read_text()) == 1

    for entry in cache.glob("entries/*/*"):
        entry.write_bytes(entry.read_bytes()[:-1])
    assert compiles() == (1, first)

    count, other = compiles("-DCMAKE_C_FLAGS=-fstack-protector-all")
    assert count == 1 and other != first

    for _ in range(2):  # this option makes a second file
        shutil.rmtree(project.build_dir)
        assert compiles("-DCMAKE_C_FLAGS=--coverage")[0] == 1 and list(project.build_dir.rglob("runtime.c.gcno"))


def test_kernels_c_is_compiled_again_only_if_it_would_differ(tmp_path):
    body, files = fill_project(1)
    project = new_project(tmp_path, f"{body}\ntarget_sources(ops PRIVATE ${{OWN}})", files | {"own.c": "int own;"})
    launcher = write_script(tmp_path / "launcher", LAUNCHER.replace("runtime.c", "kernels.c"))
    log, env = tmp_path / "launcher.log", {"TRITON_AOT_CACHE_DIR": tmp_path / "cache"}

    def compiles(folder, *arguments):
        log.write_text("")
        project.build_dir = tmp_path / folder
        project.configure(
            f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}", "-DCMAKE_C_COMPILER_FORCED=ON", *arguments, env=env
        )
        project.build(env=env)
        assert (project.folder() / "images.bin").read_bytes() in (project.build_dir / "libops.so").read_bytes()
        return len(log.read_text())

    assert [compiles("first"), compiles("another földer")] == [1, 0]
    replace_in(project.source / "kernels.py", "out, VALUE)", "out, VALUE + 1)")
    assert compiles("edited") == 1
    # The project's own sources never go through our launcher.
    assert compiles("with more", "-DOWN=own.c") == 1


def test_a_launcher_of_the_rule_is_given_the_compiler(tmp_path):
    body, files = fill_project(1)
    launcher = write_script(tmp_path / "launcher", '#!/bin/sh\ncase "$*" in *launch.py*) exit 1;; esac\nexec "$@"\n')
    project = new_project(tmp_path, f'{body}\nset_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "{launcher}")', files)
    project.configure()
    project.build("--target", "ops_triton_ops_runtime")
    assert list(project.build_dir.rglob("runtime.c.o"))
