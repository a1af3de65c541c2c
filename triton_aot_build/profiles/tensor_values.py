"""Keeps the values of small fake tensors, such as the offsets of packed sequences, by computing them on the CPU."""

import weakref
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import torch
from torch._subclasses import fake_tensor
from torch.utils import _pytree
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

MOST_ELEMENTS = 1 << 16

_NEEDS_DATA = (
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
    fake_tensor.UnsupportedOperatorException,
)
# These take only a shape from their first argument.
_FILLS = {f"aten::{name}" for fill in ("zeros", "ones", "full") for name in (f"{fill}_like", f"new_{fill}")}
_OVERWRITES = {"aten::zero_", "aten::fill_", "aten::copy_"}


class TensorValues(TorchDispatchMode):  # type: ignore[misc]
    """Each fake storage whose content is known has a real one of the same size, so views share their values."""

    def __init__(self, refuse: Callable[[str], NoReturn]) -> None:
        """`refuse` is told what was asked of values that are not known."""
        super().__init__()
        self._refuse = refuse
        self._storages: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    def is_known(self, tensor: Any) -> bool:
        if not isinstance(tensor, fake_tensor.FakeTensor):
            return True
        return tensor.layout == torch.strided and tensor.untyped_storage() in self._storages

    def forget(self, tensor: Any) -> None:
        if isinstance(tensor, fake_tensor.FakeTensor) and tensor.layout == torch.strided:
            self._storages.pop(tensor.untyped_storage(), None)
            if tensor.constant is not None:  # torch keeps the value of a single number itself
                tensor.fake_mode.fake_tensor_converter.invalidate_constant_aliases(tensor.constant)

    def numpy_of(self, tensor: Any) -> Any:
        if not self.is_known(tensor):
            self._refuse("numpy")
        with _disable_current_modes():
            return self._real(tensor).clone().numpy()

    def __torch_dispatch__(self, operator: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, operator._schema.name
        if name.startswith("prim::") or (operator.is_view and name != "aten::lift_fresh"):
            return operator(*args, **kwargs)
        if name in _OVERWRITES and _is_small(args[0]) and _fills_its_storage(args[0]):
            self._allocate(args[0])
        read = _tensors_in((args[1:] if name in _FILLS else args, kwargs))
        is_known = name.startswith(("aten::", "prims::")) and "empty" not in name and all(map(self.is_known, read))
        try:
            if name == "aten::_local_scalar_dense":  # a fake tensor's own idea of its value misses what kernels write
                raise fake_tensor.DataDependentOutputException(operator)
            result = operator(*args, **kwargs)
        except _NEEDS_DATA:
            if not is_known:
                self._refuse(name.removeprefix("aten::").replace("_local_scalar_dense", "item"))
            return _pytree.tree_map_only(torch.Tensor, self._fake_of, self._compute(operator, args, kwargs))
        made = _tensors_in(result)
        if is_known and all(map(_is_small, made)):
            for fake, real in zip(made, _tensors_in(self._compute(operator, args, kwargs)), strict=True):
                if not self.is_known(fake):
                    self._set(fake, real)
        else:
            for tensor in _written(operator, args, kwargs):
                self.forget(tensor)
        return result

    def _compute(self, operator: Any, args: Any, kwargs: Any) -> Any:
        with _disable_current_modes():
            args, kwargs = _pytree.tree_map_only(fake_tensor.FakeTensor, self._real, (args, kwargs))
            return operator(*args, **kwargs)

    def _real(self, fake: Any) -> Any:
        if not isinstance(fake, fake_tensor.FakeTensor):
            return fake
        if not self.is_known(fake):  # only its shape is read
            return torch.empty((), dtype=fake.dtype).expand(fake.shape)
        storage = self._storages[fake.untyped_storage()]
        return torch.empty(0, dtype=fake.dtype).set_(storage, fake.storage_offset(), fake.shape, fake.stride())

    def _allocate(self, fake: Any) -> None:
        if not self.is_known(fake):
            with _disable_current_modes():
                self._storages[fake.untyped_storage()] = torch.UntypedStorage(fake.untyped_storage().nbytes())

    def _set(self, fake: Any, real: Any) -> None:
        self._allocate(fake)
        with _disable_current_modes():
            self._real(fake).copy_(real)

    def _fake_of(self, real: Any) -> Any:
        fake = torch.empty(real.shape, dtype=real.dtype)
        self._set(fake, real)
        return fake


def _tensors_in(tree: object) -> list[Any]:
    return [leaf for leaf in _pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _is_small(tensor: Any) -> bool:
    if tensor.layout != torch.strided or getattr(tensor, "fake_device", tensor.device).type != "cpu":
        return False
    return bool(tensor.untyped_storage().nbytes() <= MOST_ELEMENTS * tensor.element_size())


def _fills_its_storage(tensor: Any) -> bool:
    return bool(tensor.is_contiguous() and tensor.numel() * tensor.element_size() == tensor.untyped_storage().nbytes())


def _written(operator: Any, args: Any, kwargs: Any) -> Iterator[Any]:
    for position, parameter in enumerate(operator._schema.arguments):
        if parameter.alias_info and parameter.alias_info.is_write:
            yield from _tensors_in(args[position] if position < len(args) else kwargs.get(parameter.name))
