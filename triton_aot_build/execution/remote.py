"""What a Dask worker runs. Each of its threads has a compiler process, as a rule of a local build has."""

import json
import os
import tempfile
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..model.jobs import Job
from ..spec.settings import Settings
from ..support import records
from ..support.errors import BuildError, about
from .process import Worker
from .store import encode
from .toolchain import find_toolchain

_SECONDS_BETWEEN_CHECKS = 1


@dataclass(frozen=True)
class Compiler:
    """Describes the compiler that the build would have used on its own machine, which a worker must match."""

    toolchain: str
    triton_version: str
    ptxas: str
    timeout: int


@dataclass(frozen=True)
class _Request:
    key: str
    job: Job
    compiler: Compiler


_this_thread = threading.local()
_checked_at: dict[Compiler, float] = {}
_hashing = threading.Lock()  # the first thread does it, and the others find its memo


def request(key: str, job: Job, compiler: Compiler) -> str:
    """Packs a job as text, which Dask passes on without looking inside."""
    return records.dumps(_Request(key, job, compiler))


def check(compiler: Compiler, dask_worker: Any) -> None:
    settings = _settings(compiler)
    with about(f"the worker {dask_worker.address}"):
        if settings.ptxas and not os.path.isfile(settings.ptxas):
            raise BuildError(f"it has no '{settings.ptxas}'.", "Start it with TRITON_AOT_PTXAS naming its copy.")
        with _hashing:
            toolchain = find_toolchain(settings.ptxas, Path(dask_worker.local_directory))
        if toolchain.triton_version != compiler.triton_version:
            raise BuildError(
                f"it has Triton {toolchain.triton_version}, and this machine has {compiler.triton_version}.",
                f"Run there: pip install triton=={compiler.triton_version}",
            )
        if toolchain.identity != compiler.toolchain:
            raise BuildError(
                "its compiler is not the same as this machine's, so it could give other bytes.",
                "Give both the same builds of Triton, triton-aot-build and Python, and the same TRITON_AOT_PTXAS.",
            )


def compile_variant(text: str, libraries: dict[str, bytes]) -> bytes:
    """Runs a job, and returns its result as the store keeps it.

    `libraries` holds the content of each of the job's `extern_libs`.
    """
    from distributed import get_worker

    asked, dask_worker = records.loads(_Request, text), get_worker()
    if asked.compiler not in _checked_at or time.monotonic() > _checked_at[asked.compiler] + _SECONDS_BETWEEN_CHECKS:
        check(asked.compiler, dask_worker)  # it may have joined late, or been upgraded
        _checked_at[asked.compiler] = time.monotonic()
    scratch = Path(dask_worker.local_directory)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        result = _worker_for(asked.compiler, scratch).run(_with_libraries(asked.job, libraries, Path(folder)))
    return encode(asked.key, result)


def _worker_for(compiler: Compiler, scratch: Path) -> Worker:
    state = vars(_this_thread)
    if state.get("compiler") != compiler:
        if "worker" in state:
            state["worker"].stop()
        state.update(compiler=compiler, worker=Worker(_settings(compiler), scratch))
    worker: Worker = state["worker"]
    return worker


def _settings(compiler: Compiler) -> Settings:
    ptxas = compiler.ptxas and (os.environ.get("TRITON_AOT_PTXAS") or compiler.ptxas)
    return Settings(ptxas=ptxas, timeout=compiler.timeout)


def _with_libraries(job: Job, libraries: dict[str, bytes], folder: Path) -> Job:
    paths = {name: str(folder / f"{number}.bc") for number, name in enumerate(job.extern_libs())}
    for name, path in paths.items():
        Path(path).write_bytes(libraries[name])
    return replace(job, options=job.options | {"extern_libs": json.dumps(paths)}) if paths else job
