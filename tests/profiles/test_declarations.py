import json
import re
import sys
from pathlib import Path

from support.projects import new_project, run

from triton_aot_build.profiles.declarations import declarations_of
from triton_aot_build.profiles.launch_record import LaunchRecord, Origin
from triton_aot_build.spec.profile import ArchRecord, Call, KernelRecord, Profile, profile_text

SOURCE = """
import triton
import triton.language as tl

@triton.jit
def k(x, y, n, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    pass
"""


def test_a_grid_is_read_only_where_it_follows_from_the_arguments():
    printed = run(sys.executable, "-B", Path(__file__).with_name("samples") / "grids.py").stdout
    assert [grid or problem for grid, problem in map(json.loads, printed.splitlines())] == [
        "m, cdiv(n, 8)",
        "(n + B - 1) // B * m",
        "cdiv(n, 16)",
        "m",
        "it uses 'ROWS', which the kernel is not given",
        "it calls cards() on none of the arguments",
        "'x.shape[0]' cannot be worked out from the arguments that C passes",
        "it uses 'grid', which the kernel is not given",
        "'m' cannot be worked out from the arguments that C passes",
    ]


def test_calls_of_many_kinds_give_declarations_that_take_them_all(tmp_path):
    calls = (
        Call("*fp16:16, *fp16, i32:1, True, 'a|b', 1", "num_warps=2"),
        Call("*fp16, *fp16, i64, True, 'a|b', 1", "num_warps=8"),
        Call("*bf16, None, i32, False, None, 0.5"),
        Call("*fp32, *fp32, i32, False, 'c', 2", "enable_fp_fusion=False"),
        Call("*fp32, fp32, i32, False, 'c', (1, 2)", "maxnreg=64"),
    )
    kernel = KernelRecord("k", "my kernels $1", ("x", "y", "n", "A", "B", "C"), (), (ArchRecord("90", (), calls),))
    file, profile = (tmp_path / "source" / name for name in ("my kernels $1.py", "k #1.json"))
    defaults = {"num_warps": "4", "enable_fp_fusion": "True", "maxnreg": "None"}
    launch_record = LaunchRecord(kernel, Origin(str(file), "", "k", (), (), (), defaults, False), False, "n", "")
    first, second = declarations_of(kernel, [launch_record], profile, set())
    assert "x=*T, y=*T|None, n=i64" in first and "WHERE keeps the 4 combinations" in first
    assert "triton_add_kernel(k_2" in second and "C=(1, 2)" in second and "maxnreg=64" in second
    files = {file.name: SOURCE, profile.name: profile_text(Profile(kernels=(kernel,)))}
    project = new_project(tmp_path, f"{first}\n{second}\ntriton_link_kernels(ops KERNELS k k_2 ARCHS 90)", files)
    project.configure()
    unused = re.findall(r"(\w+): (\d) of the profile's 5 variants", project.build().stdout)
    assert unused == [("ops_k", "1"), ("ops_k_2", "4")]
    assert len(project.kernel("k").builds[0].cases) == 4
