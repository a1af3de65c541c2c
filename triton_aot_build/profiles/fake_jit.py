"""Makes the JIT run with no GPU. A launch does nothing, and an autotuner goes by the estimate in place of a clock."""

import copy
import functools
import math
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import triton.testing

from ..compiler.images import registers_and_spills
from ..compiler.packaging import package
from ..model import estimate
from ..planning.variants import excess
from ..spec.archs import Arch
from ..spec.signature import runtime_arguments
from ..support.errors import BuildError
from ..tracing.stores import stores_in
from ..triton_api import launches, standin
from .describing import entries_of, integers_in

_MOST_CONFIGS = 3  # for each key of an autotuner
_OTHER_SIZES = 8  # one config each is kept for a call with this many times fewer and more blocks
_FEW_ELEMENTS = 16

# Of the best-known card of each architecture.
_NUM_SMS = {"75": 40, "80": 108, "86": 72, "87": 16, "89": 142, "90": 132, "100": 148, "103": 148, "110": 20}
_NUM_SMS |= {"120": 170, "121": 48, "gfx90a": 110, "gfx942": 304, "gfx950": 256}
_USUAL_NUM_SMS = 48
# Code asks for these to print them or to size a cache, and they do not choose a kernel.
_PROPERTIES = {"total_memory": 80 << 30, "L2_cache_size": 50 << 20, "is_integrated": 0, "is_multi_gpu_board": 0}
_PROPERTIES |= {"sm_clock_rate": 1_500_000, "mem_clock_rate": 1_500_000, "mem_bus_width": 5120}

_Times = tuple[float, ...]  # of the call as it is, with fewer blocks, and with more
_NEVER: _Times = (math.inf,) * 3


class _Thread(threading.local):
    trials: list[tuple[Any, _Times]] | None = None  # of the autotuner that is running
    is_timing = False
    times = _NEVER


class _Kernel:
    """What a launch returns. Few callers look at it, so it is compiled only then."""

    def __init__(self, identity: str, compile_it: Callable[[], Any]) -> None:
        self.hash, self.compiled = identity, functools.cache(compile_it)
        self.launch: Callable[..., None] = lambda *args, stream=None: None

    def __getitem__(self, grid: object) -> Callable[..., None]:
        return self.launch

    def __getattr__(self, name: str) -> Any:
        return getattr(self.compiled(), name)


class _Driver(standin.StandInDriver):
    def launcher_cls(self, source: object, metadata: object) -> Callable[..., None]:
        return lambda *arguments: None

    def load_binary(self, name: str, image: bytes, *arguments: object) -> tuple[object, ...]:
        """A module, a function, its registers and spills, and the most threads."""
        registers, spill_bytes = registers_and_spills(image, name)
        return object(), object(), registers, spill_bytes // 4, 1024

    def unload_module(self, module: object) -> None:
        pass


