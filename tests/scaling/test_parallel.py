"""A build uses the cores that it was given, and one variant's trouble does not cost the others."""

import re

import pytest
from scaling.harness import GENERATORS, fill_project


@pytest.mark.parametrize("generator", GENERATORS)
def test_one_kernel_uses_every_job_slot_and_no_more(watched, generator, clean_library_of):
    project = watched(*fill_project(6)).configure(rules=5, generator=generator)
    # Each compile waits until three have begun. A fourth process would have time to join them.
    hook = 'for i in $(seq 600); do [ $(wc -l < "$WATCH_LOG") -ge 3 ] && break; sleep 0.1; done; sleep 1'
    assert project.build(jobs=3, WATCH_HOOK=hook) == {"fill": 6}
    assert len(project.compilers()) == 3  # and so Triton was imported three times, not six
    assert project.library() == clean_library_of(generator)


def test_a_compiler_has_one_thread_and_a_long_build_shows_progress(watched):
    project = watched(*fill_project(2)).configure(rules=1)
    project.build(WATCH_HOOK='[ $(ls /proc/$PPID/task | wc -l) = 1 ] || exit 1; ! grep -qw 1000 "$ptx" || sleep 5')
    assert "ops: Triton compile 1 of 2" in project.output


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("kill -SEGV $PPID", r"the compiler crashed \(Segmentation fault\)"),
        ("kill -KILL $$", "ptxas"),
        ("sleep 1000", r"it took more than \d+ s"),
    ],
    ids=["Triton crashes", "ptxas is killed", "it hangs"],
)
def test_trouble_names_the_variant_and_keeps_the_rest(watched, clean_library, tmp_path, trouble, words):
    project = watched(*fill_project(6), cache=tmp_path / "cache")
    project.configure(*["-DTRITON_AOT_TIMEOUT=8"] * ("sleep" in trouble), rules=1)
    project.build(succeeds=False, WATCH_HOOK=f'! grep -qw 1001 "$ptx" || {trouble}')
    assert re.search(rf"triton_add_kernel\(fill\): cannot build fill .* for sm_90: .*{words}", project.output, re.I)
    assert re.search(r"Variant: .*VALUE=1001", project.output)
    assert project.processes() == []
    assert project.build() == {"fill": 1}
    assert project.library() == clean_library


def test_a_crash_that_does_not_recur_costs_a_retry(watched, clean_library):
    project = watched(*fill_project(6)).configure(rules=1)
    assert project.build(WATCH_HOOK='[ $(wc -l < "$WATCH_LOG") -gt 2 ] || kill -KILL $PPID') == {"fill": 8}
    assert project.library() == clean_library
