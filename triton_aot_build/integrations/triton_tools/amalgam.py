"""A library's folder as one C file that needs no other."""

import re
from pathlib import Path

from ...manifest import IMAGES_FILE
from ...steps.folder import Folder

_LOCAL_INCLUDE = re.compile(r'^#include "([^"]+)"\n', re.MULTILINE)
_GUARD = re.compile(r"^#ifndef (\w+_H)\n#define \1$", re.MULTILINE)
_EMBEDDING = re.compile(
    r'^__asm__\("\.pushsection.*?^extern const unsigned char (\w+)\[\].*?;$', re.MULTILINE | re.DOTALL
)
_BYTES_A_LINE = 32


def amalgamate(folder: Folder) -> str:
    guarded: set[Path] = set()

    def inlined(path: Path) -> str:
        if path in guarded:
            return ""
        text = path.read_text(encoding="utf-8")
        if _GUARD.search(text):
            guarded.add(path)
        return _LOCAL_INCLUDE.sub(lambda include: inlined((path.parent / include[1]).resolve()), text)

    # An array, unlike assembly, survives whatever the user's compiler line asks for.
    data = (folder.path / IMAGES_FILE).read_bytes()
    rows = [",".join(map(str, data[start : start + _BYTES_A_LINE])) for start in range(0, len(data), _BYTES_A_LINE)]
    array = "static const unsigned char \\1[] = {\n" + ",\n".join(rows) + "};"
    kernels, count = _EMBEDDING.subn(array, inlined(folder.kernels_source))
    assert count == 1
    return kernels + inlined(folder.runtime_source)
