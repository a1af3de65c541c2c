"""The manual's pages, and their code blocks."""

import re
from typing import NamedTuple

from .projects import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"^(?:<!-- ([\w ]+): ([^\n]*) -->\n)? *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    """A block that follows `<!-- marker: name -->`. Both are empty if there is no such comment."""

    marker: str
    name: str
    language: str
    code: str


_EXAMPLE_PAGES = sorted(REPOSITORY.glob("example_project/*/README.md"))
BLOCKS = [Block(*parts) for page in PAGES + _EXAMPLE_PAGES for parts in _BLOCK.findall(page.read_text())]


def example(name):
    (code,) = [block.code for block in BLOCKS if (block.marker, block.name) == ("example", name)]
    return code
