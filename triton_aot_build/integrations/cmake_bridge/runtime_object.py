"""A compiler launcher that keeps the runtime's object file in the shared cache.

Optimising the runtime takes longer than all else in a build whose kernels are cached.
"""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from ...execution.cache import shared_cache
from ...support.errors import BuildError
from ...support.files import digest, write_whole

# With these, a compiler reads or writes files besides its source and its object.
_USES_OTHER_FILES = re.compile(r"@|-.*(profile|coverage|plugin|specs|sanitize|temps|trace|usage|dump|record|config)")
_NAMES_A_PATH_NEXT = ("-o", "-c", "-MF", "-MT", "-isystem")


def compile_with_cache(command: list[str]) -> int:
    """`command` is as CMake writes it, and so ends in `-o <object> -c <source>`."""
    cache = shared_cache()
    key = _key(command) if cache else None
    # Through the shell, as the build tool runs it: the user's own launcher may begin with VARIABLE=value.
    if key is None:
        return subprocess.call(shlex.join(command), shell=True)
    output, entry = Path(command[-3]), cache.read(key) or b""
    if entry[:64] == _checksum(key, entry[64:]):
        write_whole(output, entry[64:])
        return 0
    status = subprocess.call(shlex.join(command), shell=True)
    if status == 0:
        content = output.read_bytes()
        cache.write(key, _checksum(key, content) + content)
    return status


def _key(command: list[str]) -> str | None:
    """Names the object by the compiler, its options and the text that it sees. Preprocessing writes the depfile too."""
    options = [
        word
        for before, word in pairwise(["", *command])
        if before not in _NAMES_A_PATH_NEXT and not word.startswith(("-I", "-D"))
    ]
    if command[-4::2] != ["-o", "-c"] or any(map(_USES_OTHER_FILES.match, options)):
        return None
    with suppress(subprocess.CalledProcessError):  # compiling then says what is wrong
        # -dD keeps the macros, and they tell the processor.
        questions = (shlex.join(command[:-4] + each) for each in (["--version"], ["-E", "-P", "-dD", command[-1]]))
        answers = [subprocess.check_output(each, shell=True, stderr=subprocess.DEVNULL) for each in questions]
        return digest(b"\0".join([*map(os.fsencode, options), *answers]))
    return None


def _checksum(key: str, content: bytes) -> bytes:
    return digest(key.encode() + content).encode()


if __name__ == "__main__":
    try:
        sys.exit(compile_with_cache(sys.argv[1:]))
    except (BuildError, OSError) as error:
        sys.exit(f"triton-aot-build: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
