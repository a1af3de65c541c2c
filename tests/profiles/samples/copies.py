import sys

from library import run_copy
from no_gpu import Tensor

for size in map(int, sys.argv[1:]):
    run_copy(Tensor("float32", size), Tensor("float32", size))
