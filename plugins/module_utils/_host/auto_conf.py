"""postgresql.auto.conf of a server that is not running."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Optional

from .files import read_text, write_durably

NAME = "postgresql.auto.conf"
_LINE = re.compile(r"\s*([\w.]+)\s*=?\s*(?:'((?:[^'\\]|''|\\.)*)'|([^\s#]+))")


def read(data_dir: Path) -> dict[str, str]:
    lines = filter(None, map(_LINE.match, read_text(data_dir / NAME).splitlines()))
    return {line[1].lower(): line[3] or re.sub(r"'(')|\\(.)", r"\1\2", line[2]) for line in lines}


def update(data_dir: Path, settings: Mapping[str, Optional[str]]) -> None:
    """None removes a setting."""
    old = read_text(data_dir / NAME).splitlines()
    kept = [f"{text}\n" for text in old if not ((found := _LINE.match(text)) and found[1].lower() in settings)]
    added = [line(name, value) for name, value in settings.items() if value is not None]
    write_durably(data_dir / NAME, "".join(kept + added))


def line(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "''")
    return f"{name} = '{escaped}'\n"
