"""The environment that Triton runs in. Nothing in the user's shell may change what it compiles."""

import os
import re

from ..spec.settings import Settings

# Variables that change what Triton compiles, or make it print.
_COMPILER_VARIABLE = re.compile(
    r"TRITON_(?!AOT_)|AMDGCN_|LLVM_|MLIR_|NVPTX_|DISABLE_(LLVM|MMA|PTXAS|FAST_REDUCTION)|PTXAS_|USE_(TTG)?IR_LOC$"
    r"|ALLOW_LHS_TMEM|STORE_TMEM_|PYTHON(OPTIMIZE|WARNINGS|INSPECT)$"
)

# What a worker is given whatever the shell has, and our own settings.
_OWN_VARIABLE = re.compile(
    r"TRITON_AOT_|(TMPDIR|PYTHON(PATH|HASHSEED)|(OMP|OPENBLAS|MKL)_NUM_THREADS|(CUDA|HIP)_VISIBLE_DEVICES)$"
)


def is_set_by_us(name: str) -> bool:
    return bool(_COMPILER_VARIABLE.match(name) or _OWN_VARIABLE.match(name))


def shell_python_path() -> list[str]:
    """PYTHONPATH as a worker gets it: absolute, since a worker runs in another folder."""
    return [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]


def clean_environment(settings: Settings) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not _COMPILER_VARIABLE.match(name)}
    environment |= {
        "TRITON_DISABLE_LINE_INFO": "1",
        "TRITON_FRONT_END_DEBUGGING": "1",  # keeps the frames that tell an error's line
        "TRITON_AOT_TIMEOUT": str(settings.timeout),
        "PYTHONHASHSEED": "0",
        # A rule gets one core.
        "MLIR_DISABLE_MULTITHREADING": "1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    if settings.ptxas:
        environment |= {"TRITON_PTXAS_PATH": settings.ptxas, "TRITON_PTXAS_BLACKWELL_PATH": settings.ptxas}
    return environment
