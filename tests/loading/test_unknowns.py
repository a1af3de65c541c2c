"""Mocked modules, SM counts and GPU work: harmless unless the kernel depends on them, and then an error."""

import pytest

from triton_aot_build.loading import load_kernels
from triton_aot_build.model.facts import LoadRequest
from triton_aot_build.spec.archs import Arch

KERNEL = "@triton.jit\ndef kernel(out, B: tl.constexpr = 1):\n    tl.store(out, N)\n"
SM_COUNT = "SMS = triton.runtime.driver.active.utils.get_device_properties(0)['multiprocessor_count']\n"
MOCKED = {"mock_imports": ("torch",)}


@pytest.fixture(params=["mocked", "real"])
def torch_fields(request):
    if request.param == "real":
        pytest.importorskip("torch")
    return MOCKED if request.param == "mocked" else {}


DERIVATIONS = [
    "N = X",
    "N = (X + 1) // 2",
    "N = int(X)",
    "N = min(X, 64)",
    "N = triton.next_power_of_2(X)",
    "N = 64 if X > 100 else 32",
    "N = 32\nif X > 100:\n    N = 64",
    "N = {132: 64}.get(X + 0, 32)",
    "N = len(str(X))",
    "N = 32 if X is None else 64",
    "N = 32 if isinstance(X, int) else 64",
    "try:\n    N = int(X)\nexcept Exception:\n    N = 1",
    "def f():\n    try:\n        return int(X)\n    except:\n        return 1\nN = f()",
    "import re\ntry:\n    re.match('a', X)\n    N = 2\nexcept TypeError:\n    N = 1",
    "sizes = [1]\nif X > 100:\n    sizes.append(2)\nN = len(sizes)",
    "sizes = [1]\nsame = sizes\nif X > 100:\n    sizes.append(2)\nN = len(same)",
    "sizes = [1]\ndef grow(s):\n    if X > 100:\n        s.append(2)\ngrow(sizes)\nN = len(sizes)",
    "N = 1\ndef choose():\n    global N\n    if X:\n        N = 2\nchoose()",
    "class C:\n    n = 1\nif X:\n    C.n = 2\nN = C.n",
    "class C:\n    n = 1\n    def set(self):\n        self.n = int(X)\nc = C()\nc.set()\nN = c.n",
    "N = 0\nfor _ in range(X):\n    N += 1",
    "import types\nc = types.SimpleNamespace(n=1)\nc.n = int(X)\nN = c.n",
    "class C:\n    n = 1\ndef fit(c):\n    c.n = int(X)\nc = C()\nfit(c=c)\nN = c.n",
    "class C:\n    n = 1\nsetattr(C, 'n', int(X))\nN = C.n",
    "class C:\n    sizes = {'n': 1}\nC.sizes['n'] = int(X)\nN = C.sizes['n']",
    "class C:\n    n = 1\n    def f(self): self.g()\n    def g(self): self.n = int(X)\nc = C()\nc.f()\nN = c.n",
    "T = {'a': [1]}\ninner = T['a']\nT['a'][0] = int(X)\nN = inner[0]",
    "inner = [1]\nT = {'a': (inner,)}\ninner[0] = int(X)\nN = T['a'][0][0]",
    "import collections\nT = collections.defaultdict(list)\nT['a'].append(int(X))\nN = len(T['a'])",
    "sizes = [1]\nif X > 100:\n    sizes += [2]\nN = len(sizes)",
    "sizes = [1]\ndef grow(s):\n    s.append(int(X))\nlist(map(grow, [sizes]))\nN = len(sizes)",
    "def cell(n):\n    def put():\n        nonlocal n; n = int(X)\n    return put, lambda: n\n"
    "put, get = cell(1)\nput()\nN = get()",
    "N = len(repr(X))",
    "N = len(f'{[X]}')",
    "def f(): pass\nf.n = 1\nif X:\n    f.n = 2\nN = f.n",
    "sizes = [1]\nclass C:\n    def grow(self):\n        sizes.append(int(X))\nC().grow()\nN = len(sizes)",
    "sizes = [1]\nclass C:\n    def grow(self, s):\n        s.append(int(X))\nC().grow(sizes)\nN = len(sizes)",
]


