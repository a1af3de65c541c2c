"""Puts a whole script on fake tensors: what it needs beyond a traced function, such as autograd and modules."""

import functools
import sys
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from typing import Any, NoReturn

import torch
from torch._subclasses.fake_tensor import FakeTensor

from ..capsule.libraries import is_library_file
from ..loading import torch_answers
from ..support.locations import is_installed
from ..tracing.fake_gpu import CudaMeansCpu, fake_gpu
from .custom_operators import CustomOperators
from .tensor_values import MOST_ELEMENTS, TensorValues

_STATISTICS = ("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved")

_for_good = ExitStack()  # never closed: the script's own exit handlers may use tensors


class NeedsValues(RuntimeError):
    """The script asked for something that only a GPU could give."""


class _Event:
    def __init__(self, *arguments: object, **keywords: object) -> None:
        pass

    record = synchronize = wait = __init__

    def elapsed_time(self, other: object) -> float:
        return 1.0


class _Stream(_Event):
    cuda_stream = 0
    wait_stream = wait_event = _Event.__init__


def install(report: Callable[[str], None]) -> TensorValues:
    """For this thread, and for the rest of the process. `report` is told where the script cannot go on."""

    def stop(problem: str) -> NoReturn:
        report(message := f"{_place()} {problem}")
        raise NeedsValues(message) from None

    def refuse(operation: str) -> NoReturn:
        stop(
            f"needs the values of a tensor, for {operation}. With --arch they are known only for tensors of up to "
            f"{MOST_ELEMENTS} elements that no kernel has computed."
        )

    torch_answers.patch_real_torch()
    _for_good.enter_context(fake_gpu())
    values: TensorValues = _for_good.enter_context(TensorValues(refuse))
    _for_good.enter_context(CustomOperators(report))
    vars(torch.cuda).update(
        _lazy_init=lambda: stop(
            "needs a real GPU, or makes a tensor on another thread than the one that imported torch."
        ),
        Event=_Event,
        Stream=_Stream,
        stream=lambda stream: nullcontext(),
        current_stream=lambda device=None: _Stream(),
        reset_peak_memory_stats=lambda device=None: None,
        **dict.fromkeys(_STATISTICS, lambda device=None: 0),
    )
    torch._C._cuda_getCurrentRawStream = lambda device: _Stream.cuda_stream  # a build for the CPU lacks it
    torch.set_default_device = lambda device: None
    # `Module.to` swaps fake parameters, which fails as their mode holds weak references to them.
    torch.utils.swap_tensors = lambda parameter, converted: setattr(parameter, "data", converted)
    FakeTensor.data_ptr = _address
    FakeTensor.numpy = lambda tensor, force=False: values.numpy_of(tensor)
    _keep_the_device_in_backward()
    _autocast_on_the_cpu()
    return values


def _address(tensor: Any) -> int:
    """As aligned as on a GPU, and different for each storage."""
    return int((id(tensor.untyped_storage()) << 9) + tensor.storage_offset() * tensor.element_size())


def _keep_the_device_in_backward() -> None:
    """A function mode is off inside each torch function that it handles, and `backward` is one."""
    run_backward = torch.autograd._engine_run_backward

    def with_the_mode(*arguments: object, **keywords: object) -> object:
        with CudaMeansCpu():
            return run_backward(*arguments, **keywords)

    torch.autograd._engine_run_backward = with_the_mode


def _autocast_on_the_cpu() -> None:
    def for_the_cpu(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda device_type="cuda": function("cpu" if device_type == "cuda" else device_type)

    start = torch.autocast.__init__

    @functools.wraps(start)
    def start_on_the_cpu(self: Any, device_type: str, *arguments: object, **keywords: object) -> None:
        start(self, "cpu" if device_type == "cuda" else device_type, *arguments, **keywords)

    torch.set_autocast_dtype("cpu", torch.get_autocast_dtype("cuda"))
    torch.autocast.__init__ = start_on_the_cpu
    torch.is_autocast_enabled = for_the_cpu(torch.is_autocast_enabled)
    torch.get_autocast_dtype = for_the_cpu(torch.get_autocast_dtype)


def _place() -> str:
    """The line that is running. If a package has it, also the user's own line that led there."""
    places = []
    frame: Any = sys._getframe(1)
    while frame is not None:
        file, package = frame.f_code.co_filename, frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("torch", __name__.partition(".")[0]) and not is_library_file(file):
            places.append((file, frame.f_lineno))
        frame = frame.f_back
    own = next((place for place in places if not is_installed(place[0])), None)
    text = "{}:{}".format(*places[0]) if places else "the script"
    return text + " (called from {}:{})".format(*own) if own and own != places[0] else text
