"""triton-aot export."""

import json
import shutil
from pathlib import Path

import pytest
from support.environments import InstalledProject
from support.projects import run

from triton_aot_build.integrations.export.destination import RECORD_FILE, differences, update
from triton_aot_build.support.errors import BuildError
from triton_aot_build.support.files import digest

CONTENTS = {"kernels.c": b"new", "include/ops.triton.h": b"header"}


def export(project, output, *flags, target="ops", check=True):
    command = [project.environment.triton_aot, "export", project.build_dir, "--target", target, "-o", output]
    return run(*command, *flags, env=project.environment.inactive, check=check)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def old_export(tmp_path):
    return shutil.copytree(Path(__file__).parent / "samples/export_v1", tmp_path / "export")


def test_exports_build_with_cmake_alone(package, sample, empty, tmp_path):
    consumer = InstalledProject(sample("consumer"), tmp_path / "build", empty)
    for target in ("ops", "archive"):
        export(package, consumer.source / target, target=target)
    consumer.configure("-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", active=False)
    consumer.build()
    assert {path.name for path in consumer.build_dir.glob("*/lib*")} == {"libops.so", "libarchive.a"}
    assert package.emulate(consumer.build_dir / "app").stdout == "142 142\n"


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_exports_build_with_a_compiler_alone(package, sample, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    source, words = sample("consumer"), []
    for name in ("ops", "archive"):
        export(package, source / name, target=name)
        words += [f"-I{name}", f"-I{name}/include", f"{name}/kernels.c", f"{name}/runtime.c"]
    run(compiler, "main.c", *words, "-ldl", "-lpthread", "-o", "app", cwd=source)
    assert package.emulate(source / "app").stdout == "142 142\n"


def test_check_passes_for_a_build_elsewhere_and_fails_after_an_edit(package, sample, installed, tmp_path):
    output = tmp_path / "export"
    export(package, output)
    before = files_in(output)
    assert not any(bytes(package.source.parent) in content for content in before.values())

    other = InstalledProject(sample("package"), tmp_path / "build", installed)
    other.configure()
    other.build("--target", "ops_triton_ops")
    assert export(other, output, "--check").stdout == ""

    other.edit("kernels/helper.py", "42", "43")
    stale = export(other, output, "--check", check=False)
    assert stale.returncode == 1 and "Build it again first" in stale.stdout
    other.configure()  # which reads the new kernel, and compiles nothing
    assert "Build it again first" in export(other, output, "--check", check=False).stdout

    other.build("--target", "ops_triton_ops")
    outdated = export(other, output, "--check", check=False)
    assert outdated.returncode == 1 and "ops.images.bin differs" in outdated.stdout
    assert files_in(output) == before
    export(other, output)
    export(other, output, "--check")


def test_an_unknown_target_or_prefix_gets_a_near_match(package, tmp_path):
    assert "Did you mean 'archive'?" in export(package, tmp_path, target="archiv", check=False).stdout
    assert "Did you mean 'ops'?" in export(package, tmp_path, "--prefix=opz", check=False).stdout


def test_an_export_of_format_1_is_replaced_and_the_users_files_stay(old_export):
    (old_export / "README").write_bytes(b"mine")
    assert differences(old_export, CONTENTS) == [
        "include/ops.triton.h is missing",
        "kernels.c differs",
        "runtime/old.c is no longer needed",
    ]
    update(old_export, CONTENTS)
    assert differences(old_export, CONTENTS) == [] and not (old_export / "runtime").exists()
    (old_export / RECORD_FILE).unlink()
    assert files_in(old_export) == CONTENTS | {"README": b"mine"}
    assert differences(old_export, CONTENTS) == [f"{RECORD_FILE} is missing or differs"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("kernels.c", "kernels.c has been edited"),
        ("runtime/old.c", "runtime/old.c has been edited"),
        ("include/ops.triton.h", "ops.triton.h was not written by an export"),
        (RECORD_FILE, "cannot read"),
    ],
)
def test_what_it_did_not_write_is_never_overwritten(old_export, name, message):
    (old_export / name).parent.mkdir(exist_ok=True)
    (old_export / name).write_text("mine")
    before = files_in(old_export)
    with pytest.raises(BuildError, match=message):
        update(old_export, CONTENTS)
    assert files_in(old_export) == before


@pytest.mark.parametrize("make", [Path.touch, lambda path: path.symlink_to("..")], ids=["file", "link"])
def test_nothing_is_written_if_a_folders_place_is_taken(old_export, make):
    make(old_export / "include")
    before = files_in(old_export.parent)
    with pytest.raises(BuildError, match="include is not a folder of its own"):
        update(old_export, CONTENTS)
    assert files_in(old_export.parent) == before


@pytest.mark.parametrize(
    ("version", "name", "message"),
    [(2, "a", "a later release"), ("1", "a", 'is "1", and must be a whole number'), (1, "../a", "not a file of")],
)
def test_a_record_that_cannot_be_trusted(old_export, version, name, message):
    (old_export / name).write_text("mine")
    (old_export / RECORD_FILE).write_text(json.dumps({"format_version": version, "files": {name: digest("mine")}}))
    with pytest.raises(BuildError, match=message):
        update(old_export, CONTENTS)
    assert (old_export / name).exists()
