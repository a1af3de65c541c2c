"""One jit function while it is served: what the C needs to know of it, and the answers that the C remembers."""

import contextlib
import copy
import enum
import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

from triton import knobs
from triton.compiler import LazyDict
from triton.runtime import _allocation, driver
from triton.runtime.jit import JITCallable, mangle_type

from .calls import Call, unusual_setting
from .catalog import Instance, Match, Module, Statistics
from .fingerprint import ABSENT, Fingerprint, Indescribable, Watch, spell
from .misses import Miss

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_REMEMBERED = 4096
_MOST_SURE_MISSES = 8
_NARROW_TYPES = ("i1", "u1", "i8", "u8", "i16", "u16", "u32", "u64")


def untraced(function: Function) -> Function:
    """Keeps torch.compile out of a function that it would otherwise trace, after a graph break."""

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        dynamo = sys.modules.get("torch._dynamo")
        return (dynamo.disable(function) if hasattr(dynamo, "disable") else function)(*args)  # type: ignore[union-attr]

    return cast(Function, call)


class State(NamedTuple):
    """What the C reads at each launch, in the order of `serve_unpack_state`."""

    function: Any
    kernel: "Kernel"
    watched: list[Watch]
    refusal: Miss | None  # if no call at all can be served
    slots: dict[str, int] = {}  # noqa: RUF012 - the parameters, then the options, the grid and `warmup`
    kinds: bytes = b""  # how much of each slot's value tells calls apart; see `serve_kind`
    parameters: dict[str, None] = {}  # noqa: RUF012 - a copy of this is filled in for a grid's function
    defaults: tuple[object, ...] = ()  # of each parameter, or ABSENT
    answers: dict[bytes, Any] = {}  # noqa: RUF012
    # The device, a slot, whether it is the value's dtype that counts, the value that no build has, and the miss.
    sure_misses: list[tuple[int, int, bool, object, Miss]] = []  # noqa: RUF012
    hook_lists: tuple[list[Any], ...] = ([], [], [])
    current_device: Callable[[], int] | None = None  # None if it is always 0
    current_stream: Callable[[int], int] | None = None


