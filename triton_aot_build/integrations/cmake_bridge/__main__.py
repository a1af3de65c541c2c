"""What CMake runs. Each step imports only what it needs: a build starts one process for every core."""

import gc
import json
import os
import sys
from pathlib import Path

from ...support.errors import BuildError, reporting_bugs


def _say(line: str) -> None:
    print(line, flush=True)


def _configure(request_file: str) -> None:
    from .answers import answer_requests
    from .request import read_json

    answers = answer_requests(read_json(request_file))
    sys.stdout.buffer.write(os.fsencode(json.dumps(answers, ensure_ascii=False)))


def _check(kernels_file: str) -> None:
    from .request import check_unlinked, read_json

    check_unlinked(read_json(kernels_file))


def _refresh(shared_folder: str) -> None:
    from ...steps.folder import Folder
    from .refresh import refresh
    from .request import read_json

    shared = Path(shared_folder)
    refresh(shared, [Folder(Path(path)) for path in read_json(str(shared / "libraries.json"))])


def _load(folder_path: str, generator: str) -> None:
    from ...steps.folder import Folder
    from ...steps.inputs import last_load_holds, toolchain_of
    from .depfile import write_depfile
    from .early import generate_from_cache

    folder = Folder(Path(folder_path))
    toolchain = toolchain_of(folder)
    if folder.variables.exists() and last_load_holds(folder, toolchain=toolchain):
        folder.forget_early_work()
    else:
        from ...steps.load import load

        load(folder.read_library(), folder)
    write_depfile(folder, toolchain)
    _refresh_for_make(generator, folder.loaded)
    generate_from_cache(folder)


def _compile(folder_path: str, number: str) -> None:
    from ...steps.compile import compile_share
    from ...steps.folder import Folder

    folder = Folder(Path(folder_path))
    compile_share(folder, _say if number == "1" else None)
    (folder.path / f"compiled.{number}").touch()


def _generate(folder_path: str, generator: str) -> None:
    from ...steps.folder import Folder
    from ...steps.generate import generate
    from ..freshness import mark_generated

    folder = Folder(Path(folder_path))
    folder.generated_early.unlink(missing_ok=True)
    generate(folder, _say)
    mark_generated(folder)
    _refresh_for_make(generator, folder.kernels_source, folder.header)


def _refresh_for_make(generator: str, *outputs: Path) -> None:
    """Touches the outputs, or Make would run the rule on every build.

    Ninja notices an unchanged output and skips what follows.
    """
    for output in outputs if generator != "ninja" else ():
        output.touch()


def main(step: str, *arguments: str) -> int:
    try:
        with reporting_bugs():
            globals()[f"_{step}"](*arguments)
    except BuildError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(f"triton-aot-build: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


gc.set_threshold(100_000)  # a step makes many objects that last, and hardly any garbage
status = main(*sys.argv[1:])
gc.freeze()  # which spares the collections at exit
sys.exit(status)
