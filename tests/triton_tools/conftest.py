from pathlib import Path

import pytest
from support.environments import once
from support.remote import import_file


@pytest.fixture(scope="session")
def tools():
    return import_file(str(Path(__file__).parent / "samples" / "tools.py"))


@pytest.fixture(scope="session")
def gather(tools, tmp_path_factory):
    """A folder with the three variants of `gather` in its subfolders, and linked.c and linked.h."""

    def make(folder):
        for flags in tools.gather_flags(folder):
            assert tools.triton_aot("compile", *flags, "-t", "cuda:90:32", "--build-dir", folder / "kept") == 0
        assert tools.triton_aot("link", *tools.headers_in(folder), "-o", folder / "linked", "--prefix", "my_") == 0

    return once(tmp_path_factory, "gather", make)
