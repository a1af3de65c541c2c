"""The files in a library's folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..support.files import write_if_changed

if TYPE_CHECKING:
    from ..spec.library import Library


@dataclass(frozen=True)
class Folder:
    path: Path

    @staticmethod
    def of(build_dir: Path, target: str, prefix: str) -> "Folder":
        return Folder(build_dir / f"{target}.triton-aot" / prefix)

    @property
    def spec(self) -> Path:
        return self.path / "library.json"

    @property
    def loaded(self) -> Path:
        return self.path / "loaded.json"

    @property
    def depfile(self) -> Path:
        return self.path / "loaded.d"

    @property
    def outdated(self) -> Path:
        """A stamp that makes the load rule run. It is touched by the rule that libraries with the same files share."""
        return self.path / "outdated"

    @property
    def watched_for_it(self) -> Path:
        """The inputs that the shared rule watches, and that the library's own depfile therefore leaves out."""
        return self.path / "watched.json"

    @property
    def variables(self) -> Path:
        """The environment variables that configuring read. No rule names it, so it outlives cleaning."""
        return self.path / "variables.json"

    @property
    def started(self) -> Path:
        """A stamp file, whose time is when the last load began."""
        return self.path / "started"

    @property
    def results(self) -> Path:
        return self.path / "results"

    @property
    def all_claimed(self) -> Path:
        """Tells a compile rule that starts late that there is nothing left for it."""
        return self.path / "claimed"

    @property
    def generated_early(self) -> Path:
        """Tells the generate rule that the load rule has done its work, and holds what it would have printed."""
        return self.path / "generated.log"

    @property
    def scratch(self) -> Path:
        return self.path / "scratch"

    @property
    def include(self) -> Path:
        return self.path / "include"

    @property
    def header(self) -> Path:
        return self.include / f"{self.path.name}.triton.h"  # the folder is named after the prefix

    @property
    def kernels_source(self) -> Path:
        return self.path / "kernels.c"

    @property
    def runtime_source(self) -> Path:
        return self.path / "runtime.c"

    @property
    def images(self) -> Path:
        return self.path / "images.bin"  # model/manifest.py has the name, but is slow to import

    def forget_early_work(self) -> None:
        self.all_claimed.unlink(missing_ok=True)
        self.generated_early.unlink(missing_ok=True)

    def write(self, files: Mapping[str, bytes | str]) -> None:
        """In their order, by their paths from this folder."""
        for name, content in files.items():
            write_if_changed(self.path / name, content)

    def read_library(self) -> "Library":
        from ..spec.library import Library  # a rule that finds nothing left to do never needs it

        return Library.from_json(self.spec.read_bytes())
