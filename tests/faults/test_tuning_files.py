"""Saved tunings under the sanitizers: damaged, saved by people's editors, past the limits, and written at once."""

import os
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.library import INVALID_ARGUMENT, OUT_OF_MEMORY
from support.projects import built, run

VERSION_1 = Path(__file__).parent / "samples/tuning-version-1.txt"
HEADING = "triton-aot tuning version 1\n"


def scenario(path, *arguments):
    folder = built("tests/faults/samples").build_dir
    result = run(folder / "cuda_program", folder / "cuda.so", *arguments, env={"TUNING_FILE": path}, timeout=120)
    return [line.split("\t") for line in result.stdout.split("\n")[:-1]]


def entries(text):
    return [line for line in text.splitlines() if "|" in line and not line.startswith("#")]


def entry(*fields):
    text, checksum = " ".join((" | ".join(fields) + " |").split()) + " ", 2166136261
    for byte in text.encode():
        checksum = (checksum ^ byte) * 16777619 % 2**32
    return f"{text}{checksum:08x}\n"


def load(folder, contents):
    """For each file: the status, the message, the algo then picked at the key 1, and the entries then saved."""
    paths = [folder / f"{number}.txt" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        Path(f"{path}.saved").unlink(missing_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    results = scenario("", "load-files", *paths)
    return [
        (int(status), message, int(algo), entries(Path(f"{path}.saved").read_text()))
        for path, (status, message, algo) in zip(paths, results, strict=True)
    ]


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    """Algo 1 at three keys, beside the entries of other kernels."""
    path = tmp_path_factory.mktemp("good") / "tuning.txt"
    path.write_text(VERSION_1.read_text())
    scenario(path, "save-keys", 1, 3)
    return path.read_text()


@pytest.fixture(scope="module")
def subject(good):
    """The kernel, card and fingerprint of the rig's own entries."""
    return next(line for line in entries(good) if line.startswith("ops_tuned | fake")).split(" | ")[:3]


def test_version_1_opens_whole(tmp_path, subject):
    """A fingerprint follows the installed Triton, so the sample is used under today's."""
    sample = VERSION_1.read_text()
    fields = next(line for line in entries(sample) if line.startswith("ops_tuned")).split(" | ")
    as_stored, for_this_rig = load(tmp_path, [sample, HEADING + entry(*subject, *fields[3:6]) + "end\n"])
    assert as_stored == (0, "", 0, entries(sample)) and for_this_rig[:3] == (0, "", 1)


def test_another_card_or_fingerprint_is_left_aside(tmp_path, subject):
    kernel, card, fingerprint = subject
    others = [
        (kernel, card.replace("fake", "other"), fingerprint),
        (kernel, card, "0" * 16),
        ("ops_tune", *subject[1:]),
    ]
    lines = [entry(*each, "value=1", "algo 1", "") for each in others]
    assert load(tmp_path, [f"{HEADING}{line}end" for line in lines]) == [(0, "", 0, [line.strip()]) for line in lines]


def test_files_as_people_save_them(tmp_path, good):
    forms = [
        good.replace("\n", "\r\n"),
        good.replace("\n", "\r"),
        "\ufeff" + good,
        good.rstrip("\n"),
        "\n# Tuned on Monday.\n" + good.replace("\n", " \t\n\n  "),
        good.replace(" | ", "   |\t"),
        good + "\ufeff" + good,
    ]
    assert load(tmp_path, forms) == [(0, "", 1, entries(good))] * len(forms)


def test_a_damaged_file_changes_nothing_and_says_why(tmp_path, good, subject):
    last = len(good.splitlines())

    def ending_in(line):
        return good.removesuffix("end\n") + line + "end\n"

    cases = {
        "it is empty": "",
        "line 1 is not 'triton-aot tuning version 1'": '{"format_version": 1}',
        "line 2 is not 'triton-aot tuning version 1'": good.replace("\n", "", 1),
        "line 2 says version 2, and this library reads version 1": good.replace("version 1", "version 2"),
        "line 1 has a NUL byte: .* UTF-8": good.encode("utf-16"),
        f"line {last - 1} is the last, and is not 'end'": good.removesuffix("end\n"),
        f"line {last + 1} comes after 'end'": good + entries(good)[0],
        f"line {last} is no entry: one has 7 fields, and this has 1": ending_in("my notes\n"),
        f"line {last} starts a merge conflict": ending_in("<<<<<<< HEAD\n=======\n>>>>>>> theirs\n"),
        r"line \d+ does not match its checksum": good.replace("value=3", "value=4"),
        f"line {last} is over 8192 bytes": ending_in(entry("k", "c", "f", "", "algo 0", "x" * 8192)),
        f"line {last} has a key or an algo": ending_in(entry(*subject, "value=9", "algo 2", "")),
        f"line {last} has a key or": ending_in(entry(*subject, "value=9 n=1", "algo 1", "")),
        f"line {last} has a key": ending_in(entry(*subject, "value=" + "9" * 19, "algo 1", "")),
        "line 100002 is past the limit of 100000 entries": HEADING + entry(*"abcdef") * 100_001 + "end",
    }
    for cause, (status, message, algo, saved) in zip(cases, load(tmp_path, list(cases.values())), strict=True):
        assert (status, algo, saved) == (INVALID_ARGUMENT, 0, []), cause
        assert re.match(rf"cannot load the tuning file '.*\.txt': {cause}", message), message


def test_what_is_no_tuning_file_is_refused_at_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    with open(tmp_path / "huge", "wb") as file:
        file.truncate((64 << 20) + 1)
    causes = {"pipe": "not a plain file", "folder": "not a plain file", "huge": "64 MiB", "missing": "No such file"}
    results = scenario("", "load-files", *(tmp_path / name for name in causes))
    for cause, (status, message, _) in zip(causes.values(), results, strict=True):
        assert int(status) == INVALID_ARGUMENT and cause in message


def test_random_damage_is_refused_or_changes_no_entry(tmp_path, good, subject):
    chance = random.Random(14)

    def damage(data):
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(data) + 1)
            new = chance.choice([b"", chance.randbytes(1), b"|", b" ", b"\n", b"-", b"=", b"9", b"9" * 20])
            data = data[:at] + new + (data[at + chance.choice([0, 1, 1, 9]) :] if chance.random() < 0.9 else b"")
        return data

    results = load(tmp_path, [damage(good.encode()) for _ in range(150)])
    for status, message, algo, saved in results:
        if status == 0:
            assert (algo, saved) == (1, entries(good))
        else:
            assert (status, algo, saved) == (INVALID_ARGUMENT, 0, []) and re.search(r"line \d+ |empty", message)
    assert 0 < sum(status == 0 for status, *_ in results) < 30

    # A right checksum lets the damage reach the reader of keys.
    texts = [damage(b"value=1 | algo 1").decode(errors="ignore") for _ in range(60)]
    for status, _, algo, saved in load(tmp_path, [f"{HEADING}{entry(*subject, text, '')}end" for text in texts]):
        assert (status, len(saved)) == (0, 1) or (status, algo, saved) == (INVALID_ARGUMENT, 0, [])


def test_every_allocation_fails_in_turn(tmp_path, good):
    (tmp_path / "given").write_text(good)
    *faults, last = scenario(tmp_path / "saved", "file-allocations", tmp_path / "given")
    print(len(faults), "faults")
    assert last == ["0", "", "1", "1"] and sorted(os.listdir(tmp_path)) == ["given", "saved"]
    assert {(int(status), message.split()[1], algo, saved) for status, message, algo, saved in faults} == {
        (OUT_OF_MEMORY, "load", "0", "0"),
        (OUT_OF_MEMORY, "save", "1", "0"),
    }


@pytest.mark.parametrize(("verb", "in_the_end"), [("load", ["0", "1"]), ("save", ["1", "0"])])
def test_every_driver_call_fails_in_turn(tmp_path, good, verb, in_the_end):
    (tmp_path / "given").write_text(good)
    *faults, last = scenario(tmp_path / "saved", f"{verb}-driver-calls", tmp_path / "given")
    print(len(faults), "faults")
    assert last == ["", "0", "", *in_the_end] and {"cuInit", "cuDeviceGetName"} <= {symbol for symbol, *_ in faults}
    for symbol, status, message, saved, algo in faults:
        assert (status, saved, algo) == ("999", "0", "0")
        assert re.match(rf"cannot {verb} the tuning file '.*': .*{symbol} failed with INJECTED", message), message


@pytest.mark.parametrize(("content", "cause"), [(None, "File too large"), ("my notes\n", "line 1 is not")])
def test_a_failed_save_leaves_the_file_as_it_was(tmp_path, good, content, cause):
    (tmp_path / "tuning").write_text(content or good)
    ((status, message),) = scenario(tmp_path / "tuning", "full-disk")
    assert int(status) == INVALID_ARGUMENT and "cannot save" in message and cause in message
    assert os.listdir(tmp_path) == ["tuning"] and (tmp_path / "tuning").read_text() == (content or good)


def test_processes_that_save_at_once_lose_nothing(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda first: scenario(link, "save-keys", first, 25), range(1, 101, 25)))
    assert len(entries(target.read_text())) == 100 and link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
