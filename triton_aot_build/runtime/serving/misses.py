"""What happens to a launch that cannot be served."""

import functools
import os
import sys
import warnings
from typing import Any

import triton

from .catalog import Module, Statistics

_MOST_REASONS = 16
_ADVICE = "Record a run that makes this call, and build again. If it was recorded, see the build's warnings."


class Miss:
    """Calling it counts the miss, and warns or raises if any module that serves has asked for that."""

    def __init__(self, kernel: str, reason: str, modules: list[Module], holders: list[Module]) -> None:
        """`holders` have a kernel of this name. If none has, the miss is every module's."""
        self.reason = reason
        self.settled = False  # no other config of an autotuner would serve the call either
        self.other_configs: dict[object, Any] = {}  # those that do, by the autotuner's key
        self._kernel, self._counting = kernel, holders or modules
        self._statistics: list[Statistics] = []
        self._is_attribute = False
        # There may be no module, if another thread has just stopped the last.
        objecting = [module for policy in ("error", "warn") for module in modules if module.on_miss == policy]
        self._strictest = objecting[0] if objecting else None

    @property
    def goes_to_the_jit(self) -> bool:
        return self._strictest is None or self._strictest.on_miss != "error"

    def __call__(self) -> None:
        for statistics in self._statistics or self._first_time():
            statistics.missed += 1
        if self._strictest:
            self._object(self._strictest)

    def as_an_attribute(self) -> None:
        """Its error is an AttributeError too, so that code which asks `hasattr` takes its other way."""
        self._is_attribute = True
        self()

    def _first_time(self) -> list[Statistics]:
        self._statistics = [module.statistics.setdefault(self._kernel, Statistics()) for module in self._counting]
        for statistics in self._statistics:
            if self.reason not in statistics.reasons and len(statistics.reasons) < _MOST_REASONS:
                statistics.reasons.append(self.reason)
        return self._statistics

    def _object(self, module: Module) -> None:
        statistics = self._statistics[0]
        if module.on_miss == "error":
            kind = _also_attribute_error(module) if self._is_attribute else module.error
            error = kind(f"{module.name} cannot serve {self._kernel}: {self.reason}. {_ADVICE}")
            vars(error)["code"] = vars(module.error)["NO_VARIANT"]
            raise error
        if not statistics.warned:
            statistics.warned = True
            text = f"{module.name} leaves {self._kernel} to the JIT: {self.reason}. {_ADVICE}"
            warnings.warn(text, RuntimeWarning, stacklevel=_level_of_the_launch())


@functools.cache
def _also_attribute_error(module: Module) -> type[Exception]:
    return type(module.error.__name__, (module.error, AttributeError), {"__module__": module.error.__module__})


def _level_of_the_launch() -> int:
    level, frame = 1, sys._getframe(1)
    inner = (os.path.dirname(triton.__file__) + os.sep, os.path.dirname(frame.f_code.co_filename) + os.sep)
    while frame.f_back and frame.f_code.co_filename.startswith(inner):
        level, frame = level + 1, frame.f_back
    return level
