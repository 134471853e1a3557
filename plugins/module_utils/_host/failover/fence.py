"""Fencing on disk."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from typing import Optional

from ..._decisions.names import marker_name
from ..._decisions.record import Record
from ..._postgres import stored
from .. import auto_conf
from ..files import remove, write_durably
from ..host import Host
from ..repair import checks

_WRITE_SECONDS = 5.0
_FULL_BYTES = 16 << 20  # Not one more WAL segment.


def make_inert(host: Host, also: Optional[Mapping[str, str]] = None) -> None:
    """It can start only as a standby, and one that takes WAL from nowhere. `also` has more settings to write."""
    write_durably(host.data_dir / "standby.signal", "")
    auto_conf.update(host.data_dir, {"primary_conninfo": "", **host.suspended_restore(), **(also or {})})


def keep_out(host: Host, record: Record) -> None:
    """Stop it, and give it the record that keeps it out, so that it never votes by its old one."""
    # First, as it needs no free space.
    write_durably(host.data_dir / "standby.signal", "")
    host.stop_at_once()
    told = {stored.PROMISE: stored.dump_promise(record.ballot, 0), stored.RECORD: stored.dump_record(record)}
    try:
        make_inert(host, told)
    except OSError:
        remove(host.data_dir / "pg_replslot" / marker_name(host.name))  # On a full disk, it loses its vote instead.
        raise


def fence(host: Host, record: Record, check_mode: bool) -> bool:
    if host.is_busy() or not (host.data_dir / "PG_VERSION").exists():
        return False
    own = host.record_on_disk()
    informed = own is None or host.name in own.kept_out or host.name in record.returning
    if informed and (host.data_dir / "standby.signal").exists() and not host.runs_as_primary():
        return False
    checks.check_identity(host, record.system_id)
    checks.check_ballot(host, record.system_id, record.ballot)
    if not check_mode:
        with host.stopped_if_stuck(_WRITE_SECONDS), host.locked():
            checks.check_ballot(host, record.system_id, record.ballot)
            keep_out(host, record)
    return True


def full_disks(host: Host) -> list[str]:
    """A common cause of the failover, which the dead server could not tell anyone."""
    places = [path for path in (host.data_dir, host.data_dir / "pg_wal") if path.exists()]
    return [f"The disk of {path} is full." for path in places if shutil.disk_usage(path).free < _FULL_BYTES]
