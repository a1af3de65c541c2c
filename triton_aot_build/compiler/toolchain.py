"""Identifies the compiler (Triton, its ptxas and this package) by content, without importing it."""

import importlib.util
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import BuildError
from ..files import digest, file_digest, write_whole
from ..locations import PACKAGE_DIR, cache_dir
from ..spec.settings import Settings

OLDEST_TRITON, NEWEST_TRITON = (3, 6), (3, 9)

_TRITON_FILE = re.compile(r".*\.(py|bc)|libtriton.*\.so|ptxas.*")
# Our own files that take part in a job. An edit to any other leaves cached results good.
_SHAPES_A_RESULT = re.compile(
    r"compiler/(analysis/|capsule/|(backend|images|jobs|layout|process|standin|store|versions)\.py)"
    r"|spec/(archs|constants|dtypes|signature|text)\.py|manifest\.py"
)
_UNUSED_FOLDERS = {"__pycache__", "profiler", "tools", "cupti", "emulator"}


@dataclass(frozen=True)
class Toolchain:
    triton_version: str
    identity: str  # equal on two machines exactly when they compile the same bytes
    files: tuple[str, ...]


def find_toolchain(settings: Settings, fallback_memo_dir: Path | None = None) -> Toolchain:
    spec = importlib.util.find_spec("triton")
    if spec is None or spec.origin is None:
        raise BuildError("Triton is not installed beside triton-aot-build.", "Run: pip install 'triton>=3.6'")
    root = Path(spec.origin).parent
    version = re.search(r"""__version__ = ['"](.+?)['"]""", Path(spec.origin).read_text())
    named = {f"triton/{name}": path for name, path in _files_under(root, _TRITON_FILE.fullmatch)}
    named |= {name: path for name, path in package_files() if _SHAPES_A_RESULT.match(name)}
    if settings.ptxas:
        named["ptxas"] = settings.ptxas
    # Installers that keep files' old times would hide a change of version; this name cannot.
    records = map(str, root.parent.glob("*triton*.dist-info/RECORD"))
    identity = _content_digest(named, cache_dir() or fallback_memo_dir)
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


def package_files() -> list[tuple[str, str]]:
    return list(_files_under(PACKAGE_DIR, lambda name: name.endswith((".py", ".j2", ".c", ".h"))))


def _files_under(root: Path, wanted: Callable[[str], object]) -> Iterator[tuple[str, str]]:
    """The relative and absolute path of each wanted file, in a fixed order."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(set(subfolders) - _UNUSED_FOLDERS)
        for path in (os.path.join(folder, name) for name in sorted(names) if wanted(name)):
            yield path[len(str(root)) + 1 :], path


def _content_digest(named: dict[str, str], memo_dir: Path | None) -> str:
    """Hashing half a gigabyte takes a second, so the answer is kept for as long as no file is touched."""
    groups: dict[bool, dict[str, str]] = {True: {}, False: {}}
    for name, path in named.items():
        groups[name.endswith(".py")][name] = path
    return digest("".join(_group_digest(group, memo_dir) for group in groups.values()))


def _group_digest(named: dict[str, str], memo_dir: Path | None) -> str:
    stats = [(path, os.stat(path)) for path in named.values()]
    stamp = digest(repr([(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats]))
    memo = memo_dir / "toolchains" / stamp if memo_dir else None
    with suppress(OSError):
        if memo and re.fullmatch(rb"[0-9a-f]{64}", known := memo.read_bytes()):
            return known.decode()
    content = digest(repr([(name, file_digest(path)) for name, path in named.items()]))
    with suppress(OSError):
        if memo:
            write_whole(memo, content)
    return content
