"""`python -m oracle.judge images|calls SOURCE BUILD ARCH SEED...` prints each check's problem, or null, as JSON."""

import json
import sys

from support.projects import Project

from .cases import make_cases

if __name__ == "__main__":
    job, source, build_dir, arch, *seeds = sys.argv[1:]
    project, cases = Project(source, build_dir), make_cases(arch, map(int, seeds))
    if job == "images":
        from .jit import compare_images

        print(json.dumps(list(compare_images(project, arch, cases))))
    else:
        from .calls import call_kernels

        print(json.dumps(list(call_kernels(project, cases))))
