"""`triton-aot record`: runs a command, and adds what its Triton kernels did to a profile."""

import argparse
import fcntl
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..spec.profile import Profile, parse_profile, profile_text, read_profile
from ..support import records
from ..support.errors import BuildError
from ..support.files import write_if_changed
from ..support.programs import run_program
from .declarations import declarations_of
from .launch_record import FOLDER_VARIABLE, LaunchRecord
from .merging import identity, merged

_STARTUP = Path(__file__).resolve().with_name("startup")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the profile; one that exists is added to")
    add("program", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="such as: python bench.py")


def run(arguments: argparse.Namespace) -> int:
    program = arguments.program[arguments.program[:1] == ["--"] :]
    if not program:
        raise BuildError("there is no command to record.", "Write: triton-aot record -o k.json -- python bench.py")
    output = Path(os.path.realpath(arguments.output))
    _existing(output)  # a file that cannot be added to should not cost a run
    output.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(output.parent, os.W_OK):
        raise BuildError(f"cannot write in '{output.parent}'.", "Give -o another path.")
    with tempfile.TemporaryDirectory(prefix="triton-aot-", ignore_cleanup_errors=True) as folder:
        search_path = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
        if status := run_program(program, {**os.environ, "PYTHONPATH": search_path, FOLDER_VARIABLE: folder}):
            _say(f"the command failed with status {status}, so '{arguments.output}' is left as it was.")
            return status
        launch_records = [records.loads(LaunchRecord, line) for line in _lines(Path(folder), "launches")]
        for problem in _lines(Path(folder), "problems"):
            _say(f"a launch could not be recorded: {problem}")
    launches = [each.kernel for each in launch_records if not each.trial]
    if not launches:
        raise BuildError(
            f"no Triton kernel was seen to run, so '{arguments.output}' is left as it was.",
            "Recording needs the real JIT: no TRITON_INTERPRET, and a Python that reads PYTHONPATH (no -I, -E or -S).",
        )
    with _locked(output.parent):
        following = {(identity(each.kernel), name) for each in launch_records for name in each.origin.follow_config}
        profile = merged(_existing(output), launches, _say, following)
        text = profile_text(profile)
        parse_profile(text.encode())  # never write what a build would refuse
        write_if_changed(output, text)
    _print_declarations(profile, launch_records, arguments.output)
    count = len(set(map(identity, launches)))
    _say(f"recorded {count} kernel{'' if count == 1 else 's'} in '{arguments.output}'.")
    return 0


def _say(message: str) -> None:
    print(f"triton-aot record: {message}", file=sys.stderr)


def _existing(path: Path) -> Profile:
    return read_profile(path) if path.is_dir() or (path.exists() and path.stat().st_size) else Profile()


def _lines(folder: Path, kind: str) -> list[str]:
    """Whole ones only: a process may have been killed as it wrote."""
    texts = (path.read_text(encoding="utf-8", errors="replace") for path in folder.glob(f"*.{kind}"))
    return sorted({line for text in texts for line in text.split("\n")[:-1]})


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
