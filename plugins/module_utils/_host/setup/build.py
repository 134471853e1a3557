"""Putting new data in place. It is built in staging, so a member that is half built can never start."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Optional

from ..._decisions.names import standby_name
from ..._decisions.record import Ballot
from ..._decisions.rules import UNMEETABLE_LIST
from ..._decisions.shard import Endpoint, Refusal
from ..._postgres import stored
from .. import access, auto_conf
from ..files import has_group_access, let_group_read, remove, write_durably
from ..host import Host
from ..layout import find_layout
from ..repair import configuration, data_files
from ..repair.data_files import STAGING
from ..repair.progress import Progress, Stage, read_progress, write_progress

_SOCKET_DIR = "/var/run/postgresql"


def is_empty(host: Host) -> bool:
    """What a first build left, when it was interrupted, counts as nothing."""
    progress = read_progress(host)
    if progress.stage is None:
        return not data_files.contents(host.data_dir)
    if progress.ballot or host.running():
        return False
    return progress.stage is Stage.INSTALLING or not data_files.holds_data(host.data_dir)


def initialise(host: Host, initdb_options: Sequence[str], settings: Mapping[str, str], synchronous: bool) -> None:
    with host.locked():
        if not is_empty(host):
            raise Refusal(f"{host.data_dir} is not empty.")
        progress = read_progress(host)
        if progress.stage is not Stage.INSTALLING:
            progress, staging = begin_staging(host, Progress()), host.data_dir / STAGING
            run_initdb(host, initdb_options)
            if has_group_access(staging):
                let_group_read(host.data_dir)
            # Ready for logical slots and their copies, because it takes a restart to get there later.
            first = {
                "wal_level": "logical",
                "max_replication_slots": "64",
                "synchronous_standby_names": UNMEETABLE_LIST if synchronous else "",
            }
            auto_conf.update(staging, {**first, **own_settings(host), **settings})
            host.run("postgres", "-C", "port", "-D", staging)  # Fails on a setting that would keep it from starting.
            progress = write_progress(host, replace(progress, stage=Stage.INSTALLING))
        move_into_place(host, progress)
        start_first_time(host, settings)


def run_initdb(host: Host, options: Sequence[str]) -> None:
    defaults = ("--auth-local=peer", "--auth-host=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8")
    host.run_long("initdb", "-D", host.data_dir / STAGING, "--data-checksums", *defaults, *options)


def start_first_time(host: Host, settings: Mapping[str, str]) -> None:
    """Only a running member can be adopted. Until it runs it counts as unfinished, and takes corrected settings."""
    auto_conf.update(host.data_dir, settings)
    if host.layout.service and not host.layout.debian_cluster:
        host.run("systemctl", "enable", host.layout.service, root=True)
    host.start()
    write_progress(host, Progress())


def begin_staging(host: Host, progress: Progress) -> Progress:
    """Its progress file must say that what is staged is worth nothing, or nothing may be staged."""
    progress = write_progress(host, replace(progress, stage=Stage.CLONING))
    for home in (host.data_dir, *map(Path, progress.areas.values())):
        host.make_directory(home)
        remove(home / STAGING)
        if (home / "lost+found").is_dir():
            # Or it could never be a source: pg_basebackup stops at what it cannot read.
            host.make_directory(home / "lost+found")
    return progress


def hides_from_peers(listen_addresses: str, address: str) -> bool:
    return listen_addresses in ("", "localhost", "127.0.0.1") and not is_loopback(address)


def is_loopback(address: str) -> bool:
    return address in ("localhost", "::1") or address.startswith("127.")


def own_settings(host: Host) -> dict[str, str]:
    address = host.options.address
    settings = {"port": str(host.options.port), "listen_addresses": address if is_loopback(address) else "*"}
    if os.path.isdir(_SOCKET_DIR) and not os.access(_SOCKET_DIR, os.W_OK, effective_ids=True):
        settings["unix_socket_directories"] = "/tmp"
    return settings


def make_standby(host: Host, primary: Endpoint, tls: Mapping[str, str], ballot: Optional[Ballot]) -> None:
    """It starts with no record, and counts once a pass has admitted it. Its promise keeps earlier runs off."""
    base, present = access.base_conninfo(host, tls), auto_conf.read(host.data_dir)
    settings: dict[str, Optional[str]] = {
        name: None
        for name in present
        if name.startswith(("pgha.", "recovery_target")) and name not in (stored.BEFORE, stored.ADDRESSES)
    }
    settings[stored.CONNINFO] = base
    settings[stored.PROMISE] = stored.dump_promise(ballot, time.time()) if ballot else None
    settings["primary_conninfo"] = stored.conninfo_to(
        primary, host.name, {stored.CONNINFO: base, stored.ADDRESSES: stored.still_valid_addresses(present)}
    )
    settings["primary_slot_name"] = standby_name(host.name)
    settings["recovery_target_timeline"] = "latest"
    settings["synchronous_standby_names"] = UNMEETABLE_LIST
    if present.get("restore_command", "").startswith(stored.SUSPENDED):
        settings["restore_command"] = stored.resume_restore(present["restore_command"])
    auto_conf.update(host.data_dir, settings)
    write_durably(host.data_dir / "standby.signal", "")


def install(host: Host, progress: Progress) -> None:
    if progress.stage is Stage.INSTALLING:
        move_into_place(host, progress)
        write_progress(host, replace(progress, stage=None, areas={}))


def move_into_place(host: Host, progress: Progress) -> None:
    data_files.move_in(host.data_dir, progress.areas)
    if host.layout.debian_cluster and host.layout.config_dir == host.data_dir:
        place = ("--datadir", host.data_dir, "--port", host.options.port, "--user", host.owner.pw_name)
        # Debian's defaults would replace some of a clone's settings, and its first include_dir.
        as_it_is = ["--createclusterconf=/dev/null"] * (host.data_dir / "standby.signal").exists()
        host.run("pg_createcluster", *place, *as_it_is, *host.layout.debian_cluster, root=True)
        host.layout = find_layout(host.options)
    if host.layout.debian_cluster:
        configuration.move_included(host.data_dir, host.layout.config_dir)
