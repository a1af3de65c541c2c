"""A served `kernel[grid](...)` behaves as one of the JIT's does."""

import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
from support.remote import import_file

pytestmark = pytest.mark.on_device("tests/projects/served", target="fast", only="emulator", flags="--devices 2")


def sample():
    return import_file(str(Path(__file__).parent / "samples" / "host.py"))


def scaled(count, factor=2):
    return np.arange(count) * factor + 4


def test_arguments_are_bound_as_python_binds_them(project, gpu):
    host = sample()
    with host.serving(project) as (fast, shop):
        x, seen = host.floats(gpu), []
        for factor, launch in (
            (2, lambda out: shop.scale[(4,)](x, out, 64)),
            (3, lambda out: shop.scale[[4, 1]](x, out, 64, 3.0, None, 1, 16, num_warps=4)),
            (5, lambda out: shop.scale[4, 1, 1](factor=5.0, n=64, out=out, x=x)),
            (2, lambda out: shop.scale.run(x, out, 64, grid=(np.int64(4),), warmup=False)),
            (2, lambda out: shop.scale[lambda meta: seen.append(meta) or (meta["n"] // meta["BLOCK"],)](x, out, 64)),
        ):
            launch(out := host.output(gpu))
            assert (out.get() == scaled(64, factor)).all()
        assert seen == [{"x": x, "out": out, "n": 64, "factor": 2.0, "bias": None, "STEP": 1, "BLOCK": 16}]
        assert fast.aot_statistics() == {"shop.scale": {"served": 5, "missed": 0, "reasons": []}}
        assert not host.compiled


def test_a_recorded_call_gets_the_jits_variant_and_other_sizes_are_served_too(project, gpu):
    from support.device import hints

    host = sample()
    with host.serving(project) as (_, shop):
        shop.sum_into(host.floats(gpu, 512), host.output(gpu))
        assert hints(gpu.launch())["x"] == "16"
        for count, skipped in ((63, 0), (1, 0), (40, 1), (2, 3)):
            out = host.output(gpu, count)
            shop.scale[(4,)](host.floats(gpu, offset=4 * skipped), out, count)
            assert (out.get() == scaled(count) + 2 * skipped).all()


def test_tuples_functions_enums_types_and_strings(project, gpu):
    import triton.language as tl

    host = sample()
    with host.serving(project) as (_, shop):
        out = host.output(gpu, 4)
        shop.gather[(1,)]((host.floats(gpu), out), shop.Span(5, 7), shop.negated, shop.Sign.MINUS, tl.float16, "it's")
        assert out.get().tolist() == [-5, -12, -19, -26]


def test_constants_that_the_kernels_file_does_not_name_and_a_parameter_named_like_an_option(project, gpu):
    import triton.language as tl

    host = sample()
    with host.serving(project) as (fast, shop):
        launch = shop.BY_NAME["unusual"][(1,)]
        launch(out := host.output(gpu, 1), (tl.abs, shop.Sign.PLUS))
        assert out.get()[0] == 3 + 5 + 20 and "num_warps" not in gpu.launch()["options"]
        shop.Limits.MOST = 6
        with pytest.raises(fast.Error, match="MOST is 6, and was 5"):
            launch(out, (tl.abs, shop.Sign.PLUS))


def test_scalars_arrive_in_the_types_of_their_annotations(project, gpu):
    host = sample()
    with host.serving(project) as (fast, shop):
        out = host.output(gpu, 5, np.float64)
        shop.widths[(1,)](out, -(1 << 50), -128, 0.1, 7, False)
        assert out.get().tolist() == [-(1 << 50), -128, float(np.float16(0.1)), 7, 0]
        with pytest.raises(fast.Error, match="'small' is 128, which is no i8"):
            shop.widths[(1,)](out, -(1 << 50), 128, 0.1, 7, False)


def test_mistakes_raise_what_the_jit_raises(project, gpu):
    host = sample()
    with host.serving(project) as (_, shop):
        x = host.floats(gpu)
        on_the_host = host.floats(gpu)
        on_the_host._address = np.zeros(64, np.float32).ctypes.data // 16 * 16
        for error, words, launch in (
            (TypeError, "missing 1 required", lambda: shop.scale[(4,)](x, x)),
            (TypeError, "multiple values", lambda: shop.scale[(4,)](x, x, 64, n=64)),
            (TypeError, "multiple values", lambda: shop.scale[(4,)](x, x, 64, grid=(4,))),
            (KeyError, "unrecognised", lambda: shop.scale[(4,)](x, x, 64, num_wraps=4)),
            (TypeError, "specialize|type", lambda: shop.scale[(4,)](x, x, object())),
            (TypeError, "has no len", lambda: shop.scale[4](x, x, 64)),
            (TypeError, "integer", lambda: shop.scale[(4.0,)](x, x, 64)),
            (OverflowError, "too large", lambda: shop.scale[(1 << 31,)](x, x, 64)),
            (RuntimeError, "its y must be", lambda: shop.scale[(1, 1 << 16)](x, x, 64)),
            (ZeroDivisionError, "division", lambda: shop.scale[lambda meta: 1 / 0](x, x, 64)),
            (ValueError, "'out' cannot be accessed from Triton", lambda: shop.scale[(4,)](x, on_the_host, 64)),
        ):
            with pytest.raises(error, match=words):
                launch()
        shop.scale[(4, 0)](x, x, 64)
        assert not gpu.launches()


def test_keyword_only_parameters_get_their_own_defaults(project, gpu):
    import triton

    @triton.jit
    def scale(x, first=1, *, second=2, third=3):
        pass

    host = sample()
    with host.serving(project) as (fast, _), pytest.raises(fast.Error, match="source of scale has changed"):
        scale[(1,)](host.floats(gpu))


def test_a_grids_function_may_replace_an_argument(project, gpu):
    host = sample()
    with host.serving(project) as (_, shop):
        first, second = host.output(gpu), host.output(gpu)
        shop.scale[lambda meta: meta.update(out=second) or (4,)](host.floats(gpu), first, 64)
        assert (first.get() == 77).all() and (second.get() == scaled(64)).all()


def test_the_profile_picks_the_config_through_pruning_heuristics_and_a_subclass(project, gpu):
    host = sample()
    with host.serving(project) as (_, shop):
        # At 256 the nearer winner is that of 512. At 96 it would be too, were it not pruned.
        for count, block in ((64, 16), (512, 128), (256, 128), (96, 16), (512, 128)):
            out = host.Tensor(gpu.array([0], np.float32))
            shop.sum_into(host.floats(gpu, count), out)
            assert out.get()[0] == count * (count - 1) // 2
            assert shop.total.best_config.kwargs == {"BLOCK": block}
            assert gpu.launch()["constants"] == {"BLOCK": str(block), "EVEN": "True"}
        assert out.zeroed == 0  # as under the JIT, only the first call at a key resets
        assert shop.log == ["run"] * 5 and len(shop.total.cache) == 4
        shop.sum_into(host.floats(gpu, 1024), out)
        assert out.zeroed == 1
        assert not host.timed and not host.compiled


def test_a_subclass_finds_its_parameters_and_gets_its_list_back(project, gpu):
    host = sample()
    with host.serving(project) as (fast, shop):
        before = shop.total.arg_names
        shop.sum_into(host.floats(gpu), host.Tensor(gpu.array([0], np.float32)))
        names = shop.total.arg_names
        assert names is not before and names == before and "out" in names and "grid" not in names
        assert pickle.loads(pickle.dumps(names)) == before
        fast.aot_stop_serving()
        assert shop.total.arg_names is before


def test_each_heuristic_sees_those_before_it_in_a_dictionary_of_its_own(project, gpu):
    import triton
    import triton.language as tl

    host = sample()
    with host.serving(project) as (_, shop):
        values = {"BLOCK": lambda named: named.pop("n") // 4, "STEP": lambda named: named["n"] // named["BLOCK"] - 3}
        blocks = triton.cdiv(tl.constexpr(50), y=16)
        assert blocks == triton.cdiv(50, 16) == 4 and type(blocks) is int
        triton.heuristics(values)(shop.scale)[(blocks,)](host.floats(gpu), out := host.output(gpu), 64)
        assert (out.get() == scaled(64)).all()


def test_heuristics_keep_a_run_of_their_own_and_refuse_a_second_grid(project, gpu):
    import triton

    host = sample()
    with host.serving(project) as (_, shop):
        kernel = triton.heuristics({"BLOCK": lambda named: 16})(shop.scale)
        launch, arguments = kernel[(4,)], (host.floats(gpu), out := host.output(gpu), 64)
        with pytest.raises(TypeError, match="multiple values"):
            launch(*arguments, grid=(1,))
        grids, run = [], kernel.run
        kernel.run = lambda *args, **kwargs: grids.append(kwargs["grid"]) or run(*args, **kwargs)
        launch(*arguments)
        assert grids == [(4,)] and (out.get() == scaled(64)).all()
        kernel.run = triton.heuristics({"BLOCK": lambda named: grids.append("another's") or 16})(shop.scale).run
        launch(*arguments)
        assert grids[1:] == ["another's"]


def test_a_config_is_read_at_each_launch_and_may_not_repeat_a_keyword(project, gpu):
    host = sample()
    with host.serving(project) as (fast, shop):
        out, launch = host.output(gpu, 64, np.int32), shop.fill[(4,)]
        launch(out, 64, 0, MODE=1)
        with pytest.raises(TypeError, match="multiple values"):
            launch(out, 64, 0, MODE=1, BLOCK=16)
        for config in shop.fill.configs:
            config.maxnreg = 64
        with pytest.raises(fast.Error, match="maxnreg is 64"):
            launch(out, 64, 0, MODE=1)


def test_a_config_that_the_user_put_in_the_cache_is_used(project, gpu):
    host = sample()
    with host.serving(project) as (_, shop):
        shop.total.cache[512, "float32", "float32"] = shop.total.configs[0]
        shop.sum_into(host.floats(gpu, 512), host.output(gpu, 1))
        assert gpu.launch()["constants"]["BLOCK"] == "16"


def test_a_pre_hook_sets_a_descriptors_block(project, gpu):
    host = sample()
    with host.serving(project) as (_, shop):
        for _ in range(2):
            x, out = host.Tensor(gpu.array(np.arange(128).reshape(8, 16), np.float32)), host.output(gpu, 128)
            shop.copy_tiles(x, out)
            assert (out.get() == np.arange(128)).all()


def test_scratch_memory_comes_from_tritons_allocator(project, gpu):
    import contextvars

    import triton

    host, asked = sample(), []

    def allocate(size, alignment, stream):
        asked.append((size, alignment, stream))
        return host.output(gpu, size, np.int8)

    def with_an_allocator():
        triton.set_allocator(allocate)
        shop.own_descriptor[(3,)](host.floats(gpu), out)

    with host.serving(project) as (_, shop):
        out = host.output(gpu)
        with pytest.raises(RuntimeError, match="no allocator was set"):
            shop.own_descriptor[(1,)](host.floats(gpu), out)
        host.current.stream = gpu.stream()
        contextvars.copy_context().run(with_an_allocator)
        assert asked == [(3 * 128, 128, host.current.stream)] and (out.get() == np.arange(64)).all()


def test_the_current_stream_is_captured_from_the_first_launch_on(project, gpu):
    host = sample()
    with host.serving(project) as (fast, shop):
        fast.unload()
        x, out = host.floats(gpu), host.output(gpu)
        host.current.stream = gpu.stream()
        with gpu.capture(host.current.stream) as replay:
            shop.scale[(4,)](x, out, 64)
        assert (out.get() == 77).all()
        replay()
        assert (out.get() == scaled(64)).all()


def test_threads_launch_on_their_own_current_devices(project, gpu):
    host, outputs = sample(), []

    def work(device, x, out):
        host.current.device = device
        for _ in range(5):
            shop.scale[(1,)](x, out, 16)

    with host.serving(project) as (fast, shop):
        threads = []
        for device in (0, 1, 1, 0):
            gpu.use(device)
            outputs.append(host.output(gpu, 16))
            threads.append(threading.Thread(target=work, args=(device, host.floats(gpu), outputs[-1])))
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
        assert sorted(launch["device"] for launch in gpu.launches()) == [0] * 10 + [1] * 10
        assert all((out.get() == scaled(16)).all() for out in outputs)
        assert fast.aot_statistics()["shop.scale"]["served"] == 20


def test_tritons_hooks_run(project, gpu):
    from triton import knobs

    host, seen = sample(), []
    with host.serving(project) as (_, shop):
        x = host.floats(gpu)
        shop.scale[(4,)](x, x, 64)
        shop.scale.add_pre_run_hook(lambda *args, **kwargs: seen.append(args))
        hooks = (knobs.runtime.launch_enter_hook, knobs.runtime.launch_exit_hook)
        for chain in hooks:
            chain.add(lambda metadata: seen.append((metadata.get()["name"], len(gpu.launches()))))
        gpu.launches()
        try:
            shop.scale[(4,)](x, x, 64)
        finally:
            for chain in hooks:
                chain.calls.clear()
        assert seen == [(x, x, 64), ("scale", 0), ("scale", 1)]


def test_warming_up_compiles_nothing_and_the_result_can_be_launched(project, gpu):
    host = sample()
    with host.serving(project) as (fast, shop):
        x, out = host.floats(gpu), host.output(gpu)
        assert len(shop.total.warmup(x, out, 512, grid=(1,))) == 1
        kernel = shop.scale.warmup(x, x, 64, grid=(1,))
        assert not gpu.launches()
        assert (kernel.name, kernel.metadata.num_warps, kernel.metadata.num_stages) == ("scale", 4, 3)
        assert kernel.n_regs > 0
        kernel[4, 1, 1](x, out, 64, 3.0, None, 1, 16)
        assert (out.get() == scaled(64, 3)).all()
        with pytest.raises(fast.Error, match="asked for the compiled kernel's launcher"):
            kernel[4, 1, 1](x.data_ptr(), out, 64, 3.0, None, 1, 16)
        with pytest.raises(fast.Error, match="asked for the compiled kernel's asm"):
            kernel.asm  # noqa: B018
        assert not hasattr(kernel, "packed_metadata")  # as Unsloth asks, before it launches by itself
        kernel[4, 1, 1](x, out, 64, 2.0, None, 1, 16, stream=0)
        assert (out.get() == scaled(64, 2)).all()
        with pytest.raises(fast.Error, match="asked for the compiled kernel's launcher"):
            kernel[4, 1, 1](x, out, 64, 2.0, None, 1, 16, stream=gpu.stream())


def test_no_argument_is_kept_alive(project, gpu):
    import gc
    import sys

    host = sample()
    with host.serving(project, "jit") as (_, shop):
        x, out = host.floats(gpu), host.output(gpu)
        before = sys.getrefcount(x)
        for _ in range(3):
            shop.scale[lambda meta: (1,)](x, out, 16)
            shop.scale[(1,)](x, out, 16, STEP=9)
            shop.sum_into(x, out)
        gc.collect()
        assert sys.getrefcount(x) == before


@pytest.mark.parametrize("hooked", [False, True])
def test_calls_with_one_key_may_need_two_of_the_built_configs(project, gpu, hooked):
    host, seen = sample(), []
    with host.serving(project) as (fast, shop):
        for config in shop.fill.configs if hooked else ():
            config.pre_hook = lambda named: seen.append(named["BLOCK"])
        for mode, block in ((1, 16), (2, 64), (1, 16), (2, 64)):
            out = host.output(gpu, 128, np.int32)
            shop.fill[lambda meta: (128 // meta["BLOCK"],)](out, 128, 10, MODE=mode)
            assert (out.get() == 10 + mode).all() and shop.fill.best_config.kwargs == {"BLOCK": block}
            assert seen[-1:] == [block] * hooked
        for _ in range(2):
            with pytest.raises(fast.Error, match="'MODE' is 3"):
                shop.fill[(8,)](out, 128, 10, MODE=3)
