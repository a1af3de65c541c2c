"""What the runtime's tables say for the sake of tuning: each algo's constants, and the names of saved results."""

import hashlib
import re
from collections.abc import Sequence

from ..model.manifest import Build, Case, Interface
from ..spec.expressions import INT64
from . import c_text


def updated_rows(interface: Interface) -> list[tuple[int, bool]]:
    """A taot_updated for each pointer that SIZES measures."""
    names = [argument.name for argument in interface.arguments]
    return [(names.index(name), name in interface.zeroed) for name in interface.sized]


def constant_rows(interface: Interface, build: Build) -> list[tuple[int, str, str, str]]:
    """A taot_constant for each constant and option of each algo."""
    by_algo: dict[int, list[dict[str, str]]] = {}
    for case in build.cases:
        for instance in case.instances:
            given = interface.default_options | instance.options | instance.constants
            by_algo.setdefault(instance.algo, []).append(given)
    rows = []
    for algo, settings in sorted(by_algo.items()):
        for name in sorted({name for each in settings for name in each} - {"extern_libs"}):
            kind, value = _classify([each.get(name, "") for each in settings])
            rows.append((algo, f"TAOT_CONSTANT_{kind}", c_text.string(name), c_text.integer(value)))
    return rows


def _classify(texts: Sequence[str]) -> tuple[str, int]:
    if len(set(texts)) > 1:
        return "VARIES", 0
    text = {"False": "0", "True": "1"}.get(texts[0], texts[0])
    if re.fullmatch(r"-?\d{1,19}", text) and int(text) in INT64:
        return "INTEGER", int(text)
    return "OTHER", 0


def fingerprint(interface: Interface, case: Case) -> str:
    """Changes with anything that could change which algo wins at a key, and with nothing else, such as a comment."""
    runs = [
        (
            instance.algo,
            [(check.expression, check.value) for check in instance.checks],
            instance.grid,
            [
                ([str(entry) for entry in variant.entries.values()], [image.sha256 for image in variant.binary.images])
                for variant in instance.variants
            ],
            sorted((name, text) for name, text in instance.options.items() if name != "extern_libs"),
        )
        for instance in case.instances
    ]
    digest = hashlib.sha256(ascii((interface.tune_key, case.selection, runs)).encode())
    return f"0x{digest.hexdigest()[:16]}u"


def choices_label(interface: Interface, case: Case) -> str:
    """For people who read a saved tuning."""
    pairs = zip(interface.selectors, case.selection, strict=True)
    return c_text.string(" ".join(f"{name}={value}" for name, value in pairs)[:300])
