"""The interpreter's effects: memory, atomics, descriptors, asserts and the grid."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle, interpreter_builder

from ...support.errors import shorten
from ..status import DriverError, Status, unsupported
from .arithmetic import Arithmetic, Handle, handle_of, values_of
from .floats import Array, decode, encode, storage_type
from .memory import Memory
from .programs import Programs

_UPDATES: dict[str, Callable[[Array, Array], Array]] = {
    **dict.fromkeys(("ADD", "FADD"), np.add),
    **dict.fromkeys(("MIN", "UMIN"), np.fmin),
    **dict.fromkeys(("MAX", "UMAX"), np.fmax),
    "AND": np.bitwise_and,
    "OR": np.bitwise_or,
    "XOR": np.bitwise_xor,
    "XCHG": lambda old, new: new,
}


def _select(pointers: Handle, mask: Handle) -> tuple[Array | None, Array]:
    """The mask, or None if it hides nothing, and the addresses that it leaves."""
    chosen = None if mask is None else np.asarray(mask if isinstance(mask, np.ndarray) else mask.data)
    if chosen is None or chosen.all():
        return None, pointers.data.ravel()
    chosen = np.broadcast_to(chosen, pointers.data.shape)
    return chosen, pointers.data[chosen]


def _lanes(handle: Handle, pointers: Handle, chosen: Array | None) -> Array:
    data = np.broadcast_to(handle.data, pointers.data.shape)
    return data.ravel() if chosen is None else data[chosen]


def _spread(found: Array, pointers: Handle, chosen: Array | None, other: Handle = None) -> Handle:
    if chosen is None:
        return TensorHandle(found.reshape(pointers.data.shape), pointers.dtype.element_ty)
    result = np.full(chosen.shape, 0 if other is None else other.data, found.dtype)
    result[chosen] = found
    return TensorHandle(result, pointers.dtype.element_ty)


class Builder(Arithmetic):
    """Hints for caches and memory order come last in each signature, and differ between releases."""

    memory: Memory
    programs: Programs
    is_dry_run = False

    def create_get_program_id(self, axis: int) -> Handle:
        return self.get_int32(self.programs.index[axis])

    def create_get_num_programs(self, axis: int) -> Handle:
        return self.get_int32(self.programs.grid[axis])

    def create_addptr(self, pointers: Handle, offsets: Handle) -> Handle:
        size = np.uint64(storage_type(pointers.dtype.element_ty).itemsize)
        return TensorHandle(pointers.data + size * offsets.data.astype(np.uint64), pointers.dtype)

    def create_load(self, pointers: Handle, *hints: object) -> Handle:
        return self.create_masked_load(pointers, None, None, *hints)

    def create_masked_load(self, pointers: Handle, mask: Handle, other: Handle, *hints: object) -> Handle:
        self.memory.polls += bool(hints) and hints[-1] is True  # volatile
        chosen, addresses = _select(pointers, mask)
        found = self.memory.load(addresses, storage_type(pointers.dtype.element_ty))
        return _spread(found, pointers, chosen, other)

    def create_store(self, pointers: Handle, value: Handle, *hints: object) -> None:
        self.create_masked_store(pointers, value, None)

    def create_masked_store(self, pointers: Handle, value: Handle, mask: Handle, *hints: object) -> None:
        chosen, addresses = _select(pointers, mask)
        self.memory.store(addresses, _lanes(value, pointers, chosen))

    def create_atomic_rmw(self, kind: Any, pointers: Handle, value: Handle, mask: Handle, *hints: object) -> Handle:
        if kind.name not in _UPDATES:
            raise unsupported(f"the atomic operation {kind.name}")
        chosen, addresses = _select(pointers, mask)
        operands, name, update = _lanes(value, pointers, chosen), value.dtype.scalar.name, _UPDATES[kind.name]

        def change(old: Array, lanes: Array) -> Array:
            return encode(update(decode(old, name), decode(operands[lanes], name)), name)

        return _spread(self.memory.update(addresses, operands.dtype, change), pointers, chosen)

    def create_atomic_cas(self, pointers: Handle, expected: Handle, value: Handle, *hints: object) -> Handle:
        dtype = storage_type(pointers.dtype.element_ty)
        # To the compiler, signed and unsigned integers are one type.
        if len({each.str.replace("u", "i") for each in (expected.data.dtype, value.data.dtype, dtype)}) > 1:
            raise unsupported("tl.atomic_cas with values of another type than its pointer's")
        bits = np.dtype(f"u{dtype.itemsize}")
        wanted, new = (_lanes(handle, pointers, None).view(bits) for handle in (expected, value))
        found = self.memory.update(
            pointers.data.ravel(), bits, lambda old, lanes: np.where(old == wanted[lanes], new[lanes], old)
        )
        return _spread(found.view(dtype), pointers, None)

    def create_atomic_poll(self, pointers: Handle, expected: Handle, timeout: object, *hints: object) -> Handle:
        """With a timeout, the other programs get one turn."""
        matched = self.create_load(pointers).data == expected.data
        while not matched.all():
            self.programs.wait()
            matched |= self.create_load(pointers).data == expected.data
            if isinstance(timeout, TensorHandle):
                break
        return TensorHandle(matched, tl.int1)

    def _padded_load(self, pointers: Handle, mask: Handle, padding: Any) -> Handle:
        nan = getattr(padding, "name", "") == "PAD_NAN"
        other = handle_of(np.array([np.nan]), pointers.dtype.element_ty) if nan else None
        return self.create_masked_load(pointers, mask, other)

    def create_tensor_pointer_load(self, block: Any, checked: Any, padding: Any, *hints: object) -> Handle:
        pointers, mask = block.materialize_pointers(checked)
        return self._padded_load(pointers, mask, padding)

    def create_descriptor_load(self, descriptor: Any, offsets: list[Handle], *hints: object) -> Handle:
        pointers, mask = descriptor.materialize_pointers(offsets)
        return self._padded_load(pointers, mask, descriptor.padding)

    def create_descriptor_reduce(self, kind: Any, descriptor: Any, value: Handle, offsets: list[Handle]) -> None:
        pointers, mask = descriptor.materialize_pointers(offsets)
        self.create_atomic_rmw(kind, pointers, value, mask)

    def create_inline_asm(self, text: str, *operands: object) -> Any:
        if not text.startswith("griddepcontrol."):
            raise unsupported(f"inline assembly ('{shorten(text, 40)}')")
        return _NoEffect()

    def create_grid_dependency_wait(self) -> None:
        """The launch before this one has always ended."""

    create_grid_dependency_launch_dependents = create_grid_dependency_wait

    def create_print(self, prefix: str, as_hex: bool, handles: list[Handle], signed: object) -> None:
        for handle in handles:
            bits = handle.data.view(f"u{handle.data.itemsize}")
            print(f"pid {self.programs.index}{prefix}{np.vectorize(hex)(bits) if as_hex else values_of(handle)}")
        if not handles:
            print(f"pid {self.programs.index}{prefix}")

    def create_assert(self, condition: Handle, message: str) -> None:
        if not condition.data.all():
            raise DriverError(Status.ASSERT, f"a device assertion failed: {message}")

    def create_assume(self, condition: Handle) -> None:
        if not condition.data.all():
            raise DriverError(Status.ASSERT, "a tl.assume is false, so the compiled code could do anything.")


class _NoEffect:
    def get_result(self, index: int) -> Handle:
        return handle_of(np.zeros(1), tl.int32)


# Triton's own modules hold this object, so it is changed in place.
interpreter_builder.__class__ = Builder
builder: Builder = interpreter_builder
