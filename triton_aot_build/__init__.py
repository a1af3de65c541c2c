"""Build Triton kernels into C libraries. Importing this package never imports Triton."""

from .spec.kernel import Kernel
from .support.locations import cmake_dir

__all__ = ["Kernel", "__version__", "cmake_dir"]
__version__ = "0.1.0"
