"""Reading, on a deposed primary that is fenced, what it could have sent its consumers past the fork."""

from __future__ import annotations

import re
from typing import Optional

from ..._decisions.member_state import Leftovers, Position, parse_lsn
from ..._decisions.segments import segment_name
from ..host import Host
from ..repair import evidence
from ..repair.progress import read_progress
from .seed import confirmed_in

_RECORDS_READ = 10000
_CHANGE = re.compile(r"desc: (COMMIT|PREPARE|MESSAGE)")


def read_leftovers(host: Host, system_id: str, fork: Position) -> Optional[Leftovers]:
    """None if it no longer has the data that it had as the primary."""
    if host.is_busy() or read_progress(host).stage or not host.is_marked():
        return None
    control = host.control_data()
    timeline = evidence.last_timeline(host.data_dir / "pg_wal", control)
    if (control["Database system identifier"], timeline) != (system_id, fork.timeline):
        return None
    segment_bytes, checkpoint = int(control["Bytes per WAL segment"]), parse_lsn(control["Latest checkpoint location"])
    segments = evidence.segments_from(host.data_dir / "pg_wal", fork, segment_bytes)
    states = {path.parent.name: confirmed_in(path.read_bytes()) for path in host.data_dir.glob("pg_replslot/*/state")}
    confirmed = {name: lsn for name, lsn in states.items() if lsn > fork.lsn}
    if segments and segments[0].name != segment_name(fork.timeline, fork.lsn // segment_bytes, segment_bytes):
        return Leftovers(fork.lsn, wal=True, changes=True, confirmed=confirmed)  # It has run on, and recycled some.
    wal = checkpoint >= fork.lsn or bool(evidence.records_past(host, segments, fork, "--limit=1"))
    kinds = ("--rmgr=Transaction", "--rmgr=LogicalMessage", f"--limit={_RECORDS_READ}")
    records = evidence.records_past(host, segments, fork, *kinds) if wal else []
    changes = len(records) == _RECORDS_READ or any(map(_CHANGE.search, records)) or (wal and not segments)
    return Leftovers(fork.lsn, wal, changes, confirmed)
