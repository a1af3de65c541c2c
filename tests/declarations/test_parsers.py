"""Seeded property tests of what we parse."""

import contextlib
import random

import pytest

from triton_aot_build.spec import dtypes, expressions
from triton_aot_build.spec.archs import parse_arch, parse_archs
from triton_aot_build.spec.c_names import is_reserved, parameter_names
from triton_aot_build.spec.constants import spell
from triton_aot_build.spec.hints import BY_SPELLING, NO_HINT
from triton_aot_build.spec.signature import Fixed, Runtime, Tuple, parse_signature
from triton_aot_build.support.errors import BuildError

AWKWARD = [*"\"'\\,=|:;()[]<>{}*?@#$%\n\r\t\0 .-+/", "é", "\ufeff", "\U0001f600", "\ud800", "²", "٣"]


def random_entry(generator, depth=0):
    element, optional = generator.choice(dtypes.ALL).name, generator.random() < 0.2
    match generator.randrange(5 if depth < 3 else 4):
        case 0:
            hint = generator.choice([NO_HINT, *(hint for hint in BY_SPELLING.values() if hint.value != 1)])
            return Runtime("pointer", element, generator.random() < 0.3, hint, generator.random() < 0.2, optional)
        case 1:
            return Runtime("scalar", "i64", hint=generator.choice([NO_HINT, *BY_SPELLING.values()]), optional=optional)
        case 2:
            block = generator.choices(["64", "BM", "max(BM, 16) // 2", "8 if A > B else 4"], k=generator.randint(1, 5))
            return Runtime("descriptor", element, optional=optional, block=tuple(block))
        case 3:
            text = "".join(generator.choices(AWKWARD, k=6))
            numbers = generator.randint(-(2**64), 2**64), generator.uniform(-1, 1) * 1e-7, float("-inf")
            return Fixed(spell(generator.choice([None, True, text, text, dtypes.BY_NAME[element], *numbers])))
    return Tuple(tuple(random_entry(generator, depth + 1) for _ in range(generator.randrange(4))))


def test_a_signature_reads_back():
    generator = random.Random(0)
    for _ in range(1000):
        positional = tuple(random_entry(generator) for _ in range(generator.randrange(5)))
        named = {name: random_entry(generator) for name in generator.sample(["a", "s_*", "?x", "größe"], 2)}
        separator = generator.choice([",", ", ", " ,\r\n\t"])
        parsed = parse_signature(separator.join([*map(str, positional), *(f"{n} = {e}" for n, e in named.items())]))
        assert (parsed.positional, parsed.named) == (positional, named)


@pytest.mark.parametrize(
    ("read", "sample"),
    [
        (
            parse_signature,
            "*kfp16:16?|None, (i32:1, 'a,b'), tensordesc<fp16[BM, 64], XLayout(1, [2])>, s_*=-0.5, t=tl.int8",
        ),
        (
            lambda text: expressions.fold(expressions.parse(text), {"B": 4, "s": "a", "x": None}),
            "cdiv(n, B) ** 2 if s in ('a', 'b') and x is None else -d.shape[0] << B",
        ),
        (parse_signature, "fp16[m, 2 * k][lda, 1]:8|None, (i8[], *i8:4?), i32(12):4, n=i64:2"),
        (parse_archs, "8.0+PTX;sm_90a, cuda:100:32 120-real all-major 80-virtual"),
    ],
    ids=["signatures", "expressions", "tensors", "architectures"],
)
def test_damaged_text_is_read_or_refused_with_a_message(read, sample):
    generator, accepted = random.Random(1), 0
    for _ in range(5000):
        text = sample
        for _ in range(generator.randint(1, 3)):
            at, other = generator.randrange(len(text) + 1), generator.randrange(len(sample))
            piece = generator.choice(["", generator.choice(AWKWARD), sample[other : other + 5], sample[other] * 300])
            text = text[:at] + piece + text[at + generator.randrange(4) :]
        with contextlib.suppress(BuildError):
            read(text)
            accepted += 1
    assert 0 < accepted < 5000


@pytest.mark.parametrize("word", ["90", "90a", "SM_90", "sm_90a", "9.0", "9.0a", "90-real", "cuda:90:32"])
def test_spellings_of_one_architecture(word):
    assert str(parse_arch(word)) == "90"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("90;8.0+ptx, 86", "80+PTX 86 90"),
        ("80-virtual", "80-virtual"),
        ("80-virtual 80-real", "80+PTX"),
        ("12.0+PTX", "80+PTX 120"),
        ("all", "80+PTX 86 89 90 100 120"),
        ("ALL-MAJOR", "80+PTX 90 100 120"),
        ("hip:gfx942:64 GFX90A gfx1100", "gfx90a gfx942 gfx1100"),
        ("native", "86 90"),
        ("10.0f sm_121f 8.8", "88 100 103 121"),
        ("gfx12-generic amdgcn-amd-amdhsa--gfx90a:xnack+", "gfx90a gfx1200 gfx1201"),
    ],
)
def test_lists_of_architectures(text, expected):
    assert " ".join(map(str, parse_archs(text, installed_cards=lambda: ["90", "86", "90"]))) == expected


def test_native_with_no_card():
    with pytest.raises(BuildError, match="needs a GPU"):
        parse_archs("native")


def test_parameter_names_are_distinct_and_free():
    generator = random.Random(2)
    pieces = ["int", "stream", "_", "__", "_X", "é", "[0]", "args", "x", "_aot_", "taot_", "pthread_", "int8_t", "NULL"]
    for _ in range(500):
        names = parameter_names("".join(generator.choices(pieces, k=generator.randint(1, 3))) for _ in range(8))
        assert len(set(names) - {"stream", "grid", "algo_id", "args"}) == 8
        assert all(name.isascii() and name.isidentifier() and not is_reserved(name) for name in names), names
