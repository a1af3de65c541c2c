"""Lets the load rule finish a library that the cache can give, which spares the later rules their start-up."""

from contextlib import suppress

from ...steps import cached_outputs
from ...steps.folder import Folder
from ...support.errors import BuildError
from ...support.files import write_whole
from ..freshness import is_generated, mark_generated


def generate_from_cache(folder: Folder) -> None:
    if is_generated(folder):  # Ninja may not run the later rules at all
        return
    lines = cached_outputs.restore(folder)
    if lines is None:
        lines = _generate_from_cached_compiles(folder)
    if lines is not None:
        mark_generated(folder)
        folder.all_claimed.touch()
        write_whole(folder.generated_early, "".join(f"{line}\n" for line in lines))


def _generate_from_cached_compiles(folder: Folder) -> list[str] | None:
    from ...execution.process import NeedsTriton
    from ...steps.generate import generate  # slow

    lines: list[str] = []
    with suppress(BuildError, NeedsTriton):  # the later rules meet the same
        generate(folder, lines.append, may_compile=False)
        return lines
    return None
