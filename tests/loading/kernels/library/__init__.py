"""Kernels that reach their helpers and constants in every way that Triton allows."""
