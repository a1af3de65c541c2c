"""Does compile jobs. Any number of processes may run this on one library at once."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from ..execution.cache import shared_cache
from ..execution.process import Worker
from ..execution.runner import Baseline, Runner
from ..execution.store import Store
from ..execution.toolchain import find_toolchain
from ..planning.plan import Plan, jobs_of, plan_library
from ..spec.library import Library
from . import recorded
from .folder import Folder
from .load import Loaded, checked_functions, checked_kernels, read_loaded


@contextmanager
def compiled(
    library: Library,
    loaded: Loaded,
    folder: Folder,
    say: Callable[[str], None] | None,
    keep_going: bool = False,
    may_compile: bool = True,
) -> Iterator[tuple[list[Plan], Runner]]:
    """Plans a library and runs its compile jobs. The declared kernels' plans come first.

    When the block starts, every job is done or in another process's hands, or one has had a transient failure.
    """
    settings = library.settings

    def report(position: int, total: int) -> None:
        if say:
            say(f"{library.target}: Triton compile {position} of {total}")

    with ExitStack() as stack:
        worker = stack.enter_context(Worker(settings, folder.scratch, may_compile))
        cluster = None
        if may_compile and (address := _scheduler()):
            from ..execution.cluster import Cluster
            from ..execution.remote import Compiler

            compiler = Compiler(loaded.toolchain, loaded.triton_version, settings.ptxas, settings.timeout)
            cluster = stack.enter_context(closing(Cluster(address, compiler)))
        baseline = Baseline(
            loaded.toolchain, loaded.inputs, lambda: find_toolchain(settings.ptxas, folder.path).identity
        )
        runner = Runner(Store(folder.results, shared_cache()), worker, baseline, report, cluster, keep_going)
        private = [kernel for function in checked_functions(library, loaded) for kernel in function.kernels]
        private += recorded.check(library, loaded.recorded_kernels, loaded.backend_options)[0]
        plans = plan_library([*checked_kernels(library, loaded), *private], settings, runner)
        runner.expect(jobs_of(plans))
        yield plans, runner


def compile_share(folder: Folder, say: Callable[[str], None] | None) -> None:
    """Does one process's share of a library's jobs.

    One process of a build has a `say`, to report progress. With a cluster, that one sends every job and the others have
    none.
    """
    if say or not _scheduler():
        with compiled(folder.read_library(), read_loaded(folder), folder, say, keep_going=True):
            folder.all_claimed.touch()


def _scheduler() -> str:
    return os.environ.get("TRITON_AOT_SCHEDULER", "").strip()
