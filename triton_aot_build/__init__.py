"""Build Triton kernels into C libraries. Importing this package never imports Triton."""

from .spec.function import Function
from .spec.kernel import Kernel
from .spec.recorded import RecordedKernels
from .support.locations import cmake_dir
from .support.version import VERSION

__all__ = ["Function", "Kernel", "RecordedKernels", "__version__", "cmake_dir"]
__version__ = VERSION
