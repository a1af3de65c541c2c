"""`triton-aot record`: runs a command, and adds what its Triton kernels did to a profile."""

import argparse
import fcntl
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ..spec.archs import parse_archs
from ..spec.profile import Profile, parse_profile, profile_text, read_profile
from ..support import records
from ..support.errors import BuildError, about
from ..support.files import write_if_changed
from ..support.programs import run_program
from .declarations import declarations_of
from .launch_record import ARCH_VARIABLE, FOLDER_VARIABLE, LaunchRecord
from .library_merging import merged_libraries
from .library_notes import read_notes
from .merging import identity, merged

_STARTUP = Path(__file__).resolve().with_name("startup")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the profile; one that exists is added to")
    add("--arch", action="append", default=[], help="record with no GPU, for this architecture; may be repeated")
    add("program", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="such as: python bench.py, or ./app")


def run(arguments: argparse.Namespace) -> int:
    program = arguments.program[arguments.program[:1] == ["--"] :]
    if not program:
        raise BuildError("there is no command to record.", "Write: triton-aot record -o k.json -- python bench.py")
    archs = _archs(arguments.arch)
    output = Path(os.path.realpath(arguments.output))
    _existing(output)  # a file that cannot be added to should not cost a run
    output.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(output.parent, os.W_OK):
        raise BuildError(f"cannot write in '{output.parent}'.", "Give -o another path.")
    with tempfile.TemporaryDirectory(prefix="triton-aot-", ignore_cleanup_errors=True) as folder:
        status, has_failed = _run_for_each(archs, program, Path(folder))
        # A library's notes hold however its program ends: a server is stopped by a signal, and a call may be refused.
        notes = read_notes(_lines(Path(folder), "calls"), _say)
        lines = [] if has_failed else sorted(set(_lines(Path(folder), "launches")))
        launch_records = [records.loads(LaunchRecord, line) for line in lines]
        for problem in sorted(set(_lines(Path(folder), "problems"))):
            _say(f"a launch could not be recorded: {problem}")
    launches = [each.kernel for each in launch_records if not each.trial]
    called = {note.name for note in notes if note.archs}
    if not launches and not called:
        if status:
            _say(f"the command failed with status {status}, so '{arguments.output}' is left as it was.")
            return status
        raise BuildError(
            f"no Triton kernel was seen to run, so '{arguments.output}' is left as it was.",
            "A launch that aot_serve() has served is not recorded, since it is built already.\n"
            "Recording the JIT needs no TRITON_INTERPRET, and a Python that reads PYTHONPATH (no -I, -E or -S).\n"
            "Recording a library needs a GPU or triton-aot emulate, and a build by this release or a later one.",
        )
    with _locked(output.parent):
        following = {(identity(each.kernel), name) for each in launch_records for name in each.origin.follow_config}
        profile = merged(_existing(output), launches, _say, following)
        profile = replace(profile, libraries=merged_libraries(profile.libraries, notes, _say))
        _write(profile, output)
    if launches:
        _print_declarations(profile, launch_records, arguments.output)
    if called:
        names = ", ".join(sorted({name.partition("/")[0] for name in called}))
        _say(f"give PROFILE {arguments.output} to the declarations of {names}, and build again.")
    if status:
        _say(f"the command failed with status {status}. What was seen until then is kept.")
    count = len(set(map(identity, launches))) + len(called)
    _say(f"recorded {count} kernel{'' if count == 1 else 's'} in '{arguments.output}'.")
    return status


def _archs(words: list[str]) -> list[str]:
    """One profile may hold both vendors, so each word is read alone."""
    with about("--arch"):
        return list(dict.fromkeys(arch.name for word in words for arch in parse_archs(word)))


def _run_for_each(archs: list[str], program: list[str], folder: Path) -> tuple[int, bool]:
    """Returns the exit status, and whether the command failed for some other reason than a lack of real values."""
    search_path = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": search_path, FOLDER_VARIABLE: str(folder)}
    environment.pop(ARCH_VARIABLE, None)
    worst = 0
    for pretence in [{ARCH_VARIABLE: arch} for arch in archs] or [{}]:
        earlier = len(_lines(folder, "stops"))
        status = run_program(program, environment | pretence)
        if status and len(_lines(folder, "stops")) == earlier:
            return status, True
        worst = worst or status
    for stop in dict.fromkeys(_lines(folder, "stops")):
        _say(stop)
    return worst, False


def _write(profile: Profile, output: Path) -> None:
    text = profile_text(profile)
    try:
        parse_profile(text.encode())  # never write what a build would refuse
    except BuildError as error:
        raise BuildError(f"'{output}' is left as it was, since with this run {error.cause}", error.fix) from None
    write_if_changed(output, text)


def _say(message: str) -> None:
    print(f"triton-aot record: {message}", file=sys.stderr)


def _existing(path: Path) -> Profile:
    return read_profile(path) if path.is_dir() or (path.exists() and path.stat().st_size) else Profile()


def _lines(folder: Path, kind: str) -> list[str]:
    """Whole ones only: a process may have been killed as it wrote."""
    texts = (path.read_text(encoding="utf-8", errors="replace") for path in sorted(folder.glob(f"*.{kind}")))
    return [line for text in texts for line in text.split("\n")[:-1]]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The folder, since the file is replaced and a lock file would be litter."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # a file system without locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _print_declarations(profile: Profile, launch_records: list[LaunchRecord], path: Path) -> None:
    print("\n# For a CMakeLists.txt in the current folder:")
    taken: set[str] = set()
    for kernel in profile.kernels:
        if own := [each for each in launch_records if identity(each.kernel) == identity(kernel)]:
            for declaration in declarations_of(kernel, own, path, taken):
                print(f"\n{declaration}", flush=True)
