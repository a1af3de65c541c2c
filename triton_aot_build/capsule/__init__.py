"""A kernel and all that its code refers to, as JSON that rebuilds it without the user's files.

`schema` gives its shape. Whatever has an identity (functions, classes, instances, modules, global scopes) is an
entry of `objects`.
"""

from .rebuild import Restored, restore

__all__ = ["Restored", "restore"]
