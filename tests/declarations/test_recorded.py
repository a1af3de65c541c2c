"""Profiles and globs as triton_add_recorded_kernels reads them, with nothing imported."""

import json
import random
import re
from pathlib import Path

import pytest

from triton_aot_build.integrations.cmake_bridge.keywords import declared_from
from triton_aot_build.spec.archs import parse_archs
from triton_aot_build.spec.recorded_declaration import declare_recorded
from triton_aot_build.support.errors import BuildError

RECORDED = json.loads((Path(__file__).parents[1] / "projects/served/profile.json").read_text())["kernels"]


def kernel(name="put", module="ops", signatures=("*fp32:16, 7",)):
    archs = [{"arch": "90", "calls": [{"signature": each} for each in signatures]}]
    return {"name": name, "module": module, "parameters": ["out", "VALUE"], "archs": archs}


@pytest.fixture
def declared(tmp_path):
    def declare(kernels, *words):
        (tmp_path / "k.json").write_text(json.dumps({"format_version": 2, "kernels": kernels}))
        written = declared_from("recorded_kernels", ["all", "PROFILE", "k.json", *words])
        return declare_recorded(written, tmp_path, parse_archs("80 90"))

    return declare


@pytest.mark.parametrize(
    "words", [["INCLUDE", "*.a;*.b"], ["INCLUDE", "*.a, *.b"], ["INCLUDE", "*.a,", "*.b"], ["EXCLUDE", "*.c,*.gone"]]
)
def test_globs_as_people_type_them(declared, words):
    assert [each.label for each in declared(list(map(kernel, "abc")), *words)] == ["ops.a", "ops.b"]


def test_modules_that_are_alike_in_ascii_stay_apart(declared):
    found = declared([kernel(module=module) for module in ("模型", "网络", "a-b", "a_b", "a_b")])
    assert len({each.name for each in found}) == 5


def test_the_limit_of_variants(declared):
    most = [f"*fp32, {value}" for value in range(2048)]
    assert len(declared([kernel(signatures=most)])) == 2048
    kernels = [kernel(signatures=[*most, "*fp32, -1"]), kernel("other")]
    with pytest.raises(BuildError, match=r"2049 variants of ops\.put for 90; the limit is 2048.*\n.*EXCLUDE"):
        declared(kernels)
    assert len(declared(kernels, "EXCLUDE", "*.put")) == 1


@pytest.mark.parametrize(
    ("kernels", "words", "saying"),
    [
        ([kernel(), kernel("b")], ["EXCLUDE", "put"], r"EXCLUDE 'put' matches no kernel.*'\*\.put'"),
        ([kernel(f"k{number}") for number in range(999)], ["INCLUDE", "*.K5"], r"It has: ops\.k0, "),
        ([kernel()], ["MOCK_IMPORTS", "absent", "GRID", "n"], "unknown keyword 'GRID'"),
        ([kernel(module="")], [], "'.put', which Python could not import"),
        ([kernel(module="a\0\ud800")], [], r"'a\\x00\\ud800.put', which Python could not import"),
        ([kernel(signatures=["fp32[n], 7"])], [], r"kernel 'put': 'fp32\[n\]' has a shape.*Write \*fp32"),
        ([], [], "has no kernels.*The calls of a built library are for"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_mistakes(declared, kernels, words, saying):
    with pytest.raises(BuildError, match=rf"(?s)^triton_add_recorded_kernels\(all\): .*{saying}") as caught:
        declared(kernels, *words)
    assert len(str(caught.value)) < 1500


def test_damaged_records_are_declared_or_refused(declared):
    """The JSON stays whole, so that the damage reaches what reads its strings."""
    chance, accepted = random.Random(17), 0
    pieces = [*",=:()[]<>*@'|./ \n\0é\ud800", "", ":8", "[n]", "None", "tensordesc<", "9" * 50]

    def damaged(value):
        if isinstance(value, dict):
            return {name: damaged(each) for name, each in value.items()}
        if isinstance(value, list):
            return [damaged(each) for each in value if chance.random() > 0.02]
        if isinstance(value, str) and chance.random() < 0.1:
            at = chance.randrange(len(value) + 1)
            return value[:at] + chance.choice(pieces) + value[at + chance.choice([0, 1, 4]) :]
        return value

    for _ in range(500):
        try:
            names = [each.name for each in declared(damaged(chance.choices(RECORDED, k=2)))]
        except BuildError as error:
            assert error.cause and error.fix
            continue
        accepted += 1
        assert len(set(names)) == len(names) and all(re.fullmatch(r"[\w.]+/\d+", each, re.ASCII) for each in names)
    assert 50 < accepted < 450
