"""What is not served, what is said about it, and what stopping leaves behind."""

import os
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support.remote import import_file

from triton_aot_build.execution.toolchain import NEWEST_TRITON, OLDEST_TRITON

pytestmark = pytest.mark.on_device("tests/projects/served", target="fast", only="emulator")


def sample():
    return import_file(str(Path(__file__).parent / "samples" / "host.py"))


def reason(fast, launch, *args, **kwargs):
    with pytest.raises(fast.Error) as caught:
        launch(*args, **kwargs)
    assert caught.value.code == fast.Error.NO_VARIANT
    return str(caught.value)


def test_a_miss_says_what_differed(project, gpu):
    host = sample()
    with host.serving(project) as (fast, shop):
        x, launch = host.floats(gpu), shop.scale[(4,)]
        launch(x, x, 64)
        for words, changes in (
            ("'STEP' is True, where the nearest build has 1.", {"STEP": True}),
            ("'STEP' is 1.0, where the nearest build has 1.", {"STEP": 1.0}),
            ("'STEP' is 1, where the nearest build has 1.0.", {"bias": x, "num_warps": 2}),
            ("'factor' is i32, where the nearest build has fp32.", {"factor": 2}),
            ("'n' is i64, where the nearest build has i32.", {"n": 1 << 31}),
            ("'out' is *fp16, where the nearest build has *fp32.", {"out": host.output(gpu, 64, np.float16)}),
            ("num_stages is 2, where the nearest build has 3.", {"num_stages": 2}),
            ("enable_fp_fusion is False", {"enable_fp_fusion": False}),
            ("debug is True", {"debug": True}),
            ("'STEP' is 'sss", {"STEP": "s" * 10000}),
        ):
            assert words in reason(fast, launch, **{"x": x, "out": x, "n": 64} | changes)
        assert "shop.stamp: no kernel of that name was built" in reason(fast, shop.stamp[(1,)], x, 0.5)
        assert len(gpu.launches()) == 1 and not host.compiled


def test_a_changed_source_helper_or_global_is_a_miss_even_after_a_launch(project, gpu):
    import triton.language as tl

    host = sample()
    with host.serving(project) as (fast, shop):
        x, launch = host.floats(gpu), shop.scale[(4,)]
        for words, change in (
            ("'OFFSET' in shifted is constexpr(4), and was constexpr(3)", (shop, "OFFSET", tl.constexpr(4))),
            ("'OFFSET' in shifted is constexpr(3.0)", (shop.OFFSET, "value", 3.0)),
            ("negated", (shop, "shifted", shop.negated)),
            ("the source of shifted has changed", (shop.shifted, "_src", shop.shifted.src.replace("+", "-"))),
            ("the source of scale has changed", (shop.scale, "_src", shop.scale.src.replace("+=", "-="))),
        ):
            launch(x, x, 64)
            with mock.patch.object(*change):
                assert words in reason(fast, launch, x, x, 64)
        with mock.patch.object(tl, "store", shop.negated):
            assert "negated" in reason(fast, host.fresh_shop(project).scale[(4,)], x, x, 64)


def test_a_constant_with_no_literal_must_be_the_one_that_was_built(project, gpu):
    import triton.language as tl

    host = sample()
    with host.serving(project) as (fast, shop):
        x = host.floats(gpu)
        given = {"pointers": (x, x), "span": shop.Span(2, 3), "APPLY": shop.negated, "SIGN": shop.Sign.MINUS}
        given |= {"TYPE": tl.float16, "NAME": "it's"}
        shop.gather[(1,)](**given)
        for name, other in {"APPLY": shop.shifted, "SIGN": shop.Sign.PLUS, "TYPE": tl.bfloat16, "span": (2, 3)}.items():
            assert f"'{name}' is" in reason(fast, shop.gather[(1,)], **given | {name: other})
        shop.negated._unsafe_update_src(shop.negated.src.replace("-", "+"))
        assert "'APPLY' is negated" in reason(fast, shop.gather[(1,)], **given)


def test_tritons_settings_that_change_the_code_are_misses(project, gpu):
    from triton import knobs

    host = sample()
    with host.serving(project) as (fast, shop):
        x = host.floats(gpu)
        for words, variables in (
            ("TRITON_F32_DEFAULT is 'ieee'", {"TRITON_F32_DEFAULT": "ieee"}),
            ("enable_fp_fusion is False", {"TRITON_DEFAULT_FP_FUSION": "0"}),
            ("DISABLE_LLVM_OPT is 1", {"DISABLE_LLVM_OPT": "1"}),
            ("override", {"TRITON_KERNEL_OVERRIDE": "1"}),
        ):
            with mock.patch.dict(os.environ, variables):
                assert words in reason(fast, host.fresh_shop(project).scale[(4,)], x, x, 64)
        with mock.patch.dict(os.environ, TRITON_DISABLE_LINE_INFO="1", MLIR_ENABLE_DUMP="1", DISABLE_LLVM_OPT="0"):
            shop.scale[(4,)](x, x, 64)
        with mock.patch.object(knobs.runtime, "debug", True):
            assert "debug is True" in reason(fast, shop.scale[(4,)], x, x, 64)


