"""What a Python module must know of its kernels to serve the JIT's calls with them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Servable:
    """One build of one kernel."""

    kernel: str  # the name of its interface
    arch: str
    fingerprint: dict[str, str]
    named_texts: dict[str, str]  # what each `@name` must equal, as `fingerprint.spell` writes it
    options: dict[str, str]  # Triton's options and settings, where an instance does not give them
    keys: tuple[dict[str, int], ...]  # at which a profile saw a recorded kernel win
