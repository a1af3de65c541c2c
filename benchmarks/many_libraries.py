"""CPU seconds that a project pays when its libraries are built from one kernel file.

PYTHONPATH=tests python benchmarks/many_libraries.py
"""

import tempfile
from pathlib import Path

from measuring import children_cpu_seconds
from support.projects import new_project

COUNTS = (2, 20)
EDITS = 3


def measure(root, count):
    source = "import triton\nimport triton.language as tl\n"
    source += "".join(f"\n@triton.jit\ndef k{n}(out):\n    tl.store(out, {n})\n" for n in range(count))
    body = "".join(
        f'triton_add_kernel(k{n} SOURCE kernels.py SIGNATURE "*i32:16" GRID 1)\n'
        f"triton_link_kernels(ops{n} KERNELS k{n} ARCHS 90)\n"
        for n in range(count)
    )
    project = new_project(root, body, {"kernels.py": source})

    def build():  # the C compiler has no part in it
        project.build("--target", *(f"ops{n}_triton_ops{n}" for n in range(count)))

    configuring, edits = children_cpu_seconds(project.configure), []
    build()
    again = children_cpu_seconds(project.configure)
    for number in range(EDITS):
        project.write("kernels.py", "# a comment\n" * (number + 1) + source)
        edits.append(children_cpu_seconds(build))
    print(
        f"{count} libraries: configuring {configuring:.2f}, again {again:.2f}, a comment edit {min(edits):.2f}",
        flush=True,
    )
    return min(edits)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (measure(Path(scratch, str(count)), count) for count in COUNTS)
    print(f"A comment edit costs {many / few:.2f} x as much, at most 3")
