"""Mistakes as a user meets them: in the output of CMake, or of the build."""

import re

import pytest
from support.projects import new_project

KERNELS = """\
    import triton
    import triton.language as tl


    @triton.jit
    def helper(SIZE: tl.constexpr):
        return tl.arange(0, SIZE)


    @triton.jit
    def fill(out, SIZE: tl.constexpr):
        tl.store(out + helper(SIZE), 1)


    @triton.jit
    def bad_assembly(out):
        tl.store(out, tl.inline_asm_elementwise("nonsense $0;", "=r", [], tl.int32, False, 1))
"""
FILL = 'triton_add_kernel(fill SOURCE kernels.py SIGNATURE "*i32:16, 4" GRID 1)\n'


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    return new_project(tmp_path_factory.mktemp("failures"), "include(body.cmake)", {"kernels.py": KERNELS})


def configure(project, body, **options):
    project.write("body.cmake", body)
    return project.configure("-DTRITON_AOT_ARCHS=90", **options)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "triton_add_kernel(fill SOURCE kernel.py)",
            r"fill\): SOURCE: there is no file .*\n +Did you mean 'kernels.py'",
        ),
        ('triton_add_kernel(fill SOURCE kernels.py SIGNATURE "tensordesc<fp16[4>" GRID 1)', "unbalanced brackets"),
        (FILL + FILL, "has a kernel of that name already"),
        (FILL + "triton_link_kernels(ops KERNELS fil)", r"\(ops\): no kernel 'fil' .*\n +Did you mean 'fill'"),
        (FILL + "triton_link_kernels(ops KERNELS fill ARCH 90)", "Did you mean 'ARCHS'"),
        (FILL + "triton_link_kernels(ops KERNELS fill ARCHS 91)", "unknown architecture '91'"),
        (FILL + "triton_link_kernels(ops KERNELS fill ARCHS 90 gfx942)", "mixes NVIDIA and AMD"),
        (FILL + "triton_link_kernels(ops SHARED STATIC KERNELS fill)", "SHARED and STATIC are both given"),
        (FILL + "triton_link_kernels(my-ops KERNELS fill)", "Add PREFIX my_ops"),
        (
            FILL + FILL.replace("(fill", "(fill_algo") + "triton_link_kernels(ops KERNELS fill fill_algo)",
            "'ops_fill_algo'",
        ),
        (FILL.replace("(fill", "(load") + "triton_link_kernels(ops KERNELS load)", "both need the C name 'ops_load'"),
        (FILL.replace("(fill", "(aot_x") + "triton_link_kernels(ops KERNELS aot_x)", "'ops_aot_x', which is reserved"),
        (FILL.replace("GRID 1", "GRID SIZ") + "triton_link_kernels(ops KERNELS fill)", "Did you mean 'SIZE'"),
    ],
)
def test_configuring_fails(shared_project, body, expected):
    result = configure(shared_project, body, check=False)
    assert result.returncode != 0
    assert re.search(expected, result.stdout), result.stdout
    assert "Traceback" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            'fill SIGNATURE "*i32:16, 3"',
            r"cannot build fill \(kernels.py:1[01]\) for sm_90: .*power of 2.*\n"
            r".*kernels.py:12: tl.store\(out \+ helper\(SIZE\), 1\)\n.*kernels.py:7: return tl.arange\(0, SIZE\)\n"
            r" +Variant: out=\*i32:16, SIZE=3\n",
        ),
        ("fill SIGNATURE *i32:16 CONFIGS SIZE=3 SIZE=5", "Variant: out=.i32:16, SIZE=3"),
        ('fill SIGNATURE "*i32:16, 4" NUM_WARPS 64', "2048 threads in a block|ptxas"),
        ("bad_assembly SIGNATURE *i32:16", r"\(kernels.py:1[56]\) for sm_90: ptxas.*nonsense(.|\n)*Variant: out="),
    ],
)
def test_building_fails_each_time_and_writes_no_library(shared_project, arguments, expected):
    name = arguments.split()[0]
    configure(
        shared_project, f"triton_add_kernel({arguments} SOURCE kernels.py)\ntriton_link_kernels(bad KERNELS {name})"
    )
    for _ in range(2):  # the second time, the failure is a stored one
        result = shared_project.build(check=False)
        assert result.returncode != 0
        assert re.search(expected, result.stdout), result.stdout
        assert "Traceback" not in result.stdout
    assert not (shared_project.build_dir / "libbad.so").exists()


def test_a_config_that_cannot_compile_is_left_out_with_a_notice(shared_project):
    declaration = "triton_add_kernel(fill SOURCE kernels.py SIGNATURE *i32:16 CONFIGS SIZE=3 SIZE=4 GRID 1)"
    configured = configure(shared_project, f"{declaration}\ntriton_link_kernels(ops KERNELS fill ARCHS 90+PTX)").stdout
    assert "Building 90 and 80+PTX instead" in " ".join(configured.split())
    output = shared_project.build().stdout
    assert re.search(r"ops_fill: 1 variant for sm_80 \(CUDA 12.0; PTX: CUDA 12.\d\), 1 variant for sm_90", output)
    assert re.search(r"ops_fill: algo 0 \(SIZE=3\) is left out on sm_90: .*power of 2", output)
    assert [instance.algo for instance in shared_project.kernel("fill").builds[1].cases[0].instances] == [1]


def test_a_script_does_not_write_over_the_users_results(shared_project):
    shared_project.write("results.csv", "precious")
    shared_project.write("script.py", 'from kernels import fill\nopen("results.csv", "w").close()')
    body = FILL.replace("kernels.py", "script.py") + "triton_link_kernels(ops KERNELS fill)"
    configure(shared_project, body, cwd=shared_project.source)
    assert (shared_project.source / "results.csv").read_text() == "precious"
