"""The manual's examples build and run, and its links lead somewhere."""

import re
import sys
from importlib.util import find_spec

import pytest
from support.projects import REPOSITORY, Project, new_project, run

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]


def page_named(name):
    return next(page for page in PAGES if page.stem == name)


def marked_blocks(page):
    """Code blocks by the comment before them: `<!-- file: name -->` or `<!-- output -->`."""
    return dict(re.findall(r"<!-- (?:file: )?(\S+) -->\n```\w*\n(.*?)```", page.read_text(), re.DOTALL))


def test_the_tutorial(tmp_path):
    blocks, project = marked_blocks(page_named("tutorial")), Project(tmp_path / "source", tmp_path / "build")
    output = blocks.pop("output")
    for name, text in blocks.items():
        project.write(name, text)
    project.configure()
    project.build()
    assert project.emulate(project.build_dir / "app").stdout == output


@pytest.mark.skipif(not find_spec("torch"), reason="tracing needs torch")
def test_the_readme(tmp_path):
    blocks = marked_blocks(PAGES[0])
    include, call = blocks.pop("main.c").strip().split("\n\n")
    files = {
        "norm.py": marked_blocks(page_named("functions"))["norm.py"],
        "main.c": f"#include <stdio.h>\n{include}\n"
        f"int main(void) {{ float *x = 0, *y = 0; void *stream = 0; int rows = 0; {call} }}",
    }
    project = new_project(tmp_path, "add_executable(app main.c)\n" + "".join(blocks.values()), files)
    project.configure("-DTRITON_AOT_ARCHS=90")
    project.build()
    assert project.emulate(project.build_dir / "app").stdout.startswith("ops_normalize: AssertionError: there is")
    assert "libcuda" not in run("ldd", project.build_dir / "app").stdout
    run(sys.executable, "-c", "import fast; fast.normalize, fast.aot_register_torch", cwd=project.build_dir)


@pytest.mark.parametrize("name", ["wheels", "python-modules", "cpp-packages"])
def test_the_cmake_of_a_page(tmp_path, name):
    """Each block that makes a library, in a project that supplies what the page takes for granted."""
    blocks = re.findall(r"```cmake\n(.*?)```", page_named(name).read_text(), re.DOTALL)
    blocks = [re.sub(r"(cmake_minimum_required|project)\(.*", "", each) for each in blocks if "link_kernels" in each]
    body = "\n".join(blocks)
    declaration = re.search(r"triton_add_kernel.*\n", page_named("python-modules").read_text())[0]
    files = {"kernels.py": (REPOSITORY / "example_project/kernels.py").read_text(), "core.c": "int core;"}
    project = new_project(tmp_path, body if "triton_add_kernel" in body else declaration + body, files)
    project.configure("-DTRITON_AOT_ARCHS=90", f"-DPython_EXECUTABLE={sys.executable}")
    project.build()
    run("cmake", "--install", project.build_dir, "--prefix", tmp_path / "installed")
    assert len(list((tmp_path / "installed").rglob("*.so"))) == len(blocks) > 0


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
