"""What heal must know about a host, and the count of its attempts there."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import time
from dataclasses import replace
from pathlib import Path

from ... import _jobs as jobs
from ..._codec import from_plain, to_json
from ..._decisions.repair.healing import Attempts, HostHealth, why_no_room
from ..._decisions.shard import Refusal
from ..account import ProgramFailed
from ..files import read_text, write_durably
from ..host import Host
from . import data_files
from .progress import read_progress

_ATTEMPTS = "heal.json"


def examine(host: Host, may_repair: bool, rebuild: str) -> HostHealth:
    attempts, (kind, result), now = _attempts(host), jobs.last(host.state_dir), time.time()
    health = HostHealth(now, attempts, failure=result.get("msg", "") if attempts.recent(now) else "")
    if host.is_busy():
        return replace(health, busy=kind if jobs.running(host.state_dir, kind) else "run")
    if read_progress(host).stage or not (host.data_dir / "PG_VERSION").exists():
        _check_mounted(host.data_dir)
        if not (host.data_dir.is_dir() and host.state_dir.is_dir()):
            raise Refusal(
                f"{host.data_dir} or its state directory is not there, so it may have been moved, and heal leaves it. "
                f"Check pgha_data_dir. If its data is gone: {rebuild}."
            )
        health = replace(health, has_data=False)
    else:
        running, record = host.running(), host.record_on_disk() if host.is_marked() else None
        health = replace(health, record=record, running=running, stopped_cleanly=not running and _is_shut_down(host))
        timelines = host.timelines_on_disk() if record else ()
        health = replace(health, timelines=timelines, second_primary=host.is_stopped_second_primary(record))
    return _with_room(host, health) if may_repair and not host.options.witness else health


def note_attempt(host: Host, run: str) -> None:
    """Before the work, so that one which takes the host down with it counts too."""
    if run:
        host.make_directory(host.state_dir)
        write_durably(host.state_dir / _ATTEMPTS, to_json(_attempts(host).with_another(run, time.time())))


def _attempts(host: Host) -> Attempts:
    try:
        return from_plain(Attempts, json.loads(read_text(host.state_dir / _ATTEMPTS) or "{}"))
    except (TypeError, ValueError):
        return Attempts()


def _is_shut_down(host: Host) -> bool:
    """With a damaged control file, it was not."""
    with contextlib.suppress(ProgramFailed):
        return host.control_data()["Database cluster state"].startswith("shut down")
    return False


def _check_mounted(data_dir: Path) -> None:
    """A disk that is not mounted looks like one that was wiped."""
    for options in map(str.split, re.findall(r"(?m)^\s*[^#\s].*", read_text(Path("/etc/fstab")))):
        place = options[1].replace("\\040", " ") if len(options) > 1 else ""
        if place.startswith("/") and data_dir.is_relative_to(place) and not os.path.ismount(os.path.realpath(place)):
            raise Refusal(f"{data_dir} is empty, and {place}, which is in /etc/fstab, is not mounted. Mount it.")


def _with_room(host: Host, health: HostHealth) -> HostHealth:
    """A rewind keeps the member's WAL at most, and a clone all its data."""
    if not host.data_dir.is_dir() or not data_files.holds_data(host.data_dir):
        return health
    links = (host.data_dir / "pg_wal", *(host.data_dir / "pg_tblspc").glob("*"))
    homes = {host.data_dir, *(link.resolve() for link in links if link.is_symlink() or link.is_mount())}
    homes = {home for home in homes if home.is_dir()}
    state_dir = host.state_dir if host.state_dir.exists() else host.data_dir

    def lacking(more: dict[Path, int]) -> str:
        kept = {home: data_files.size_of(home / data_files.ASIDE) for home in homes}
        kept[state_dir] = kept.get(state_dir, 0) + data_files.size_of(host.state_dir / "evidence")
        for place in more:
            disk = [each for each in kept if each.stat().st_dev == place.stat().st_dev]
            sizes = sum(kept[each] for each in disk), sum(more.get(each, 0) for each in disk)
            if reason := why_no_room(*sizes, shutil.disk_usage(place).free):
                return f"{reason} in {place}"
        return ""

    return replace(
        health,
        no_room=lacking({state_dir: data_files.size_of((host.data_dir / "pg_wal").resolve())}),
        no_room_to_clone=lacking({home: data_files.size_of(home) for home in homes}),
    )
