"""Where Patroni has, or had, a member's files. The inventory need not say."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Optional

from ..._codec import from_plain
from ..._decisions.shard import Refusal
from ..files import read_text
from ..layout import ROOTS_DIRECTORY, HostOptions
from . import patroni


@dataclass(frozen=True)
class Places:
    """It is stored, for when Patroni is gone."""

    data_dir: str
    bin_dir: Optional[str] = None
    config_dir: Optional[str] = None
    service: Optional[str] = None
    name: str = ""  # Patroni's for the member.
    patroni_unit: Optional[str] = None
    stale_slots: tuple[str, ...] = ()  # That Patroni kept up, and nothing will.
    format: int = 1


def note_path(port: int) -> Path:
    return ROOTS_DIRECTORY / f"{port}.json"


def noted(port: int) -> Optional[Places]:
    if not (text := read_text(note_path(port))):
        return None
    try:
        return from_plain(Places, json.loads(text))
    except (TypeError, ValueError):
        raise Refusal(f"{note_path(port)} is damaged, or from a later release of the collection.") from None


def with_places(options: HostOptions) -> HostOptions:
    """What the inventory says comes first."""
    places = noted(options.port) or (_of_patroni(options.port) if options.seeks_patroni else None)
    if places is None or Path(options.data_dir or places.data_dir).resolve() != Path(places.data_dir).resolve():
        return options
    return replace(
        options,
        data_dir=places.data_dir,
        bin_dir=options.bin_dir or places.bin_dir,
        config_dir=options.config_dir or places.config_dir,
        service=places.service if options.service is None else options.service,
    )


def _of_patroni(port: int) -> Optional[Places]:
    if not (found := patroni.find(port)):
        return None
    process, server = found[0], found[1]["postgresql"]
    bin_dir, config_dir = (
        str(process.place(server[key])) if server.get(key) else None for key in ("bin_dir", "config_dir")
    )
    return Places(str(process.place(server["data_dir"])), bin_dir, config_dir)
