"""What the tests of the drop-in share: a script's calls, and a user's compiler line."""

import importlib.util
from pathlib import Path

from support.projects import run

from triton_aot_build import cli

SAMPLES = Path(__file__).parent
KERNELS = SAMPLES / "kernels.py"
BACKENDS = Path(importlib.util.find_spec("triton").origin).parent / "backends"
INCLUDES = [f"-I{BACKENDS}/nvidia/include", f"-I{BACKENDS}/amd/include"]
STRICT = ["-Wall", "-Wextra", "-Werror"]

# The variants that program.c expects, in the order of its algos.
GATHER = [
    ["-s", "*fp32, *fp32, i32, i32, 64", "-g", "(n + 63) / 64, 1, 1"],
    ["-s", "*fp32:16, *fp32:16, i32:16, i32, 64", "-g", "(n + 63) / 64, 1, 1"],
    ["--signature", "*fp32:16,*fp32:16,i32,i32:1,128", "--grid", "(n+127)/128,1,1", "-w", "4", "-ns", "2"],
]


def triton_aot(*words):
    return cli.main(list(map(str, words)))


def gather_flags(folder):
    """Each variant has a folder, so that their headers can be listed in order."""
    for number in range(len(GATHER)):
        (folder / str(number)).mkdir(parents=True)
    return [[str(KERNELS), "-n", "gather", "-o", f"{folder}/{n}/out", *flags] for n, flags in enumerate(GATHER)]


def headers_in(folder):
    return sorted(folder.glob("*/*.h"))


def build_program(folder, compiler, *flags):
    header = headers_in(folder)[0]
    one_variant = [f'-DONE_HEADER="{header}"', f"-DONE_VARIANT=gather_{header.suffixes[0][1:]}"]
    sources = [SAMPLES / "program.c", folder / "linked.c", *folder.glob("[0-9]/*.c")]
    run(compiler, *INCLUDES, f"-I{folder}", *one_variant, *sources, *flags, "-o", folder / "program")
    return folder / "program"
