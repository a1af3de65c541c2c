"""Importing the user's kernel files, each in a process of its own, and reporting `Facts` about them."""

from .schedule import load_each, load_kernels

__all__ = ["load_each", "load_kernels"]
