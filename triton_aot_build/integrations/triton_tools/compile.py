"""`triton-aot compile`: one variant of a kernel, as a header and a C file that stands alone."""

import argparse
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from ...codegen.arguments import c_arguments
from ...model.facts import Facts
from ...model.manifest import IMAGES_FILE, KernelManifest, Manifest
from ...spec.archs import Arch, parse_archs
from ...spec.cards import installed_cards
from ...spec.kernel import Kernel
from ...spec.library import Library
from ...spec.settings import Settings, read_settings
from ...spec.signature import Fixed, parse_entry, runtime_arguments
from ...steps.architectures import choose_archs
from ...steps.configure import configure
from ...steps.folder import Folder
from ...steps.generate import generate
from ...steps.load import checked_kernels, load
from ...support.errors import BuildError, about, reporting_bugs
from ...support.files import write_whole
from . import naming, sources
from .amalgam import amalgamate
from .declaration import bare_strings, exact_signature, grid_axes
from .variant import FORMAT_VERSION, Variant

_KERNEL = "kernel"  # its name inside the variant's own library
_FLAGS = {"SIGNATURE": "--signature", "IGNORE_HOOKS": "--ignore-hooks", "SOURCE": "path", "KERNEL": "--kernel-name"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", help="the Python file that has the kernel")
    add("--kernel-name", "-n", required=True, help="the kernel's name in that file")
    add("--signature", "-s", required=True, help='such as "*fp32:16, i32, 1024"; each hint is a promise')
    add("--grid", "-g", required=True, help="three C expressions over the kernel's arguments")
    add("--target", "-t", help="such as cuda:90:32, or a comma list (default: TRITON_AOT_ARCHS, else this machine's)")
    add("--num-warps", "-w", type=int, default=1, help="default: 1")
    add("--num-stages", "-ns", type=int, default=3, help="default: 3")
    add("--out-name", "-on", help="the start of the C names (default: the kernel's name)")
    add("--out-path", "-o", type=Path, help="the start of the files' paths (default: the out name)")
    add("--option", action="append", default=[], metavar="KEY=VALUE", help="such as num_ctas=2; may be repeated")
    add("--ignore-hooks", action="store_true", help="you answer for the kernel's pre_hooks and config pruning")
    add("--build-dir", type=Path, metavar="DIR", help="keep there what `emulate` and `inspect` need")


def run(arguments: argparse.Namespace) -> int:
    try:
        with reporting_bugs(), tempfile.TemporaryDirectory(prefix="triton-aot-") as temporary:
            files = _compile(arguments, (arguments.build_dir or Path(temporary)).absolute())
    except BuildError as error:
        cause = error.cause.removeprefix(f"triton_add_kernel({_KERNEL}): ")
        raise BuildError(f"{arguments.kernel_name}: {_with_flags(cause)}", _with_flags(error.fix)) from None
    for path, text in files.items():
        write_whole(path, text)
    return 0


def _compile(arguments: argparse.Namespace, build_dir: Path) -> dict[Path, str]:
    name = arguments.out_name or arguments.kernel_name
    out_path = arguments.out_path or Path(name)
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise BuildError(f"'{name}' cannot start a C name.", "Give an --out-name of ASCII letters, digits and '_'.")
    if out_path.name in ("", ".."):
        raise BuildError(f"--out-path '{out_path}' names no file.", f"Write it like {out_path / name}.")
    with about("--grid"):
        axes = grid_axes(arguments.grid)
    options = naming.options_name(arguments.num_warps, arguments.num_stages, arguments.option)
    signature_hash = naming.signature_hash(arguments.signature, options)
    prefix = f"tt_{name}_{signature_hash}"
    folder = Folder.of(build_dir, f"{name}.{signature_hash}", prefix)
    manifest = _build(arguments, prefix, folder)

    (kernel,) = manifest.kernels
    constants, hints = _constants_and_hints(kernel)
    suffix = naming.hints_suffix(hints, manifest.triton_version)
    c_facing, _ = c_arguments(kernel.interface)
    small = _under_2gb(kernel)
    parameters = tuple(sources.parameter_of(each, manifest.vendor, each.declared.name in small) for each in c_facing)
    algo = naming.algo_name(constants.values(), [parameter.hint for parameter in parameters], options)
    symbol = f"{name}_{signature_hash}_{suffix}"
    variant = Variant(FORMAT_VERSION, manifest.vendor, name, symbol, algo, constants, parameters)
    texts = {
        naming.source_extension(manifest.vendor, manifest.triton_version): sources.variant_source(
            variant, c_facing, axes, prefix, _KERNEL, amalgamate(manifest, (folder.path / IMAGES_FILE).read_bytes())
        ),
        ".h": sources.variant_header(variant),
    }
    return {out_path.with_suffix(f".{signature_hash}_{suffix}{extension}"): text for extension, text in texts.items()}


def _build(arguments: argparse.Namespace, prefix: str, folder: Folder) -> Manifest:
    settings = read_settings({}, None)
    with about("--signature"):
        signature = exact_signature(arguments.signature)
    kernel = Kernel(
        _KERNEL,
        source=arguments.path,
        kernel=arguments.kernel_name,
        signature=signature or (),
        num_warps=arguments.num_warps,
        num_stages=arguments.num_stages,
        options=arguments.option,
        ignore_hooks=arguments.ignore_hooks,
    )
    archs = _archs(arguments.target, settings)
    library = Library(prefix, prefix, ((kernel, Path.cwd()),), archs, settings, exported=False)
    loaded = load(library, folder)
    facts = next(iter(loaded.kernels[0].values()))
    _check_bare_strings(arguments.signature, facts)
    for parameter in facts.parameters:
        if parameter.name in ("num_warps", "num_stages"):
            _warn(f"the kernel has a parameter '{parameter.name}', so the flag of that name only names the files.")
            kernel = replace(kernel, **{parameter.name: None})  # type: ignore[arg-type]
    library = replace(library, kernels=((kernel, Path.cwd()),))
    (checked,) = checked_kernels(library, loaded)
    if len(algos := checked.interface.algos) > 1:
        raise BuildError(
            f"@triton.autotune leaves {len(algos)} configs open, such as '{algos[0]}' and '{algos[1]}'.",
            "Give every constant in --signature and every option with --option, and compile once for each config.",
        )
    configure(library, folder, _warn)
    manifest = generate(folder, say=lambda line: None)
    for notice in (*checked.notices, *(text for build in manifest.kernels[0].builds for text in build.notices)):
        _warn(notice)
    return manifest


def _archs(target: str | None, settings: Settings) -> tuple[Arch, ...]:
    if target:
        with about("--target"):
            return parse_archs(target, _warn, installed_cards)
    if not settings.archs and (cards := installed_cards()):
        return parse_archs(" ".join(cards))
    archs = choose_archs((), settings, _warn)
    if not settings.archs:
        _warn(f"there is no --target and no GPU, so this is built for {' '.join(map(str, archs))}.")
    return archs


def _check_bare_strings(signature: str, facts: Facts) -> None:
    """Refuses a bare word anywhere but at a constexpr, as the mistyped type that it is."""
    for position, word in bare_strings(signature).items():
        if position < len(facts.parameters) and not facts.parameters[position].constexpr:
            with about("--signature"):
                parse_entry(word)


def _constants_and_hints(kernel: KernelManifest) -> tuple[dict[str, str], list[str]]:
    """The constants and hints that name a variant.

    A constant that a heuristic varies is left out. There is a hint, or none, for each parameter.
    """
    first, *others = (variant.entries for build in kernel.builds for variant in build.variants())
    promises = {argument.name: argument.promise for argument in kernel.interface.arguments}
    constants = {
        name: entry.text if isinstance(entry, Fixed) else str(entry)
        for name, entry in first.items()
        if name not in promises
        and not runtime_arguments({name: entry})
        and all(other[name] == entry for other in others)
    }
    return constants, [str(promises.get(name) or "") for name in first]


def _under_2gb(kernel: KernelManifest) -> set[str]:
    arguments = (runtime_arguments(variant.entries) for build in kernel.builds for variant in build.variants())
    return {name for each in arguments for name, entry in each.items() if entry.under_2gb}


def _with_flags(text: str) -> str:
    return re.sub(rf"\b({'|'.join(_FLAGS)})\b", lambda keyword: _FLAGS[keyword[0]], text)


def _warn(text: str) -> None:
    print(f"triton-aot compile: {_with_flags(text)}", file=sys.stderr)
