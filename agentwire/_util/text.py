"""Traced text, made short and safe to print."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from agentwire._util import jsonio

WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")  # scripts without spaces: by character
# Controls other than newline and tab, bidirectional overrides, line separators and surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out every character that could drive a terminal or fail to encode."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_json(text: str) -> str:
    """Escape the characters of encoded JSON that could drive a terminal. Its value is kept."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else jsonio.dumps_text(value)


def one_line(value: Any, width: int = 80) -> str:
    """A printable excerpt on one line, ending in an ellipsis where there is more."""
    if type(value) is str and len(value) <= width and value.isprintable():
        return " ".join(value.split())
    text = as_text(value).strip()
    line = " ".join(text[: width * 3].split())
    if len(line) > width or len(text) > width * 3:
        line = line[: width - 1] + "…"
    return line if line.isprintable() else printable(line)


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """How long the start is that two texts, or two lists, have in common."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def duration(ms: float | None) -> str:
    if ms is None:
        return "?"
    if ms < 1000:
        return f"{ms:.0f} ms"
    if ms < 120_000:
        return f"{ms / 1000:.1f} s"
    return f"{ms / 60_000:.0f} min" if ms < 7_200_000 else f"{ms / 3_600_000:.1f} h"


def dollars(value: float) -> str:
    return f"${value:,.2f}" if value >= 1 else f"${value:.4f}" if value >= 1e-3 else f"${value:.6f}"


def is_prose(text: str) -> bool:
    """Say whether a string is words, as opposed to an id, a URL, an enum or encoded data."""
    return not text.isascii() or " " in text or "\n" in text


def is_readable(value: Any) -> bool:
    """Say whether a value is words or a link."""
    return isinstance(value, str) and (is_prose(value) or "://" in value)


def holds(whole: str, text: str) -> bool:
    """Say whether a text stands in another, as it is or in a JSON string, however that escapes."""
    spelled = jsonio.dumps_text(text)[1:-1]
    if text in whole or spelled in whole:
        return True
    return "\\" in whole and spelled in jsonio.dumps_text(jsonio.loads_or(whole, ""))
