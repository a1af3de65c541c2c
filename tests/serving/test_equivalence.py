"""A call is served when, and only when, the JIT would have compiled a kernel that the profile has."""

import random
from pathlib import Path

import numpy as np
import pytest
from support.remote import import_file

pytestmark = pytest.mark.on_device("tests/projects/served", target="fast", only="emulator")

NAMES = ("x", "out", "n", "factor", "bias", "STEP", "BLOCK")
DEFAULTS = {"factor": 2.0, "bias": None, "STEP": 1, "BLOCK": 16}


def what_the_jit_compiles(host, kernel, args, kwargs):
    """All that decides the kernel, less what it assumes of run-time values; and those assumptions."""
    kernel[(1,)](*args, **kwargs)
    _, signature, constants, options, attributes = host.compiled.pop()
    assumed = {
        NAMES[index]: "16" for (index,), hints in attributes.items() if hints and signature[NAMES[index]] != "constexpr"
    }
    facts = {}
    for index, (name, kind) in enumerate(signature.items()):
        value = constants.get((index,))
        if kind == "constexpr" and type(value) is int and not kernel.params[index].is_constexpr:
            assumed[name], kind = "1", "i32"
        facts[name] = repr(getattr(value, "value", value)) if kind == "constexpr" else kind
    return (facts, options), assumed


def random_call(chance, base, others):
    values = base | {name: chance.choice(others[name]) for name in chance.sample(list(others), chance.randrange(4))}
    count = chance.randrange(len(NAMES) + 1)
    keywords = [(name, value) for name, value in values.items() if name not in NAMES[:count]]
    chance.shuffle(keywords)
    kept = {name: value for name, value in keywords if value is not DEFAULTS.get(name, NAMES) or chance.random() < 0.5}
    return [values[name] for name in NAMES[:count]], kept


@pytest.mark.parametrize("seed", range(2))
def test_random_calls(project, gpu, seed):
    import triton.language as tl
    from support.device import hints

    host, chance = import_file(str(Path(__file__).parent / "samples" / "host.py")), random.Random(seed)
    x, out = host.floats(gpu), host.output(gpu)
    tensors = [host.floats(gpu, offset=offset) for offset in (0, 4, 8, 16)]
    tensors += [host.output(gpu, 64, dtype) for dtype in (np.float16, np.int32)]
    others = {
        "x": tensors,
        "out": tensors[:1] + tensors[4:] + [host.Tensor(gpu.output(64), 4)],
        "n": [0, 1, 2, 7, 8, 16, 17, -16, True, 16.0, (1 << 31) - 1, 1 << 31, -(1 << 31), -(1 << 31) - 1, 1 << 63],
        "factor": [0.5, -3.0, 1.0, 1, 2, True],
        "bias": [None, *tensors],
        "STEP": [1, 1.0, True, "1", (1,), -1, 0, tl.constexpr(1), tl.constexpr(1.0), tl.constexpr(True), None],
        "BLOCK": [16, 16.0, 32, tl.constexpr(16)],
        "num_warps": [1, 2, 4, None],
        "num_stages": [2, 3],
        "maxnreg": [None, 64],
        "enable_fp_fusion": [True, False],
        "debug": [False, True],
    }
    bases = [{"x": x, "out": out, "n": 16} | DEFAULTS]
    bases += [bases[0] | {"bias": x, "STEP": 1.0, "num_warps": 2}]
    calls = [random_call(chance, chance.choice(bases), others) for _ in range(300)]

    jit = host.fresh_shop(project).scale
    recorded = [what_the_jit_compiles(host, jit, [], base)[0] for base in bases]
    expected = [what_the_jit_compiles(host, jit, *call) for call in calls]
    with host.serving(project, "jit") as (fast, shop):
        for (args, kwargs), (kernel, assumed) in zip(calls, expected, strict=True):
            shop.scale[(1,)](*args, **kwargs)
            launches = gpu.launches()
            assert len(launches) == (kernel in recorded), (args, kwargs)
            for launch in launches:
                given = DEFAULTS | dict(zip(NAMES, args, strict=False)) | kwargs
                assert all(launch["constants"][name] == kernel[0][name] for name in ("STEP", "BLOCK"))
                assert int(launch["options"].get("num_warps", 4)) == kernel[1].num_warps
                assert hints(launch).items() <= assumed.items()
                assert (launch["arguments"]["n"], launch["arguments"]["x"]) == (given["n"], given["x"].data_ptr())
        counts = fast.aot_statistics()["shop.scale"]
        assert counts["served"] > 60 and counts["missed"] == len(host.compiled) > 60
