"""Notes each `kernel[grid](...)` as a step, running its autotuner's and heuristics' Python for every config."""

import json
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import sympy
import torch
import triton.language as tl
from triton.runtime import Heuristics, TensorWrapper

from ..spec import dtypes, expressions
from ..spec.signature import Entry, Fixed, Runtime, Tuple
from ..support.errors import BuildError
from ..translation import unknown
from ..translation.literals import Speller
from ..triton_api import launches, standin
from . import conditions, symbols
from .conditions import ALWAYS, NEVER
from .memory import Address, Memory, type_name
from .numbers import SYMBOLIC, Numbers, expr_of
from .refusal import refuse, users_place, users_places
from .symbols import Expr
from .trace import Call, Number, Step, TensorMap, Value, View

_LEAF = Fixed("None")  # in a form: its value is among the arguments
_COMPILED_KERNEL = unknown.Reason(
    "what a launch returns (the compiled kernel), which does not exist while the function is traced",
    "Launch with kernel[grid](...), and through no wrapper that keeps compiled kernels. "
    "Take sizes such as the grid from the SM count, not from registers.",
)


@dataclass(frozen=True)
class _Way:
    """One way through the layers round a kernel."""

    kernel: str
    call: Call | None  # None where the grid is empty
    configs: tuple[str, ...] = ()  # of each autotuner on the way
    hooks: tuple[Step, ...] = ()


@dataclass
class _Launch:
    """What is learnt about the launch that is being explored."""

    place: str
    may_skip: bool = True
    constants: set[str] = field(default_factory=set)  # run-time arguments whose values are built in all the same
    autotuners: dict[Any, dict[str, Any]] = field(default_factory=dict)  # each one's configs, by description
    tune_key: dict[Expr, None] = field(default_factory=dict)
    blocks: dict[int, tuple[Any, dict[str, Any]]] = field(default_factory=dict)  # each descriptor's, by config
    views: dict[int, tuple[Any, View]] = field(default_factory=dict)  # each config passes the same tensors
    found: list[list[tuple[_Way, str]]] = field(default_factory=list)  # for each layer that is being explored


