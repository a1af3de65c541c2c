"""Calls a built function with torch tensors, from its manifest alone, and makes arguments that fit its signature."""

import ctypes

import torch
from support.library import Tensor

from triton_aot_build.spec import expressions, signature
from triton_aot_build.spec.tensors import strides_of
from triton_aot_build.tracing.memory import TORCH_TYPES


def count(text, sizes):
    return expressions.fold(expressions.parse(text), sizes).value


def make_arguments(entries, sizes, fill, scalars):
    """By parameter. `fill(name, shape, dtype)` gives a tensor's values, and `scalars` the run-time numbers."""

    def make(name, entry):
        if isinstance(entry, signature.Tuple):
            return tuple(make(f"{name}[{at}]", item) for at, item in enumerate(entry.items))
        if isinstance(entry, signature.Fixed):
            return signature.parse_constant(entry.text)
        if not isinstance(entry, signature.Tensor):
            return (scalars | sizes)[name]
        shape, strides = ([count(text, sizes) for text in texts] for texts in (entry.shape, strides_of(entry)))
        values = fill(name, shape, TORCH_TYPES[entry.element])
        return torch.empty_strided(shape, strides, dtype=values.dtype, device=values.device).copy_(values)

    return {name: make(name, entry) for name, entry in entries.items()}


def flattened(name, value):
    if isinstance(value, tuple | list):
        return {path: leaf for at, item in enumerate(value) for path, leaf in flattened(f"{name}[{at}]", item).items()}
    return {name: value}


class Caller:
    """With `gpu`, the tensors are on the CPU, and are copied there and back."""

    def __init__(self, project, ops, name, gpu=None):
        self.interface = next(f.interface for f in project.manifest().functions if f.interface.call.name == name)
        self._ops, self._name, self._gpu = ops, name, gpu

    def __call__(self, arguments, sizes, suffix=""):
        """Its results, in order."""
        values = {path: leaf for name, value in arguments.items() for path, leaf in flattened(name, value).items()}
        values |= sizes
        names = [argument.name for argument in self.interface.call.arguments]
        results = self._allocate([values[name] for name in names if name in values], values)
        values |= results
        storages = {name: _bytes(value) for name, value in values.items() if isinstance(value, torch.Tensor)}
        arrays = {name: self._gpu.array(each.numpy()) for name, each in storages.items()} if self._gpu else {}
        getattr(self._ops, self._name + suffix)(*(arrays.get(name, values[name]) for name in names))
        for name, array in arrays.items():
            storages[name].copy_(torch.from_numpy(array.get()))
        return list(results.values())

    def _allocate(self, inputs, values):
        wanted = self.interface.results
        layouts = (Tensor * len(wanted))()
        getattr(self._ops, f"aot_shapes_{self._name}")(*inputs, ctypes.addressof(layouts), ctypes.c_size_t())
        types = {each.name: each.entry for each in self.interface.call.arguments}
        results = {}
        for result, layout in zip(wanted, layouts, strict=True):
            shape, strides = layout.shape[: layout.rank], layout.strides[: layout.rank]
            dtype, device = TORCH_TYPES[types[result.argument].element], "cpu" if self._gpu else "cuda"
            results[result.argument] = torch.empty_strided(shape, strides, dtype=dtype, device=device)
            _bytes(results[result.argument]).fill_(77)  # so that what is not written shows
        return results


def _bytes(tensor):
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
