"""Compiles the stand-in driver on demand: one library, under the names of all that it stands in for."""

import importlib.util
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..support.errors import BuildError
from ..support.files import digest
from ..support.locations import cache_dir

DRIVER_NAME = "libcuda.so.1"
SOURCE_DIR = Path(__file__).parent / "driver"
_OTHER_NAMES = (
    "libcuda.so",
    *(f"libcudart.so{version}" for version in ("", ".12", ".13")),
    *(f"libamdhip64.so{version}" for version in ("", ".6", ".7")),
)
# Programs linked to the real runtimes ask for these symbol versions.
_SYMBOL_VERSIONS = (
    "libcudart.so.12",
    "libcudart.so.13",
    *(f"hip_{major}.{minor}" for major in range(4, 8) for minor in range(8)),
)
# The first driver to have each of our newer entry points.
_FIRST_DRIVER = {
    "cuCtxCreate_v4": 12050,
    "cuStreamGetCtx_v2": 12050,
    "cuGreenCtxStreamCreate": 12050,
    **dict.fromkeys(("cuGreenCtxCreate", "cuGreenCtxDestroy", "cuCtxFromGreenCtx", "cuStreamGetGreenCtx"), 12040),
    **dict.fromkeys(("cuDeviceGetDevResource", "cuCtxGetDevResource", "cuGreenCtxGetDevResource"), 12040),
    **dict.fromkeys(("cuDevSmResourceSplitByCount", "cuDevResourceGenerateDesc"), 12040),
    "cuStreamGetDevice": 12080,
    "cuEventElapsedTime_v2": 12080,
    "cuStreamGetCaptureInfo_v3": 12030,
    "cuGraphExecUpdate_v2": 12000,
    "cuGetProcAddress_v2": 12000,
    "cuLibraryLoadData": 12000,
    "cuLibraryUnload": 12000,
    "cuLibraryGetKernel": 12000,
    "cuKernelGetFunction": 12000,
    "cuKernelGetAttribute": 12000,
    "cuKernelSetAttribute": 12000,
    "cuKernelSetCacheConfig": 12000,
    "cuTensorMapEncodeTiled": 12000,
    "cuLaunchKernelEx": 11080,
    "cuOccupancyMaxActiveClusters": 11080,
}
_UNQUOTABLE = r"[\s:;,]"  # in LD_PRELOAD, LD_LIBRARY_PATH and QEMU_SET_ENV
# What nvcc's generated code calls, which no public header declares.
_NVCC_CALLS = ("PushCallConfiguration", "PopCallConfiguration", "GetKernel", "LaunchKernel")
_UNSUPPORTED_WITH_ADVICE = ("cuGetExportTable", "cudaLaunchKernel")  # see unsupported() in driver/calls.c
# They name the calls that we lack, and the errors that only an injected fault gives.
_VENDOR_HEADERS = (
    "nvidia/include/cuda.h",
    "nvidia/include/cuda_runtime_api.h",
    "nvidia/include/driver_types.h",
    "amd/include/hip/hip_runtime_api.h",
)


@contextmanager
def stand_in_folder(driver_version: int, compiler: Sequence[str]) -> Iterator[Path]:
    """The folder to put on the library path. It is temporary when there is no cache to use."""
    hidden = sorted(name for name, first in _FIRST_DRIVER.items() if first > driver_version)
    inputs = [path.read_text() for path in (*sorted(SOURCE_DIR.iterdir()), Path(__file__))]
    headers = [path.stat().st_size for path in _vendor_headers()]
    host = (compiler, platform.machine(), os.confstr("CS_GNU_LIBC_VERSION"))
    name = digest(repr((inputs, hidden, headers, host)))[:20]
    folder = None
    if (cache := cache_dir()) and not re.search(_UNQUOTABLE, str(cache)):
        with suppress(OSError):
            folder = _cached(cache / "emulator" / name, hidden, compiler)
    if folder:
        yield folder
        return
    parent = "/tmp" if re.search(_UNQUOTABLE, tempfile.gettempdir()) else None
    with tempfile.TemporaryDirectory(prefix="triton-aot-", dir=parent) as scratch:
        yield _cached(Path(scratch), hidden, compiler)


def _cached(folder: Path, hidden: list[str], compiler: Sequence[str]) -> Path:
    if all((folder / name).exists() for name in (DRIVER_NAME, *_OTHER_NAMES)):
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as work:
        compile_library(Path(work), compiler, hidden).replace(folder / DRIVER_NAME)
    for name in _OTHER_NAMES:
        with suppress(FileExistsError):
            (folder / name).symlink_to(DRIVER_NAME)
    return folder


