"""Autotuners, hooks and other people's wrappers."""

import pytest

from triton_aot_build.capsule import restore

KERNEL = "@triton.jit\ndef kernel(out, n, A: tl.constexpr):\n    tl.store(out, n)\n"
DEFAULTS = {"num_warps": "4", "num_ctas": "1", "num_stages": "3"}


def tuned(configs, more=""):
    return f"@triton.autotune([{configs}], key=['n']{more})\n{KERNEL}"


def test_configs(project):
    configs = "triton.Config({'A': 'x'}, num_warps=8, maxnreg=64), triton.Config({'A': None})"
    facts = project.load(tuned(configs, ", reset_to_zero=['out']"))
    assert facts.configs == (
        {**DEFAULTS, "A": "'x'", "num_warps": "8", "maxnreg": "64"},
        {**DEFAULTS, "A": "None"},
    )
    assert (facts.tune_key, facts.restored, facts.hooks, facts.line) == (("n",), ("out",), (), 4)
    assert project.load(own_configs=True).configs == ()


def test_values_without_a_literal_go_in_the_capsule(project):
    helper = "@triton.jit\ndef relu(x):\n    return tl.maximum(x, 0)\n"
    facts = project.load(helper + tuned("triton.Config({'A': a}) for a in (relu, [1, 2], relu)"))
    assert [config["A"] for config in facts.configs] == ["@A.0", "@A.1", "@A.0"]
    restored = restore(facts.capsule)
    assert (restored.constant("@A.0").__name__, restored.constant("@A.1")) == ("relu", [1, 2])


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("a['out'].zero_()", "pre_hook"),
        ("size = a['A']; a['out'].block_shape = [size, min(size, 64)]", "block_shape"),
        ("a['out'].block_shape = [1]; a['n'].zero_()", "pre_hook"),
        ("a['out'].block_shape = [1]; a['out'].shape = [2]", "pre_hook"),
    ],
)
def test_a_configs_pre_hook(project, body, kind):
    facts = project.load(f"def hook(a): {body}\n" + tuned("triton.Config({'A': a}, pre_hook=hook) for a in (1, 2)"))
    assert [(h.kind, h.description) for h in facts.hooks] == [(kind, f"a config's pre_hook hook ({project.file}:2)")]


def test_the_other_hooks(project):
    more = ", pre_hook=print, post_hook=print, prune_configs_by={'early_config_prune': f, 'perf_model': f}"
    facts = project.load("def f(): pass\n" + tuned("", more) + "kernel.fn.add_pre_run_hook(f)\n")
    assert [hook.kind for hook in facts.hooks] == ["pre_hook", "pre_hook", "prune", "pre_hook"]
    assert facts.notices == (f"the perf_model f ({project.file}:2) is not used, so tuning times every config.",)


@pytest.mark.parametrize(
    "wrapper",
    [
        "class wrap:\n    def __init__(self, inner):\n        self.inner = inner\n",
        "def wrap(inner):\n    def launch(grid):\n        return inner[grid]\n    return launch\n",
        "import functools\nwrap = functools.partial\n",
    ],
)
def test_a_wrapper_is_seen_through_with_a_notice(project, wrapper):
    text = KERNEL.replace("@triton.jit", "@wrap\n@triton.heuristics({'A': lambda a: 1})\n@triton.jit")
    if "partial" in wrapper:
        text = "@wrap\n" + KERNEL
    facts = project.load(wrapper + text)
    assert facts.python_name == "kernel"
    assert len(facts.notices) == 1
    assert "does not run in the library" in facts.notices[0]


def test_fusion_chosen_by_the_file(project):
    facts = project.load("triton.knobs.language.default_fp_fusion = False\n" + KERNEL)
    assert facts.options == {"enable_fp_fusion": "False"}
