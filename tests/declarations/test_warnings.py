"""What still builds, though its result may be wrong, is pointed out when configuring."""

from pathlib import Path

from support.projects import new_project

KERNELS = Path(__file__).parent / "kernels" / "kernels.py"


def test_configs_that_replace_ones_with_a_pre_hook(tmp_path):
    body = f"""
        set(common SOURCE "{KERNELS}" GRID 1 CONFIGS "BLOCK=32")
        triton_add_kernel(warned KERNEL hooked ${{common}} SIGNATURE "*fp32")
        triton_add_kernel(heeded KERNEL hooked ${{common}} SIGNATURE "*fp32" IGNORE_HOOKS)
        triton_add_kernel(described ${{common}} SIGNATURE "tensordesc<fp16[BLOCK, 64]>")
        triton_link_kernels(ops KERNELS warned heeded described ARCHS 90)
    """
    output = " ".join(new_project(tmp_path, body).configure().stdout.split())
    assert output.count("CONFIGS replaces") == 1
    assert "triton_add_kernel(warned): CONFIGS replaces configs that have the pre_hook zero_the_output (" in output
    assert "add IGNORE_HOOKS" in output


def test_two_libraries_with_one_c_name(tmp_path):
    body = f"""
        set(common SOURCE "{KERNELS}" KERNEL hooked GRID 1 SIGNATURE "*fp32" IGNORE_HOOKS)
        triton_add_kernel(moe_gemm ${{common}})
        triton_add_kernel(gemm ${{common}})
        triton_link_kernels(ops KERNELS moe_gemm ARCHS 90)
        triton_link_kernels(ops_static STATIC PREFIX ops KERNELS moe_gemm ARCHS 90)
        triton_link_kernels(ops_moe KERNELS gemm ARCHS 90)
    """
    output = " ".join(new_project(tmp_path, body).configure().stdout.split())
    assert output.count("would call the wrong one") == 1
    assert "(ops_moe): the library with the prefix 'ops' has a function ops_moe_gemm too" in output


def test_weights_that_would_each_double_the_variants(tmp_path):
    kernel = """
        import triton, triton.language as tl

        @triton.jit
        def mix(x, out, a, b, c, d, e):
            v = tl.load(x)
            tl.store(out, v * a + (v >> 1) * b + (v >> 2) * c + (v >> 3) * d + (v >> 4) * e)
    """
    body = """
        triton_add_kernel(many KERNEL mix SOURCE mix.py SIGNATURE "*u8:any, *i32:any, *=i32" GRID 1)
        triton_add_kernel(tight KERNEL mix SOURCE mix.py SIGNATURE "*u8:any, *i32:any, i32, *=i32:any" GRID 1
          MAX_VARIANTS 3)
        triton_link_kernels(ops KERNELS many tight ARCHS 90)
    """
    project = new_project(tmp_path, body, {"mix.py": kernel})
    project.configure()
    output = project.build().stdout
    assert "change the result for a, b, c, d, e." in output and "change the result for a." in output
    assert len(project.kernel("many").builds[0].variants()) <= 4
