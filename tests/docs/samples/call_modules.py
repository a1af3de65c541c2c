"""Runs the manual's examples of Python modules on the emulator, with CPU tensors that are copied there and back.

Its arguments are the code of the examples.
"""

import functools
import sys

import squares
import torch
from my_package import fast
from support.device import Device
from support.projects import REPOSITORY
from support.remote import import_file

gpu = Device()
gpu.use(0)
operators = import_file(str(REPOSITORY / "tests/python_module/test_torch_operators.py"))
for module, name in [(fast, "normalize"), (squares, "square"), (squares, "square_backward")]:
    setattr(module, name, operators.through_the_emulator(gpu, getattr(module, name)))

torch.compile = functools.partial(torch.compile, backend="aot_eager")  # Inductor would start a C++ compiler
*normalizations, autograd = sys.argv[1:]
names = {}
for code in normalizations:
    exec(code.replace('device="cuda"', 'device="cpu"'), names)
    torch.testing.assert_close(names.pop("y"), torch.nn.functional.normalize(names["x"]))

x = torch.randn(5, requires_grad=True)
exec(autograd, {"torch": torch, "squares": squares, "x": x})
torch.testing.assert_close(x.grad, 2 * x)
