"""Projects with a chosen number of variants, for the build benchmarks."""

import itertools
import shutil

from support.projects import REPOSITORY, new_project

from triton_aot_build.planning.plan import jobs_of
from triton_aot_build.spec.signature import spell_entries
from triton_aot_build.steps.compile import compiled
from triton_aot_build.steps.folder import Folder
from triton_aot_build.steps.load import read_loaded

SCALE = """
    import triton
    import triton.language as tl

    @triton.jit
    def scale(x, n, FACTOR: tl.constexpr):
        offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(x + offsets, tl.load(x + offsets, mask=offsets < n) * FACTOR, mask=offsets < n)
"""
STRIDES = "stride_ak=i32:1?, stride_bn=i32:1?, stride_cn=i32:1?, stride_*=i32:16?"
BLOCKS = {"BLOCK": [1024, 2048, 4096, 8192], "num_warps": [2, 4, 8]}
# Each kernel's share of the variants, its types, its signature, and the values that its configs combine.
MIX = {
    "add": (0.36, "fp16|bf16|fp32", "*T, *T, *T, i32", BLOCKS),
    "softmax": (0.12, "fp32", "*T:16?, *T:16?, i32:16?, i32:16?, i32:16?", BLOCKS),
    "matmul": (
        0.36,
        "fp16|bf16",
        f"*T:16?, *T:16?, *T:16?, i32:any, i32:16?, i32:16?, {STRIDES}",
        {"BM": [64, 128], "BN": [64, 128], "BK": [32, 64], "num_warps": [4, 8], "num_stages": [3, 4]},
    ),
    "attention": (
        0.16,
        "fp16",
        "*T:16?, *T:16?, *T:16?, *T:16?, i32:any, fp32, 64",
        {"BM": [64, 128], "BN": [32, 64], "num_warps": [4, 8], "num_stages": [2, 3]},
    ),
}
MOST_MIXED = 200


def mixed_project(root, variants):
    """The example project's four kernels. Each config has a fast variant and a fallback."""
    lines = []
    for name, (share, types, signature, axes) in MIX.items():
        configs = [
            '"{}"'.format(", ".join(f"{axis}={value}" for axis, value in zip(axes, values, strict=True)))
            for values in itertools.product(*axes.values())
        ]
        count = max(1, round(variants * share / 2 / len(types.split("|"))))
        chosen = " ".join(configs[index * len(configs) // count] for index in range(count))
        lines.append(
            f'triton_add_kernel({name} SOURCE kernels.py SIGNATURE "{signature}" CHOICES "T={types}" '
            f"CONFIGS {chosen} GRID 1)"
        )
    lines.append(f"triton_link_kernels(ops KERNELS {' '.join(MIX)} ARCHS 90)")
    # triton.tools cannot take an autotuned kernel.
    source = (REPOSITORY / "example_project/kernels.py").read_text() + "\n\nmatmul = matmul.fn\n"
    return new_project(root, "\n".join(lines), {"kernels.py": source})


def uniform_project(root, variants):
    """One small kernel, so that the build's own costs show."""
    factors = "|".join(str(2 + index) for index in range(variants // 2))
    body = f"""
        triton_add_kernel(scale SOURCE kernels.py SIGNATURE "*fp32:16?, i32:16?" CHOICES "FACTOR={factors}"
                          GRID "cdiv(n, 1024)" MAX_VARIANTS {variants})
        triton_link_kernels(ops KERNELS scale ARCHS 90)
    """
    return new_project(root, body, {"kernels.py": SCALE})


def configure(project, cores, **options):
    shutil.rmtree(project.build_dir, ignore_errors=True)
    project.configure("-DCMAKE_BUILD_TYPE=Release", f"-DTRITON_AOT_JOBS={cores}", **options)


def compiles_of(project):
    """The kernel, entries and options of each compile that a finished build did, the slow kinds first."""
    folder = Folder(project.folder())
    with compiled(folder.read_library(), read_loaded(folder), folder, None) as (plans, _):
        jobs = [(job.label, spell_entries(job.entries), job.options) for job in jobs_of(plans)]
    return sorted(jobs, key=lambda job: -list(MIX).index(job[0]))
