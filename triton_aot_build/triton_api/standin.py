"""A Triton driver that needs no GPU: it describes the architecture being built and runs nothing."""

from collections.abc import Callable
from typing import Any

from ..spec.archs import Arch

REGISTERS_PER_BLOCK = 65536
_CARD_PROPERTIES = ("multiprocessor_count", "sm_clock_rate", "mem_clock_rate", "mem_bus_width")


class StandInDriver:
    def __init__(self, arch: Arch) -> None:
        self.arch = arch
        self.asked = False  # whether anything has depended on the architecture
        # Stands for a property that differs between cards of one architecture. Unset, there is none.
        self.card_property: Callable[[str], object] | None = None
        self.utils = self

    def ask(self) -> Arch:
        self.asked = True
        return self.arch

    def is_active(self) -> bool:
        return True

    def get_current_target(self) -> Any:
        return gpu_target(self.ask())

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: object) -> None:
        pass

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return capability(self.ask())

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0)

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_device_properties(self, device: object = None) -> dict[str, object]:
        arch = self.ask()
        properties: dict[str, object] = {
            "max_shared_mem": arch.shared_memory,
            "max_num_regs": REGISTERS_PER_BLOCK,
            "warpSize": arch.warp_size,
        }
        if arch.vendor == "hip":
            properties["arch"] = arch.name
        if self.card_property:
            properties |= {name: self.card_property(name) for name in _CARD_PROPERTIES}
        return properties


def gpu_target(arch: Arch) -> Any:
    from triton.backends.compiler import GPUTarget

    return GPUTarget(arch.vendor, arch.value, arch.warp_size)


def capability(arch: Arch) -> tuple[int, int]:
    """Major and minor version, as torch reports them for either vendor."""
    if arch.vendor == "hip":
        return int(arch.name[3:-2]), int(arch.name[-2], 16)
    return divmod(int(arch.name), 10)


def set_target(arch: Arch) -> None:
    """Makes `arch` what Triton's driver, and so `tl.target_info`, reports in this process."""
    set_driver(StandInDriver(arch))


def set_driver(stand_in: StandInDriver) -> None:
    from triton.runtime import driver

    # `default` too, or `reset_active()` would go looking for a real card.
    driver._default = stand_in
    driver.set_active(driver._default)


def activate_backend(arch: Arch) -> None:
    """Makes the backend of `arch` the only one of Triton's that claims to have found a card."""
    from triton.backends import backends

    ours = "nvidia" if arch.vendor == "cuda" else "amd"
    for name, backend in backends.items():
        backend.driver.is_active = staticmethod(lambda found=name == ours: found)


def active() -> StandInDriver:
    """The driver that `set_target` installed."""
    from triton.runtime import driver

    installed: StandInDriver = driver.default
    return installed
