"""Taking a member back to where its history left the shard's."""

from __future__ import annotations

import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..._decisions.lineage import Timelines
from ..._decisions.member_state import Position, parse_lsn
from ..._decisions.record import Ballot, Timeline
from ..._decisions.repair.healing import CANNOT_REWIND
from ..._decisions.segments import segment_name
from ..._decisions.shard import Endpoint, Refusal
from .. import auto_conf
from ..account import ProgramFailed
from ..failover.fence import make_inert
from ..files import remove, write_durably
from ..host import Host
from ..logical.seed import seed_all
from ..server_log import blames_data
from ..setup import build
from . import checks, data_files, evidence, source
from .data_files import STAGING
from .progress import Progress, Stage, read_progress, write_progress
from .source import Source

_SOURCE_FAULT = re.compile("connection|could not (receive|send) data|permission denied", re.IGNORECASE)


class CannotRewind(Refusal):
    def __init__(self, cause: object, rebuild: str) -> None:
        super().__init__(f"{CANNOT_REWIND}: {str(cause).rstrip('.')}. Run {rebuild}.")


@dataclass(frozen=True)
class Rewind:
    system_id: str
    ballot: Ballot
    timelines: tuple[Timeline, ...]
    primary: Endpoint
    replication_tls: dict[str, str]
    exclude_slots: tuple[str, ...]
    capacity: dict[str, int]
    instead: str  # The command to point to where a rewind cannot work.


def rewind(host: Host, order: Rewind) -> dict[str, Any]:
    origin = source.examine(host, order.replication_tls, order.primary, order.system_id)
    progress = checks.stop_and_take_over(host, order.system_id, order.ballot)
    if progress.stage in (Stage.REWINDING, Stage.SETTING_ASIDE, Stage.CLONING):
        raise CannotRewind(
            "an earlier rewind or clone was interrupted, and has left its data incomplete", order.instead
        )
    try:
        if progress.stage is None:
            progress = _begin(host, progress, origin, order.timelines)
        if progress.stage in (Stage.STAGING, Stage.STAGED):
            progress = _run_pg_rewind(host, progress, origin)
    except Refusal as cause:
        if _can_be_mended(cause) and read_progress(host).stage is not Stage.REWINDING:
            raise Refusal(f"{str(cause).rstrip('.')}. Mend that, and run this again.") from None
        raise CannotRewind(cause, order.instead) from None
    build.make_standby(host, order.primary, order.replication_tls, order.ballot)
    if progress.stage is None:
        for name in data_files.contents(host.data_dir / "pg_replslot"):
            remove(host.data_dir / "pg_replslot" / name)
    build.install(host, progress)
    seed_all(host, order.replication_tls, order.primary, order.exclude_slots)
    try:
        host.start(order.capacity)
        host.wait_for_stream()
    except Refusal as cause:
        advice = f"Run {order.instead}" if blames_data(str(cause)) else "Mend that, and run this again"
        raise Refusal(f"{str(cause).rstrip('.')}. {advice}.") from None
    if progress.stage and progress.evidence and (Path(progress.evidence) / "report.json").exists():
        return evidence.summary(Path(progress.evidence))
    return {"summary": "It had no WAL that the shard lacks, so it follows without a rewind."}


def _can_be_mended(cause: Refusal) -> bool:
    """A clone would fail in the same way, as it has the same settings and the same source."""
    if not isinstance(cause, ProgramFailed):
        return False
    return not blames_data(str(cause)) if cause.program == "postgres" else bool(_SOURCE_FAULT.search(str(cause)))


