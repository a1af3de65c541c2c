import json
import re
import shutil

import pytest
from support.projects import TRITON_AOT, built, run

from triton_aot_build.model import manifest
from triton_aot_build.steps.folder import Folder

PROFILED = "tests/projects/profiled"


@pytest.fixture
def inspect():
    return lambda *flags, **options: run(*TRITON_AOT, "inspect", built(PROFILED).build_dir, *flags, **options)


def size(binary):
    return sum(image.size for image in binary.images)


def test_the_json_tells_what_was_built(inspect):
    report = json.loads(inspect("--json", "--kernel", "ops_fill").stdout)
    (library,) = report["libraries"]
    (kernel,) = library["kernels"]
    (build,) = kernel["builds"]
    assert (report["format_version"], library["target"], kernel["name"], build["arch"]) == (1, "ops", "fill", "90")
    assert library["packed_size"] == (built(PROFILED).folder() / manifest.IMAGES_FILE).stat().st_size
    assert re.fullmatch(r"1\d\.\d", build["least_driver"]) and build["least_driver_for_ptx"] is None
    assert [algo["built"] for algo in build["algos"]] == [True, True, True, False]
    (winner,) = [variant for variant in build["variants"] if variant["won_at"] == [{"n": 5000}]]
    assert (winner["algo"], winner["selection"], winner["threads"]) == (2, {"VALUE": "1"}, 128)
    assert (winner["conditions"], winner["assumes"]) == (["not (n % 256 == 0)"], {"out": 16})
    assert 0 < winner["registers"] < 64 and 0 < winner["images"][0]["packed_size"] < winner["images"][0]["size"]


def test_the_table_has_a_row_for_each_variant(inspect):
    table = inspect().stdout
    project = built(PROFILED)
    kernels = (*project.manifest("ampere").kernels, *project.manifest().kernels)
    binaries = [variant.binary for kernel in kernels for variant in kernel.builds[0].variants()]
    rows = re.findall(r"^ +\d+ +(\d+) +(\d+) +(\d+) +(\d+)  \S", table, re.MULTILINE)
    assert rows == [tuple(map(str, (b.registers, b.spill_bytes, b.shared, size(b)))) for b in binaries]
    assert "won at n=4096; n=65536" in table and "; if n >= 1000" in table and "nothing (fallback)" in table
    assert re.search(r"algo 2 \(BLOCK=256.*\) is left out by WHERE or a profile", table)


@pytest.mark.parametrize(("stage", "text"), [("ttgir", "tensor<128xf32, #blocked"), ("PTX", ".target sm_90a")])
def test_a_variants_code(inspect, stage, text):
    assert text in inspect("--kernel", "double", "--variant", 1, "--show", stage).stdout


def test_ptx_that_the_library_holds_is_shown_as_it_is(inspect):
    text = inspect("--target", "ampere", "--variant", 1, "--show", "ptx").stdout
    (_, image) = built(PROFILED).kernel("product", "ampere").builds[0].variants()[1].binary.images
    assert (
        text.rstrip()
        == manifest.read_image(built(PROFILED).folder("ampere"), built(PROFILED).manifest("ampere"), image)
        .decode()
        .rstrip()
    )


def test_code_that_is_not_the_variants_is_not_shown(tmp_path):
    folder = shutil.copytree(built(PROFILED).folder(), tmp_path / "ops.triton-aot" / "ops")
    text = (folder / manifest.MANIFEST_FILE).read_text()
    (folder / manifest.MANIFEST_FILE).write_text(text.replace('"num_warps": "2"', '"num_warps": "1"'))
    result = run(*TRITON_AOT, "inspect", tmp_path, "--kernel", "double", "--show", "ttir", check=False)
    assert result.returncode == 1 and "does not give the image that was built" in result.stdout


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("--kernel duble", "no kernel 'duble'.*Did you mean 'double'"),
        ("--target ops --arch sm_80", "no architecture '80'.*It has: 90"),
        ("--show ptx", "Choose with --kernel: ampere_product, ops_double"),
        ("--kernel mark --variant 99 --show ptx", "no variant 99"),
    ],
)
def test_mistakes(inspect, flags, saying):
    result = inspect(*flags.split(), check=False)
    assert result.returncode == 1 and re.search(saying, result.stdout, re.DOTALL), result.stdout


def test_a_target_from_before_an_upgrade_does_not_hide_the_others(tmp_path):
    old = Folder.of(tmp_path, "old", "old").path
    old.mkdir(parents=True)
    (old / manifest.MANIFEST_FILE).write_text('{"format_version": 1}')
    assert "Build that target again" in run(*TRITON_AOT, "inspect", tmp_path, check=False).stdout
    shutil.copytree(built(PROFILED).folder(), Folder.of(tmp_path, "ops", "ops").path, symlinks=True)
    assert "ops_fill" in run(*TRITON_AOT, "inspect", tmp_path).stdout