@pytest.mark.parametrize("derivation", DERIVATIONS)
def test_an_unknown_value_that_reaches_the_kernel_is_an_error(project, derivation):
    source = SM_COUNT + "X = SMS\n" if DERIVATIONS.index(derivation) % 2 else "from torch import X\n"
    text = f"{source}{derivation}\n"
    message = project.error(f"{text}N = tl.constexpr(N)\n{KERNEL}", **MOCKED)
    assert "'N' in kernel (kernels.py:" in message
    assert any(cause in message for cause in ("the SM count", "torch.X, which MOCK_IMPORTS", "cannot know"))
    assert project.load(f"{text}N = tl.constexpr(1)\n{KERNEL}", **MOCKED).python_name == "kernel"


def test_the_error_gives_the_statement_and_the_remedy(project):
    assert project.error(SM_COUNT + "N = tl.constexpr(int(SMS))\n" + KERNEL) == (
        "triton_add_kernel(demo): for sm_90, 'N' in kernel (kernels.py:5) depends on the SM count, "
        "which differs between cards of one architecture (see kernels.py:3).\n"
        "  Pass it as an argument, or give the values with CONFIGS or HEURISTICS. GRID can use num_sms."
    )


def test_an_sm_count_in_a_default(project):
    assert "the default of 'B' (kernels.py:4) depends on the SM" in project.error(
        SM_COUNT + KERNEL.replace("= 1", "= SMS")
    )


@pytest.mark.parametrize(
    "configs",
    ["[triton.Config({'B': SMS * 2})]", "[triton.Config({'B': b}) for b in (1, 200) if b < SMS]", "LIST"],
)
def test_an_sm_count_in_configs_matters_unless_they_are_replaced(project, configs):
    before = SM_COUNT + "LIST = [triton.Config({'B': 1})]\nif SMS > 100:\n    LIST.append(triton.Config({}))\n"
    text = f"{before}@triton.autotune(configs={configs}, key=['B'])\n{KERNEL}"
    assert "config list of @triton.autotune (kernels.py:8) depends on the SM count" in project.error(text)
    assert project.load(own_configs=True).tune_key == ("B",)


@pytest.mark.parametrize(
    "change",
    [
        "if SMS > 100:\n    for c in LIST:\n        c.num_warps = 8",
        "for _, c in enumerate(LIST):\n    c.kwargs['B'] = int(SMS)",
        "def fit():\n    for c in LIST:\n        if SMS > 100:\n            c.num_stages = 5\nfit()",
    ],
)
@pytest.mark.parametrize("first", [True, False])
def test_configs_that_are_changed_through_another_name(project, change, first):
    kernel = "@triton.autotune(LIST, key=['B'])\n" + KERNEL
    text = SM_COUNT + "LIST = [triton.Config({'B': 1})]\n" + (f"{change}\n{kernel}" if first else f"{kernel}{change}\n")
    assert "depends on the SM count" in project.error(text)
    assert project.load(own_configs=True).tune_key == ("B",)


def test_what_a_left_out_statement_only_reads_or_copies_stays_known(project):
    text = """
        class Settings:
            sizes, cache = [3, 4], {}
        def measure(settings, results):
            order = list(settings.sizes)
            order.reverse()
            for size in order:
                results[size] = settings.cache[size] = triton.testing.do_bench(None)
        TABLES = {"sizes": Settings.sizes, "times": {}}
        measure(Settings, TABLES["times"])
        AREA = TABLES["sizes"][0] * Settings.sizes[1]
        @triton.jit
        def kernel(A: tl.constexpr = AREA):
            pass
        """
    assert project.load(text).parameters[0].default == "12"


def test_a_branch_that_cannot_be_decided_keeps_what_both_sides_agree_on(project):
    text = """
        import torch
        if not hasattr(torch, "compile"):
            raise RuntimeError("too old")
        if torch.__version__ >= "2.4":
            from math import prod
            SIZE, OTHER = 8, 1
        else:
            from math import prod
            SIZE, OTHER = 8, 2
        @triton.jit
        def kernel(A: tl.constexpr = prod([SIZE, 2])):
            pass
        """
    assert project.load(text, **MOCKED).parameters[0].default == "16"
    assert "torch.__version__" in project.error(text.replace("[SIZE,", "[OTHER,"), **MOCKED)


