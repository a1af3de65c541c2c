"""The files of an export. None holds a path of this machine, so equal builds export equal bytes."""

from pathlib import Path
from string import Template

from ...codegen import sources
from ...model.manifest import IMAGES_FILE, read_manifest
from ...steps.folder import Folder
from ...support.files import digest

_DRIVER_LIBRARY = ("triton_aot_driver.c", "include/triton_aot_driver.h")


def contents_of(folder: Folder) -> dict[str, bytes]:
    manifest, exported = read_manifest(folder.path), folder.read_library().exported
    prefix, images = manifest.prefix, (folder.path / IMAGES_FILE).read_bytes()
    # The assembler searches every include folder for it, and may meet another library's there.
    images_name = f"{prefix}.{IMAGES_FILE}"
    cmake_lists = Template(Path(__file__).with_name("CMakeLists.txt.in").read_text())
    interfaces = [kernel.interface for kernel in manifest.kernels]
    texts = {
        "CMakeLists.txt": cmake_lists.safe_substitute(
            prefix=prefix,
            libraries="pthread m" if manifest.functions else "pthread",
            kind="SHARED" if exported else "STATIC",
            images=images_name,
        ),
        **{f"include/{name}": text for name, text in sources.headers_of(manifest).items()},
        "kernels.c": sources.kernels_source(manifest, exported, images_name, digest(images)),
        "runtime.c": sources.runtime_source(prefix, manifest.vendor, interfaces, bool(manifest.functions)),
    }
    runtime = {
        f"runtime/{name}": content
        for name, content in sources.runtime_files().items()
        if name not in _DRIVER_LIBRARY and not name.startswith("python/")
    }
    return (
        {name: text.encode(errors="surrogateescape") for name, text in texts.items()} | {images_name: images} | runtime
    )
