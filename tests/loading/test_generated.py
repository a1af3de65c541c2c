"""Kernels whose code is made at import, and `def` lines that name what cannot be copied."""

import pytest
from loading.test_capsule import compiled

from triton_aot_build.capsule import restore

TEXT = '''
import importlib.util, linecache, os, tempfile
TEXT = """import triton, triton.language as tl
@triton.constexpr_function
def value():
    return %d
@triton.heuristics({'BLOCK': lambda a: a['out'].data_ptr() %% value()})
@triton.jit
def made(out, BLOCK: tl.constexpr):
    tl.store(out, value())
"""
def imported(path, number):
    with open(path, "w") as file:
        file.write(TEXT % number)
    spec = importlib.util.spec_from_file_location("made", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.made
def executed(name, number):
    linecache.cache[name] = (1, None, (TEXT % number).splitlines(True), name)
    exec(compile(TEXT % number, name, "exec"), scope := {"__name__": "made"})
    return scope["made"]
'''
WAYS = {
    "deleted": "with tempfile.TemporaryDirectory() as d:\n    kernel = imported(d + '/made.py', 41)",
    "left behind": "kernel = imported(tempfile.mkstemp('.py', dir=os.path.dirname(__file__))[1], 41)",
    "written over": "_, kernel, _ = [imported(__file__ + '.made.py', n) for n in (5, 41, 600)]",
    "executed": "_, kernel, _ = [executed('<made>', n) for n in (5, 41, 600)]",
}


def ir_of(facts):
    return compiled(lambda: restore(facts.capsule).kernel, "ttir")


@pytest.mark.parametrize("way", WAYS)
def test_a_kernel_that_is_generated_at_import(project, way):
    facts = project.load(f"{TEXT}{WAYS[way]}\n")
    assert "constant 4.100000e+01" in ir_of(facts)
    assert facts.heuristics[0].expression == "out.data_ptr() % 41"
    assert facts.imports == (str(project.file),)


def test_edited_source(project):
    text = """
        N = tl.constexpr(41)
        @triton.jit
        def kernel(out, BLOCK: tl.constexpr):
            tl.store(out, PLACEHOLDER)
        kernel._unsafe_update_src(kernel.src.replace("PLACEHOLDER", "N"))
        """
    assert "constant 4.100000e+01" in ir_of(project.load(text))


def test_only_the_values_of_defaults_and_annotations_matter(project):
    text = """
        import threading, types
        info = types.SimpleNamespace(lock=threading.Lock(), max=40, kind=tl.constexpr, größe=1, inline=False)
        @triton.jit(noinline=info.inline)
        def helper(A: info.kind = info.größe, B: tl.constexpr = max(
            info.max, 2
        )) -> info.kind:
            return A + B
        @triton.jit
        def kernel(out: types.SimpleNamespace | None, BLOCK: info.kind = info.max):
            tl.store(out, helper())
        del types
        """
    facts = project.load(text)
    assert (facts.parameters[1].constexpr, facts.parameters[1].default) == (True, "40")
    assert "constant 4.100000e+01" in ir_of(facts)


def test_torchs_limits_of_a_type(project):
    pytest.importorskip("torch")
    text = """
        import torch
        info = torch.finfo(torch.float8_e4m3fn)
        @triton.constexpr_function
        def largest():
            return info.max
        @triton.jit
        def kernel(out, BLOCK: tl.constexpr = info.bits):
            tl.store(out, largest())
        """
    facts = project.load(text)
    assert "constant 4.480000e+02" in ir_of(facts)
    assert '"import","torch' not in facts.capsule.code
