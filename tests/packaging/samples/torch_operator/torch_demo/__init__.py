import torch

from . import _C  # noqa: F401

add = torch.ops.torch_demo.add.default


@torch.library.register_fake("torch_demo::add")
def _(x, y):
    """What torch.compile traces in the kernel's place."""
    return x.new_empty(x.shape)
