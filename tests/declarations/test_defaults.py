"""The words of triton_kernel_defaults, and of the declarations that follow it."""

import random
import shlex
from pathlib import Path

import pytest

from triton_aot_build.integrations.cmake_bridge.keywords import declared_from, defaults_from
from triton_aot_build.spec.kinds import KINDS
from triton_aot_build.support.errors import BuildError

KERNELS = Path(__file__).parent / "kernels"


def declared(kind, defaults, words):
    return KINDS[kind].declare(declared_from(kind, words, defaults_from(defaults, KERNELS)), KERNELS.parent)


def test_defaults_as_people_type_them():
    plain = shlex.split("SOURCE kernels.py MOCK_IMPORTS a b SELECT first ARCHS 80 90 PYTHON_PATH .")
    typed = shlex.split("ARCHS 'SM_80, 9.0' SELECT ' First' PYTHON_PATH ./ MOCK_IMPORTS 'a;b;' SOURCE ./kernels.py")
    assert declared("kernel", typed, ["k"]) == declared("kernel", plain, ["k"])


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ("SOURCE kernel.py", "SOURCE: there is no file.*Did you mean 'kernels.py'"),
        ("PROFILE .", "PROFILE: .*that is a folder or a pipe"),
        ("SOURCE kernels.py MODULE m", "SOURCE and MODULE are both given"),
        ("source kernels.py", "unknown keyword 'source'.*Did you mean 'SOURCE'"),
        ("SELECT best", "SELECT: 'best' is no way to pick a config"),
        ("MAX_VARIANTS 5,000", "MAX_VARIANTS: '5,000' is not a positive integer"),
        ("MOCK_IMPORTS a GRID n", "unknown keyword 'GRID'"),
        ("DEPENDS a.txt CHOICES T=fp16", "unknown keyword 'CHOICES'"),
    ],
)
def test_a_mistake_in_the_defaults_is_blamed_on_them(words, saying):
    with pytest.raises(BuildError, match=f"(?s)^triton_kernel_defaults: {saying}"):
        declared("kernel", shlex.split(words), ["k"])


@pytest.mark.parametrize(
    ("kind", "sample"),
    [
        ("kernel", "SIGNATURE '*fp16:8, *i64:4?, i32:2' SIZES 'out=n * 2' s=cdiv(n,4) SELECT estimate GRID n"),
        (
            "function",
            "FUNCTION f SIGNATURE 'T[m, 2*k][lda, 1]:8|None, n=i32:4' CHOICES T=fp16|bf16 RETURNS y _ z WRITES x "
            "WHERE 'm < 9'",
        ),
    ],
    ids=["kernel", "function"],
)
def test_damaged_words_are_read_or_refused(kind, sample):
    chance, accepted = random.Random(17), 0
    defaults = shlex.split("SOURCE kernels.py PYTHON_PATH . MOCK_IMPORTS a b DEPENDS x SELECT first MAX_VARIANTS 9")
    pieces = [*"\"'\\,=|:;()[]*?@#\n\t ./é\ufeff\udcff", "", "9" * 5000]

    def damaged(words):
        words = list(words)
        for _ in range(chance.choice([0, 1, 1, 2])):
            which = chance.randrange(len(words))
            word, at = words[which], chance.randrange(len(words[which]) + 1)
            edited = word[:at] + chance.choice(pieces) + word[at + chance.randrange(3) :]
            words[which : which + 1] = chance.choice([[edited], [edited], word.split(), [], [word, words[0]]])
        return words

    for _ in range(1000):
        try:
            declared(kind, damaged(defaults), ["k", *damaged(shlex.split(sample))])
            accepted += 1
        except BuildError as error:
            assert error.fix and error.cause.startswith(("triton_kernel_defaults: ", f"triton_add_{kind}(k): "))
    assert 50 < accepted < 900
