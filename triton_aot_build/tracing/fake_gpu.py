"""Lets code that was written for a GPU run with none, on tensors that have shapes and types but no data.

    with fake_gpu():
        x = torch.empty(8, 16, device="cuda")

Sizes may be plain integers. It expects the stand-in driver (`standin.set_target`), which says what the card is.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any
from unittest.mock import patch

import torch
from torch._library.triton import set_wrap_triton_enabled
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.overrides import TorchFunctionMode

from ..loading import torch_answers

CUDA = torch.device("cuda", 0)
_REPORTED = {"device": CUDA, "is_cuda": True, "is_cpu": False}


class _Stream:
    """There is one, and all work is in order on it."""

    cuda_stream = 0
    device = CUDA

    def synchronize(self) -> None:
        pass


class _Guard(nullcontext[None]):
    """A class, since torch asks whether a value is a `torch.cuda.device`."""

    def __init__(self, *arguments: object, **keywords: object) -> None:
        super().__init__()


def _nothing(*arguments: object, **keywords: object) -> None:
    pass


def _no_context(*arguments: object, **keywords: object) -> Any:
    return nullcontext()


def _uncompiled(function: Any = None, **options: object) -> Any:
    return function or _uncompiled


def _is_torch(frame: Any) -> bool:
    return bool(frame.f_globals.get("__name__", "").partition(".")[0] == "torch")


def _on_the_cpu(value: object) -> object:
    is_gpu = value.type == "cuda" if isinstance(value, torch.device) else type(value) is str and value[:4] == "cuda"
    return torch.device("cpu") if is_gpu else value


class CudaMeansCpu(TorchFunctionMode):  # type: ignore[misc]
    """A build of torch without CUDA cannot index or copy a fake CUDA tensor. So ours live on the CPU."""

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if function in (torch.Tensor.cuda, torch.Tensor.pin_memory):
            return args[0]
        kwargs = {name: _on_the_cpu(value) for name, value in (kwargs or {}).items() if name != "pin_memory"}
        if type(kwargs.get("device")) is int:
            kwargs["device"] = "cpu"
        return function(*(map(_on_the_cpu, args) if function is torch.Tensor.to else args), **kwargs)


def _reported(name: str) -> property:
    """What a fake tensor says of its place to all but torch."""
    true = getattr(FakeTensor, name)
    return property(lambda tensor: true.__get__(tensor) if _is_torch(sys._getframe(1)) else _REPORTED[name])


@contextmanager
def fake_gpu(shape_env: Any = None) -> Iterator[Any]:
    """Yields the FakeTensorMode. With a ShapeEnv, sizes may be its symbols."""
    mode = FakeTensorMode(shape_env=shape_env, allow_non_fake_inputs=True, allow_fallback_kernels=False)
    mode.cache_enabled = shape_env is None  # a hit would skip the questions that the operator asks about sizes
    stream = _Stream()
    reported: dict[str, Any] = {name: _reported(name) for name in _REPORTED}
    answers: dict[str, Any] = {
        **torch_answers.for_module("torch.cuda"),
        **dict.fromkeys(("device", "device_of", "stream"), _Guard),
        **dict.fromkeys(("synchronize", "empty_cache"), _nothing),
        **dict.fromkeys(("current_stream", "default_stream"), lambda device=None: stream),
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **answers))
        stack.enter_context(patch.multiple(torch.cuda.nvtx, range=_no_context, range_push=_nothing, range_pop=_nothing))
        stack.enter_context(patch.multiple(FakeTensor, **reported))
        stack.enter_context(patch.object(FakeTensor, "get_device", lambda tensor: CUDA.index))
        stack.enter_context(patch.object(torch, "compile", _uncompiled))
        stack.enter_context(patch.object(FakeTensor, "nbytes", property(lambda t: t.numel() * t.element_size())))
        stack.enter_context(set_wrap_triton_enabled(False))  # so that `wrap_triton(kernel)` is the kernel
        stack.enter_context(mode)
        stack.enter_context(CudaMeansCpu())
        yield mode
