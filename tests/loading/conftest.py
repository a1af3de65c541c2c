import textwrap
from pathlib import Path

import pytest

from triton_aot_build.loading import load_kernels
from triton_aot_build.model.facts import LoadRequest
from triton_aot_build.spec.archs import Arch
from triton_aot_build.support.errors import BuildError

PRELUDE = "import triton, triton.language as tl\n"


class Project:
    """Kernel files in a folder. `load` puts the imports of Triton on line 1, so its text starts at line 2."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / "kernels.py"

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(PRELUDE + textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def load_archs(self, text=None, archs=("80", "90"), kernel="kernel", **fields):
        if text is not None:
            self.write(self.file.name, text)
        fields = {"source": str(self.file), "module": "", **fields}
        return load_kernels([LoadRequest("demo", kernel, archs=tuple(map(Arch, archs)), **fields)])[0]

    def load(self, text=None, **fields):
        return self.load_archs(text, ("90",), **fields)["90"]

    def error(self, text=None, **fields) -> str:
        with pytest.raises(BuildError) as caught:
            self.load(text, **fields)
        assert caught.value.cause.startswith("triton_add_kernel(demo): ")
        return str(caught.value).replace(f"{self.folder}/", "")


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path)
