"""Switching between a grid's programs, at the limits of the machine."""

import threading
from types import SimpleNamespace

from triton_aot_build.emulator.interpreter.programs import MAX_WAITING, Programs


def run_waiting_once(count):
    ended = []

    def program():
        programs.wait()
        ended.append(programs.index[0])

    programs = Programs((count, 1, 1), SimpleNamespace(changes=0), program)
    programs.run()
    return sorted(ended)


def test_more_programs_wait_than_can_be_resident():
    assert run_waiting_once(MAX_WAITING + 10) == list(range(MAX_WAITING + 10))


def test_the_machine_allows_no_more_threads(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert run_waiting_once(3) == [0, 1, 2]
