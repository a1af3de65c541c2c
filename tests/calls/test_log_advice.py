"""The hints that TRITON_AOT_LOG advises work as printed, for every kind of argument."""

import re
import sys

from support.projects import REPOSITORY, new_project

KERNEL = """
    import triton
    import triton.language as tl

    @triton.jit
    def add(x, pair, out, n):
        i = tl.arange(0, 1024)
        values = tl.load(pair[0] + pair[1] + i, mask=i < n)
        if x is not None:
            values += tl.load(x + i, mask=i < n)
        tl.store(out + i, values, mask=i < n)
"""
LISTS = """
    triton_add_kernel(add SOURCE k.py SIGNATURE "*kT|None, (*fp32, i32), *fp32, i32${ADVICE}" CHOICES T=fp16 GRID 1)
    triton_link_kernels(ops KERNELS add ARCHS 90)
"""
PROGRAM = """if True:
    import sys
    from support.device import Device
    from support.library import DTYPE, Library
    from support.projects import Project
    gpu = Device()
    gpu.use(0)
    x = gpu.output(64)
    Library(Project(".", sys.argv[1])).add(x + 2, x + 4, 3, x, 7, DTYPE["fp16"])
"""


def test_the_advice_is_added_to_a_positional_signature(tmp_path):
    project = new_project(tmp_path, LISTS, {"k.py": KERNEL})

    def log_with(advice):
        project.configure(f"-DADVICE={advice}")
        project.build()
        options = {"flags": ["--trace-only", "--trace", "/dev/null"], "cwd": REPOSITORY / "tests"}
        return project.emulate(sys.executable, "-c", PROGRAM, project.build_dir, env={"TRITON_AOT_LOG": 1}, **options)

    advice = re.search("the hint (.*) keeps", log_with("").stdout)[1]
    assert advice == "x=*kT:any|None, pair[0]=*fp32:any, pair[1]=i32:any, n=i32:any"
    assert log_with(f", {advice}").stdout.endswith("assumes out:16\n")
