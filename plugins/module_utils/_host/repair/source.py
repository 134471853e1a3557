"""The server that a member is rewound or cloned from, and whether there is room for its data."""

from __future__ import annotations

import contextlib
import shutil
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from ..._decisions.segments import SEGMENT
from ..._decisions.shard import Endpoint, Refusal
from ..._steps.member import MemberError
from .. import access
from ..host import Host

_SIZING_SECONDS = 600
_TABLESPACES = "SELECT oid, pg_tablespace_location(oid), pg_tablespace_size(oid) FROM pg_tablespace"


@dataclass(frozen=True)
class Source:
    conninfo: str
    system_id: str
    base_bytes: int
    tablespaces: dict[str, tuple[str, int]]  # Directory and size, by the link that leads there.
    segments: tuple[str, ...]
    segment_bytes: int
    group_access: bool


def examine(
    host: Host, tls: Mapping[str, str], peer: Endpoint, system_id: Optional[str] = None, password: Optional[str] = None
) -> Source:
    """`password` is for a host that has no password file yet."""
    found = access.identify(host, tls, peer, password)
    if system_id not in (None, found):
        raise Refusal(f"From this host, {peer.address}, port {peer.port}, is another cluster. Check pgha_address.")
    try:
        session = access.connect(host, tls, peer, password=password)
    except MemberError as error:
        raise Refusal(
            f"It cannot log in to the database postgres on {peer.address}, port {peer.port} ({error}). "
            "If a right is missing, setup grants it again."
        ) from None
    with contextlib.closing(session):
        has_tls = session.connection.info.ssl_in_use
        spaces = session.rows(_TABLESPACES, seconds=_SIZING_SECONDS)
        files = session.rows("SELECT pg_ls_dir('pg_wal', false, false)")
        segment_bytes = session.value("SELECT pg_size_bytes(current_setting('wal_segment_size'))")
        group_access = session.value("SHOW data_directory_mode") == "0750"
    return Source(
        access.conninfo_for_tools(host, tls, peer, has_tls),
        found,
        sum(size for _oid, path, size in spaces if not path.startswith("/")),
        {f"pg_tblspc/{oid}": (path, size) for oid, path, size in spaces if path.startswith("/")},
        tuple(sorted(name for (name,) in files if SEGMENT.fullmatch(name))),
        segment_bytes,
        group_access,
    )


def lacking_room(needs: list[tuple[Path, int]]) -> Optional[str]:
    """`needs` has bytes by directory, negative for what will be freed first. Those on one disk are added up."""
    by_disk = defaultdict(list)
    for directory, size in needs:
        existing = next(path for path in (directory, *directory.parents) if path.exists())
        by_disk[existing.stat().st_dev].append((existing, size))
    for parts in by_disk.values():
        needed, free = sum(size for _path, size in parts), shutil.disk_usage(parts[0][0]).free
        if needed > free:
            return f"The disk of {parts[0][0]} has {free >> 20} MB free, and needs {needed >> 20} MB"
    return None