def _begin(host: Host, progress: Progress, origin: Source, timelines: Timelines) -> Progress:
    """Decides by the WAL itself: pg_rewind sees no need where diverged WAL was received and not replayed."""
    if not (host.data_dir / "PG_VERSION").exists():
        raise Refusal(f"{host.data_dir} has no data")
    if host.promotion_mark.exists():
        raise Refusal("it was promoted by hand, and its timeline may only look like one of the shard's")
    make_inert(host)
    control, wal_dir = host.control_data(), host.data_dir / "pg_wal"
    own = evidence.last_timeline(wal_dir, control)
    numbers = [timeline.number for timeline in timelines]
    if own not in numbers:
        raise Refusal(f"its timeline, {own}, is not in the shard's history")
    if own == numbers[-1]:
        if "recovery" not in control["Database cluster state"]:
            raise Refusal("it has run as a second primary on the shard's own timeline")
        return progress
    successor = timelines[numbers.index(own) + 1]
    fork = Position(own, successor.began)
    saved = evidence.segments_from(wal_dir, fork, origin.segment_bytes)
    if not (
        parse_lsn(control["Latest checkpoint location"]) >= fork.lsn
        or parse_lsn(control["Minimum recovery ending location"]) > fork.lsn
        or evidence.records_past(host, saved, fork, "--limit=1")
    ):
        return progress
    segment = segment_name(own, fork.lsn // origin.segment_bytes, origin.segment_bytes)[8:]
    # pg_rewind would succeed all the same, and leave a member that can never start.
    if not any(name[8:] == segment for name in origin.segments) and not host.setting("restore_command"):
        raise Refusal(f"the primary no longer has the WAL from the fork, at {fork}")
    needs = [
        (host.state_dir, len(saved) * origin.segment_bytes),
        (wal_dir, max(0, len(origin.segments) * origin.segment_bytes - data_files.size_of(wal_dir))),
        (host.data_dir, max(0, origin.base_bytes - data_files.size_of(host.data_dir / "base"))),
    ]
    for link, (path, size) in origin.tablespaces.items():
        own_copy = (host.data_dir / link).resolve()
        if not own_copy.exists():
            raise Refusal(f"the tablespace in {path} was created after the fork")
        needs.append((own_copy, max(0, size - data_files.size_of(own_copy))))
    if shortage := source.lacking_room(needs):
        raise Refusal(shortage)
    directory = evidence.new_directory(host)
    host.log(f"saving the evidence in {directory}")
    evidence.save(host, directory, fork, saved)
    areas = data_files.find_areas(host.data_dir)
    return write_progress(host, replace(progress, stage=Stage.STAGING, evidence=str(directory), areas=areas))


def _run_pg_rewind(host: Host, progress: Progress, origin: Source) -> Progress:
    """In staging, where it cannot replace the member's own files, and nothing can start what it leaves."""
    staging = host.data_dir / STAGING
    if progress.stage is Stage.STAGING:
        data_files.move_out(host.data_dir, progress.areas, lambda home: home / STAGING, host.version() // 10000)
        progress = write_progress(host, replace(progress, stage=Stage.STAGED))
    rewind_it = ("pg_rewind", "--target-pgdata", staging, "--source-server", origin.conninfo, "--no-ensure-shutdown")
    try:
        host.log("replaying its own WAL")
        _recover(host, staging)
        if "no rewind required" in host.run(*rewind_it, "--dry-run"):
            raise Refusal("pg_rewind does not see that it has diverged")
    except Refusal:
        write_durably(staging / "standby.signal", "")
        build.install(host, write_progress(host, replace(progress, stage=Stage.INSTALLING)))
        raise
    progress = write_progress(host, replace(progress, stage=Stage.REWINDING))
    host.run_long(*rewind_it, "--progress")
    data_files.drop_foreign_files(staging)
    return write_progress(host, replace(progress, stage=Stage.INSTALLING))


def _recover(host: Host, staging: Path) -> None:
    """pg_rewind's own crash recovery fails on a standby, and can recycle the WAL that it then needs."""
    (staging / "standby.signal").unlink(missing_ok=True)
    (staging / "postmaster.pid").unlink(missing_ok=True)
    shutil.copy(host.data_dir / auto_conf.NAME, staging)
    settings = {
        "config_file": host.layout.config_dir / "postgresql.conf",
        "data_directory": staging,
        "wal_keep_size": "1000TB",
        "archive_mode": "off",
        "log_destination": "stderr",
        "lc_messages": "C",
    }
    host.run_long(
        "postgres", "--single", "-D", staging, *(f"--{name}={value}" for name, value in settings.items()), "template1"
    )
