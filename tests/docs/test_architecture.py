"""The architecture page keeps up with the tree."""

import re

import pytest
from support.projects import REPOSITORY

pytestmark = pytest.mark.quick


def test_every_path_that_it_names_exists():
    paths = re.findall(r"`([\w.]+/[\w./]*)`", (REPOSITORY / "docs/architecture.md").read_text())
    roots = (REPOSITORY, REPOSITORY / "triton_aot_build")
    assert len(paths) > 30
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []
