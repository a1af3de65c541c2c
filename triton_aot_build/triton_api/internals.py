"""The classes of Triton's that we must recognise or make, and that it does not export."""

from triton.runtime.jit import BoundConstexprFunction, ConstexprFunction, JITCallable

__all__ = ["BoundConstexprFunction", "ConstexprFunction", "JITCallable", "is_runtime_class"]


def is_runtime_class(kind: type) -> bool:
    """Whether `kind` is one of Triton's classes for kernels, their decorators and their configs."""
    return str(kind.__module__).startswith("triton.runtime")
