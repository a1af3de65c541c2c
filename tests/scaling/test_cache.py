"""The cache stays within its size, and nothing that happens to it reaches a library."""

import multiprocessing
import os
import random
import sys
from pathlib import Path

import pytest
from scaling.harness import cached_results, fill_project
from support.projects import run

from triton_aot_build.execution import cache as cache_module
from triton_aot_build.execution.cache import Cache, parse_size
from triton_aot_build.execution.store import Store, decode, encode
from triton_aot_build.execution.toolchain import SHAPES_A_RESULT, package_files
from triton_aot_build.model.jobs import Failure, Outcome, Result
from triton_aot_build.support.errors import BuildError
from triton_aot_build.support.files import digest

BLOCK = 4096


def key(number):
    return digest(str(number))


def blocks_in(root):
    return sum(-(-path.stat().st_size // BLOCK) for path in root.glob("entries/*/*"))


def fill(root, numbers, limit):
    cache = Cache(root, limit * BLOCK)
    for number in numbers:
        content = key(number).encode() * (1 + number % 200)
        cache.write(key(number), content)
        assert cache.read(key(number)) in (content, None)


def test_the_least_recently_used_go_first(tmp_path):
    cache = Cache(tmp_path, 10 * BLOCK)
    for number in range(10):
        cache.write(key(number), b"x")
        os.utime(next(tmp_path.rglob(key(number))), (number, number))
    assert cache.read(key(0)) == b"x"
    cache.write(key(10), b"x")
    assert [number for number in range(11) if not cache.read(key(number))] == [1, 2, 3]


def test_the_size_is_bounded_and_few_writes_look_at_the_whole_cache(tmp_path, monkeypatch):
    scans, scan = [], cache_module._files_in
    monkeypatch.setattr(cache_module, "_files_in", lambda root: scans.append(root) or scan(root))
    for start in range(0, 1000, 50):
        fill(tmp_path, range(start, start + 50), limit=500)
        assert blocks_in(tmp_path) <= 500
    assert blocks_in(tmp_path) > 350 and len(scans) < 25


def test_the_bound_holds_after_writers_at_once(tmp_path):
    with multiprocessing.get_context("fork").Pool(4) as pool:
        pool.starmap(fill, [(tmp_path, range(start, start + 400), 200) for start in range(0, 800, 200)])
    fill(tmp_path, range(2000, 2100), limit=200)
    assert 100 < blocks_in(tmp_path) <= 200


def test_leftovers_count_and_other_peoples_files_stay(tmp_path):
    leftover = tmp_path / "entries/ab/.0123456789abcdef.partial"
    others = [tmp_path / name for name in ("notes", "entries/notes", "entries/ab/notes", f"entries/mine/{key(1)}")]
    for path in (leftover, *others):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(20 * BLOCK))
    cache = Cache(tmp_path, 10 * BLOCK)
    cache.write(key(0), b"x")
    cache.write(key(1), bytes(11 * BLOCK))
    assert not leftover.exists() and all(path.exists() for path in others)
    assert (cache.read(key(0)), cache.read(key(1))) == (b"x", None)


def test_sizes():
    spellings = {"4096": 4096, "500M": 500 << 20, " 1.5 gb ": 3 << 29, "2GiB": 2 << 30, "64k": 65536, "1T": 1 << 40}
    assert {text: parse_size(text) for text in spellings} == spellings
    for text in ("lots", "-1G", "0", "1e9", "5X", "G", "9" * 400):
        with pytest.raises(BuildError, match="TRITON_AOT_CACHE_SIZE"):
            parse_size(text)


def test_any_damage_to_an_entry_is_noticed():
    result = Result(Outcome(texts={"ptx": "text"}), (b"first", b""))
    data, generator = encode(key(0), result), random.Random(0)
    assert decode(key(0), data) == result and decode(key(1), data) is None
    for position in range(len(data)):
        flipped = data[:position] + bytes([data[position] ^ 1 << generator.randrange(8)]) + data[position + 1 :]
        assert decode(key(0), flipped) is None and decode(key(0), data[:position]) is None


def test_an_entry_of_format_1_is_read():
    data = (Path(__file__).parent / "samples/result-1").read_bytes()
    assert decode(key(0), data) == Result(Outcome(failure=Failure("too large", lasting=True)), (b"image",))


def test_a_crash_is_known_only_to_processes_that_were_running(tmp_path):
    cache, crash = Cache(tmp_path / "cache", 1 << 20), Result(Outcome(failure=Failure("crashed", lasting=False)))
    one, other = Store(tmp_path / "results", cache), Store(tmp_path / "results", cache)
    one.put(key(0), crash)
    assert other.get(key(0)) == crash
    assert Store(tmp_path / "results", cache).get(key(0)) is None


def test_two_builds_at_once_then_damage(watched, clean_library, tmp_path):
    cache = tmp_path / "cache"
    projects = [watched(*fill_project(6), cache=cache).configure(rules=1) for _ in range(2)]
    for project, process in [(project, project.start()) for project in projects]:
        project.finish(process)
        assert project.library() == clean_library

    entries = cached_results(cache)
    assert len(entries) == 6
    entries[0].write_bytes(b"")
    entries[1].write_bytes(entries[1].read_bytes()[:-1])
    entries[2].write_bytes(entries[3].read_bytes())
    for memo in set(cache.glob("entries/*/*")) - set(entries):
        memo.write_bytes(b"0" + memo.read_bytes()[:-1])
    project = projects[0]
    for result in (project.project.folder() / "results").iterdir():
        result.write_bytes(b"damaged here too")
    (project.project.folder() / "loaded.json").unlink()
    assert project.build() == {"fill": 3}
    assert project.library() == clean_library
    assert all(decode(entry.name, entry.read_bytes()) for entry in entries)


def test_a_small_cache_or_one_that_cannot_be_made_does_not_fail_a_build(watched, clean_library, tmp_path):
    (tmp_path / "file").touch()
    project = watched(*fill_project(6), cache=tmp_path / "file/cache").configure(rules=1)
    project.build(TRITON_AOT_CACHE_DIR=tmp_path / "small", TRITON_AOT_CACHE_SIZE="16K")
    assert 0 < blocks_in(tmp_path / "small") <= 4
    assert project.library() == clean_library


@pytest.mark.quick
def test_the_key_covers_every_file_of_ours_that_a_compile_imports():
    probe = "import sys, triton_aot_build.compiler.backend\n"
    probe += "for module in list(sys.modules.values()): print(getattr(module, '__file__', ''))"
    imported = set(run(sys.executable, "-c", probe).stdout.splitlines())
    names = {name for name, path in package_files() if path in imported and not name.endswith("__init__.py")}
    assert "compiler/backend.py" in names
    unused = {"support/version.py"}  # which only a bug report names
    unused |= {"model/functions.py", "model/program.py", "model/serving.py"}  # parts of the manifest that no job holds
    assert {name for name in names if not SHAPES_A_RESULT.fullmatch(name)} == unused
