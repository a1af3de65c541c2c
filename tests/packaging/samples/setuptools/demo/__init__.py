from ._core import put

__all__ = ["put"]
