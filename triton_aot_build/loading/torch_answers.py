"""What torch says about the GPU while kernels load: the architecture being built, whatever card is there."""

import importlib
import sys
from contextlib import suppress
from typing import Any, NoReturn

from ..translation import unknown
from ..triton_api import standin

# Code tests names for words such as "H100", so each architecture goes by its best-known card.
_CARDS = {
    "75": "Tesla T4",
    "80": "NVIDIA A100",
    "86": "NVIDIA A10",
    "87": "Orin",
    "89": "NVIDIA L40S",
    "90": "NVIDIA H100",
    "100": "NVIDIA B200",
    "103": "NVIDIA B300",
    "110": "NVIDIA Thor",
    "120": "NVIDIA GeForce RTX 5090",
    "121": "NVIDIA GB10",
    "gfx90a": "AMD Instinct MI250X",
    "gfx942": "AMD Instinct MI300X",
    "gfx950": "AMD Instinct MI355X",
}
_THREADS_PER_SM = {"75": 1024, **dict.fromkeys(("86", "87", "89", "110", "120", "121"), 1536)}
_RUNTIME_VERSIONS = {"cuda": "12.8", "hip": "6.4.0"}
_ASKED_ABOUT_THE_GPU = (
    *("torch.cuda", "torch.backends.cuda", "torch.accelerator"),
    *("torch.utils._triton", "torch.version"),
)
_OTHER_DEVICES = ("torch.xpu", "torch.mps", "torch.backends.mps", "torch.mtia", "torch.npu", "torch.mlu")


class DeviceProperties:
    def __init__(self) -> None:
        arch = standin.active().ask()
        nvidia = arch.vendor == "cuda"
        self.name = get_device_name()
        self.major, self.minor = standin.capability(arch)
        self.gcnArchName = self.name if nvidia else arch.name
        self.warp_size = arch.warp_size
        self.shared_memory_per_block = 48 * 1024 if nvidia else arch.shared_memory
        self.shared_memory_per_block_optin = arch.shared_memory
        self.shared_memory_per_multiprocessor = arch.shared_memory + (1024 if nvidia and self.major >= 8 else 0)
        if nvidia:
            self.regs_per_multiprocessor = standin.REGISTERS_PER_BLOCK
            self.max_threads_per_multi_processor = _THREADS_PER_SM.get(arch.name, 2048)

    def __getattr__(self, name: str) -> object:
        card_property = standin.active().card_property
        if name.startswith("_") or card_property is None:
            raise AttributeError(f"'{name}' is no property of an architecture, so the build cannot know it")
        return card_property(name)


def _torch_is_asking() -> bool:
    """torch itself must find no GPU, or it would try to start one."""
    return str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0] == "torch"


def is_available() -> bool:
    return not _torch_is_asking()


def device_count() -> int:
    return 0 if _torch_is_asking() else 1


def current_device() -> int:
    return refuse_gpu_work() if _torch_is_asking() else 0


def set_device(device: object) -> None:
    pass


def get_device_capability(device: object = None) -> tuple[int, int]:
    return standin.capability(standin.active().ask())


def get_device_name(device: object = None) -> str:
    arch = standin.active().ask()
    return _CARDS.get(arch.name, f"AMD Radeon ({arch.name})")


def get_arch_list() -> list[str]:
    return [] if _torch_is_asking() else [standin.active().ask().label]


def get_device_properties(device: object = None) -> DeviceProperties:
    return DeviceProperties()


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return including_emulation or get_device_capability() >= (8, 0)


def current_accelerator(check_available: bool = False) -> Any:
    return None if _torch_is_asking() else sys.modules["torch"].device("cuda")


def is_absent() -> bool:
    return False


def refuse_gpu_work(*arguments: object, **keywords: object) -> NoReturn:
    unknown.give_up(unknown.GPU_WORK)


def for_module(name: str) -> dict[str, object]:
    """The attributes that we answer for in a module, real or mocked."""
    if name == "torch.cuda":
        questions = (get_device_capability, get_device_name, get_device_properties, get_arch_list, is_bf16_supported)
        answers = {f.__name__: f for f in (is_available, device_count, current_device, set_device, *questions)}
        return {**answers, "_lazy_init": refuse_gpu_work, "synchronize": refuse_gpu_work}
    if name == "torch.accelerator":
        answers = {f.__name__: f for f in (is_available, device_count, current_accelerator)}
        return {**answers, "current_device_index": current_device}
    if name == "torch.backends.cuda":
        return {"is_built": is_available}
    if name == "torch.utils._triton":
        return {"has_triton": is_available}
    if name == "torch.version":
        vendor = standin.active().arch.vendor
        return {known: number if known == vendor else None for known, number in _RUNTIME_VERSIONS.items()}
    return {"is_available": is_absent} if name in _OTHER_DEVICES else {}


def patch_real_torch() -> None:
    if "torch.utils" in sys.modules:
        with suppress(ImportError):
            importlib.import_module("torch.utils._triton")
    for name in (*_ASKED_ABOUT_THE_GPU, *_OTHER_DEVICES):
        if name in sys.modules:
            vars(sys.modules[name]).update(for_module(name))
    names = vars(sys.modules["torch"]) if "torch" in sys.modules else {}
    if getattr(original := names.get("get_device_module"), "__module__", None) == "torch":
        names["get_device_module"] = _preferring_cuda(original)


def _preferring_cuda(get_device_module: Any) -> Any:
    return lambda device=None: get_device_module("cuda" if device is None and not _torch_is_asking() else device)
