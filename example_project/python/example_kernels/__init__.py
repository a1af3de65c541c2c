"""Kernels for torch tensors and CuPy arrays. Each writes into `out` and takes a raw stream handle."""

from ._native import add, attention, matmul, softmax

__all__ = ["add", "attention", "matmul", "softmax"]
