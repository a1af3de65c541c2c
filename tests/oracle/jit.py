"""What Triton's JIT compiles for a case, when it is called with arguments like those that a variant is for."""

import importlib.util
import os
import sys
import warnings

import triton.language as tl
from triton.backends.amd.compiler import HIPBackend
from triton.tools.tensor_descriptor import TensorDescriptor

from triton_aot_build.model import manifest
from triton_aot_build.spec.archs import Arch
from triton_aot_build.spec.dtypes import BY_NAME
from triton_aot_build.spec.signature import Fixed, leaves
from triton_aot_build.triton_api import standin

from .cases import Leaf


class Tensor:
    def __init__(self, element, address=0, under_2gb=False):
        self.dtype, self._address, self._range = (
            getattr(tl, BY_NAME[element].triton_name),
            address,
            1 << 32 >> 8 * under_2gb,
        )

    def data_ptr(self):
        return self._address

    def ptr_range(self):
        return self._range


def example(leaf, hint):
    """A value from which the JIT draws the leaf's type and that hint."""
    if leaf.kind == "constant":
        value = eval(leaf.type, {"tl": tl})
        return tl.constexpr(value) if "[" in leaf.name else value
    if hint is None:
        return None
    if leaf.kind == "pointer":
        return Tensor(leaf.type, 0 if hint == "16" else 8, leaf.under_2gb)
    if leaf.kind == "descriptor":
        _, shape, strides, _ = leaf.value
        return TensorDescriptor(Tensor(leaf.type), shape, strides, list(leaf.block))
    if leaf.kind == "integer":
        return 1 if hint == "1" else {"i64": 2**40, "u64": 2**63}.get(leaf.type, 32) + (hint != "16")
    return {"float": 0.5, "bool": True}[leaf.kind]


def hints_of(case, variant):
    """Each leaf's hint, or None if it is absent. Only what the declaration leaves open is read from the build."""
    built = dict(leaf for name, entry in variant.entries.items() for leaf in leaves(name, entry))
    hints = {}
    for leaf in case.leaves():
        entry = built[leaf.name]
        if leaf.kind == "none" or (leaf.optional and entry == Fixed("None")):
            hints[leaf.name] = None
        elif leaf.kind in ("integer", "pointer") and leaf.hint in ("", "16?", "1?"):
            hints[leaf.name] = str(entry.hint)
        else:
            hints[leaf.name] = leaf.hint
    return hints


def jit_image(kernel, case, hints):
    def argument(item):
        return example(item, hints[item.name]) if isinstance(item, Leaf) else tuple(map(argument, item))

    arguments = [Tensor("i64"), Tensor("i8"), *map(argument, case.parameters)]
    return kernel.warmup(*arguments, grid=(1,), **case.options).kernel


def import_kernels(project, arch):
    """The project's kernels.py under the JIT, which compiles for `arch` with no GPU."""
    # Triton 3.6 and 3.7 import torch to ask this.
    HIPBackend.is_within_2gb = staticmethod(lambda tensor: tensor.ptr_range() < 2**31)
    os.environ |= {"TRITON_DISABLE_LINE_INFO": "1", "TRITON_CACHE_DIR": str(project.build_dir / "jit-cache")}
    warnings.simplefilter("ignore")
    standin.set_target(Arch(arch))
    spec = importlib.util.spec_from_file_location("kernels", project.source / "kernels.py")
    module = sys.modules["kernels"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def compare_images(project, arch, cases):
    """Yields a problem or None for each variant."""
    module = import_kernels(project, arch)
    built, control = project.manifest(), None
    for case, kernel in zip(cases, built.kernels, strict=True):
        function = getattr(module, case.name)
        for variant in kernel.builds[0].variants():
            hints = hints_of(case, variant)
            if {"2", "4", "8"} & set(hints.values()):  # the JIT has no such variant
                continue
            ours = manifest.read_image(project.folder(), built, variant.binary.images[0])
            same = ours == jit_image(function, case, hints)
            yield None if same else f"the image differs from the JIT's for {variant.entries}: {case.declaration()}"
            hinted = [leaf.name for leaf in case.felt() if leaf.kind == "pointer" and hints[leaf.name] == "16"]
            if hinted:
                control = (function, case, hints | {hinted[0]: ""}), ours
    if control:
        assert jit_image(*control[0]) != control[1], "the comparison cannot see a lost hint"
