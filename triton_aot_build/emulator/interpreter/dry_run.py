"""Runs kernel code for the types of its results alone. Nothing is read, written, printed or checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle

from .arithmetic import Handle
from .builder import Builder, builder
from .floats import storage_type


def _zeros(like: Handle, dtype: Any) -> Handle:
    return TensorHandle(np.zeros(like.data.shape, storage_type(dtype)), dtype)


class _DryRunBuilder(Builder):
    is_dry_run = True

    def create_masked_load(self, pointers: Handle, *rest: object) -> Handle:
        return _zeros(pointers, pointers.dtype.element_ty)

    def create_atomic_cas(self, pointers: Handle, *rest: object) -> Handle:
        return self.create_masked_load(pointers)

    def create_atomic_rmw(self, kind: Any, pointers: Handle, *rest: object) -> Handle:
        return self.create_masked_load(pointers)

    def create_atomic_poll(self, pointers: Handle, *rest: object) -> Handle:
        return _zeros(pointers, tl.int1)

    def create_gather(self, source: Handle, indices: Handle, axis: int) -> Handle:
        return _zeros(indices, source.dtype.scalar)

    def _skip(self, *operands: object, **named: object) -> None:
        pass

    create_masked_store = create_print = create_assert = create_assume = _skip


@contextmanager
def dry_running() -> Iterator[None]:
    builder.__class__ = _DryRunBuilder
    try:
        yield
    finally:
        builder.__class__ = Builder
