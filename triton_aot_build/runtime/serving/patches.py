"""Our changes to Triton's classes, which all the modules that serve share."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.backends.nvidia.driver import CudaUtils
from triton.runtime import Autotuner, Config, Heuristics, JITFunction, KernelInterface
from triton.runtime.jit import ConstexprFunction

from .autotuning import Picking
from .catalog import Module
from .device import defer_compiling
from .fingerprint import ABSENT
from .kernels import Kernel
from .wrappers import call_constexpr_function, heuristics_with_grid, run_heuristics, with_quick_search

_MOST_KERNELS = 2048


class Patches:
    """One lives for the rest of the process, since another library may have wrapped what it installed."""

    def __init__(self, native: Any) -> None:
        self.modules: list[Module] = []
        self._native = native
        all_kwargs = Config.all_kwargs if _is_tritons_own(Config, "all_kwargs") else None
        self._methods = native.start(ABSENT, tl.constexpr, tl.dtype, all_kwargs, JITFunction, Autotuner)
        self._states: dict[int, object] = {}  # capsules, by the id of the jit function that each keeps alive
        self._picking = Picking(native.kernel_of, native.tuning_key)
        self._installed: dict[tuple[type, str], tuple[object, object]] = {}  # ours, and what the class had
        self._tuners: list[tuple[Any, list[str], list[str]]] = []  # each with its own `arg_names`, and ours
        self._jit: Any = None
        self._tune: Any = None

    def serve(self, modules: list[Module]) -> None:
        """With no modules, Triton is as it was."""
        if any(module not in modules for module in self.modules):
            self._picking.forget()
        self.modules = modules
        self._forget_kernels()
        if (JITFunction, "run") not in self._installed:
            self._jit = JITFunction.run
        if (Autotuner, "run") not in self._installed:
            self._tune = Autotuner.run
        self._native.connect(self._states, self._state_of, self._jit, self._tune, self._picking.repick, bool(modules))
        if modules:
            self._install()
        else:
            self._remove()

    def _forget_kernels(self) -> None:
        self._states.clear()
        while self._tuners:
            tuner, theirs, ours = self._tuners.pop()
            if tuner.arg_names is ours:
                tuner.arg_names = theirs

    def _state_of(self, function: Any, tuner: Any) -> object:
        """`tuner` is the autotuner that is launching it, or None."""
        if len(self._states) >= _MOST_KERNELS:  # a program may define kernels for ever, and a state keeps its own alive
            self._forget_kernels()
        if tuner is not None and type(tuner) is not Autotuner and type(vars(tuner).get("arg_names")) is list:
            theirs, tuner.arg_names = tuner.arg_names, with_quick_search(tuner.arg_names)
            self._tuners.append((tuner, theirs, tuner.arg_names))
        torch: Any = sys.modules.get("torch")
        if hasattr(torch, "nn"):
            self._native.know_torch(torch.Tensor, torch.nn.Parameter)
        state = self._states[id(function)] = self._native.unpack(Kernel(function, self.modules, self._jit).state)
        return state

    def _install(self) -> None:
        run, getitem, tune = self._methods
        self._replace(JITFunction, "run", run)
        # A tool that watches the JIT, such as `triton-aot record`, reads Triton's own frames on the stack.
        if inspect.unwrap(self._jit) is self._jit:
            self._replace(Autotuner, "run", tune)
            self._replace(JITFunction, "__getitem__", getitem)
            if _is_tritons_own(Heuristics, "run"):
                self._replace(Heuristics, "run", run_heuristics)
                if _is_tritons_own(KernelInterface, "__getitem__") and "__getitem__" not in vars(Heuristics):
                    self._replace(Heuristics, "__getitem__", heuristics_with_grid)
            if _is_tritons_own(ConstexprFunction, "__call__"):
                self._replace(ConstexprFunction, "__call__", call_constexpr_function)
        self._wrap(Autotuner, "prune_configs", self._picking.prune_configs)
        self._wrap(Autotuner, "_bench", self._picking.bench)
        self._wrap(Autotuner, "check_disk_cache", self._picking.check_disk_cache)
        self._wrap(CudaUtils, "__init__", lambda original, utils: defer_compiling(utils))

    def _wrap(self, owner: type, name: str, replacement: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def method(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs) if self.modules else original(*args, **kwargs)

        self._replace(owner, name, method)

    def _replace(self, owner: type, name: str, ours: object) -> None:
        if (owner, name) not in self._installed:
            self._installed[owner, name] = ours, vars(owner).get(name, ABSENT)
            setattr(owner, name, ours)

    def _remove(self) -> None:
        """What another library has wrapped since has to stay, and passes every call on."""
        for (owner, name), (ours, before) in list(self._installed.items()):
            if vars(owner).get(name) is ours:
                del self._installed[owner, name]
                if before is ABSENT:
                    delattr(owner, name)
                else:
                    setattr(owner, name, before)


def _is_tritons_own(owner: type, name: str) -> bool:
    """Whether no other library has replaced or wrapped a method."""
    return getattr(getattr(owner, name), "__globals__", {}).get("__name__") == owner.__module__
