"""Picks an autotuner's config with no benchmark.

Triton's own `run` still prunes, keeps its cache and sets `best_config`. Only the timing is replaced: the config that
we picked takes no time, and every other one takes for ever.
"""

import contextlib
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from triton.runtime import Autotuner, Heuristics, JITFunction, driver
from triton.runtime.jit import MockTensor

from .calls import Call
from .catalog import Instance, Match, distance_to_winner
from .fingerprint import ABSENT, Indescribable, spell
from .kernels import Kernel, untraced
from .misses import Miss


@dataclass(frozen=True)
class _Candidate:
    config: Any
    call: Call
    match: Match


class _UnderWay(threading.local):
    def __init__(self) -> None:
        self.picks: dict[int, Any] = {}  # by the id of an autotuner, the config for the key that it is tuning
        self.only_pruning = False


class Picking:
    def __init__(self, kernel_of: Callable[[Any], Kernel], tuning_key: Callable[..., Any]) -> None:
        self._kernel_of, self._tuning_key = kernel_of, tuning_key
        self._under_way = _UnderWay()
        self._picked: dict[tuple[Any, Any], Any] = {}  # configs, by the autotuner and the key of its cache

    def forget(self) -> None:
        """Has the autotuners time the keys at which we picked for them."""
        for (tuner, key), config in list(self._picked.items()):
            if tuner.cache.get(key) is config:
                del tuner.cache[key]
        self._picked.clear()

    def prune_configs(self, original: Callable[..., Any], tuner: Any, kwargs: dict[str, Any]) -> Any:
        configs = original(tuner, kwargs)
        args, launching = tuple((tuner.nargs or {}).values()), "warmup" in kwargs
        picks = self._under_way.picks
        picks.pop(id(tuner), None)
        layers = _layers_below(tuner)
        if not layers or self._under_way.only_pruning:
            return configs
        kernel = self._kernel_of(layers[-1])
        given = args if launching else tuple(map(MockTensor.wrap_dtype, args))
        config = _pick(kernel, tuner, configs, given, kwargs)
        if isinstance(config, str):
            if configs:
                kernel.miss(config)()  # before any benchmark starts
            return configs
        if not launching:
            return [config]
        picks[id(tuner)] = config
        self._picked[tuner, self._tuning_key(tuner, args, kwargs)] = config
        return configs

    def bench(self, original: Callable[..., Any], tuner: Any, *args: Any, config: Any, **meta: Any) -> Any:
        picked = self._pick_of(tuner)
        if picked is None:
            return original(tuner, *args, config=config, **meta)
        return [0.0 if config is picked else math.inf] * 3

    def check_disk_cache(self, original: Callable[..., Any], tuner: Any, key: Any, configs: Any, bench: Any) -> Any:
        """That cache needs ptxas for its key, and must not keep our timings."""
        if self._pick_of(tuner) is None:
            return original(tuner, key, configs, bench)
        bench()
        return False

    def _pick_of(self, tuner: Any) -> Any:
        return self._under_way.picks.get(id(tuner))

    def repick(self, miss: Miss, function: Any, tuner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Launches with another config, for a call whose key has one that was built only with other constants.

        Returns NotImplemented if there is none, or if the key's config was not our pick.
        """
        key = self._tuning_key(tuner, args, kwargs)
        if [id(layer) for layer in _layers_below(tuner)[-1:]] != [id(function)]:
            return NotImplemented
        ours = len(tuner.configs) > 1 and self._picked.get((tuner, key), ABSENT) is tuner.cache.get(key)
        if ours and key not in miss.other_configs:
            tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
            try:
                self._under_way.only_pruning = True
                configs = tuner.prune_configs(kwargs)
            finally:
                tuner.nargs, self._under_way.only_pruning = None, False
            config = _pick(self._kernel_of(function), tuner, configs, args, kwargs)
            if isinstance(config, str):
                _run_pre_hook(tuner, tuner.cache[key], args, kwargs)  # the other configs' have run since
            else:
                miss.other_configs[key] = config
        if not ours or key not in miss.other_configs:
            miss.settled = not miss.other_configs
            return NotImplemented
        config = tuner.best_config = miss.other_configs[key]
        _run_pre_hook(tuner, config, args, kwargs)
        return tuner.fn.run(*args, **kwargs, **config.all_kwargs())


def _run_pre_hook(tuner: Any, config: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if config.pre_hook is not None:
        config.pre_hook({**dict(zip(tuner.arg_names, args, strict=False)), **kwargs, **config.all_kwargs()})


def _layers_below(tuner: Any) -> list[Any]:
    """Down to the jit function; empty if there is another autotuner, or a wrapper that hides it."""
    layers = [tuner.fn]
    while not isinstance(layers[-1], JITFunction):
        if isinstance(layers[-1], Autotuner) or not hasattr(layers[-1], "fn"):
            return []
        layers.append(layers[-1].fn)
    return layers


@untraced
def _pick(kernel: Kernel, tuner: Any, configs: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The best of the configs that can be served, or why none can."""
    instances = kernel.all_instances(driver.active.get_current_device())
    built = [config for config in configs if any(_has_config(each, config) for each in instances)]
    positional = dict(zip(tuner.arg_names, args, strict=False))
    candidates, reasons = [], []
    for config in built or configs[:1]:
        named = {**kwargs, **config.all_kwargs()}
        if config.pre_hook is not None and _holds_descriptor((*args, *kwargs.values())):
            config.pre_hook(positional | named)  # it may set a block shape, which is part of a type
        for layer in _layers_below(tuner):
            for name, heuristic in layer.values.items() if isinstance(layer, Heuristics) else ():
                named[name] = heuristic(positional | named)
        outcome = kernel.match(args, named)
        if isinstance(outcome, str):
            reasons.append(outcome)
        else:
            candidates.append(_Candidate(config, *outcome))
    if len(candidates) > 1:
        return min(candidates, key=lambda each: _rank(each, kwargs.get("grid"))).config
    return candidates[0].config if candidates else min(reasons, key=len, default="")


def _rank(candidate: _Candidate, grid: Any) -> tuple[bool, float, float]:
    """The least runs: what a declared kernel would run, else a profile's nearest winner, else the estimate's."""
    call, match = candidate.call, candidate.match
    axes = [*(grid(dict(call.bound)) if callable(grid) else grid or ()), 1, 1, 1][:3]
    preferred, time = match.module.native.rank(match.plan, tuple(call.leaves), *(max(0, int(size)) for size in axes))
    return not preferred, distance_to_winner(match.instance, call), time


def _has_config(instance: Instance, config: Any) -> bool:
    """A quick test, which spares most configs their heuristics and hooks."""
    with contextlib.suppress(Indescribable):
        for name, value in config.all_kwargs().items():
            built = instance.options.get(name) or instance.texts.get(name, "")
            if type(value) is int and built.isdigit() and built != spell(value):
                return False
    return True


def _holds_descriptor(value: object) -> bool:
    return any(map(_holds_descriptor, value)) if isinstance(value, tuple) else hasattr(value, "block_shape")
