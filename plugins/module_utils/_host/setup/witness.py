"""Building a witness: a small server of its own, which keeps a promise and a record."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..._decisions.record import Ballot
from ..._decisions.shard import Refusal
from ..._postgres import stored
from .. import auto_conf
from ..files import write_durably
from ..host import Host
from ..repair import checks, data_files
from ..repair.progress import Progress, Stage, write_progress
from . import build

_SMALL = {"shared_buffers": "8MB", "max_connections": "50", "min_wal_size": "2MB", "max_wal_size": "16MB"}


def create(host: Host, settings: Mapping[str, str]) -> None:
    with host.locked():
        if not build.is_empty(host):
            raise Refusal(f"{host.data_dir} is not empty.")
        _build(host, settings)


def rebuild(host: Host, system_id: str, ballot: Ballot, settings: Mapping[str, str]) -> dict[str, str]:
    """It has no data to keep as evidence."""
    checks.stop_and_take_over(host, system_id, ballot)
    _build(host, settings)
    return {"summary": "Built afresh."}


def _build(host: Host, settings: Mapping[str, str]) -> None:
    progress, staging = build.begin_staging(host, Progress()), host.data_dir / data_files.STAGING
    write_durably(host.data_dir / stored.WITNESS, "")
    data_files.discard(host.data_dir, {}, 0)
    for name in (auto_conf.NAME, stored.OWNED):
        (host.data_dir / name).unlink(missing_ok=True)
    build.run_initdb(host, ["--wal-segsize=1"])
    if (host.layout.config_dir / "postgresql.conf").exists():
        data_files.drop_foreign_files(staging)
    build.move_into_place(host, write_progress(host, replace(progress, stage=Stage.INSTALLING)))
    build.start_first_time(host, {**_SMALL, **build.own_settings(host), **settings})
