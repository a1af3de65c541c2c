"""Settings for a whole project: a CMake variable, else the environment, else `[tool.triton-aot]`."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from ..support.errors import BuildError, about, choose_from, shorten

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib  # scikit-build-core brings it

TABLE = "triton-aot"


@dataclass(frozen=True)
class Settings:
    """Each field is `TRITON_AOT_<FIELD>`, and `<field>` with hyphens in pyproject.toml."""

    archs: str = ""
    ptxas: str = ""
    line_info: bool = False
    timeout: int = 600  # seconds for one compile
    jobs: int = 0  # compile rules; 0 is one a core


def variable_of(field: str) -> str:
    return f"TRITON_AOT_{field.upper()}"


def read_settings(variables: Mapping[str, str], pyproject: Path | None) -> Settings:
    """Gathers a project's settings.

    `variables` is what the build system was told; it outranks this process's environment.
    """
    table = read_table(pyproject) if pyproject else {}
    values: dict[str, object] = {}
    for field in fields(Settings):
        variable = variable_of(field.name)
        text = variables.get(variable) or os.environ.get(variable)
        if text or field.name in table:
            with about(variable if text else f"{pyproject}: {field.name.replace('_', '-')}"):
                values[field.name] = _convert(text or table[field.name], type(field.default))
                if field.name == "ptxas":
                    folder = Path() if text or not pyproject else pyproject.parent
                    values[field.name] = _program(str(values[field.name]), folder)
    return Settings(**values)  # type: ignore[arg-type]


def read_table(pyproject: Path) -> dict[str, object]:
    """`[tool.triton-aot]`, by field name."""
    try:
        tools = tomllib.loads(pyproject.read_text(encoding="utf-8-sig")).get("tool", {})
    except (OSError, ValueError) as error:
        raise BuildError(f"cannot read '{pyproject}': {error}.", "It must be TOML in UTF-8.") from None
    tools = tools if isinstance(tools, dict) else {}
    for name in tools:
        if name != TABLE and re.fullmatch(r"triton[-_]?aot([-_]build)?", name, re.IGNORECASE):
            raise BuildError(f"{pyproject}: unknown table [tool.{name}].", f"Did you mean [tool.{TABLE}]?")
    table = tools.get(TABLE, {})
    if not isinstance(table, dict):
        raise BuildError(f"{pyproject}: tool.{TABLE} is not a table.", f"Write [tool.{TABLE}], then its keys.")
    known = {field.name.replace("_", "-"): field.name for field in fields(Settings)}
    for key in table:
        if key not in known:
            raise BuildError(f"{pyproject}: unknown key '{key}' in [tool.{TABLE}].", choose_from(key, known, "Keys"))
    return {known[key]: value for key, value in table.items()}


def _convert(value: object, kind: type) -> object:
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value).strip()
    if kind is bool:
        for result, words in ((True, ("1", "on", "true", "yes")), (False, ("0", "off", "false", "no"))):
            if text.lower() in words:
                return result
        raise BuildError(f"'{shorten(text)}' is not a boolean.", "Write ON or OFF.")
    if kind is int and not re.fullmatch(r"[1-9][0-9]{0,5}", text):
        raise BuildError(f"'{shorten(text)}' is not a positive integer.", "Write it like 8.")
    return kind(text)


def _program(name: str, folder: Path) -> str:
    found = shutil.which(folder.absolute() / name if os.sep in name else name)
    if found is None:
        raise BuildError(f"there is no program '{name}'.", "Give the path of a ptxas.")
    return os.path.abspath(found)
