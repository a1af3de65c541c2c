"""Reads a kernel's IR to work out which variants are worth building.

dataflow       follows the arguments to each memory access
accesses       what an access needs of them to be wide, and what it costs otherwise
likely_calls   the layouts and odd sizes that callers are likely to pass
ranking        the variants that speed those calls up most
masks          where a round size makes the masks of narrow accesses cheaper

Every assumption is tested on each call, so a wrong guess costs speed and never correctness.
"""

from .usage import Freedom, analyse

__all__ = ["Freedom", "analyse"]
