"""A kernel and all that its code refers to, as JSON that rebuilds it without the user's files.

A value is a JSON scalar or a list that starts with a tag: see `Rebuilder.value`. Whatever has an
identity (functions, classes, instances, modules, global scopes) is an entry of `objects`.
"""

from .rebuild import Restored, restore

__all__ = ["Restored", "restore"]
