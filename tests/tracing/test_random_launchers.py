"""Seeded random launchers, with branches, views, temporaries and operators, give what torch gives."""

import itertools
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="tracing needs torch")


@pytest.mark.exhaustive
@pytest.mark.on_device("tests/projects/random_launchers", only="emulator")
def test_they_match_torch(ops, gpu, project):
    import runpy

    import triton

    with triton.knobs.runtime.scope():
        triton.knobs.runtime.interpret = True
        launchers = runpy.run_path(str(project.build_dir / "random_launchers.py"))
        compared = [
            compare(project, ops, gpu, name, launchers[name], {"n": n, "m": m})
            for name in launchers
            if name.startswith("random_")
            for n, m in itertools.product((0, 1, 2, 5, 16), (0, 1, 3, 9))
        ]
    assert compared.count(True) > len(compared) / 4


def compare(project, ops, gpu, name, launcher, sizes):
    """Whether torch gave results. Where it raises, the library must refuse the call."""
    import torch
    from support.library import INVALID_ARGUMENT, Failed
    from tracing.calling import Caller, make_arguments

    call = Caller(project, ops, name, gpu)
    if "m" not in call.interface.parameters["x"] and sizes.pop("m") != 0:
        return None
    torch.manual_seed(0)
    arguments = make_arguments(
        call.interface.entries, sizes, lambda _, shape, dtype: torch.randint(-4, 5, shape).to(dtype), {}
    )
    try:
        expected = launcher(**arguments)
    except (RuntimeError, IndexError):
        with pytest.raises(Failed) as failure:
            call(arguments, sizes)
        assert failure.value.code == INVALID_ARGUMENT, (name, sizes)
        return False
    for ours, theirs in zip(call(arguments, sizes), expected, strict=True):
        torch.testing.assert_close(
            ours, theirs, rtol=0, atol=0, equal_nan=True, msg=lambda text: f"{name} {sizes}: {text}"
        )
    return True
