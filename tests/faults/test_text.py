"""Kernel files and declarations as people save and type them give one library, or a message that names the cause."""

import codecs
import re
import unicodedata

import pytest
from support.projects import new_project

KERNELS = '''\
import triton
import triton.language as tl

ÉCHELLE = tl.constexpr(3)  # déjà vu


@triton.jit
def moitié(x):
    return x // 2


@triton.jit
def remplir(
    résultat,
    paire,
    größe,
    MODE: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """Écrit 结果.

    On two lines."""
    i = tl.arange(0, BLOCK)
    if MODE == "été":
        tl.store(résultat + i, \\
            moitié(i * ÉCHELLE) + paire[0], i < größe)
'''
SIGNATURE = "*i32:16, (i32:any, fp32), i32:any, 'été', 64"
DECLARATION = """\
triton_add_kernel(fill SOURCE kernels.py KERNEL remplir SIGNATURE "{signature}" GRID "{grid}")
triton_link_kernels(ops KERNELS fill ARCHS {arch})
"""
LATIN = KERNELS.replace("结果", "??")


def declaration(signature=SIGNATURE, grid="cdiv(größe, BLOCK)", arch="90"):
    return DECLARATION.format(signature=signature, grid=grid, arch=arch)


def as_windows_saves(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Gives the library's bytes, or the output of the step that failed."""
    project = new_project(tmp_path_factory.mktemp("text"), "include(body.cmake)")

    def build(kernels=KERNELS, body=declaration()):  # noqa: B008
        for name, content in (("kernels.py", kernels), ("body.cmake", body)):
            (project.source / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        library = project.build_dir / "libops.so"
        library.unlink(missing_ok=True)
        result = project.configure("-DTRITON_AOT_JOBS=1", check=False)
        result = result if result.returncode else project.build(check=False)
        assert "Traceback" not in result.stdout
        return " ".join(result.stdout.split()) if result.returncode else library.read_bytes()

    return build


@pytest.fixture(scope="module")
def reference(build):
    library = build()
    assert isinstance(library, bytes), library
    return library


TYPED = "\n\t* I32 : 16,\N{NO-BREAK SPACE}(I32:ANY,\nFP32,),\n\tBLOCK = 64, größe=i32:Any, MODE='été',\n"
# Each changes both files, since a build is slow.
SAME = {
    "byte-order marks and CRLF": {
        "kernels": as_windows_saves(KERNELS),
        "body": as_windows_saves(declaration(SIGNATURE + "\n")),
    },
    "tabs, letter case, line breaks and commas": {
        "kernels": KERNELS.replace("    ", "\t").rstrip(),
        "body": declaration(TYPED, arch="SM_90"),
    },
    "declared Latin-1, carriage returns and a decomposed accent": {
        "kernels": ("# coding: latin-1\n" + LATIN.replace("\n\n\n", "\n\f\n\n").replace("\n", "\r")).encode("latin-1"),
        "body": declaration(TYPED.replace("größe", unicodedata.normalize("NFD", "größe"))),
    },
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_library(build, reference, form):
    library = build(**SAME[form])
    assert isinstance(library, bytes), library
    assert library == reference


REFUSED = {
    "utf-16": ({"kernels": KERNELS.encode("utf-16")}, r"kernels\.py.*UTF-"),
    "undeclared latin-1": ({"kernels": LATIN.encode("latin-1")}, r"kernels\.py.*(?i:utf-8)"),
    "tabs among spaces": ({"kernels": KERNELS.replace("    i = ", "\ti = ")}, r"kernels\.py.*23.*(indent|tabs)"),
    "a latin-1 declaration": ({"body": declaration().encode("latin-1")}, "UTF-8"),
    "curly quotes": ({"body": declaration(SIGNATURE.replace("'été'", "\u2018été\u2019"))}, r"SIGNATURE.*U\+2018"),
    "semicolons": ({"body": declaration("*i32; *i32; i32; 'été'; 64")}, "Commas separate entries"),
    "semicolons in a tuple": ({"body": declaration(SIGNATURE.replace(",", ";"))}, "semicolon.*with commas"),
    "a name in another case": ({"body": declaration(grid="cdiv(größe, block)")}, "Did you mean 'BLOCK'"),
    "a Python name that is not ASCII": (
        {"kernels": KERNELS.replace("remplir", "écrire"), "body": declaration().replace("remplir", "écrire")},
        "écrire.*ASCII",
    ),
    "a C name that is not ASCII": ({"body": declaration().replace("fill", "rempli\u00e9")}, "C identifier"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_message_that_names_the_cause(build, form):
    files, cause = REFUSED[form]
    output = build(**files)
    assert isinstance(output, str) and re.search(cause, output), output[-1000:]
