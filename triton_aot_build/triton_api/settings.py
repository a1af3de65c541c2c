"""Triton's global settings that change what a kernel's source means, and that a file may set at import."""

from typing import Any

# Group and name in `triton.knobs`, and the default.
_KNOBS = {("language", "fp32_default"): None, ("compilation", "allow_non_constexpr_globals"): False}


def changed() -> dict[str, Any]:
    from triton import knobs

    now = {key: getattr(getattr(knobs, key[0]), key[1]) for key in _KNOBS}
    return {key[1]: value for key, value in now.items() if value != _KNOBS[key]}


def apply(settings: dict[str, Any]) -> None:
    """Sets these and resets the others."""
    from triton import knobs

    if changed() != settings:
        for (group, name), default in _KNOBS.items():
            # Assigning would also write to the environment.
            vars(getattr(knobs, group))[name] = settings.get(name, default)
