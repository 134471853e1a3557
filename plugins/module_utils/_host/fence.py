"""Fencing on disk."""

from __future__ import annotations

import contextlib
import shutil

from .._decisions.record import Ballot
from .._postgres import stored
from . import auto_conf, custody, jobs
from .files import write_durably
from .host import Host

_FULL_BYTES = 16 << 20  # Not one more WAL segment.


def make_inert(host: Host) -> None:
    """It can start only as a standby, and one that takes WAL from nowhere."""
    write_durably(host.data_dir / "standby.signal", "")
    own = auto_conf.read(host.data_dir).get("restore_command")
    cut = {"primary_conninfo": ""}
    if (command := host.setting("restore_command")) and not command.startswith(stored.SUSPENDED):
        cut["restore_command"] = stored.suspend_restore(own)
    auto_conf.update(host.data_dir, cut)


def fence(host: Host, system_id: str, ballot: Ballot, check_mode: bool) -> bool:
    if jobs.is_running(host) or not (host.data_dir / "PG_VERSION").exists():
        return False
    if (host.data_dir / "standby.signal").exists() and not host.runs_as_primary():
        return False
    with contextlib.nullcontext() if check_mode else host.locked():
        custody.check_identity(host, system_id)
        custody.check_ballot(host, system_id, ballot)
        if not check_mode:
            # First, as it needs no free space.
            write_durably(host.data_dir / "standby.signal", "")
            host.stop_at_once()
            make_inert(host)
    return True


def full_disks(host: Host) -> list[str]:
    """A common cause of the failover, which the dead server could not tell anyone."""
    places = [path for path in (host.data_dir, host.data_dir / "pg_wal") if path.exists()]
    return [f"The disk of {path} is full." for path in places if shutil.disk_usage(path).free < _FULL_BYTES]
