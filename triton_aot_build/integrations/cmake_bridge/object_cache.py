"""A compiler launcher that keeps the object files of runtime.c and kernels.c in the shared cache.

Optimising them takes longer than all else in a build whose kernels are cached.
"""

import re
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from ...execution.cache import shared_cache
from ...support.errors import BuildError
from ...support.files import digest, file_digest, write_whole

# With these, a compiler reads or writes files besides its source and its object.
_USES_OTHER_FILES = re.compile(r"@|-.*(profile|coverage|plugin|specs|sanitize|temps|trace|usage|dump|record|config)")
_NAMES_A_PATH_NEXT = ("-o", "-c", "-MF", "-MT", "-isystem")
_OUR_SOURCE = re.compile(r"\.triton-aot/[^/]+/(kernels|runtime)\.c$")
_EMBEDS_THE_IMAGES = re.compile(rb'"\.incbin (\\.|[^"\\])*"')


def compile_with_cache(command: list[str]) -> int:
    """`command` is as CMake writes it, and so ends in `-o <object> -c <source>`."""
    cache = shared_cache()
    place = _key_and_slot(command) if cache else None
    if place and (content := cache.read_checked(*place)):
        write_whole(Path(command[-3]), content)
        return 0
    # Through the shell, as the build tool runs it: the user's own launcher may begin with VARIABLE=value.
    status = subprocess.call(shlex.join(command), shell=True)
    if place and status == 0:
        cache.write_checked(place[0], Path(command[-3]).read_bytes(), slot=place[1])
    return status


def _key_and_slot(command: list[str]) -> tuple[str, str] | None:
    """Names the object by the compiler, its options and the text that it sees. Preprocessing writes the depfile too."""
    options = [
        word
        for before, word in pairwise(["", *command])
        if before not in _NAMES_A_PATH_NEXT and not word.startswith(("-I", "-D"))
    ]
    source = Path(command[-1])
    if (
        command[-4::2] != ["-o", "-c"]
        or not _OUR_SOURCE.search(command[-1])
        or any(map(_USES_OTHER_FILES.match, options))
    ):
        return None
    try:
        # -dD keeps the macros, and they tell the processor.
        questions = (shlex.join(command[:-4] + each) for each in (["--version"], ["-E", "-P", "-dD", command[-1]]))
        version, text = (subprocess.check_output(each, shell=True, stderr=subprocess.DEVNULL) for each in questions)
    except subprocess.CalledProcessError:  # compiling then says what is wrong
        return None
    compiler = repr((options, version))
    if source.name == "runtime.c":
        return digest(compiler.encode() + text), ""
    # The images count by their content and not by their path. An edit's object replaces the one before it.
    images, declarations = (file_digest(source.with_name(name)) for name in ("images.bin", "library.json"))
    text = _EMBEDS_THE_IMAGES.sub(b"", text, count=1)
    return digest(f"{compiler} {images}".encode() + text), digest(f"object {compiler} {declarations}")


if __name__ == "__main__":
    try:
        sys.exit(compile_with_cache(sys.argv[1:]))
    except (BuildError, OSError) as error:
        sys.exit(f"triton-aot-build: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
