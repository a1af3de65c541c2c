"""Loading a file for something other than a kernel, with all the same care."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ..model.facts import LoadRequest


@dataclass(frozen=True, kw_only=True)
class CustomRequest(LoadRequest):
    # Takes the imported module and the Importer. What it returns stands in for Facts, so it is a dataclass with their
    # `sources`, `imports`, `notices` and `warnings`.
    read: Callable[[ModuleType, Any], Any]
