"""What is at a documented limit builds and runs; what is past it is refused before anything is compiled."""

import sys

import pytest
from support.projects import REPOSITORY, new_project

ARGUMENTS, DEPTH, VARIANTS = 512, 64, 2048
CALLER = """
import sys
import numpy as np
from support.device import Device
from support.library import NO_VARIANT, Library
from support.projects import Project

ops, gpu = Library(Project(*sys.argv[1:])), Device()
gpu.use(0)
out, blocks = gpu.output(2, np.int32), gpu.output(1, np.int32)
ops.wide(out, *range(2, 512), 32)
ops.refuses("wide", out, *[16] * 510, 33, code=NO_VARIANT, saying=r"'p511' \\(33\\) is not a multiple of 16")
ops.deep(blocks, 3)
print(*out.get(), *blocks.get())
"""


def kernels(arguments):
    return f"""
        import triton
        import triton.language as tl

        @triton.jit
        def wide(out, {", ".join(f"p{number}" for number in range(1, arguments))}):
            tl.store(out, p1 + p256)
            tl.store(out + 1, p511)

        @triton.jit
        def deep(out, n, A: tl.constexpr = 0, B: tl.constexpr = 0, C: tl.constexpr = 0):
            tl.store(out, tl.num_programs(0))
    """


WIDE = 'wide SIGNATURE "*i32:16, p511=i32:16, p*=i32:any" GRID 1'
DEEP = 'deep SIGNATURE "*i32:16, i32:any"'


def nested(depth):
    """n plus a little. Python counts a name as two levels."""
    return "max(n, " * (depth - 3) + "n + 1" + ")" * (depth - 3)


def choices(*counts):
    return "CHOICES " + " ".join(
        f'"{name}={"|".join(map(str, range(n)))}"' for name, n in zip("ABC", counts, strict=False)
    )


def project_of(root, *declarations, arguments=ARGUMENTS):
    body = "".join(f"triton_add_kernel({each} SOURCE kernels.py)\n" for each in declarations)
    body += f"triton_link_kernels(ops KERNELS {' '.join(each.split()[0] for each in declarations)} ARCHS 90)"
    return new_project(root, body, {"kernels.py": kernels(arguments)})


def test_the_widest_kernel_and_the_deepest_grid_run(tmp_path):
    project = project_of(tmp_path, WIDE, f'{DEEP} GRID "{nested(DEPTH)}"')
    project.configure("-DTRITON_AOT_JOBS=1")
    project.build()
    command = [sys.executable, "-c", CALLER, project.source, project.build_dir]
    assert project.emulate(*command, env={"PYTHONPATH": REPOSITORY / "tests"}).stdout == "259 32 4\n"


def test_the_most_variants_configure(tmp_path):
    project = project_of(tmp_path, f"{DEEP} {choices(32, VARIANTS // 32)}")
    project.configure()
    assert "int32_t A, int32_t B" in (project.build_dir / "ops.triton-aot/ops/include/ops.triton.h").read_text()


PAST = {
    "arguments": (WIDE, f"it has {ARGUMENTS + 1} arguments; the limit is {ARGUMENTS}"),
    "depth": (f'{DEEP} GRID "{nested(DEPTH + 2)}"', f"nested more than {DEPTH} deep"),
    "a long chain": (f'{DEEP} GRID "{" + ".join(["n"] * 20000)}"', f"nested more than {DEPTH} deep"),
    "tuples": (f'deep SIGNATURE "*i32, {"(" * 5000}i32{",)" * 5000}"', f"nested more than {DEPTH} deep"),
    "variants": (f"{DEEP} {choices(3, VARIANTS // 3 + 1)}", f"over the limit of {VARIANTS}"),
    "a billion variants": (f"{DEEP} {choices(1000, 1000, 1000)}", f"over the limit of {VARIANTS}"),
    "a billion to sift": (f'{DEEP} {choices(1000, 1000, 1000)} WHERE "A + B + C < 0"', "combinations of choices"),
}


@pytest.mark.parametrize("limit", PAST)
def test_past_a_limit(tmp_path, limit):
    declaration, message = PAST[limit]
    result = project_of(tmp_path, declaration, arguments=ARGUMENTS + 1).configure(check=False, timeout=120)
    assert result.returncode != 0 and "Traceback" not in result.stdout
    assert message in " ".join(result.stdout.split()), result.stdout[-1000:]
    assert len(result.stdout) < 3000  # what was written is shortened
