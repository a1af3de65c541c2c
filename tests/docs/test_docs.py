"""The manual's links lead somewhere, and none of its examples goes untested."""

import re
from pathlib import Path

import pytest
from support.manual import BLOCKS, PAGES
from support.projects import REPOSITORY

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`(?!\])", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor
    assert page == PAGES[0] or str(page.relative_to(REPOSITORY)) in PAGES[0].read_text(), "the README does not list it"


def test_the_pages_that_the_source_names_exist():
    sources = [*REPOSITORY.glob("cmake/*.cmake"), *REPOSITORY.glob("triton_aot_build/**/*.[chjp]*")]
    texts = (each.read_text() for each in sources if each.suffix != ".pyc")
    named = {page for text in texts for page in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named and [page for page in named if not (REPOSITORY / page).exists()] == []


def test_every_code_block_is_tested():
    """Put `<!-- example: name -->` above a new block, and use `example("name")` in test_examples.py.

    A block that nobody would copy, such as a program's messages, has the language `text`. Shell commands that no test
    can run say why, with `<!-- not run: reason -->`.
    """
    used = re.findall(r"""["']([\w./-]+)["']""", Path(__file__).with_name("test_examples.py").read_text())

    def is_covered(block):
        if block.marker == "example":
            return block.name in used
        if block.marker == "file":  # by tests/toolchains, which has a Rust compiler
            return block.language == "rust"
        return block.language in (("sh",) if block.marker == "not run" else ("text", "mermaid"))

    assert [block for block in BLOCKS if not is_covered(block)] == []
