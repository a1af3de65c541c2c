"""Users' text as C: in string literals and in comments, it stays text."""

import math
import re


def string(text: str | None) -> str:
    if text is None:
        return "NULL"
    # Octal escapes end after three digits, and '?' could start a trigraph.
    data = text.encode(errors="surrogateescape")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data) + '"'


def incbin(path: str) -> str:
    """The assembler's directive that embeds a file."""
    return f".incbin {string(path)}\n"


def data(value: bytes, meaning: str) -> str:
    """A pointer to bytes that the driver copies, whatever their alignment."""
    return '"' + "".join(f"\\x{byte:02x}" for byte in value) + f'" {comment(meaning)}'


def comment(text: str) -> str:
    """A block comment. No line of `text` can end it, open another or join the next line."""
    lines = ["".join(c if c.isprintable() else " " for c in line) for line in text.expandtabs(4).strip().splitlines()]
    safe = [re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line).rstrip() for line in lines]
    if len(safe) == 1:
        return f"/** {safe[0]} */"
    return "\n".join(["/**", *(f" * {line}".rstrip() for line in safe), " */"])


def integer(value: int) -> str:
    if value == -(1 << 63):
        return "INT64_MIN"
    return str(value) if abs(value) < 1 << 31 else f"INT64_C({value})"


def double(value: float) -> str:
    if math.isnan(value):
        return '__builtin_nan("")'
    if math.isinf(value):
        return "-__builtin_inf()" if value < 0 else "__builtin_inf()"
    return repr(float(value))


def initializer(value: object) -> str:
    """A value, or nested sequences of them, as a C initializer. A string is taken to be C already."""
    if isinstance(value, tuple | list):
        return "{" + ", ".join(map(initializer, value)) + "}"
    return str(value).lower() if isinstance(value, bool) else str(value)
