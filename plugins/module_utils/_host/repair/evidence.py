"""Keeping what a rewind is about to destroy."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..._decisions.member_state import Position, format_lsn
from ..._decisions.segments import SEGMENT, segment_number
from ..account import ProgramFailed
from ..files import write_durably
from ..host import Host, timeline_of
from ..server_log import stderr_file
from .data_files import contents

FORMAT = 1
_LOGS_KEPT, _LOG_BYTES = 10, 64 << 20
_END_OF_WAL = re.compile("error in WAL record at|could not find a valid record after")
_COMMIT = re.compile(r"tx: +(\d+), lsn: (\S+), .*desc: COMMIT(?:_PREPARED (\d+):)? (\S+ \S+ [^\s;]+)")


def new_directory(host: Host) -> Path:
    path = host.state_dir / "evidence" / datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S.%fZ")
    path.mkdir(mode=0o700, parents=True)
    return path


def _written_segments(wal_dir: Path, segment_bytes: int) -> Iterator[tuple[Position, Path]]:
    """Each with its start. Recycled segments, which hold older WAL, are left out."""
    for name in contents(wal_dir):
        if SEGMENT.fullmatch(name):
            start = segment_number(name, segment_bytes) * segment_bytes
            with (wal_dir / name).open("rb") as segment:
                page_address = int.from_bytes(segment.read(16)[8:], "little")
            if page_address == start:
                yield Position(int(name[:8], 16), start), wal_dir / name


def last_timeline(wal_dir: Path, control: Mapping[str, str]) -> int:
    """A standby's control file names a new timeline only once it has written a page of that one to its tables."""
    written = _written_segments(wal_dir, int(control["Bytes per WAL segment"]))
    return max([timeline_of(control), *(start.timeline for start, _path in written)])


def segments_from(wal_dir: Path, fork: Position, segment_bytes: int) -> list[Path]:
    """The member's own WAL from the fork on."""
    return [
        path
        for start, path in _written_segments(wal_dir, segment_bytes)
        if start.timeline == fork.timeline and start.lsn + segment_bytes > fork.lsn
    ]


def records_past(host: Host, segments: list[Path], fork: Position, *options: str) -> list[str]:
    """`segments` are those of `segments_from`."""
    if not segments:
        return []
    # Given only a directory, it takes the segment size from whichever file is listed first, even an unused one.
    where = ("--path", segments[0].parent, "--start", format_lsn(fork.lsn), segments[0].name, segments[-1].name)
    try:
        said = host.run("pg_waldump", *options, *where)
    except ProgramFailed as failure:
        if not _END_OF_WAL.search(said := failure.output):
            raise
    return [line for line in said.splitlines() if "desc: " in line]


def save(host: Host, directory: Path, fork: Position, segments: list[Path]) -> None:
    for name in ("pg_wal", "logs"):
        (directory / name).mkdir(exist_ok=True)
    for segment in segments:
        shutil.copy(segment, directory / "pg_wal")
    for name in ("pg_replslot", "pg_logical"):
        shutil.copytree(host.data_dir / name, directory / name, dirs_exist_ok=True)
    for name in ("global/pg_control", "postgresql.auto.conf"):
        shutil.copy(host.data_dir / name, directory)
    write_durably(directory / "pg_controldata.txt", host.run("pg_controldata", host.data_dir))
    for log in _logs(host):
        with log.open("rb") as source, (directory / "logs" / log.name).open("wb") as copy:
            source.seek(max(0, log.stat().st_size - _LOG_BYTES))
            shutil.copyfileobj(source, copy)
    commits = filter(None, map(_COMMIT.search, records_past(host, segments, fork, "--rmgr=Transaction")))
    report = {
        "format": FORMAT,
        "member": host.name,
        "timeline": fork.timeline,
        "fork": format_lsn(fork.lsn),
        "transactions": [{"xid": int(found[3] or found[1]), "lsn": found[2], "at": found[4]} for found in commits],
    }
    host.run("sync", "--file-system", directory, root=True)
    write_durably(directory / "report.json", json.dumps(report, indent=1))


def summary(directory: Path) -> dict[str, Any]:
    report = json.loads((directory / "report.json").read_text())
    xids = [transaction["xid"] for transaction in report["transactions"]]
    shown = ", ".join(map(str, xids[:10])) + (", ..." if len(xids) > 10 else "")
    what = f"{len(xids)} transactions that the shard does not have (xid {shown})" if xids else "nothing"
    return {"summary": f"Rewound to {report['fork']}. Past that it had committed {what}. Evidence: {directory}"}


def _logs(host: Host) -> list[Path]:
    collected = host.data_dir / host.setting("log_directory")
    candidates = [stderr_file(host), *(collected / name for name in contents(collected))]
    return sorted((path for path in candidates if path.is_file()), key=lambda path: path.stat().st_mtime)[-_LOGS_KEPT:]
