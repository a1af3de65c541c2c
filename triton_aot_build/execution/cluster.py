"""Sends jobs to a Dask cluster. Dask is imported, and the scheduler called, only when there is a job to send."""

import asyncio
import importlib.util
import logging
import queue
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ..model.jobs import Failure, Job, Outcome, Result
from ..support.errors import BuildError, about, shorten
from . import remote
from .store import decode

_SECONDS_TO_CONNECT = 5
_SECONDS_FOR_A_WORKER_TO_RETURN = 30
_SECONDS_BETWEEN_CHECKS = 2
_JOBS_IN_FLIGHT_PER_THREAD = 8

_INSTALL = "pip install 'triton-aot-build[cluster]'"
_BUILD_AGAIN = "Build again: the finished variants are kept."
_OR_COMPILE_HERE = "or unset TRITON_AOT_SCHEDULER to compile on this machine."


class Cluster:
    def __init__(self, address: str, compiler: remote.Compiler) -> None:
        self._address = address
        self._compiler = compiler
        self._client: Any = None
        self._threads = 0
        self._counted_at = 0.0
        self._libraries: dict[str, Any] = {}  # by path, a future that holds the file's content

    def close(self) -> None:
        if self._client is not None:
            with suppress(Exception):
                self._client.close(timeout=1)

    def run(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Result]]:
        """Each job's key and result, as they finish."""
        if not jobs:
            return
        with about(f"TRITON_AOT_SCHEDULER={shorten(self._address)}"):
            if self._client is None:
                self._connect()
                self._check()
            waiting = enumerate(jobs.items())
            in_flight: dict[Any, str] = {}
            finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
            while True:
                room = max(0, self._threads * _JOBS_IN_FLIGHT_PER_THREAD - len(in_flight))
                for position, (key, job) in islice(waiting, room):
                    future = self._submit(key, job, position)
                    in_flight[future] = key
                    future.add_done_callback(finished.put)
                if not in_flight:
                    return
                batch = self._next_batch(finished)
                replies = self._fetch([future for future in batch if future.status == "finished"])
                for future in batch:
                    if future in replies or future.status in ("error", "cancelled"):
                        key = in_flight.pop(future)
                        yield key, self._result(key, future, replies.get(future))
                    else:  # lost with its worker after it had finished, and being done again
                        future.add_done_callback(finished.put)

    def _connect(self) -> None:
        try:
            import distributed
        except ImportError:
            raise BuildError("Dask is not installed.", f"Run {_INSTALL}, {_OR_COMPILE_HERE}") from None
        for name in ("distributed", "distributed.client"):  # we report what matters, once
            log = logging.getLogger(name)
            log.handlers, log.propagate = [logging.NullHandler()], False
        warnings.filterwarnings("ignore", module="distributed")
        try:
            self._client = distributed.Client(
                self._address, timeout=_SECONDS_TO_CONNECT, set_as_default=False, name="triton-aot"
            )
        except Exception as error:
            raise BuildError(
                f"cannot reach a Dask scheduler there ({_words(error)}).",
                f"Give the address that `dask scheduler` prints, like tcp://host:8786, {_OR_COMPILE_HERE}",
            ) from None

    def _check(self) -> None:
        """Checks each machine's installation, so that a wrong one shows before any work is sent."""
        self._wait_for_a_worker(_SECONDS_TO_CONNECT)
        package = __name__.partition(".")[0]
        if self._ask("run_on_scheduler", importlib.util.find_spec, package) is None:
            raise BuildError("the scheduler lacks triton-aot-build.", f"Run {_INSTALL} there.")
        for address, reply in self._ask("run", importlib.util.find_spec, package, on_error="ignore").items():
            if reply is None:
                raise BuildError(f"the worker {address} lacks triton-aot-build.", f"Run {_INSTALL} there.")
        for reply in self._ask("run", remote.check, self._compiler, on_error="return").values():
            if reply is not None and not isinstance(reply, OSError):  # a worker may leave at any time
                raise _refusal(reply)

    def _wait_for_a_worker(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not (threads := sum(self._ask("nthreads").values())):
            if time.monotonic() > deadline:
                raise BuildError("the scheduler has no workers.", f"Start some with `dask worker`, {_OR_COMPILE_HERE}")
            time.sleep(0.2)
        self._threads, self._counted_at = threads, time.monotonic()

    def _submit(self, key: str, job: Job, position: int) -> Any:
        for path in set(job.extern_libs().values()) - self._libraries.keys():
            # A task, unlike scattered data, is made again if its worker is lost.
            self._libraries[path] = self._ask("submit", bytes, Path(path).read_bytes())
        libraries = {name: self._libraries[path] for name, path in job.extern_libs().items()}
        request = remote.request(key, job, self._compiler)
        return self._ask("submit", remote.compile_variant, request, libraries, pure=False, priority=-position)

    def _next_batch(self, finished: "queue.SimpleQueue[Any]") -> list[Any]:
        """The futures that have finished, which may be none. Meanwhile it follows the cluster's size."""
        if time.monotonic() > self._counted_at + _SECONDS_BETWEEN_CHECKS:
            self._wait_for_a_worker(_SECONDS_FOR_A_WORKER_TO_RETURN)
        try:
            first = finished.get(timeout=_SECONDS_BETWEEN_CHECKS)
        except queue.Empty:
            return []
        return [first, *(finished.get() for _ in range(finished.qsize()))]

    def _fetch(self, futures: list[Any]) -> dict[Any, bytes]:
        """Gathers finished results.

        Gives up in time for us to notice if no worker is left to make a lost result again.
        """

        async def gather() -> list[bytes]:
            replies: list[bytes] = await asyncio.wait_for(
                self._client.gather(futures, asynchronous=True), _SECONDS_FOR_A_WORKER_TO_RETURN
            )
            return replies

        with suppress(Exception):  # each future's status tells what became of it
            return dict(zip(futures, self._client.sync(gather), strict=True))
        return {}

    def _result(self, key: str, future: Any, reply: bytes | None) -> Result:
        if result := decode(key, reply):
            return result
        if future.status == "cancelled":
            raise BuildError("lost the scheduler, or it cancelled the jobs.", _BUILD_AGAIN)
        error = future.exception()
        if isinstance(error, BuildError):
            raise error
        reason = f"the cluster could not compile it ({_words(error) if error else 'its reply is damaged'})"
        return Result(Outcome(failure=Failure(reason, lasting=False, detail="See the workers' logs.")))

    def _ask(self, method: str, *arguments: object, **options: object) -> Any:
        try:
            return getattr(self._client, method)(*arguments, **options)
        except Exception as error:
            raise BuildError(f"lost the scheduler ({_words(error)}).", _BUILD_AGAIN) from None


def _refusal(error: BaseException) -> BuildError:
    if isinstance(error, BuildError):
        return error
    return BuildError(f"a worker cannot compile ({_words(error)}).", "Install the same triton-aot-build there as here.")


def _words(error: BaseException) -> str:
    return shorten(str(error), 200) or type(error).__name__