def test_host_code_written_for_torch_loads_with_a_mock(project):
    facts = project.load(
        """
        import dataclasses, typing
        import torch, torch.nn.functional as F
        from torch.distributed.tensor import DTensor
        TYPES = {torch.float16: tl.float16, torch.float32: tl.float32}
        def size(x: typing.Optional[torch.Tensor], y: torch.Tensor | None = None) -> typing.List[DTensor]:
            return 6
        @dataclasses.dataclass
        class State:
            weight: torch.Tensor
        SIZE, TYPE = size(None), TYPES[torch.float32]
        class Op(torch.autograd.Function):
            @staticmethod
            @torch.amp.custom_fwd(device_type="cuda")
            def forward(ctx): ...
            @triton.jit
            def kernel(A: tl.constexpr = SIZE, T: tl.constexpr = TYPE):
                pass
        apply = Op.apply
        """,
        kernel="Op.kernel",
        **MOCKED,
    )
    assert [parameter.default for parameter in facts.parameters] == ["6", "tl.float32"]


def test_a_mock_hides_an_installed_module(project):
    project.write("sizes.py", "N = tl.constexpr(1)\n")
    message = project.error("from sizes import N\n" + KERNEL, mock_imports=("sizes",))
    assert "depends on sizes.N, which MOCK_IMPORTS leaves unknown" in message


def test_questions_to_torch_are_answered_for_the_architecture(project, torch_fields):
    text = """
        import torch
        from torch.cuda import get_device_capability
        card = torch.cuda.get_device_properties(torch.cuda.current_device())
        ANSWERS = (
            torch.cuda.is_available(), get_device_capability(), card.shared_memory_per_block_optin,
            card.warp_size, torch.version.hip is None, torch.xpu.is_available(),
            torch.backends.cuda.is_built(), *torch.cuda.get_arch_list(),
        )
        @triton.jit
        def kernel(A: tl.constexpr = ANSWERS):
            pass
        """
    found = project.load_archs(text, ("80", "90", "gfx942"), **torch_fields)
    assert [facts.parameters[0].default for facts in found.values()] == [
        "(True, (8, 0), 166912, 32, True, False, True, 'sm_80')",
        "(True, (9, 0), 232448, 32, True, False, True, 'sm_90')",
        "(True, (9, 4), 65536, 64, False, False, True, 'gfx942')",
    ]
    assert "the SM count" in project.error(text.replace("warp_size", "multi_processor_count"), **torch_fields)


def test_torchs_device_module_is_the_gpus(project):
    pytest.importorskip("torch")
    text = "import torch\n@triton.jit\ndef kernel(A: tl.constexpr = torch.get_device_module().__name__):\n    pass\n"
    assert project.load(text).parameters[0].default == "'torch.cuda'"


SCRIPT = """
import torch
DEVICE = triton.runtime.driver.active.get_active_torch_device()
N = tl.constexpr(4)
@triton.jit
def kernel(out):
    tl.store(out, N)
def run(x):
    out = torch.empty_like(x)
    kernel[(1,)](out)
    return out
torch.manual_seed(0)
x = torch.rand(8, device=DEVICE)
out = run(x)
stream = torch.cuda.Stream()
print(f"the largest is {out.max()}")
if not torch.allclose(out, x):
    raise SystemExit("differs")
@triton.testing.perf_report(triton.testing.Benchmark(["n"], [1], "p", ["a"], ["a"], "plot", {}))
def benchmark(n, p):
    return triton.testing.do_bench(lambda: run(x))
benchmark.run(show_plots=True)
import a_plotting_library
MEASURED = tl.constexpr(int(out[0]))
@triton.jit
def later(out):
    tl.store(out, N)
@triton.jit
def dependent(out):
    tl.store(out, MEASURED)
"""


def test_a_script_that_runs_gpu_work_still_yields_its_kernels(project, torch_fields):
    assert project.load(SCRIPT, **torch_fields).line == 6
    assert project.load(kernel="later", **torch_fields).line == 26
    message = project.error(kernel="dependent", **torch_fields)
    assert "'MEASURED' in dependent (kernels.py:29) depends on" in message
    assert f"GPU work, which the build does not run (see kernels.py:{14 if torch_fields else 13})" in message


def test_a_launch_at_top_level_is_left_out(project):
    assert project.load("N = tl.constexpr(1)\n" + KERNEL + "kernel[(1,)](0)\n").line == 4


def test_an_installed_package_loads_alike_with_real_and_mocked_torch():
    pytest.importorskip("liger_kernel")
    pytest.importorskip("torch")
    request = ("k", "_rms_norm_forward_kernel", "", "liger_kernel.ops.rms_norm", (Arch("90"),))
    real, mocked = load_kernels([LoadRequest(*request), LoadRequest(*request, **MOCKED)])
    assert real["90"].capsule == mocked["90"].capsule
    assert '"import","torch' not in real["90"].capsule.code
    assert sum("/torch/" in file for file in real["90"].imports) == 1
