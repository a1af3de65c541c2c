"""Which buffer each fake tensor lies in, and where."""

from dataclasses import dataclass
from typing import Any

import sympy
import torch

from ..model.program import TEMPORARY_ALIGNMENT
from ..model.torch_types import TORCH_NAMES
from . import symbols
from .numbers import SYMBOLIC, Numbers, expr_of
from .refusal import refuse
from .symbols import Expr
from .trace import Buffer, View

TORCH_TYPES = {name: getattr(torch, torch_name) for name, torch_name in TORCH_NAMES.items()}
_TYPE_NAMES = {dtype: name for name, dtype in TORCH_TYPES.items()}


def type_name(dtype: Any) -> str:
    if dtype not in _TYPE_NAMES:
        refuse(f"it uses a tensor of {dtype}, a type that Triton lacks.", "View it as a real or an integer type.")
    return _TYPE_NAMES[dtype]


def shape_of(tensor: Any) -> tuple[Expr, ...]:
    return tuple(map(expr_of, tensor.shape))


def strides_of(tensor: Any) -> tuple[Expr, ...]:
    return tuple(map(expr_of, tensor.stride()))


def _form(tensor: Any) -> object:
    return tensor.untyped_storage()._cdata, expr_of(tensor.storage_offset()), shape_of(tensor), strides_of(tensor)


class Memory:
    def __init__(self, numbers: Numbers) -> None:
        self._numbers = numbers
        self._buffers: dict[int, tuple[Any, Buffer]] = {}  # holds each storage, so that its address stays its own
        self._unavailable: dict[Buffer, str] = {}
        self._arguments: dict[str, tuple[Any, object]] = {}  # each tensor, and its `_form` when it was passed

    def add(self, tensor: Any) -> None:
        """Notes the tensor's storage, if that is new."""
        storage = tensor.untyped_storage()
        if storage._cdata not in self._buffers:
            made = Buffer("temporary", str(len(self._buffers)), expr_of(storage.nbytes()))
            self._buffers[storage._cdata] = storage, made

    def add_argument(self, tensor: Any, name: str) -> None:
        self._buffers[tensor.untyped_storage()._cdata] = tensor.untyped_storage(), Buffer("argument", name)
        self._arguments[name] = tensor, _form(tensor)

    def argument_name(self, value: object) -> str | None:
        """If it is the very tensor that the function was passed."""
        return next((name for name, (tensor, _) in self._arguments.items() if tensor is value), None)

    def reshaped_argument(self) -> str | None:
        """One that no longer has the memory or the layout that it came with."""
        return next((name for name, (tensor, form) in self._arguments.items() if _form(tensor) != form), None)

    def forget_arguments(self) -> None:
        """Those of an earlier call are then tensors like any other that the function did not make."""
        self._buffers = {
            key: (storage, buffer if buffer.kind != "argument" else Buffer("temporary", f"earlier {buffer.name}"))
            for key, (storage, buffer) in self._buffers.items()
        }

    def withhold(self, tensor: Any, what: str) -> None:
        """Torch made this tensor, and we do not compute it."""
        self._unavailable[self.buffer(tensor)] = what

    def buffer(self, tensor: Any) -> Buffer:
        if (key := tensor.untyped_storage()._cdata) not in self._buffers:
            refuse(
                "it uses a tensor that is no argument, and that it did not make.",
                "The library holds no tensors between calls. Pass this one as an argument.",
            )
        buffer = self._buffers[key][1]
        if buffer in self._unavailable:
            refuse(f"it uses {self._unavailable[buffer]}, which we do not compute.", "Compute that in a kernel.")
        return buffer

    def view(self, tensor: Any) -> View:
        size, shape = tensor.element_size(), shape_of(tensor)
        offset = expr_of(tensor.storage_offset()) * size
        if self._numbers.decider.known_on_the_path.value(sympy.prod(shape, start=sympy.S.One)) == 0:
            return View(self.buffer(tensor), type_name(tensor.dtype), offset, sympy.S.Zero)
        last = sum((extent - 1) * stride for extent, stride in zip(shape, strides_of(tensor), strict=True))
        return View(self.buffer(tensor), type_name(tensor.dtype), offset, sympy.expand(sympy.S(last + 1) * size))

    def address(self, tensor: Any) -> "Address":
        view = self.view(tensor)
        return Address(self._numbers, view.buffer, view.offset)


@dataclass(frozen=True, eq=False)
class Address:
    """What `data_ptr()` gives. Code may test its alignment or compare it, but a kernel must be passed the tensor."""

    numbers: Numbers
    buffer: Buffer
    offset: Expr

    def _symbolic(self) -> Any:
        return self.numbers.wrap(symbols.size(f"{self.buffer.name}.data_ptr()") + self.offset)

    def __mod__(self, divisor: int) -> Any:
        if self.buffer.kind == "argument":
            return self._symbolic() % divisor
        return self.refuse() if TEMPORARY_ALIGNMENT % divisor else self.numbers.wrap(self.offset) % divisor

    def __and__(self, mask: int) -> Any:
        return self.refuse() if mask & (mask + 1) else self % (mask + 1)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Address):
            return bool(self.refuse())
        if self.buffer == other.buffer:
            return self.numbers.decider.holds(sympy.Eq(self.offset, other.offset))
        return self.buffer.kind == other.buffer.kind == "argument" and bool(self._symbolic() == other._symbolic())

    def __add__(self, count: Any) -> Any:
        is_number = isinstance(count, (int, *SYMBOLIC))
        return Address(self.numbers, self.buffer, self.offset + expr_of(count)) if is_number else self.refuse()

    def refuse(self, *arguments: object) -> Any:
        refuse(
            "it uses a tensor's address as a number, which hides from the build what the kernels touch.",
            "Pass the tensor itself, or a tuple of tensors.",
        )

    __hash__ = __index__ = __int__ = __bool__ = __sub__ = __floordiv__ = __lt__ = __gt__ = refuse
