"""Putting back, before a server starts, what setup gave it. Without that, no pass could log in to do so."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ..._decisions.setup.hba import without_hba_block
from ..._postgres import drift, stored
from .. import auto_conf
from ..files import read_text, write_durably


def was_reset(data_dir: Path) -> bool:
    """By ALTER SYSTEM RESET ALL. If it has been started since, it may listen where nobody looks."""
    return (data_dir / stored.OWNED).exists() and stored.CONNINFO not in auto_conf.read(data_dir)


def put_back(data_dir: Path, hba_file: Path) -> None:
    owned = drift.load(read_text(data_dir / stored.OWNED).encode())
    if was_reset(data_dir):
        auto_conf.update(data_dir, {**owned.settings, **auto_conf.read(data_dir)})
    if (rules := read_text(hba_file)) and owned.hba not in rules:
        with contextlib.suppress(PermissionError):  # The file is root's. Status then advises setup.
            write_durably(hba_file, owned.hba + without_hba_block(rules))