class Launches:
    def __init__(self, numbers: Numbers, memory: Memory) -> None:
        self._numbers, self._decider, self._memory = numbers, numbers.decider, memory
        self.steps: list[Step] = []
        self.kernels: dict[str, tuple[Any, Speller]] = {}
        self.notices: dict[str, None] = {}
        self.callers: set[str] = set()  # each file and line that was on the stack at a launch
        self.config_counts: dict[Expr, int] = {}
        # A launch's Python runs for every config and branch, so what it leaves behind is the last one's. The function's
        # second call ends each launch on another, so that a use of such a leftover makes the two calls differ.
        self.ends_elsewhere = False
        self._launch: _Launch | None = None

    def install(self) -> None:
        """For the rest of this process."""
        launches.intercept(self._layer(self._jit), self._layer(self._autotuner), self._layer(Heuristics.run))

    def _layer(self, body: Callable[..., object]) -> Callable[..., object]:
        def run(kernel: Any, *args: Any, **kwargs: Any) -> object:
            def work() -> None:
                unknown.require_known(kernel, "a kernel")
                body(kernel, *args, **kwargs)

            if not kwargs.get("warmup") and self._launch:
                self._launch.found[-1] += self._ways(work).items()
            elif not kwargs.get("warmup"):
                self._record(work)
            return unknown.UnknownValue(_COMPILED_KERNEL)

        return run

    def _ways(self, work: Callable[[], object]) -> dict[_Way, str]:
        """Each way in which `work` reaches the JIT, with its condition."""
        launch = self._launch
        assert launch

        def collect() -> dict[_Way, str]:
            launch.found.append([])
            try:
                work()
                return dict(launch.found[-1])
            finally:
                launch.found.pop()

        tree = self._decider.explore(collect, ends_with_the_first=self.ends_elsewhere)
        every = dict.fromkeys(way for leaf in tree.leaves() for way in leaf.outcome)
        return {way: tree.condition(lambda leaf: leaf.outcome.get(way, NEVER)) for way in every}  # noqa: B023

    def _record(self, work: Callable[[], object]) -> None:
        launch = self._launch = _Launch(users_place())
        self.callers.update(users_places())
        try:
            ways = self._ways(work)
            if not any(way.call for way in ways):
                self._remember_config(launch, None, [way.configs for way in ways][:1])
                return
            if not all(way.call for way in ways):
                launch.may_skip = False
                ways = self._ways(work)
            if varying := _varying_arguments([way.call for way in ways if way.call]):
                launch.constants = varying
                ways = self._ways(work)
        finally:
            self._launch = None
        self._add_steps(launch, ways)

    def _add_steps(self, launch: _Launch, ways: dict[_Way, str]) -> None:
        if len({way.kernel for way in ways}) > 1:
            refuse("a wrapper round the kernel launches other kernels too.", "Launch those from the function itself.")
        listed = [(name,) for configs in launch.autotuners.values() for name in configs]
        configs = list(dict.fromkeys([*(listed if len(launch.autotuners) == 1 else []), *(w.configs for w in ways)]))
        ways = dict(sorted(ways.items(), key=lambda each: configs.index(each[0].configs)))
        calls = [(replace(w.call, config=configs.index(w.configs)), when) for w, when in ways.items() if w.call]
        name = f"config_{len(self.steps)}"
        step = Step(
            kernel=next(iter(ways)).kernel,
            place=launch.place,
            calls=tuple(calls),
            configs=tuple("; ".join(each) for each in configs),
            tune_key=tuple(launch.tune_key),
            reset_to_zero=tuple(name for tuner in launch.autotuners for name in tuner.reset_to_zero),
            restore_value=tuple(name for tuner in launch.autotuners for name in tuner.restore_value),
        )
        for hooks in dict.fromkeys(way.hooks for way in ways if way.hooks):
            own = [both for both in ways.items() if both[0].hooks == hooks]
            tests = [conditions.both(f"{name} == {configs.index(way.configs)}", when) for way, when in own]
            condition = ALWAYS if len(own) == len(ways) else conditions.either(tests)
            self.steps += [replace(hook, condition=condition, is_hook=True) for hook in hooks]
            step = step if condition == ALWAYS else replace(step, config_name=name)
        self.steps.append(step)
        symbol = self._config_symbol(name, len(self.steps) - 1, sorted({call.config for call, _ in calls}))
        self._remember_config(launch, symbol, configs)
        for descriptor, blocks in launch.blocks.values():
            by_config = [tuple(map(expr_of, blocks.get(names[0], descriptor.block_shape))) for names in configs]
            if len(set(by_config)) > 1:  # it keeps what the pre_hook of the config that runs has set
                extents = [symbols.Select(symbol(), *each) for each in zip(*by_config, strict=True)]
                descriptor.block_shape = list(map(self._numbers.wrap, extents))

    def _config_symbol(self, name: str, position: int, chosen: list[int]) -> Callable[[], Expr]:
        """Few launches are asked for their config, so it gets a name only then."""
        steps, symbol, is_named = self.steps, symbols.size(name), False

        def get() -> Expr:
            nonlocal is_named
            if len(chosen) > 1 and not is_named:
                is_named = True
                steps[position] = replace(steps[position], config_name=name)
                self.config_counts[symbol] = len(steps[position].configs)
                self._decider.add_config(symbol, {each: self._may_run(steps[position], each) for each in chosen})
            return symbol if len(chosen) > 1 else sympy.Integer(chosen[0])

        return get

    def _may_run(self, step: Step, config: int) -> Expr:
        condition = conditions.either([when for call, when in step.calls if call.config == config])
        try:
            return symbols.from_syntax(
                expressions.parse(condition), {each.name: each for each in self._numbers.var_to_range}
            )
        except (BuildError, LookupError):  # the library checks it all the same
            return sympy.true

    def _remember_config(self, launch: _Launch, symbol: Any, configs: list[tuple[str, ...]]) -> None:
        for depth, (autotuner, by_name) in enumerate(launch.autotuners.items()):
            options = [by_name[names[depth]] for names in configs]
            is_certain = symbol is None or len(options) == 1
            autotuner.best_config = options[0] if is_certain else BestConfig(self._numbers, symbol, options)

    def _autotuner(self, tuner: Any, *args: Any, **kwargs: Any) -> None:
        launch = self._launch
        assert launch
        unknown.require_known(tuner.configs, "the config list of @triton.autotune")
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        given = tuner.nargs | kwargs
        key = [given[name] for name in tuner.keys if name in given]
        launch.tune_key |= dict.fromkeys(expr_of(each) for each in key if isinstance(each, torch.SymInt))
        if tuner not in launch.autotuners:
            launch.autotuners[tuner] = {_describe(config): config for config in tuner.configs}
        descriptors = [(each, list(each.block_shape)) for each in given.values() if _is_descriptor(each)]
        configs = {_describe(each): each for each in self._pruned(tuner, key, given, kwargs)}

        def try_config(name: str) -> None:
            config = configs[name]
            for descriptor, block in descriptors:
                descriptor.block_shape = list(block)
            hooks = self._hook_steps(config.pre_hook, given | config.all_kwargs()) if config.pre_hook else ()
            for descriptor, _ in descriptors:
                launch.blocks.setdefault(id(descriptor), (descriptor, {}))[1][name] = descriptor.block_shape
            tuner.best_config = config
            tuner.fn.run(*args, **kwargs, **config.all_kwargs())
            launch.found[-1][:] = [
                (replace(way, configs=(name, *way.configs), hooks=(*hooks, *way.hooks)), when)
                for way, when in launch.found[-1]
            ]

        for name, config in configs.items():
            launch.autotuners[tuner].setdefault(name, config)
            launch.found[-1] += self._ways(partial(try_config, name)).items()
        if self.ends_elsewhere and len(configs) > 1:
            self._ways(partial(try_config, _least_like_the_last([*configs])))

    def _pruned(self, tuner: Any, key: list[Any], given: dict[str, Any], kwargs: dict[str, Any]) -> Any:
        if len(tuner.configs) == 1:
            return tuner.configs
        if tuner.cache:  # the user's code has filled it
            types = [str(value.dtype) for name, value in given.items() if hasattr(value, "dtype")]
            if config := tuner.cache.get((*self._concrete(key, "the autotuner's cache"), *types)):
                return [config]
        if tuner.perf_model is not None:
            self.notices[f"the perf_model of '{tuner.base_fn.__name__}' is not used, so every config is built."] = None
            tuner.perf_model = None
        return tuner.prune_configs(kwargs)

    def _hook_steps(self, hook: Any, arguments: dict[str, Any]) -> tuple[Step, ...]:
        outer, steps = self._launch, self.steps
        self._launch, self.steps = None, []
        try:
            hook(arguments)
            return tuple(self.steps)
        finally:
            self._launch, self.steps = outer, steps

    def _jit(self, function: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> None:
        launch = self._launch
        assert launch
        hooks = [self._hook_steps(lambda _: hook(*args, **kwargs), {}) for hook in function.pre_run_hooks]  # noqa: B023
        bound = function.signature.bind(*args, **{k: v for k, v in kwargs.items() if k in function.arg_names})
        bound.apply_defaults()
        extents = [*(grid(dict(bound.arguments)) if callable(grid) else grid), 1, 1][:3]
        for extent in extents:
            unknown.require_known(extent, f"the grid of '{function.__name__}'")
        sizes = tuple(expr_of(each if isinstance(each, torch.SymInt) else operator.index(each)) for each in extents)
        kernel, call = self.register(function), None
        if not (launch.may_skip and any(self._decider.known_on_the_path.value(each) == 0 for each in sizes)):
            known_options = launches.option_names(standin.gpu_target(standin.active().arch))
            options = {k: v for k, v in kwargs.items() if k not in function.arg_names or k in known_options}
            for name in options.keys() - known_options:
                raise KeyError(f"Keyword argument {name} was specified but unrecognised")
            call = self.call(kernel, bound.arguments, options, sizes)
        launch.found[-1].append((_Way(kernel, call, hooks=sum(hooks, ())), ALWAYS))

    def register(self, function: Any) -> str:
        key = str(id(function))
        if key not in self.kernels:
            self.kernels[key] = function, Speller()
        return key

    def call(self, kernel: str, values: dict[str, Any], options: dict[str, Any], grid: tuple[Expr, ...]) -> Call:
        function, _ = self.kernels[kernel]
        form: dict[str, Entry] = {}
        arguments: dict[str, Value] = {}
        for parameter in function.params:
            if parameter.is_constexpr:
                form[parameter.name] = _LEAF
                arguments[parameter.name] = self._constant(kernel, parameter.name, values[parameter.name])
            else:
                form[parameter.name] = self._flatten(kernel, parameter.name, values[parameter.name], arguments)
        spelled = {
            name: json.dumps(dict(value)) if name == "extern_libs" else self._constant(kernel, name, value).text
            for name, value in sorted(options.items())
            if value is not None
        }
        return Call(0, tuple(form.items()), tuple(arguments.items()), tuple(spelled.items()), grid)

    def _flatten(self, kernel: str, name: str, value: Any, arguments: dict[str, Value]) -> Entry:
        if isinstance(value, tuple):
            items = [self._flatten(kernel, f"{name}[{at}]", item, arguments) for at, item in enumerate(value)]
            return Tuple(tuple(items), getattr(value, "_fields", ()))
        if _is_descriptor(value):
            base = self._value(kernel, name, value.base)
            assert isinstance(base, View)
            shape, strides = (tuple(map(expr_of, each)) for each in (value.shape, value.strides))
            arguments[name] = TensorMap(base, shape, strides, value.padding == "nan")
            block = self._concrete(list(value.block_shape), f"the block shape of '{name}'")
            layout = repr(value.layout) if hasattr(value, "layout") else ""
            return Runtime("descriptor", base.dtype, block=tuple(map(str, block)), layout=layout)
        arguments[name] = self._value(kernel, name, value)
        return _LEAF

    def _value(self, kernel: str, name: str, value: Any) -> Value:
        unknown.require_known(value, f"the argument '{name}' of '{self.kernels[kernel][0].__name__}'")
        if isinstance(value, Value):
            return value
        if isinstance(value, Address):
            value.refuse()
        if isinstance(value, TensorWrapper | torch.Tensor):
            views = self._launch.views if self._launch else {}
            if id(value) not in views:
                views[id(value)] = value, self._view(value)
            return views[id(value)][1]
        if isinstance(value, torch.SymBool) or (self._launch and name in self._launch.constants):
            value = self._concrete(value, f"the argument '{name}', which differs between configs,")
        if isinstance(value, bool):
            return Number(sympy.Integer(value), "i1")
        if isinstance(value, (int, float, *SYMBOLIC)):
            return number(value)
        return self._constant(kernel, name, value)

    def _view(self, tensor: Any) -> View:
        with self._decider.for_the_path():
            if not isinstance(tensor, TensorWrapper):
                return self._memory.view(tensor)
            name = tensor.dtype.codegen_name() if isinstance(tensor.dtype, tl.dtype) else None
            dtype = dtypes.BY_TRITON_NAME[name].name if name else type_name(tensor.dtype)
            return replace(self._memory.view(tensor.base), dtype=dtype)

    def _constant(self, kernel: str, name: str, value: Any) -> Fixed:
        function, speller = self.kernels[kernel]
        where = f"the constant '{name}' of '{function.__name__}'"
        return Fixed(speller.spell(name.partition("[")[0], self._concrete(value, where), where))

    def _concrete(self, value: Any, need: str) -> Any:
        if isinstance(value, SYMBOLIC):
            return self._decider.value(expr_of(value), need)
        if type(value) is tl.constexpr:
            return self._concrete(value.value, need)
        if isinstance(value, torch.Tensor):
            refuse(
                f"{need} is given a tensor, whose value is on the device.", "Pass a number, or load it in the kernel."
            )
        if type(value) in (tuple, list, torch.Size):
            return tuple(self._concrete(item, need) for item in value)
        if isinstance(value, tuple) and any(isinstance(item, SYMBOLIC) for item in value):
            return type(value)(*(self._concrete(item, need) for item in value))
        return value


class BestConfig:
    """An autotuner's `best_config`. Its integers are expressions of the config that runs."""

    def __init__(self, numbers: Numbers, symbol: Callable[[], Expr], configs: list[Any]) -> None:
        self._numbers, self._symbol, self._configs = numbers, symbol, configs

    def _choose(self, values: list[Any]) -> Any:
        if all(type(value) is type(values[0]) and value == values[0] for value in values):
            return values[0]
        if all(type(value) is int for value in values):
            return self._numbers.wrap(symbols.Select(self._symbol(), *values))
        if all(type(value) is dict and value.keys() == values[0].keys() for value in values):
            return {name: self._choose([value[name] for value in values]) for name in values[0]}
        return values[self._numbers.decider.value(self._symbol(), "best_config")]

    def all_kwargs(self) -> Any:
        return self._choose([config.all_kwargs() for config in self._configs])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._choose([getattr(config, name) for config in self._configs])


def number(value: Any, dtype: str = "") -> Number | Fixed:
    """A number that a launch passes. sympy would lose the sign of a zero, and cannot compare a NaN."""
    if isinstance(value, float) and repr(float(value)) in ("nan", "-0.0"):
        return Fixed(repr(float(value)), Runtime("scalar", dtype or "fp32"))
    return Number(expr_of(value), dtype, is_specialised=not dtype)


def _is_descriptor(value: object) -> bool:
    return any(kind.__name__ == "TensorDescriptor" for kind in type(value).__mro__)


def _describe(config: Any) -> str:
    unknown.require_known(config, "a config of @triton.autotune")
    named = {name: getattr(value, "__name__", value) for name, value in config.all_kwargs().items()}
    return ", ".join(f"{name}={value}" for name, value in named.items() if (name, value) != ("num_ctas", 1))


def _least_like_the_last(descriptions: list[str]) -> str:
    last = set(descriptions[-1].split(", "))
    return max(descriptions, key=lambda each: len(set(each.split(", ")) - last))


def is_run_time(value: Value | None) -> bool:
    return isinstance(value, View | TensorMap) or (isinstance(value, Number) and not symbols.is_known(value.expr))


def _varying_arguments(calls: list[Call]) -> set[str]:
    """The run-time numbers that differ between calls. A launch passes the same whichever config runs."""
    tables = [dict(call.arguments) for call in calls]
    varying = set()
    for name in {name for table in tables for name, value in table.items() if is_run_time(value)}:
        values = {table.get(name) for table in tables}
        if len(values) > 1 and not all(isinstance(value, Number) for value in values):
            refuse(
                f"the kernel's argument '{name}' is not the same tensor for every config.",
                "Make that tensor before the launch, large enough for any config.",
            )
        varying |= {name} if len(values) > 1 else set()
    return varying
