"""`triton-aot link`: for each name that was compiled, functions that pick among its variants."""

import argparse
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...spec.c_names import is_reserved
from ...support.errors import BuildError, about
from ...support.files import write_whole
from .sources import Algo, linked_files
from .variant import Variant, read_variants

_RENAME = "Compile one of them with another --out-name."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("headers", nargs="+", type=Path, help="from `triton-aot compile`; their order numbers the algos")
    add("--out", "-o", type=Path, required=True, help="the files to write, as .c and .h")
    add("--prefix", default="", help="also offer each kernel's functions with this in front of its name")


def run(arguments: argparse.Namespace) -> int:
    out, prefix = arguments.out, arguments.prefix
    if not re.fullmatch(r"([A-Za-z_]\w*)?", prefix, re.ASCII):
        raise BuildError(f"--prefix '{prefix}' cannot start a C name.", "Use ASCII letters, digits and '_'.")
    if out.name in ("", ".."):
        raise BuildError(f"--out '{out}' names no file.", f"Write it like {out / 'kernels'}.")
    by_name: dict[str, list[Variant]] = {}
    for variant in _read(arguments.headers, out.with_suffix(".h")):
        by_name.setdefault(variant.name, []).append(variant)
    kernels = {}
    for name, variants in by_name.items():
        with about(name):
            kernels[name] = _algos(variants)
    _check_symbols(kernels, prefix)
    header, source = linked_files(kernels, prefix)
    write_whole(out.with_suffix(".c"), source)
    write_whole(out.with_suffix(".h"), header)
    return 0


def _read(headers: Sequence[Path], out: Path) -> list[Variant]:
    homes: dict[str, Path] = {}
    variants = []
    for header in dict.fromkeys(path.resolve() for path in headers):
        for variant in read_variants(header):
            if header == out.resolve():
                raise BuildError(f"--out would overwrite '{header}'.", "Choose another.")
            if variant.symbol in homes:
                raise BuildError(
                    f"'{homes[variant.symbol]}' and '{header}' both have {variant.symbol}.",
                    f"{_RENAME} For several GPUs, compile once with a list: --target cuda:80:32,cuda:90:32.",
                )
            homes[variant.symbol] = header
            variants.append(variant)
    if not variants:
        raise BuildError("none of the headers describes a kernel.", "Name those that `triton-aot compile` wrote.")
    if len({variant.vendor for variant in variants}) > 1:
        raise BuildError("the headers mix CUDA and HIP.", "Link each vendor's separately.")
    return variants


def _algos(variants: Sequence[Variant]) -> list[Algo]:
    groups: dict[str, list[Variant]] = {}
    for variant in variants:
        if [each.c_type for each in variant.parameters] != [each.c_type for each in variants[0].parameters]:
            raise BuildError(f"{_pair(variants[0], variant)} have different C prototypes.", _RENAME)
        for other in groups.setdefault(variant.algo, []):
            _check_told_apart(other, variant)
        groups[variant.algo].append(variant)
    return [
        Algo(f"{variants[0].name}_{algo}", sorted(group, key=lambda variant: -len(variant.hinted)))
        for algo, group in groups.items()
    ]


def _check_told_apart(first: Variant, second: Variant) -> None:
    """Checks that the variants of an algo differ in their hints and in nothing else, since only hints pick one."""
    pairs = list(zip(first.parameters, second.parameters, strict=True))
    if first.constants != second.constants or any(a.type != b.type for a, b in pairs):
        raise BuildError(f"{_pair(first, second)} differ in a way that a call's arguments cannot show.", _RENAME)
    if all(a.hint == b.hint for a, b in pairs):
        raise BuildError(f"{_pair(first, second)} have the same hints, so the second would never run.", _RENAME)


def _pair(*variants: Variant) -> str:
    return " and ".join(f"{v.symbol}({', '.join(each.type for each in v.parameters)})" for v in variants)


def _check_symbols(kernels: dict[str, list[Algo]], prefix: str) -> None:
    names = [*kernels, *(prefix + name for name in kernels if prefix)]
    algos = [algo.symbol for each in kernels.values() for algo in each]
    symbols = [start + name for name in names + algos for start in ("", "load_", "unload_")]
    symbols += [name + end for name in names for end in ("_default", "_get_num_algos", "_last_error")]
    for symbol, count in Counter(symbols).items():
        if count > 1 or is_reserved(symbol):
            problem = "is needed twice" if count > 1 else "is reserved"
            raise BuildError(f"the C name '{symbol}' {problem}.", "Compile with another --out-name.")
