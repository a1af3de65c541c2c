"""For random signatures, each image equals the JIT's, and the kernel receives every argument exactly."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from oracle.cases import PREAMBLE, make_cases
from support.projects import REPOSITORY, new_project, run


def judge(root, arch, seeds, emulated):
    """Gives the outcome of each image and of each call: None, or what went wrong."""
    cases = make_cases(arch, seeds)
    body = "".join(case.declaration() for case in cases)
    body += f"triton_link_kernels(ops KERNELS {' '.join(case.name for case in cases)} ARCHS {arch})\n"
    project = new_project(root, body, {"kernels.py": PREAMBLE + "".join(case.source() for case in cases)})
    project.configure("-DTRITON_AOT_JOBS=1")
    project.build()

    def outcomes(job, runner):
        search_path = os.pathsep.join(filter(None, [str(REPOSITORY / "tests"), os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-m", "oracle.judge", job, project.source, project.build_dir, arch, *seeds]
        return json.loads(runner(*command, env={"PYTHONPATH": search_path}).stdout.splitlines()[-1])

    return outcomes("images", run), outcomes("calls", project.emulate if emulated else run)


def require_agreement(results, count):
    images, calls = ([outcome for result in results for outcome in result[part]] for part in (0, 1))
    print(f"{len(images)} images and {len(calls)} calls")
    problems = list(filter(None, images + calls))
    assert not problems, "\n".join([f"{len(problems)} problems", *(problem[:600] for problem in problems[:20])])
    assert len(images) >= len(calls) == count


@pytest.mark.parametrize(("arch", "seeds"), [("90", range(20)), ("gfx942", range(20, 25))], ids=["90", "gfx942"])
def test_a_share_on_the_emulator(tmp_path, arch, seeds):
    require_agreement([judge(tmp_path, arch, seeds, emulated=True)], len(seeds))


@pytest.mark.gpu
def test_five_hundred_on_a_gpu(tmp_path):
    """One test with its own threads, since xdist would give a run of small ones to a single worker."""

    def share(first):
        try:
            return judge(tmp_path / str(first), "90", range(first, 500, 16), emulated=False)
        except AssertionError as failure:
            return [str(failure)[-600:]], []

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        require_agreement(list(pool.map(share, range(16))), 500)