def test_a_miss_goes_to_the_jit_quietly_or_with_one_warning(project, gpu):
    host = sample()
    for on_miss, expected in (("jit", 0), ("warn", 1)):
        with host.serving(project, on_miss) as (fast, shop), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            x = host.floats(gpu)
            for step in (7, 7, 8, 1):
                shop.scale[(4,)](x, x, 64, STEP=step)
            ours = [each for each in caught if "leaves shop.scale to the JIT: 'STEP' is 7" in str(each.message)]
            assert [each.filename for each in ours] == [__file__] * expected
            assert [constants[5,] for _, _, constants, *_ in host.compiled] == [7, 7, 8]
            counted = fast.aot_statistics()["shop.scale"]
            assert (counted["served"], counted["missed"], len(counted["reasons"])) == (1, 3, 2)
    with pytest.raises(ValueError, match="it must be 'jit', 'warn' or 'error'"):
        fast.aot_serve(on_miss="raise")


def test_an_autotuner_with_no_built_config_is_the_jits(project, gpu):
    host = sample()
    halves = host.output(gpu, 64, np.float16)
    with host.serving(project) as (fast, shop):
        assert "'x' is *fp16" in reason(fast, shop.sum_into, halves, host.output(gpu))
        assert not host.timed
        fast.aot_serve()
        shop.total.cache_results = False
        shop.sum_into(halves, host.output(gpu))
        assert len(host.timed) == 3


def test_declared_kernels_are_served_by_a_tuning_if_there_is_one(project, gpu):
    host = sample()
    with host.serving(project, name="declared") as (declared, shop):
        out = host.output(gpu, 64, np.int32)
        shop.fill[lambda meta: (64 // meta["BLOCK"],)](out, 64, 30, MODE=5)
        assert (out.get() == 35).all() and gpu.launch()["constants"]["BLOCK"] == "16"

        declared.fill_tune(out.data_ptr(), 48, 0, 5)
        tuned = declared.aot_select_fill(out.data_ptr(), 48, 0, 5)
        assert tuned != 0
        shop.fill[lambda meta: (-(-48 // meta["BLOCK"]),)](out, 48, 0, MODE=5)
        assert shop.fill.best_config is shop.fill.configs[tuned]

        assert "'MODE' is 6" in reason(declared, shop.fill[(1,)], out, 16, 0, MODE=6)
        out._address += 4
        assert "'out' was built only for multiples of 16" in reason(declared, shop.fill[(1,)], out, 16, 0, MODE=5)
        shop.stamp[(1,)](x := host.floats(gpu), 0.5)
        assert x.get()[0] == 0.5
        assert "'value' is 0.25, where the nearest build has 0.5" in reason(declared, shop.stamp[(1,)], x, 0.25)


def test_two_modules_serve_at_once_and_stop_in_any_order(project, gpu):
    host = sample()
    from triton.backends.nvidia.driver import CudaUtils
    from triton.runtime import Autotuner, Heuristics, JITFunction
    from triton.runtime.jit import ConstexprFunction

    classes = (JITFunction, Autotuner, Heuristics, ConstexprFunction, CudaUtils)
    before = [dict(vars(each)) for each in classes]
    shop, x = host.fresh_shop(project), host.floats(gpu)  # before serving starts
    fast, declared = host.module(project, "fast"), host.module(project, "declared")
    for first, second in ((fast, declared), (declared, fast)):
        host.compiled.clear()
        first.aot_serve(on_miss="error")
        second.aot_serve()
        shop.sum_into(x, x)
        shop.stamp[(1,)](x, 0.5)
        assert [launch["library"] for launch in gpu.launches()] == ["fast", "declared"]
        assert list(fast.aot_statistics()) == ["shop._total"] and list(declared.aot_statistics()) == ["shop.stamp"]
        assert "'value' is 0.25" in reason(first, shop.stamp[(1,)], x, 0.25)
        fast.aot_stop_serving()
        assert not shop.total.cache
        shop.stamp[(1,)](x, 0.5)
        assert gpu.launch()["library"] == "declared" and not host.compiled
        declared.aot_stop_serving()
        declared.aot_stop_serving()
        assert [dict(vars(each)) for each in classes] == before
        shop.stamp[(1,)](x, 0.5)
        assert len(host.compiled) == 1 and not gpu.launches()


def test_a_wrapper_that_another_library_adds_outlasts_serving(project, gpu):
    host, seen = sample(), []
    from triton.runtime import JITFunction

    with host.serving(project) as (fast, shop):
        x, ours = host.floats(gpu), JITFunction.run
        with mock.patch.object(JITFunction, "run", lambda *args, **kwargs: seen.append(1) or ours(*args, **kwargs)):
            shop.scale[(4,)](x, x, 64)
            fast.aot_stop_serving()
            shop.scale[(4,)](x, x, 64)
            fast.aot_serve()
            shop.scale[(4,)](x, x, 64)
        assert (len(seen), len(gpu.launches()), len(host.compiled)) == (3, 2, 1)


def test_an_unknown_triton_is_left_alone(project):
    host = sample()
    import triton

    before = triton.JITFunction.run
    # The module has a list of its own, which must keep up with the build's.
    words = "it knows Triton {}.{} to {}.{}, and this is 3.10.0".format(*OLDEST_TRITON, *NEWEST_TRITON)
    with mock.patch.object(triton, "__version__", "3.10.0"), pytest.warns(RuntimeWarning, match=words):
        assert host.module(project, "fast").aot_serve(on_miss="error") is False
    assert triton.JITFunction.run is before
