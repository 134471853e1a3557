"""Taking a running server from Patroni, with no restart. Each stage can be run again."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Optional

from ..._codec import to_json
from ..._decisions.setup.patroni import Patroni, describe, slot_name
from ..._decisions.shard import Refusal
from ..._postgres.session import WRITE_SECONDS
from ..daemons.service import UNITS, Service, put_unit, systemctl, uses_systemd
from ..daemons.templates import Templates
from ..files import put, read_text, write_durably
from ..host import Host
from . import patroni, places
from .patroni import DYNAMIC_FILE, Process

_SECONDS = 90.0
_SERVER_SETTINGS = ("Restart=no", "KillMode=mixed", "KillSignal=SIGINT", "TimeoutStopSec=3600", "OOMScoreAdjust=-900")
# Stopping Patroni's unit must not end the server, which is in it. And nothing may start Patroni again.
_DROP_IN = (
    "# Written by pgha.shard.\n[Unit]\nConditionPathExists=!{note}\n\n[Service]\nKillMode=process\nExecStopPost=\n"
)


def examine(host: Host) -> Optional[Patroni]:
    """None if nothing of it is left."""
    if found := _find(host):
        with host.as_root():
            members = tuple(str(row["Member"]) for row in json.loads(found[0].ctl("list", "--format=json")))
        return describe(found[1], _dynamic(host), members)
    if not (path := host.data_dir / DYNAMIC_FILE).exists():
        return None
    if note := places.noted(host.options.port):
        return Patroni(note.name)
    raise Refusal(
        "It has Patroni's files, and no Patroni that could be asked, so one might start later and promote it. Start "
        f"its Patroni, and run this as root. Or make sure that it never starts again, and delete {path}."
    )


def pause(host: Host, templates: Templates) -> None:
    """Paused, Patroni leaves the server alone, also when it ends. The server gets a unit, which is not enabled yet."""
    if os.getuid():
        raise Refusal("Taking over from Patroni takes root. Set ansible_become: true.")
    found, known = _find(host), examine(host) or Patroni()
    if found and not _is_paused(host):
        # Another member may have been quicker, and only the pause itself counts.
        complaint = "it has not noticed"
        try:
            with host.as_root():
                found[0].ctl("pause")
        except Refusal as refusal:
            complaint = str(refusal)
        _wait(lambda: _is_paused(host), f"Patroni is not paused ({complaint}).")
    if found:
        _note_places(host, known, _own_unit(host, found[0]), templates)


def finish(host: Host) -> None:
    found, note = _find(host), places.noted(host.options.port)
    if found and not _is_paused(host):
        raise Refusal("Patroni has been resumed, and would stop the server if it ended. Run this again.")
    _stop(host, found[0] if found else None, note.patroni_unit if note else None)
    if not host.running():
        raise Refusal("Its server no longer runs. Start it, and run this again.")
    with host.connect() as session:
        session.rows(
            "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
            "WHERE slot_name = ANY (%s) AND slot_type = 'physical' AND NOT active",
            list(note.stale_slots if note else ()),
            seconds=WRITE_SECONDS,
        )
    # Patroni has put the same settings in the files, and on the command line they could never be changed.
    write_durably(host.data_dir / "postmaster.opts", f'{host.layout.bin_dir / "postgres"} "-D" "{host.data_dir}"\n')
    if host.layout.service:
        if (start_conf := host.layout.config_dir / "start.conf").exists():
            put(start_conf, "auto\n", check_mode=False)
        systemctl(host, "enable", host.layout.service)
    (host.data_dir / DYNAMIC_FILE).unlink(missing_ok=True)


def _find(host: Host) -> Optional[tuple[Process, dict[str, object]]]:
    with host.as_root():
        return patroni.find(host.options.port)


def _is_paused(host: Host) -> bool:
    """It writes the file once it has acted on the change."""
    return bool(_dynamic(host).get("pause"))


def _dynamic(host: Host) -> dict[str, object]:
    return dict(json.loads(read_text(host.data_dir / DYNAMIC_FILE) or "{}"))


def _note_places(host: Host, known: Patroni, patroni_unit: Optional[str], templates: Templates) -> None:
    layout, service = host.layout, host.layout.service
    if host.options.service is None and service is None and uses_systemd():
        config_file = f"config_file={layout.config_dir / 'postgresql.conf'}"
        command = (str(layout.bin_dir / "postgres"), "-D", str(host.data_dir), "-c", config_file)
        unit = Service(
            f"pgha-postgresql-{host.options.port}", command, host, Path(os.devnull), "server", settings=_SERVER_SETTINGS
        )
        put_unit(host, unit.unit, unit.unit_text(templates), check_mode=False)
        service = unit.name
    stale = [*map(slot_name, known.members)]
    stale += [] if host.runs_as_primary() else [slot for slot, kind in known.slots.items() if kind == "physical"]
    own_config = str(layout.config_dir) if layout.config_dir != host.data_dir else None
    note = places.Places(
        str(host.data_dir), str(layout.bin_dir), own_config, service, known.name, patroni_unit, tuple(stale)
    )
    with host.as_root():
        (path := places.note_path(host.options.port)).parent.mkdir(exist_ok=True)
        path.parent.chmod(0o755)
        write_durably(path, to_json(note))
        path.chmod(0o644)


def _own_unit(host: Host, process: Process) -> Optional[str]:
    """One that was started by hand is in the unit of some login."""
    unit = process.unit if uses_systemd() else None
    described = f"{unit} {systemctl(host, 'show', '--value', '--property=ExecStart', unit)}" if unit else ""
    return unit if "patroni" in described.lower() else None


def _stop(host: Host, process: Optional[Process], unit: Optional[str]) -> None:
    if unit:
        text = _DROP_IN.format(note=places.note_path(host.options.port))
        put_unit(host, UNITS / f"{unit}.d" / "pgha-taken-over.conf", text, check_mode=False)
        systemctl(host, "disable", "--now", unit)
    elif process:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGTERM)
    _wait(
        lambda: not (process and process.runs) and _find(host) is None,
        "Patroni does not end, or something starts it again. Stop that, and run this again.",
    )


def _wait(condition: Callable[[], bool], complaint: str) -> None:
    deadline = time.monotonic() + _SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise Refusal(complaint)
        time.sleep(0.2)
