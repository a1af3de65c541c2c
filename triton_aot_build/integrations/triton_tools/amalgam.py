"""A library as one C file that needs no other."""

import re
from pathlib import Path

from ...codegen import sources
from ...model.manifest import Manifest
from ...support.locations import RUNTIME_DIR

_LOCAL_INCLUDE = re.compile(r'^#include "([^"]+)"\n', re.MULTILINE)
_GUARD = re.compile(r"^#ifndef (\w+_H)\n#define \1$", re.MULTILINE)


def amalgamate(manifest: Manifest, images: bytes) -> str:
    guarded: set[Path] = set()

    def inlined(path: Path) -> str:
        """A file of the runtime, with those that it includes in their places."""
        if path in guarded:
            return ""
        text = path.read_text(encoding="utf-8")
        if _GUARD.search(text):
            guarded.add(path)
        return _LOCAL_INCLUDE.sub(lambda include: inlined((path.parent / include[1]).resolve()), text)

    interfaces = [kernel.interface for kernel in manifest.kernels]
    kernels = sources.render(
        "triton_tools/kernels.c.j2",
        **sources.kernels_values(manifest, exported=False, images_path="", images_digest=""),
        header=sources.header(manifest.prefix, interfaces),
        arithmetic=inlined(RUNTIME_DIR.resolve() / "estimate.h"),
        images=images,
    )
    return kernels + sources.runtime_source(
        manifest.prefix, manifest.vendor, interfaces, inlined=inlined(RUNTIME_DIR.resolve() / "runtime.c")
    )
