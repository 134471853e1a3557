"""Filling an empty data directory, by initdb or by a clone, so that a half-built one can never start."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Optional

from .._decisions.rules import UNMEETABLE_LIST
from .._decisions.shard import Endpoint, Refusal, standby_name
from .._postgres import stored
from . import access, auto_conf
from .host import Host, sync_directory, write_durably
from .layout import find_layout
from .restart import wait_for_stream

STAGING = "pgha.staging"
_READY = "pgha.ready"
_SOCKET_DIR = "/var/run/postgresql"
_PLAIN_HBA = "local all all peer\n"
# A standby does not start with less of these than its primary has.
_CAPACITY = {
    "max_connections": "max_connections setting",
    "max_worker_processes": "max_worker_processes setting",
    "max_wal_senders": "max_wal_senders setting",
    "max_prepared_transactions": "max_prepared_xacts setting",
    "max_locks_per_transaction": "max_locks_per_xact setting",
}


def is_empty(data_dir: Path) -> bool:
    """What an interrupted build left counts as nothing."""
    if (data_dir / STAGING / _READY).exists():
        return True
    return not data_dir.exists() or set(os.listdir(data_dir)) <= {"lost+found", STAGING}


def initialise(host: Host, initdb_options: Sequence[str], settings: Mapping[str, str], synchronous: bool) -> None:
    with host.locked():
        if staging := _begin(host):
            defaults = ("--auth-local=peer", "--auth-host=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8")
            host.run("initdb", "-D", staging, "--data-checksums", *defaults, *initdb_options)
            # Logical, because it takes a restart to get there later.
            first = {"wal_level": "logical", "synchronous_standby_names": UNMEETABLE_LIST if synchronous else ""}
            auto_conf.update(staging, {**first, **_own_settings(host), **settings})
        _install_and_start(host)


def clone(host: Host, primary: Endpoint, tls: Mapping[str, str], settings: Mapping[str, str]) -> None:
    with host.locked():
        access.identify(host, tls, primary)
        if staging := _begin(host):
            source, slot = access.conninfo_for_tools(host, tls, primary), standby_name(host.name)
            host.run("pg_receivewal", "-d", source, "--no-password", "--create-slot", "--if-not-exists", "--slot", slot)
            host.run("pg_basebackup", "-d", source, "--no-password", "-D", staging, "--slot", slot, "--checkpoint=fast")
            if host.layout.config_dir == host.data_dir and not (staging / "postgresql.conf").exists():
                write_durably(staging / "postgresql.conf", "")
                write_durably(staging / "pg_hba.conf", _PLAIN_HBA)
                write_durably(staging / "pg_ident.conf", "")
            control = host.control_data(staging)
            inherited = {name: control[label] for name, label in _CAPACITY.items()}
            inherited["wal_level"] = control["wal_level setting"]
            auto_conf.update(staging, {**inherited, **_own_settings(host), **settings})
            make_standby(host, staging, primary, tls)
        _install_and_start(host)
    wait_for_stream(host)


def make_standby(host: Host, data_dir: Path, primary: Endpoint, tls: Mapping[str, str]) -> None:
    """It starts with no promise and no record, and counts once a pass has admitted it."""
    base = access.base_conninfo(host, tls)
    copied = auto_conf.read(data_dir)
    settings: dict[str, Optional[str]] = {name: None for name in copied if name.startswith("pgha.")}
    settings[stored.CONNINFO] = base
    settings["primary_conninfo"] = stored.conninfo_to(primary, host.name, base)
    settings["primary_slot_name"] = standby_name(host.name)
    settings["synchronous_standby_names"] = UNMEETABLE_LIST
    auto_conf.update(data_dir, settings)
    write_durably(data_dir / "standby.signal", "")


def _own_settings(host: Host) -> dict[str, str]:
    address = host.options.address
    loopback = address in ("localhost", "::1") or address.startswith("127.")
    settings = {"port": str(host.options.port), "listen_addresses": address if loopback else "*"}
    if os.path.isdir(_SOCKET_DIR) and not os.access(_SOCKET_DIR, os.W_OK, effective_ids=True):
        settings["unix_socket_directories"] = "/tmp"
    return settings


def _begin(host: Host) -> Optional[Path]:
    """A fresh place to build in, or None if an interrupted run got as far as a whole copy."""
    if not is_empty(host.data_dir):
        raise Refusal(f"{host.data_dir} is not empty.")
    host.make_directory(host.data_dir)
    staging = host.data_dir / STAGING
    if (staging / _READY).exists():
        return None
    if staging.exists():
        shutil.rmtree(staging)
    return staging


def _install_and_start(host: Host) -> None:
    staging = host.data_dir / STAGING
    write_durably(staging / _READY, "")
    # The server refuses a directory that has no PG_VERSION, so that comes last.
    for name in sorted(set(os.listdir(staging)) - {_READY}, key=lambda name: name == "PG_VERSION"):
        sync_directory(host.data_dir)
        (staging / name).rename(host.data_dir / name)
    if host.layout.debian_cluster and host.layout.config_dir == host.data_dir:
        place = ("--datadir", host.data_dir, "--port", host.options.port, "--user", host.owner.pw_name)
        host.run("pg_createcluster", *place, *host.layout.debian_cluster, root=True)
        host.layout = find_layout(host.options)
    if not host.running():
        host.start()
    shutil.rmtree(staging)
