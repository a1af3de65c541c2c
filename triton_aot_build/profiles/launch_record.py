"""What a recorded process tells `triton-aot record` of one launch, as a line of JSON."""

from dataclasses import dataclass

from ..model.facts import Heuristic, Hook
from ..spec.profile import KernelRecord

FOLDER_VARIABLE = "TRITON_AOT_RECORD_FOLDER"
ARCH_VARIABLE = "TRITON_AOT_RECORD_ARCH"  # set when there is no GPU, and one is pretended


@dataclass(frozen=True)
class Origin:
    """What a declaration needs and a profile does not hold."""

    file: str
    importable_as: str  # for a file of an installed package
    global_name: str  # of the kernel with its decorators, in that file; empty if it has none
    python_path: tuple[str, ...]
    heuristics: tuple[Heuristic, ...]
    hooks: tuple[Hook, ...]
    option_defaults: dict[str, str]
    has_extern_libs: bool
    follow_config: tuple[str, ...] = ()  # parameters that a heuristic or a pre_hook sets once the config is chosen


@dataclass(frozen=True)
class LaunchRecord:
    kernel: KernelRecord  # with one architecture and one call
    origin: Origin
    trial: bool  # the autotuner was only timing it
    grid: str
    grid_problem: str  # why there is no grid; a launch that tells nothing of the grid has neither
