"""Triton kernels that need no Triton: `from fast_kernels import ops`."""