class Kernel:
    def __init__(self, function: Any, modules: list[Module], jit: Callable[..., Any]) -> None:
        self.function, self.jit = function, jit
        self.label = f"{function.__module__}.{function.__name__}"
        self._modules = modules
        self._holders = [module for module in modules if module.knows(function.__name__)]
        self._instances: dict[tuple[Module, int], list[Instance] | str] = {}
        self._tokens: dict[int, tuple[str, object]] = {}
        self.state = self._state()

    @untraced
    def _state(self) -> State:
        function = self.function
        if not self._holders:
            return State(function, self, [], self.miss("no kernel of that name was built"))
        try:
            found = Fingerprint(function)
        except Indescribable as error:
            return State(function, self, [], self.miss(f"it uses {error}, which cannot be compared with the build"))
        self._fingerprint = found.parts
        active = driver.active
        settings = [(knobs.runtime, name) for name in ("debug", "launch_enter_hook", "launch_exit_hook")]
        settings += [(knobs.runtime, "add_stages_inspection_hook"), (knobs.compilation, "instrumentation_mode")]
        settings += [(function, "debug"), (function, "pre_run_hooks"), (driver, "_active")]
        watched = found.watched + [(owner, name, getattr(owner, name)) for owner, name in settings]
        watched = list(map(_quicker_watch, watched))

        device = active.get_current_device()
        options = vars(function.device_caches[device][-2].parse_options({}))
        names = dict.fromkeys([*function.arg_names, *options, "grid", "warmup"])
        fixed = {name for module in self._holders for name in module.fixed_parameters(function.__name__)}
        kinds = "".join(_kind(each, each.name in fixed) for each in function.params).ljust(len(names) - 2, "c")
        return State(
            function,
            self,
            watched,
            None,
            {sys.intern(name): index for index, name in enumerate(names)},
            kinds.encode(),
            dict.fromkeys(function.arg_names),
            tuple(ABSENT if each.default is inspect.Parameter.empty else each.default for each in function.params),
            {},
            [],
            (function.pre_run_hooks, _hooks(knobs.runtime.launch_enter_hook), _hooks(knobs.runtime.launch_exit_hook)),
            _quickest(active.get_current_device),
            active.get_current_stream,
        )

    def instances(self, module: Module, device: int) -> list[Instance]:
        if (module, device) not in self._instances:
            self._instances[module, device] = module.instances(self.function.__name__, self._fingerprint, device)
        found = self._instances[module, device]
        return [] if isinstance(found, str) else found

    def all_instances(self, device: int) -> list[Instance]:
        return [] if self.state.refusal else [each for one in self._holders for each in self.instances(one, device)]

    def match(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Call, Match] | str:
        """What this call runs, or why it is a miss."""
        if self.state.refusal:
            return self.state.refusal.reason
        if setting := unusual_setting():
            return f"{setting}, which changes the code that Triton compiles"
        try:
            call = Call(self.function, driver.active.get_current_device(), args, kwargs)
        except Indescribable as error:
            return f"a constant holds {error}, which cannot be compared with the build"
        reasons = []
        for module in sorted(self._holders, key=lambda each: not self.instances(each, call.device)):
            found = self._instances[module, call.device]
            outcome = found if isinstance(found, str) else module.match(found, call)
            if isinstance(outcome, Match):
                return call, outcome
            reasons.append(outcome)
        return reasons[0]

    def miss(self, reason: str) -> Miss:
        return Miss(self.label, reason, self._modules, self._holders)

    def _note_if_sure(self, miss: Miss, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Looks for one constant or tensor type that rules out every build, whatever the other arguments are."""
        if len(self.state.sure_misses) >= _MOST_SURE_MISSES or unusual_setting():
            return
        with contextlib.suppress(Indescribable):
            call = Call(self.function, driver.active.get_current_device(), args, kwargs)
            instances = self.all_instances(call.device)
            for slot, (name, value) in enumerate(call.bound.items()):
                is_tensor = name in call.arguments and call.texts[name].startswith("*") and hasattr(value, "dtype")
                is_literal = name not in call.arguments and type(value) in (int, bool, type(None), str)
                if (is_tensor or is_literal) and all(each.texts.get(name) != call.texts[name] for each in instances):
                    self.state.sure_misses.append(
                        (call.device, slot, is_tensor, value.dtype if is_tensor else value, miss)
                    )
                    return

    # The C calls the rest.

    @untraced
    def answer(self, args: tuple[Any, ...], kwargs: dict[str, Any], key: bytes) -> Any:
        """For the first call of its kind: a `Miss`, or what to launch, what to return and where to count."""
        outcome = self.match(args, kwargs)
        answer: Any
        if isinstance(outcome, str):
            answer = self.miss(outcome)
            if answer.goes_to_the_jit:
                self._note_if_sure(answer, args, kwargs)
        else:
            call, match = outcome
            served = ServedKernel(self, match, call, args, kwargs)
            answer = match.plan, served, match.module.statistics.setdefault(self.label, Statistics()).served
        if len(self.state.answers) >= _MOST_REMEMBERED:
            self.state.answers.clear()
        self.state.answers[key] = answer
        return answer

    @untraced
    def unreadable(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """For a call that has no key."""
        outcome = self.match(args, kwargs)
        self.miss(
            outcome if isinstance(outcome, str) else "its arguments are too many, too long or nested too deeply"
        )()

    def token(self, value: object) -> str:
        """Stands in a call's key for a constant that has no literal."""
        if id(value) in self._tokens:
            return self._tokens[id(value)][0]
        if not isinstance(value, JITCallable | types.FunctionType | type | enum.Enum):
            return spell(value)
        self._tokens[id(value)] = spell(value, self.state.watched), value
        return self._tokens[id(value)][0]

    def run_pre_run_hooks(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        kwargs = {name: value for name, value in kwargs.items() if name not in ("grid", "warmup")}
        kwargs["debug"] = kwargs.get("debug", self.function.debug) or knobs.runtime.debug
        kwargs["instrumentation_mode"] = knobs.compilation.instrumentation_mode
        for hook in self.function.pre_run_hooks:
            hook(*args, **kwargs)

    def enter_launch(self, served: "ServedKernel", grid: Any, stream: int, bound: dict[str, Any]) -> Any:
        metadata = LazyDict({"name": served.name, "function": None, "stream": stream})
        if self.function.launch_metadata is not None:
            metadata.add(self.function.launch_metadata, (grid, served.metadata, bound))
        if knobs.runtime.launch_enter_hook is not None:
            knobs.runtime.launch_enter_hook(metadata)
        return metadata

    def exit_launch(self, metadata: Any) -> None:
        if knobs.runtime.launch_exit_hook is not None:
            knobs.runtime.launch_exit_hook(metadata)

    def allocate(self, size: int, alignment: int, stream: int) -> Any:
        return _allocation._allocator.get()(size, alignment, stream)


class ServedKernel:
    """What a served launch returns. It has the usual figures; asking for more, such as `asm`, is a miss."""

    def __init__(self, kernel: Kernel, match: Match, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        built = dict(match.variant.metadata)
        self.name, self.n_regs, self.n_spills = built["name"], built.pop("n_regs"), built.pop("n_spills")
        self.metadata = _Metadata(self, call.parsed_options | built)
        self._kernel, self._compiled = kernel, None
        # Each stays as it was passed, since a parameter named like an option sets that too if it is a keyword.
        self._args = tuple(map(_without_memory, args))
        self._kwargs = {name: _without_memory(each) for name, each in kwargs.items() if name not in ("grid", "warmup")}
        params = kernel.function.params
        self._run_time = [(each.num, each.name) for each in params if not each.is_constexpr]
        self._untyped = [(number, name) for number, name in self._run_time if not params[number].annotation_type]
        self._types = mangle_type(tuple([call.bound[name] for _, name in self._untyped]))

    def _init_handles(self) -> None:
        """Callers use this to have `n_regs` filled in."""

    def compiled(self, wanted: str) -> Any:
        if self._compiled is None:
            reason = f"the caller asked for the compiled kernel's {wanted}, which only the JIT has"
            self._kernel.miss(reason).as_an_attribute()
            function = self._kernel.function
            self._compiled = self._kernel.jit(function, *self._args, grid=None, warmup=True, **self._kwargs)
        return self._compiled

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "result":  # Triton tells a future by that
            raise AttributeError(name)
        return getattr(self.compiled(name), name)

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        def launch(*args: Any, stream: int | None = None) -> None:
            active = driver.active
            is_elsewhere = stream is not None and stream != active.get_current_stream(active.get_current_device())
            if is_elsewhere or not self._has_the_types_of(args):
                self.compiled("launcher")[grid](*args, stream=stream)
                return
            # The kernel is compiled already, so the constants that come with the call mean nothing.
            positional, named = [*self._args], {**self._kwargs}
            for number, name in self._run_time:
                if number < len(positional):
                    positional[number] = args[number]
                else:
                    named[name] = args[number]
            self._kernel.function.run(*positional, grid=grid, warmup=False, **named)

        return launch

    def _has_the_types_of(self, args: tuple[Any, ...]) -> bool:
        """A compiled kernel also takes an address for a tensor, or 1 for 1.0, which to the JIT are other kernels."""
        try:
            given = mangle_type(tuple([args[number] for number, _ in self._untyped]))
        except (IndexError, TypeError):
            return False
        return len(args) == len(self._kernel.function.params) and bool(given == self._types)


class _Metadata:
    def __init__(self, served: ServedKernel, fields: dict[str, Any]) -> None:
        vars(self).update(fields, _served=served)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(vars(self)["_served"].compiled(f"metadata.{name}").metadata, name)


class _Address:
    """All that the JIT reads of a tensor. It keeps no memory alive."""

    def __init__(self, tensor: Any) -> None:
        self.dtype, self._address = tensor.dtype, tensor.data_ptr()

    def data_ptr(self) -> Any:
        return self._address


def _without_memory(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_without_memory, value))
    if inspect.getattr_static(value, "data_ptr", ABSENT) is not ABSENT:
        return _Address(value)
    if hasattr(value, "block_shape") and hasattr(value, "base"):
        value = copy.copy(value)
        value.base = _Address(value.base)
    return value


def _kind(parameter: Any, fixed: bool) -> str:
    if parameter.is_constexpr:
        return "c"
    if fixed:
        return "v"
    return "n" if parameter.annotation_type in _NARROW_TYPES or parameter.annotation_type.startswith("*") else "a"


def _quicker_watch(watch: Watch) -> Watch:
    """An object's dictionary is read in half the time of its attribute. A knob gets into it when it is set."""
    owner, name, value = watch
    own = getattr(owner, "__dict__", None)
    if (
        name is None
        or type(own) is not dict
        or inspect.isdatadescriptor(inspect.getattr_static(type(owner), name, None))
    ):
        return watch
    if own.get(name, ABSENT) is value or (name not in own and isinstance(owner, knobs.base_knobs)):
        return own, name, own.get(name, ABSENT)
    return watch


def _hooks(hook: Any) -> list[Any]:
    calls: list[Any] = getattr(hook, "calls", [hook] if hook else [])
    return calls


def _quickest(current_device: Callable[[], int]) -> Callable[[], int] | None:
    """torch's Python function only makes sure that CUDA has started, and then calls its C. One card needs neither."""
    torch: Any = sys.modules.get("torch")
    if current_device is getattr(getattr(torch, "cuda", None), "current_device", None):
        if hasattr(torch._C, "_cuda_getDeviceCount") and torch._C._cuda_getDeviceCount() == 1:
            return None
        current_device = getattr(torch._C, "_cuda_getDevice", current_device)
    return current_device