def compile_library(work: Path, compiler: Sequence[str], hidden: Sequence[str] = ()) -> Path:
    if not shutil.which(compiler[0]):
        raise BuildError(
            f"the emulator needs a C compiler, and '{compiler[0]}' is not installed.",
            "Install one, or name it in CC.",
        )
    tables, aliases = _generate()
    (work / "generated.c").write_text(tables)
    local = f"local: {'; '.join(hidden)};" if hidden else ""
    versions = "".join(f"{version} {{}};\n" for version in _SYMBOL_VERSIONS)
    (work / "versions.map").write_text(f"{versions}hidden {{{local}}};\n")
    command = [
        *compiler,
        *("-std=gnu11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-fPIC", "-shared", "-pthread"),
        *("-isystem", str(_backends_dir() / "amd/include"), "-o", DRIVER_NAME, "-xc", "generated.c"),
        *map(str, sorted(SOURCE_DIR.glob("*.c"))),
        f"-Wl,-soname,{DRIVER_NAME},-Bsymbolic,-z,nodelete,-z,defs,--version-script=versions.map",
        *(f"-Wl,--defsym={alias}={name}" for alias, name in aliases.items()),
        "-ldl",
    ]
    result = subprocess.run(command, cwd=work, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise BuildError(f"'{compiler[0]}' could not compile the emulator's driver.", result.stderr[-3000:])
    return work / DRIVER_NAME


def _backends_dir() -> Path:
    """Triton's folder of backends, found without importing Triton, which is slow."""
    spec = importlib.util.find_spec("triton")
    if spec is None or spec.origin is None:
        raise BuildError("the emulator needs Triton, which is not installed.", "Run: pip install triton")
    return Path(spec.origin).parent / "backends"


def _vendor_headers() -> list[Path]:
    """Those that Triton comes with. conda-forge's has none of NVIDIA's."""
    paths = [_backends_dir() / name for name in _VENDOR_HEADERS]
    return [path for path in paths if path.exists()]


def _generate() -> tuple[str, dict[str, str]]:
    """C for the error tables and for every declared call that we lack, and the per-thread aliases."""
    headers = "".join(path.read_text(errors="replace") for path in (*_vendor_headers(), SOURCE_DIR / "constants.h"))
    headers = re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)
    ours = _implemented()
    declared = {
        *re.findall(r"\bcu[A-Z]\w+", headers),
        *re.findall(r"CUDARTAPI\s+(cuda\w+)", headers),
        *re.findall(r"#define\s+cuda\w+\s+(cuda\w+_v\d)", headers),
        *re.findall(r"hipError_t\s+(hip\w+)\s*\(", headers),
        *(f"__cuda{name}" for name in _NVCC_CALLS),
        *_UNSUPPORTED_WITH_ADVICE,
    }
    per_thread = [
        *re.findall(r"_API_(PTDS|PTSZ)\((cu\w+)\)", headers),
        *((suffix, name) for name in sorted(ours) if name.startswith("cu") for suffix in ("ptds", "ptsz")),
    ]
    aliases = {f"{name}_{suffix.lower()}": name for suffix, name in per_thread if name in ours | declared}
    versioned = {name.removesuffix("_v2"): name for name in sorted(ours) if re.fullmatch(r"cu[A-Z]\w+_v2", name)}
    lines = [
        "#pragma GCC visibility push(hidden)",
        "int unsupported(const char *name);",
        _error_table("driver_errors", r"(CUDA_SUCCESS|CUDA_ERROR_(\w+))", headers),
        _error_table("cuda_errors", r"(cudaSuccess|cudaError(\w+))", headers),
        _error_table("hip_errors", r"(hipSuccess|hipError(\w+))", headers),
        "const struct { const char *name, *symbol; } versioned_calls[] = {",
        *(f'{{"{name}", "{symbol}"}},' for name, symbol in versioned.items()),
        "{0, 0}};",
        "#pragma GCC visibility pop",
        *(f"int {name}(void) {{ return unsupported(__func__); }}" for name in sorted(declared - ours - {*aliases})),
    ]
    return "\n".join(lines) + "\n", aliases


def _implemented() -> set[str]:
    source = "".join(path.read_text() for path in SOURCE_DIR.glob("*.c"))
    twins = re.findall(r"^(?:QUERY_)?TWINS\((\w+)", source, re.MULTILINE)
    twins += ["GetLastError", "PeekAtLastError", "GetErrorName", "GetErrorString"]
    pairs = re.findall(r"^(?:COPIES|FILLS|FILLS_2D)\((\w+), (\w+)", source, re.MULTILINE)
    return {
        *re.findall(r"^(?:CUresult |int |RUNTIME_CALL\(|RUNTIME_CALL_AFTER\(\w+, )((?:cu|hip)\w+)", source, re.M),
        *(vendor + name for name in twins for vendor in ("cuda", "hip")),
        *(name for pair in pairs for name in pair),
    }


def _error_table(table: str, pattern: str, header: str) -> str:
    rows = []
    for name, tail, code in re.findall(rf"\b{pattern}\s*=\s*(\d+)", header):
        words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", tail).lower() or "no error"
        rows.append(f'{{{code}, "{name}", "{words}"}},\n')
    row_type = "const struct { int code; const char *name, *words; }"
    return f"{row_type} {table}[] = {{\n{''.join(rows)}{{0, 0, 0}}}};"
