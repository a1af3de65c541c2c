"""What the manual's serving example uses of torch, on the emulator, where torch's CUDA build cannot run."""

import sys

import numpy as np
from support.device import Device
from support.projects import REPOSITORY
from support.remote import import_file

host = import_file(str(REPOSITORY / "tests/serving/samples/host.py"))
gpu = Device()
gpu.use(0)

torch = sys.modules["torch"]
torch.ones = lambda *shape, device: host.Tensor(gpu.array(np.ones(shape, np.float32)))
torch.empty_like = lambda tensor: host.output(gpu, tensor.shape)
torch.Tensor.new_empty = lambda tensor, shape: host.output(gpu, shape)
