"""The same sources give the same library, whatever else differs."""

import hashlib
import os
import re

from scaling.harness import HEAD, TRITON_DIR
from support.projects import run

from triton_aot_build.execution.environment import clean_environment
from triton_aot_build.spec.settings import Settings

KERNELS = f"""{HEAD}
@triton.jit
def norm(x, n, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    values = tl.load(x + offsets, mask=offsets < n, other=0.0)
    tl.device_assert(n > 0, "empty")
    tl.store(x + offsets, values / tl.sqrt(tl.sum(values * values + 1.0)), mask=offsets < n)

@triton.jit
def flag(out, FLAG: tl.constexpr):
    tl.store(out, 1111 if FLAG == 'False' else 2222)
"""
BODY = """
    triton_add_kernel(norm SOURCE kernels.py SIGNATURE "*fp32, i32, 512" GRID 1 OPTIONS debug=True)
    triton_add_kernel(flag SOURCE kernels.py SIGNATURE "*i32:16, False" "*i32:16, 'False'" GRID 1)
    triton_add_kernel(twin SOURCE kernels.py KERNEL flag SIGNATURE "*i32:16, 0" GRID 1)
    triton_link_kernels(ops KERNELS norm flag twin ARCHS 80+PTX)
"""
SHELL = {
    "TRITON_INTERPRET": "1",
    "PTXAS_OPTIONS": "-O0",
    "DISABLE_LLVM_OPT": "1",
    "TRITON_DEFAULT_FP_FUSION": "0",
    "TRITON_DISABLE_LINE_INFO": "0",
    "PYTHONHASHSEED": "7",
    "TZ": "Asia/Tokyo",
    "LC_ALL": "C",
}


def test_the_library_is_the_same_anywhere(watched, tmp_path):
    first = watched(BODY, {"kernels.py": KERNELS}, cache=tmp_path / "cache").configure(rules=1)
    assert first.build(jobs=1)["flag"] == 3

    elsewhere = watched(BODY, {"kernels.py": KERNELS})
    os.utime(elsewhere.source / "kernels.py", (1e9, 1e9))
    elsewhere.env |= SHELL
    assert elsewhere.configure(rules=3).build(jobs=3) == first.compiles()
    assert elsewhere.library() == first.library()

    from_cache = watched(BODY, {"kernels.py": KERNELS}, cache=tmp_path / "cache")
    assert from_cache.configure().build() == {}
    assert from_cache.library() == first.library()

    # Triton's own cache takes False and 'False' for one key.
    manifest = from_cache.project.manifest()
    _, flag, twin = ([variant.binary.images for variant in kernel.builds[0].variants()] for kernel in manifest.kernels)
    assert flag[0] != flag[1]
    # Equal images are stored once, and all are compressed.
    assert twin == flag[:1]
    variants = [variant for kernel in manifest.kernels for variant in kernel.builds[0].variants()]
    sizes = {image.sha256: image.size for variant in variants for image in variant.binary.images}
    blob = (from_cache.project.folder() / "images.bin").read_bytes()
    assert len(blob) == sum(manifest.extents[name].size for name in sizes) < sum(sizes.values()) / 2
    assert first.library().count(blob) == 1

    # ccache and sccache know a file by its preprocessed text, and never look at the images that it includes.
    preprocessed = run("cc", "-E", from_cache.project.folder() / "kernels.c").stdout
    assert hashlib.sha256(blob).hexdigest() in preprocessed


def test_no_knob_of_the_installed_triton_gets_through_from_the_shell(monkeypatch):
    knobs = set(re.findall(r'env_\w+\(\s*"([A-Z_0-9]+)"', (TRITON_DIR / "knobs.py").read_text())) - {"CC"}
    assert len(knobs) > 30
    for name in knobs:
        monkeypatch.setenv(name, "from the shell")
    assert [name for name, value in clean_environment(Settings()).items() if value == "from the shell"] == []
