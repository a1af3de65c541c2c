"""Reading the notes that built libraries write under `triton-aot record`."""

import random
from pathlib import Path

import pytest

from triton_aot_build.profiles.library_merging import merged_libraries
from triton_aot_build.profiles.library_notes import read_notes
from triton_aot_build.spec.profile import Profile, parse_profile, profile_text

pytestmark = pytest.mark.quick
NOTES = [line for line in (Path(__file__).with_name("samples") / "notes-version-1.txt").read_text().split("\n") if line]
WINNER = next(line for line in NOTES if "\ttune\t2\t" in line)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1\tscale", "\0\0\0\tscale"),
        ("sm_90", "sm_"),
        ("\ttune\t2", "\talgo\t-1"),
        ("\tn kh", "\tx kh"),
        ("4096", str(2**63)),
        ("c 11 dtype", "c -1 dtype"),
        ("x7477696365", "xff"),
    ],
)
def test_damaged_notes_are_named_once_and_cost_no_other(old, new):
    said = []
    assert read_notes([*NOTES, *[WINNER.replace(old, new)] * 1000], said.append) == read_notes(NOTES, pytest.fail)
    assert len(said) == 1 and "cannot be read, and is left out, as are 999 more" in said[0]


def test_whatever_is_read_fits_in_a_profile():
    chance, kept = random.Random(17), 0
    pieces = ["", "\t", " ", "-", "-1", "k", "c", "x", "n", ",", "=", ":", "'", "(", "\0", "\ufffd", "9" * 20]
    for _ in range(2000):
        line = chance.choice(NOTES)
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(line))
            line = line[:at] + chance.choice(pieces) + line[at + chance.choice([0, 1, 4]) :]
        said = []
        notes = read_notes([line], said.append)
        assert len(notes) + len(said) == line.endswith("\t.")
        profile = Profile(libraries=merged_libraries((), notes, pytest.fail))
        assert parse_profile(profile_text(profile).encode()) == profile
        kept += len(notes)
    assert 200 < kept < 1800
