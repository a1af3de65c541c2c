"""Reading what Triton says of a compiled kernel."""

from collections import namedtuple
from types import SimpleNamespace

import pytest
import triton
import triton.language as tl

from triton_aot_build.compiler.packaging import package
from triton_aot_build.spec.archs import Arch
from triton_aot_build.spec.signature import parse_entry
from triton_aot_build.support.errors import BuildError
from triton_aot_build.triton_api import standin

EVERYWHERE = ["profile_scratch_size", "tensordesc_meta", "launch_cooperative_grid", "shared", "num_ctas"]
ON_NVIDIA = ["global_scratch_size", "global_scratch_align", "tmem_size", "launch_pdl"]


@triton.jit
def put(out):
    tl.store(out, 1)


@pytest.mark.parametrize(("arch", "fields"), [(Arch("90"), EVERYWHERE + ON_NVIDIA), (Arch("gfx942"), EVERYWHERE)])
def test_a_field_that_triton_renames_fails_the_build(arch, fields, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    compiled = triton.compile(triton.compiler.ASTSource(put, {"out": "*i32"}), target=standin.gpu_target(arch))
    arguments = {"out": parse_entry("*i32")}
    assert package(compiled, arguments, arch).outcome.binary.symbol == "put"
    for field in fields:
        names = [f"new_{name}" if name == field else name for name in compiled.metadata._fields]
        renamed = namedtuple("Metadata", names)(*compiled.metadata)
        with pytest.raises(BuildError, match=f"does not report its '{field}'"):
            package(SimpleNamespace(metadata=renamed, kernel=compiled.kernel, asm=compiled.asm), arguments, arch)
