"""Every image of a build, by its hash, and which cards each one runs on."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..model.manifest import (
    Build,
    Image,
    Instance,
    KernelManifest,
    Manifest,
    Variant,
    driver_number,
    read_manifests,
)
from ..spec.archs import Arch
from .status import Status


@dataclass(frozen=True)
class Origin:
    """One variant that compiled to an image. Several may share it."""

    folder: Path
    prefix: str
    kernel: KernelManifest
    build: Build
    instance: Instance
    variant: Variant
    image: Image

    @property
    def arch(self) -> Arch:
        return self.build.arch


Catalog = dict[str, list[Origin]]


def read_catalog(build_dirs: Iterable[Path]) -> Catalog:
    catalog: Catalog = {}
    for build_dir in build_dirs:
        for folder, manifest in read_manifests(build_dir.absolute()).items():
            for origin in _origins(folder, manifest):
                catalog.setdefault(origin.image.sha256, []).append(origin)
    return catalog


def _origins(folder: Path, manifest: Manifest) -> Iterator[Origin]:
    for kernel in manifest.all_kernels():
        for build in kernel.builds:
            for instance in (instance for case in build.cases for instance in case.instances):
                for variant in instance.variants:
                    for image in variant.binary.images:
                        yield Origin(folder, manifest.prefix, kernel, build, instance, variant, image)


def default_card(catalog: Catalog) -> Arch:
    """The card that the most kernels of the build run on. Among equals 90, else the oldest."""
    built = {(id(origin.kernel), origin.build.arch) for origins in catalog.values() for origin in origins}

    def kernels_for(card: Arch) -> int:
        return len({kernel for kernel, arch in built if arch.runs_on(card, as_ptx=arch.ptx)})

    names = sorted({arch.name for _, arch in built}, key=lambda name: (len(name), name))
    return max(map(Arch, ["90", *names]), key=kernels_for)


def least_driver(origin: Origin) -> int:
    """The oldest driver that can load a variant."""
    return driver_number(origin.variant.binary.least_driver)


def fit(origin: Origin, image: bytes, cards: Sequence[Arch], driver_version: int) -> list[Status]:
    """What the driver says when the image is first used on each card."""
    status = Status.SUCCESS
    if origin.image.format == "ptx":
        version = re.search(rb"^\.version (\d+)\.(\d+)", image, re.MULTILINE)
        if version and driver_version < _driver_for_ptx(int(version[1]), int(version[2])):
            status = Status.UNSUPPORTED_PTX_VERSION
    elif origin.image.format == "cubin" and driver_version < least_driver(origin):
        status = Status.INVALID_IMAGE
    misfit = Status.INVALID_PTX if origin.image.format == "ptx" else Status.NO_BINARY_FOR_GPU
    return [status if origin.arch.runs_on(card, as_ptx=origin.image.format == "ptx") else misfit for card in cards]


def _driver_for_ptx(major: int, minor: int) -> int:
    # CUDA 12.6 kept PTX 8.5, so later releases of 12 are one ahead of their PTX.
    return 1000 * (major + 4) + 10 * (minor + (major == 8 and minor > 5))
