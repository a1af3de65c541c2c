"""Reads a kernel's IR to guess which strides are 1 and which alignments matter.

Every guess is tested on each call, so a wrong one costs speed and never correctness.
"""

from .strides import analyse

__all__ = ["analyse"]
