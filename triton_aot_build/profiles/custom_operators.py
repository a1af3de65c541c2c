"""Runs the Python of a package's own torch operators. On fake tensors torch would skip it, and the kernels in it."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..tracing.fake_gpu import CudaMeansCpu

_KEYS = ("CUDA", "CompositeExplicitAutograd")  # in the order that a GPU prefers them


class CustomOperators(TorchDispatchMode):  # type: ignore[misc]
    """For those that are registered from now on, by `custom_op`, `triton_op` or `Library.impl`."""

    def __init__(self, report: Callable[[str], None]) -> None:
        super().__init__()
        self._report = report
        self._bodies: dict[tuple[str, str], Callable[..., Any]] = {}
        register = torch.library.Library.impl

        @functools.wraps(register)
        def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **keywords: Any) -> None:
            register(library, op_name, fn, dispatch_key, **keywords)
            name = op_name if isinstance(op_name, str) else op_name.name()
            if library.ns not in ("aten", "prims") and not keywords.get("with_keyset"):
                self._bodies[f"{library.ns}::{name.rpartition('::')[2]}", dispatch_key or library.dispatch_key] = fn

        torch.library.Library.impl = impl

    def __torch_dispatch__(self, operator: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = operator.name(), kwargs or {}
        if body := next((self._bodies[name, key] for key in _KEYS if (name, key) in self._bodies), None):
            try:
                with self, CudaMeansCpu(), torch.no_grad():
                    return body(*args, **kwargs)
            except Exception as error:  # it may call CUDA code, and the script can go on with its fake version
                cause = f"{type(error).__name__}: {error}".splitlines()[0]
                self._report(f"the operator {name} failed on fake tensors, so its launches may be missing: {cause}")
        return operator(*args, **kwargs)