class FakeJit:
    def __init__(self, arch: Arch) -> None:
        self.values: Any = None  # the TensorValues, once torch is imported
        self._arch, self._thread = arch, _Thread()
        self._num_sms = _NUM_SMS.get(arch.name, _USUAL_NUM_SMS)
        self._stores: dict[tuple[object, str], set[str]] = {}

    def install(self) -> None:
        driver = _Driver(self._arch)
        driver.card_property = self._card_property
        standin.set_driver(driver)
        standin.activate_backend(self._arch)
        launches.wrap_launches(self._as_pretended)
        launches.replace_timing(self._as_narrowing, self._as_noted, self._time)
        triton.testing.do_bench = triton.testing.do_bench_cudagraph = _run_once

    def _card_property(self, name: str) -> object:
        if "processor_count" not in name and name not in _PROPERTIES:
            raise AttributeError(f"triton-aot record --arch does not know a card's '{name}'")
        return _PROPERTIES.get(name, self._num_sms)

    def _as_pretended(self, launch: launches.Method) -> launches.Method:
        def run(function: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
            if warmup:
                return launch(function, *args, grid=grid, warmup=True, **kwargs)
            bound = launches.bind(function, args, kwargs)
            options = sorted((name, repr(value)) for name, value in kwargs.items() if name in bound.option_defaults)
            compile_it = functools.partial(launch, function, *args, grid=grid, warmup=True, **kwargs)
            kernel = _Kernel(repr((bound.specialisation, options)), compile_it)
            axes = [int(axis) for axis in (grid(bound.values) if callable(grid) else grid)]
            if self._thread.is_timing:
                self._thread.times = self._estimate(function, kernel, bound, axes)
            elif self.values:
                self._forget_what_it_writes(function, kernel, bound)
                kernel.launch = lambda *again, stream=None: self._forget_what_it_writes(
                    function, kernel, bound._replace(values=dict(zip(bound.values, again, strict=True)))
                )
            return kernel

        return run

    def _estimate(self, function: Any, kernel: _Kernel, bound: launches.BoundLaunch, axes: list[int]) -> _Times:
        compiled = kernel.compiled()
        try:
            binary = package(compiled, runtime_arguments(entries_of(function, bound)), self._arch).outcome.binary
        except BuildError:  # a build would refuse it too, and say why
            return _NEVER
        if binary is None or excess(binary, self._arch) or binary.obstacle:
            return _NEVER
        integers = {path: size for name, value in bound.values.items() for path, size in integers_in(name, value)}
        counts = self._num_sms, self._num_sms * _OTHER_SIZES, max(1, self._num_sms // _OTHER_SIZES)
        cards = (estimate.Card(count, self._arch.shared_memory) for count in counts)
        return tuple(estimate.cycles(binary, self._arch, card, axes, integers) for card in cards)

    def _time(self, launch_it: Callable[[], object], quantiles: object = None) -> list[float]:
        self._thread.is_timing = True
        try:
            launch_it()
        finally:
            self._thread.is_timing = False
        return [self._thread.times[0]] * 3

    def _as_noted(self, try_config: launches.Method) -> launches.Method:
        def noting(autotuner: Any, *args: Any, config: Any, **kwargs: Any) -> Any:
            self._thread.times = _NEVER
            result = try_config(autotuner, *args, config=config, **kwargs)
            if self._thread.trials is not None:
                self._thread.trials.append((config, self._thread.times))
            return result

        return noting

    def _as_narrowing(self, run_best: launches.Method) -> launches.Method:
        thread = self._thread

        def run(self: Any, *args: Any, **kwargs: Any) -> Any:
            """Also launches the runners-up, so that they are recorded. The recorder looks for `run` and `self`."""
            earlier, outer, thread.trials = set(self.cache), thread.trials, []
            try:
                result = run_best(self, *args, **kwargs)
            finally:
                trials, thread.trials = thread.trials, outer
            for key in self.cache.keys() - earlier:  # a copy, since the runners-up differ from key to key
                self.best_config = self.cache[key] = copy.copy(self.cache[key])
                self.best_config.runners_up = _shortlist(trials or [])[1:]
            for config in getattr(getattr(self, "best_config", None), "runners_up", ()):
                if config.pre_hook:
                    config.pre_hook(dict(zip(self.arg_names, args, strict=False)) | kwargs | config.all_kwargs())
                self.fn.run(*args, **kwargs, **config.all_kwargs())
            return result

        return run

    def _forget_what_it_writes(self, function: Any, kernel: _Kernel, bound: launches.BoundLaunch) -> None:
        tensors = {path: each for name, value in bound.values.items() for path, each in _tensors_in(name, value)}
        known = {path: each for path, each in tensors.items() if self.values.is_known(each)}
        written = set(known)
        # Only the compiled kernel can tell. That is worth the wait for what scripts read back: indices and scalars.
        if any(not each.is_floating_point() or each.numel() <= _FEW_ELEMENTS for each in known.values()):
            if (function, kernel.hash) not in self._stores:
                self._stores[function, kernel.hash] = _stores_of(function, kernel, bound)
            written &= self._stores[function, kernel.hash]
        for path in written:
            self.values.forget(known[path])


def _stores_of(function: Any, kernel: _Kernel, bound: launches.BoundLaunch) -> set[str]:
    arguments = runtime_arguments(entries_of(function, bound))
    pointers = [name for name, entry in arguments.items() if entry.kind != "scalar"]
    texts = kernel.compiled().asm
    try:
        return stores_in(texts["ttir" if "ttir" in texts else "ttgir"], pointers)
    except ValueError:  # its IR has other pointers, as where descriptors are lowered
        return set(pointers)


def _shortlist(trials: list[tuple[Any, _Times]]) -> list[Any]:
    """The best config, those that are best for smaller and larger calls, and then the next best."""
    able = sorted((trial for trial in trials if trial[1] != _NEVER), key=lambda trial: trial[1][0])
    bests = [min(able, key=lambda trial: trial[1][size]) for size in range(len(_NEVER))] if able else []
    return list({id(config): config for config, _ in (*bests, *able)}.values())[:_MOST_CONFIGS]


def _tensors_in(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    is_tensor = sys.modules["torch"].is_tensor
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _tensors_in(f"{name}[{index}]", item)
    elif is_tensor(value):
        yield name, value
    else:  # a descriptor, or a wrapper that gives a tensor another type or offset
        held = getattr(value, "__dict__", {}).values() if hasattr(value, "data_ptr") else [getattr(value, "base", None)]
        yield from ((name, each) for each in held if is_tensor(each))


def _run_once(function: Callable[[], object], *arguments: object, quantiles: Any = None, **keywords: object) -> Any:
    function()
    return [1.0] * len(quantiles) if quantiles and len(quantiles) > 1 else 1.0
