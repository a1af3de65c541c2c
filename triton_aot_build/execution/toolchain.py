"""Identifies the compiler (Triton, its ptxas and this package) by content, without importing it."""

import hashlib
import importlib.util
import os
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..support.errors import BuildError
from ..support.files import digest, file_digest
from ..support.locations import PACKAGE_DIR
from .cache import Cache, shared_cache

OLDEST_TRITON, NEWEST_TRITON = (3, 6), (3, 9)

_TRITON_FILE = re.compile(r".*\.(py|bc)|libtriton.*\.so|ptxas.*")
# Our own files that take part in a job. An edit to any other leaves cached results good. A test compares this with
# what a worker imports.
SHAPES_A_RESULT = re.compile(
    r"(capsule|compiler|triton_api)/.*|execution/environment\.py|model/(facts|jobs|manifest|work)\.py"
    r"|spec/(archs|constants|dtypes|expressions|hints|operators|signature|text)\.py"
    r"|support/(errors|files|locations|records)\.py"
)
_UNUSED_FOLDERS = {"__pycache__", "profiler", "tools", "cupti", "emulator"}
_ROOM_FOR_MEMOS = 1 << 16


@dataclass(frozen=True)
class Toolchain:
    triton_version: str
    identity: str  # equal on two machines exactly when they compile the same bytes
    files: tuple[str, ...]


def find_toolchain(ptxas: str, fallback_memo_dir: Path | None = None) -> Toolchain:
    """`ptxas` is the user's own, or empty."""
    spec = importlib.util.find_spec("triton")
    if spec is None or spec.origin is None:
        raise BuildError("Triton is not installed beside triton-aot-build.", "Run: pip install 'triton>=3.6'")
    root = Path(spec.origin).parent
    version = re.search(r"""__version__ = ['"](.+?)['"]""", Path(spec.origin).read_text())
    named = {f"triton/{name}": path for name, path in _files_under(root, _TRITON_FILE.fullmatch)}
    named |= {name: path for name, path in package_files() if SHAPES_A_RESULT.match(name)}
    if ptxas:
        named["ptxas"] = ptxas
    # Installers that keep files' old times would hide a change of version; this name cannot.
    records = map(str, root.parent.glob("*triton*.dist-info/RECORD"))
    memos = shared_cache() or Cache(fallback_memo_dir, _ROOM_FOR_MEMOS)
    identity = digest(_content_digest(named, memos) + _compressor_digest())
    return Toolchain(version[1] if version else "0", identity, (*named.values(), *records))


def check_triton_version(version: str, warn: Callable[[str], None]) -> None:
    release = tuple(int(part) for part in re.findall(r"\d+", version)[:2])
    oldest, newest = ("{}.{}".format(*bound) for bound in (OLDEST_TRITON, NEWEST_TRITON))
    if release < OLDEST_TRITON:
        raise BuildError(f"Triton {version} is too old.", f"Run: pip install 'triton>={oldest}'")
    if release > NEWEST_TRITON:
        warn(
            f"Triton {version} is newer than the newest tested, {newest}. "
            "Each kernel's parameters are still checked against its compiled code."
        )


@cache
def package_digests() -> dict[str, str]:
    """The SHA-256 of each of this package's files, as this process first saw them."""
    return {path: file_digest(path) or "" for _, path in package_files()}


def package_files() -> list[tuple[str, str]]:
    return list(_files_under(PACKAGE_DIR, lambda name: name.endswith((".py", ".j2", ".c", ".h", ".hpp"))))


def _files_under(root: Path, wanted: Callable[[str], object]) -> Iterator[tuple[str, str]]:
    """The relative and absolute path of each wanted file, in a fixed order."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(set(subfolders) - _UNUSED_FOLDERS)
        for path in (os.path.join(folder, name) for name in sorted(names) if wanted(name)):
            yield path[len(str(root)) + 1 :], path


def _content_digest(named: dict[str, str], memos: Cache) -> str:
    """Hashes the files in two groups, so that an edit to Python does not have the large binaries hashed again."""
    groups: dict[bool, dict[str, str]] = {True: {}, False: {}}
    for name, path in named.items():
        groups[name.endswith(".py")][name] = path
    return digest("".join(_group_digest(group, memos) for group in groups.values()))


def _group_digest(named: dict[str, str], memos: Cache) -> str:
    """Hashes the files' content. That is slow, so the answer is kept for as long as no file is touched."""
    stats = [(name, path, os.stat(path)) for name, path in named.items()]
    stamp = digest(repr([(*place, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for *place, stat in stats]))
    if known := memos.read_checked(stamp):
        return known.decode()
    content = digest(repr([(name, _digest_of(path)) for name, path in named.items()]))
    memos.write_checked(stamp, content.encode())
    return content


def _digest_of(path: str) -> str | None:
    """Hashes a file, or only the loaded segments of a shared library: two thirds of Triton's is debug symbols."""
    if not path.endswith(".so"):
        return file_digest(path)
    with open(path, "rb") as file:
        start = file.read(1 << 16)  # the program headers, read by hand for the reason given in compiler/images.py
        try:
            table, entry_size, count = struct.unpack_from("<32xQ14xHH", start)
            extents = [struct.unpack_from("<8xQ16xQ", start, table + index * entry_size) for index in range(count)]
        except (struct.error, OverflowError):
            extents = []
        if not extents or not start.startswith(b"\x7fELF\x02\x01"):
            return file_digest(path)
        sha, end = hashlib.sha256(start), max(offset + size for offset, size in extents)
        while file.tell() < end and (block := file.read(1 << 18)):
            sha.update(block)
    return sha.hexdigest()


def _compressor_digest() -> str:
    """Identifies zlib by what it makes of a sample. Its version number does not tell which builds compress alike."""
    return digest(zlib.compress((PACKAGE_DIR / "model" / "manifest.py").read_bytes(), 9))
