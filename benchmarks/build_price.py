"""CPU seconds of a cold build with no hints, beside the same build by an earlier revision of this package.

PYTHONPATH=tests python benchmarks/build_price.py [--against 3871b34] [kernel...]
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from measuring import children_cpu_seconds
from support.projects import REPOSITORY, new_project, run

# The declaration, and how many times the earlier build it may take.
KERNELS = {
    "add": ('SIGNATURE "*fp32, *fp32, *fp32, i32, 1024" GRID "cdiv(n, BLOCK)"', 1.3),
    "tuned_add": ('SIGNATURE "*fp32, *fp32, *fp32, i32" GRID "cdiv(n, BLOCK)"', 1.3),
    "tuned_matmul": ('SIGNATURE "*fp16, *fp16, *fp16, *=i32" GRID "cdiv(M, BM) * cdiv(N, BN)"', 2.5),
}
ENVIRONMENT = {"TRITON_AOT_CACHE_DIR": "off", "PYTHONDONTWRITEBYTECODE": ""}


def build_seconds(root, kernel, checkout):
    body = f"""
        triton_add_kernel({kernel} SOURCE "{REPOSITORY}/benchmarks/projects/speed/kernels.py" {KERNELS[kernel][0]})
        triton_link_kernels(ops KERNELS {kernel} ARCHS 90)
    """
    project = new_project(root, body)
    shutil.rmtree(project.build_dir, ignore_errors=True)

    def build():
        project.configure(f"-DTritonAOT_DIR={checkout}/cmake", "-DTRITON_AOT_JOBS=2", env=ENVIRONMENT)
        project.build(env=ENVIRONMENT)

    return children_cpu_seconds(build)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="3871b34", help="a git revision (default: the last of release 0.1)")
    parser.add_argument("--runs", type=int, default=3, help="the least counts")
    parser.add_argument("kernels", nargs="*", default=KERNELS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        earlier, root = Path(scratch, "earlier"), Path(scratch, "project")
        run("git", "clone", "--quiet", "--shared", REPOSITORY, earlier)
        run("git", "-C", earlier, "checkout", "--quiet", options.against)
        print("| Kernel | Earlier | Now | Ratio | At most |\n|---|---|---|---|---|")
        for kernel in options.kernels:
            runs = [[build_seconds(root, kernel, each) for each in (earlier, REPOSITORY)] for _ in range(options.runs)]
            before, now = map(min, zip(*runs, strict=True))
            print(
                f"| {kernel} | {before:.1f} s | {now:.1f} s | {now / before:.2f} | {KERNELS[kernel][1]} |", flush=True
            )


if __name__ == "__main__":
    main()
