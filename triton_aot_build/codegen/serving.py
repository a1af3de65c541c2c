"""What a Python module carries in order to serve: the text of runtime/serving/, and the catalog that it reads."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from ..model.manifest import Binary, Build, Instance, KernelManifest, Manifest
from ..model.serving import Servable
from ..spec.constants import parse_constant, spell
from ..spec.signature import Entry, Fixed, Runtime, Tuple, passed_constants, promises, runtime_arguments
from ..support.files import digest
from ..support.locations import RUNTIME_DIR

# As in runtime/python/serve_launch.c.
_STORED_AS = ("integer", "pointer", "descriptor", "fp16", "bf16", "fp32", "fp64")


def serving_values(manifest: Manifest) -> dict[str, object]:
    """What python_serving.c.j2 needs."""
    files = [*RUNTIME_DIR.glob("serving/*.py"), RUNTIME_DIR / "new_arrays.py", RUNTIME_DIR / "torch_operators.py"]
    sources = {path.stem: path.read_text(encoding="utf-8") for path in sorted(files)}
    native = [path.read_text(encoding="utf-8") for path in sorted(RUNTIME_DIR.rglob("*.[ch]"))]
    return {
        "serving_package": "_triton_aot_serving_" + digest(repr([sources, native, manifest.vendor]))[:12],
        "serving_sources": sources,
        "serving_catalog": {name: json.dumps(each, separators=(",", ":")) for name, each in _catalog(manifest).items()},
    }


def _catalog(manifest: Manifest) -> dict[str, list[object]]:
    """By the kernel's Python name. Kernels, instances and variants are numbered as in the runtime's tables."""
    servable = {(each.kernel, each.arch): each for each in manifest.servable}
    catalog: dict[str, list[object]] = {}
    for number, kernel in enumerate((*manifest.kernels, *manifest.recorded)):
        instances, variants = itertools.count(), itertools.count()
        for position, build in enumerate(kernel.builds):
            rows = [
                (instance, next(instances), [next(variants) for _ in instance.variants])
                for case in build.cases
                for instance in case.instances
            ]
            if known := servable.get((kernel.interface.name, build.arch.name)):
                catalog.setdefault(kernel.python_name, []).append(
                    {
                        "kernel": number,
                        "build": position,
                        "arch": build.arch.label,
                        "fingerprint": known.fingerprint,
                        "instances": [_instance(kernel, build, known, *row) for row in rows],
                    }
                )
    return catalog


def _instance(
    kernel: KernelManifest, build: Build, known: Servable, instance: Instance, number: int, variants: list[int]
) -> dict[str, Any]:
    """The fields of serving.catalog.Instance."""
    entries = instance.variants[-1].entries
    index = {argument.name: position for position, argument in enumerate(kernel.interface.arguments)}
    options = known.options | {name: text for name, text in instance.options.items() if name != "line_info"}
    if precision := instance.options.get("default_dot_input_precision"):  # we apply it as that setting
        options["TRITON_F32_DEFAULT"] = precision
    return {
        "number": number,
        "texts": dict(pair for name, entry in entries.items() for pair in _texts(name, entry, known)),
        "fixed": {path: leaf.text for path, leaf in passed_constants(entries).items()},
        "places": {path: (index[path], _stored_as(leaf)) for path, leaf in runtime_arguments(entries).items()},
        "options": options,
        "keys": known.keys,
        "variants": [
            (variant_number, promises(variant.entries), _metadata(variant.binary, build))
            for variant_number, variant in zip(variants, instance.variants, strict=True)
            # A hint may have made Triton need a number at compile time, which is then another kernel.
            if passed_constants(variant.entries).keys() == passed_constants(entries).keys()
        ],
    }


def _texts(path: str, entry: Entry, known: Servable) -> Iterator[tuple[str, str]]:
    """As serving.calls.Call words a launch."""
    if isinstance(entry, Fixed) and isinstance(items := parse_constant(entry.text), tuple):
        entry = Tuple(tuple(Fixed(spell(item)) for item in items))
    if isinstance(entry, Tuple):
        yield path, f"a tuple of {', '.join(entry.fields) or len(entry.items)}"
        for position, item in enumerate(entry.items):
            yield from _texts(f"{path}[{position}]", item, known)
    elif isinstance(entry, Runtime):
        yield path, entry.type.replace(" ", "").replace("*k", "*")
    else:
        yield path, entry.passed_as.type if entry.passed_as else known.named_texts.get(entry.text, entry.text)


def _stored_as(entry: Runtime) -> int:
    name = entry.element if entry.kind == "scalar" else entry.kind
    return _STORED_AS.index(name if name in _STORED_AS else "integer")


def _metadata(binary: Binary, build: Build) -> dict[str, object]:
    """In the words of Triton's CompiledKernel."""
    return {
        "name": binary.symbol,
        "shared": binary.shared,
        "num_warps": binary.threads // build.arch.warp_size,
        "n_regs": binary.registers,
        "n_spills": binary.spill_bytes // 4,
    }
