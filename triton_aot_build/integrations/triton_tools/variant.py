"""What `compile` tells `link`: one line of JSON in each variant's header."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from ...support import records
from ...support.errors import BuildError

FORMAT_VERSION = 1
_MARK = "// triton-aot-link: "


@dataclass(frozen=True)
class Parameter:
    name: str  # in C
    c_type: str  # ready for the name to follow
    type: str  # as in a signature, less the hints that a call is tested for
    hint: str  # 16, 1 or empty


@dataclass(frozen=True)
class Variant:
    format_version: int
    vendor: str
    name: str  # variants of one name share an API
    symbol: str
    algo: str  # the part of the algo's C name that follows `name`
    constants: dict[str, str]
    parameters: tuple[Parameter, ...]

    @property
    def passed(self) -> list[Parameter]:
        """The parameters of the variant's own entry point, which leaves out those that must be 1."""
        return [parameter for parameter in self.parameters if parameter.hint != "1"]

    @property
    def hinted(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.hint]

    def directive(self) -> str:
        return _MARK + records.dumps(self).replace("?", "\\u003f")


def read_variants(header: Path) -> list[Variant]:
    """Reads the variants that a header describes. One with no kernel, such as the last link's output, has none."""
    text = header.read_text(errors="replace")
    lines = [line.removeprefix(_MARK) for line in text.splitlines() if line.startswith(_MARK)]
    fix = "Make it again with `triton-aot compile`."
    if not lines and re.search(r"^//\s*tt-linker:", text, re.MULTILINE):
        raise BuildError(f"'{header}' is from triton.tools.compile, whose headers misplace hints.", fix)
    try:
        return list(map(_parse, lines))
    except json.JSONDecodeError as error:
        raise BuildError(f"cannot read '{header}': its line '{_MARK}' is not JSON ({error.msg}).", fix) from None
    except (ValueError, RecursionError) as error:
        raise BuildError(f"cannot read '{header}': {error}.", fix) from None


def _parse(line: str) -> Variant:
    data = json.loads(line)
    records.check_version(data, FORMAT_VERSION)
    variant = records.from_json(Variant, data)
    words = [variant.name, variant.symbol, variant.algo, *(each.c_type + each.name for each in variant.parameters)]
    if variant.vendor not in ("cuda", "hip") or not all(re.fullmatch(r"[\w *]+", word, re.ASCII) for word in words):
        raise ValueError("its description of the kernel is damaged")
    return variant
