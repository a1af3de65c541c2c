"""Reading, writing and merging profiles."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from triton_aot_build.profiles.library_merging import merged_libraries
from triton_aot_build.profiles.merging import merged
from triton_aot_build.spec.library_record import LibraryArch, LibraryCall, LibraryRecord
from triton_aot_build.spec.profile import (
    MAX_BYTES,
    ArchRecord,
    Call,
    KernelRecord,
    Profile,
    parse_profile,
    profile_text,
)
from triton_aot_build.support.errors import BuildError

TEXT = (Path(__file__).with_name("samples") / "version-1.json").read_text()
TEXT_2 = (Path(__file__).with_name("samples") / "version-2.json").read_text()


def test_version_2_is_read_and_written_back_unchanged():
    profile = parse_profile(TEXT_2.encode())
    assert [call.estimated for call in profile.kernels[0].archs[0].calls] == [False, True]
    assert profile.libraries[0].archs[0].calls == (LibraryCall("plain", hints="x:4", algo=0),)
    assert profile_text(profile) == TEXT_2


def test_version_1_is_read_and_written_back_unchanged():
    profile = parse_profile(TEXT.encode())
    copy = next(kernel for kernel in profile.kernels if kernel.name == "copy")
    assert copy.archs[0].calls[1] == Call(
        "*fp32:16, *fp32:16, i32:1, 64, False", "num_ctas=1, num_stages=3, num_warps=1", ({"n": 1},)
    )
    assert profile_text(profile) == TEXT


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        json.dumps(json.loads(TEXT), indent="\t", sort_keys=True).encode(),
        TEXT.replace('"90"', '"SM_90a"').encode(),
    ],
    ids=["windows", "utf-16", "tabs", "architecture"],
)
def test_files_as_people_save_them(content):
    assert parse_profile(content) == parse_profile(TEXT.encode())


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ('"format_version": 1', '"format_version": 3', "format_version is 3.*Upgrade"),
        ('{"n": 64}', '{"n": 64},', r"not JSON \(line \d+, column"),
        (
            '{"n": 64}',
            '{"n": "64"}',
            r'kernels\[1\].archs\[0\].calls\[0\].keys\[0\].n: expected a whole number, found "64"',
        ),
        ('"format_version": 1', '"format_version": "1"', 'format_version is "1", and must be a whole number'),
        ('"format_version": 1', '"format_version": true', "format_version: expected a whole number, found true"),
        ('"format_version": 1', '"format_version": null', "format_version is null"),
        ('"format_version": 1', '"format_version": 0', r"format_version is 0, and this release reads 2\.$"),
        ('"format_version": 1,', "", "it has no format_version"),
        ('"name": "copy",', "", r"kernels\[\d\]: the field 'name' is missing"),
        ('"name": "copy"', '"name": null', r"kernels\[\d\].name: expected a string, found null"),
        ('"arch": "90"', '"arch": 90', r"archs\[0\].arch: expected a string, found 90"),
        (TEXT, "[]", "expected an object, found a list"),
        ('{"n": 64}', '{"n": 64, "n": 65}', "'n' is given twice"),
        ('{"n": 64}', f'{{"n": {2**63}}}', "kernel 'clear'.*64 bits"),
        ('{"n": 64}', "[" * 100000, "nested too deeply"),
        ('{"n": 64}', "\n<<<<<<< HEAD", "merge conflict"),
        ('{"n": 64}', " " * MAX_BYTES, "limit of 16 MiB"),
        ('"keys"', '"key"', "unknown field 'key'"),
        ("i32:1, 64", "64", "4 entries for 5 parameters"),
        ("i32:1, 64", "i32:any, 64", "not an argument of one call"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_file_names_its_fault(old, new, saying):
    with pytest.raises(BuildError, match=f"(?s){saying}"):
        parse_profile(TEXT.replace(old, new).encode())


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ('"x:4"', '"x:3"', "kernel 'clear'.*'x:3' is not a hint of one call"),
        ('"x:4"', '"x=4"', "'x=4' is not of the form name:value"),
        ('"x:4"', '"x:4, x:8"', "sets one name twice"),
        ('"x:4"', '"y:4"', "names 'y', which is not one of its arguments"),
        ('"plain"', '"Plain"', "entry_point: expected one of plain, algo, tune"),
        ('"tune"', '"plain"', "has keys, but is no winner"),
        ('"algo": 2,', "", "'algo' has no algo"),
        ('"bias=given', '"bias=yes', "'yes' is not a constant"),
        ('["x", "n"]', '["x", "x"]', "listed twice"),
        ('"name": "unused"', '"name": "clear"', "the library kernel 'clear' is listed twice"),
    ],
)
def test_a_bad_library_call_names_its_fault(old, new, saying):
    with pytest.raises(BuildError, match=f"(?s){saying}"):
        parse_profile(TEXT_2.replace(old, new).encode())


@pytest.mark.parametrize("text", [TEXT, TEXT_2], ids=["1", "2"])
def test_damaged_files_are_read_or_refused(text):
    chance = random.Random(5)
    pieces = [b"", b'"', b",", b"null", b"[]", b"{}", b"\xff", b"\\u0000", b"\\ud800", b"(", b"=", b":1", b"9" * 5000]
    refused = 0
    for _ in range(1500):
        content = bytearray(text.encode())
        start = chance.randrange(len(content))
        content[start : start + chance.choice([0, 1, 4])] = chance.choice(pieces)
        try:
            profile = parse_profile(bytes(content))
        except BuildError:
            refused += 1
        else:
            assert parse_profile(profile_text(profile).encode()) == profile
    assert 500 < refused < 1500


def launch(hint, block, n, arch="90", configs=("B=1", "B=2")):
    return KernelRecord(
        "k", "m", ("n", "B"), (), (ArchRecord(arch, configs, (Call(f"i32{hint}, {block}", "", ({"n": n},)),)),)
    )


def test_the_order_of_launches_and_of_runs_does_not_show():
    launches = [launch(":16" * (n % 16 == 0), 1 + n % 2, n, arch) for n in range(30) for arch in ("90", "100")]
    expected = profile_text(merged(Profile(), launches, pytest.fail))
    random.Random(5).shuffle(launches)
    first = merged(Profile(), launches[:40], pytest.fail)
    assert profile_text(merged(first, launches[20:], pytest.fail)) == expected


def test_a_kernel_that_is_listed_twice_loses_no_call():
    first, second, new = launch("", 1, 5), launch(":16", 2, 16), launch(":1", 1, 1)
    joined = Profile(kernels=(first, second))
    assert merged(joined, [new], pytest.fail) == merged(Profile(), [first, second, new], pytest.fail)


@pytest.mark.parametrize(
    ("new", "saying"),
    [
        (launch("", 3, 7, configs=("B=1", "B=3")), "other configs"),
        (replace(launch("", 1, 7), parameters=("size", "B")), "other parameters"),
    ],
)
def test_records_of_a_kernel_that_has_changed_give_way(new, saying):
    said = []
    assert merged(Profile(kernels=(launch("", 1, 5),)), [new], said.append).kernels == (new,)
    assert saying in said[0]


def test_estimated_configs_stay_until_one_has_won():
    def with_calls(*calls):
        return [replace(launch("", 1, 1), archs=(ArchRecord("90", ("B=1", "B=2"), calls),))]

    guesses = [Call(signature, estimated=True) for signature in ("i32, 1", "i32, 2", "i32:16, 1")]
    profile = merged(Profile(), with_calls(*guesses), pytest.fail)
    assert profile.kernels[0].archs[0].calls == tuple(guesses)
    winner = Call("i32, 2", keys=({"n": 3},))
    assert merged(profile, with_calls(winner), pytest.fail).kernels[0].archs[0].calls == (winner, guesses[2])


def test_a_librarys_latest_winner_stays_and_the_losers_call_with_it():
    def record(*calls, arguments=("n", "x")):
        return LibraryRecord("k", arguments, (LibraryArch("90", calls),))

    first = LibraryCall("tune", hints="x:16", algo=0, keys=({"n": 1}, {"n": 2}))
    second = LibraryCall("tune", hints="x:4", algo=1, keys=({"n": 2},))
    assert merged_libraries([record(first)], [record(LibraryCall("tune", hints="x:4"), second)], pytest.fail) == (
        record(LibraryCall("plain", hints="x:16"), replace(first, keys=({"n": 1},)), second),
    )
    said, changed = [], record(arguments=("n",))
    assert merged_libraries([record(first)], [changed], said.append) == (changed,) and "other arguments" in said[0]


def test_a_namesake_takes_over_its_records_from_version_1():
    def put(block, *sizes, found_as=""):
        call = Call(f"i32, {block}", keys=tuple({"n": n} for n in sizes))
        return KernelRecord("put", "m", ("n", "B"), (), (ArchRecord("90", ("B=1", "B=2"), (call,)),), found_as=found_as)

    new = merged(Profile(1, (put(1, 64, 1024),)), [put(2, 1024, found_as="second")], print)
    (second,) = (each for each in new.kernels if each.found_as)
    assert second.archs[0].calls == put(1, 64).archs[0].calls + put(2, 1024).archs[0].calls
