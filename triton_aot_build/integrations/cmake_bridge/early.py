"""Lets the load rule finish a library whose compiles are all cached, which spares the later rules their start-up."""

from contextlib import suppress

from ...execution.process import NeedsTriton
from ...steps.folder import Folder
from ...steps.generate import generate
from ...support.errors import BuildError
from ...support.files import write_whole
from ..freshness import is_generated, mark_generated


def generate_from_cache(folder: Folder) -> None:
    if is_generated(folder):  # Ninja may not run the later rules at all
        return
    lines: list[str] = []
    with suppress(BuildError, NeedsTriton):  # the later rules meet the same
        generate(folder, lines.append, may_compile=False)
        mark_generated(folder)
        folder.all_claimed.touch()
        write_whole(folder.generated_early, "".join(f"{line}\n" for line in lines))
