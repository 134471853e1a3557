"""What setup owns on a member, and what of it has gone. Owned is stored: a change to it needs a new format."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Optional

from ..failover.capacity import CAPACITY
from ..promotion_mark import END_COMMAND, with_the_mark

# ALTER SYSTEM would take "a, b" for one name in these.
_QUOTED_LISTS = re.compile(
    r"(shared|session|local)_preload_libraries|search_path|temp_tablespaces|unix_socket_directories"
)
# Those that setup may have set by itself, when it built the member or found them short.
_OURS = re.compile(
    r"port|listen_addresses|unix_socket_directories|hot_standby|recovery_target_timeline|max_(wal_senders|replication_slots)"
    r"|recovery_end_command|wal_(level|keep_size|log_hints|retrieve_retry_interval)|pgha\.(conninfo|before|addresses)"
)


@dataclass(frozen=True)
class Owned:
    """It is kept outside postgresql.auto.conf, which ALTER SYSTEM RESET ALL empties."""

    settings: dict[str, str] = field(default_factory=dict)
    hba: str = ""  # Its block in pg_hba.conf.
    format: int = 1


def list_items(name: str, value: str) -> list[str]:
    return [part.strip().strip('"') for part in value.split(",")] if _QUOTED_LISTS.fullmatch(name) else [value]


def owned_settings(auto_conf: Mapping[str, str], chosen: Collection[str]) -> dict[str, str]:
    """`chosen` are the names in pgha_settings."""
    return {name: value for name, value in auto_conf.items() if name in chosen or _OURS.fullmatch(name)}


def to_put_back(
    owned: Owned,
    auto_conf: Mapping[str, str],
    other_files: Mapping[str, str],
    timeout_ms: Optional[int],
    wanted_ms: str,
) -> dict[str, str]:
    """What was reset, and what a failover rests on. Any other value that someone has chosen stays.

    `timeout_ms` is a standby's wal_receiver_timeout, and None for a primary.
    """
    in_files = {**other_files, **auto_conf}
    reset = {
        name: value for name, value in owned.settings.items() if name not in auto_conf and in_files.get(name) != value
    }
    reset.pop("wal_receiver_timeout", None)
    if timeout_ms is not None and wanted_ms not in (str(timeout_ms), in_files.get("wal_receiver_timeout")):
        reset["wal_receiver_timeout"] = wanted_ms
    if END_COMMAND in owned.settings:
        command = with_the_mark({**owned.settings, **auto_conf}[END_COMMAND], other_files.get(END_COMMAND, ""))
        if command != auto_conf.get(END_COMMAND):
            reset[END_COMMAND] = command
    return reset


def overridden(owned: Owned, auto_conf: Mapping[str, str]) -> list[str]:
    """Passes and playbooks raise some settings themselves."""
    exempt = (*CAPACITY, "max_replication_slots", "wal_level", "wal_receiver_timeout", "restore_command", END_COMMAND)
    return [
        name for name, value in owned.settings.items() if auto_conf.get(name, value) != value and name not in exempt
    ]
