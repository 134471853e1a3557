"""The names of WAL segments."""

from __future__ import annotations

import re

SEGMENT = re.compile("[0-9A-F]{24}")


def segment_name(timeline: int, number: int, segment_bytes: int) -> str:
    high, low = divmod(number, (1 << 32) // segment_bytes)
    return f"{timeline:08X}{high:08X}{low:08X}"


def segment_number(name: str, segment_bytes: int) -> int:
    """The name may lack its timeline."""
    return (int(name[-16:-8], 16) << 32) // segment_bytes + int(name[-8:], 16)
