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
    lines = read_text(data_dir / NAME).splitlines()
    kept = [line for line in lines if not ((found := _LINE.match(line)) and found[1].lower() in settings)]
    for name, value in settings.items():
        if value is not None:
            escaped = value.replace("\\", "\\\\").replace("'", "''")
            kept.append(f"{name} = '{escaped}'")
    write_durably(data_dir / NAME, "".join(f"{line}\n" for line in kept))
