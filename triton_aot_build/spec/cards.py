"""The GPUs in this machine, for the architecture `native`."""

from pathlib import Path

_COMPUTE_CAPABILITY = (75, 76)  # the attributes for its major and minor number


def installed_cards() -> list[str]:
    return _nvidia_cards() or _amd_cards()


def _nvidia_cards() -> list[str]:
    import ctypes  # every step imports this module, and few need a driver

    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []

    def attribute(which: int, device: int) -> int:
        value = ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.byref(value), which, device)
        return value.value

    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return []
    return ["".join(str(attribute(which, device)) for which in _COMPUTE_CAPABILITY) for device in range(count.value)]


def _amd_cards() -> list[str]:
    cards = []
    for node in sorted(Path("/sys/class/kfd/kfd/topology/nodes").glob("*/properties")):
        properties = dict(line.partition(" ")[::2] for line in node.read_text().splitlines())
        if version := int(properties.get("gfx_target_version", 0)):  # 90010 is gfx90a
            cards.append(f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}")
    return cards
