"""Does compile jobs. Any number of processes may run this on one library at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..compiler.cache import Cache
from ..compiler.planning.plan import Plan, jobs_of, plan_library
from ..compiler.process import Worker
from ..compiler.runner import Runner
from ..compiler.store import Store
from ..locations import cache_dir
from ..spec.library import Library
from .folder import Folder
from .load import Loaded, outlines_of, read_loaded


@contextmanager
def compiled(
    library: Library, loaded: Loaded, folder: Folder, say: Callable[[str], None] | None
) -> Iterator[tuple[list[Plan], Runner]]:
    """By the time the block starts, every job is done or in another process's hands."""

    def report(position: int, total: int) -> None:
        if say:
            say(f"{library.target}: compiling Triton variant {position} of {total}")

    with Worker(library.settings, folder.scratch) as worker:
        runner = Runner(Store(folder.results, Cache(cache_dir())), worker, loaded.toolchain, report)
        plans = plan_library(outlines_of(library, loaded), library.settings, runner)
        runner.help_with(jobs_of(plans))
        yield plans, runner


def compile_share(folder: Folder, say: Callable[[str], None] | None) -> None:
    with compiled(folder.read_library(), read_loaded(folder), folder, say):
        folder.all_claimed.touch()
