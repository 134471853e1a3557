"""Copying logical slots to a standby that is stopped. A server reads its slots only when it starts."""

from __future__ import annotations

import contextlib
import struct
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Optional

from ..._decisions.logical.copies import is_protected, seed_name, shadow_name
from ..._decisions.member_state import LogicalSlot, parse_lsn
from ..._decisions.names import standby_name
from ..._decisions.segments import SEGMENT, segment_number
from ..._decisions.shard import Endpoint, Refusal
from ..._decisions.versions import decodes_in_recovery
from ..._postgres import stored
from ..._postgres.look import LOGICAL_SLOTS
from ..._postgres.session import Session
from .. import access, auto_conf
from ..files import make_like_parent, remove, write_bytes_durably
from ..host import Host
from ..repair import source
from ..repair.data_files import STAGING, contents
from ..setup.restart import check_peers

# pg_replslot/NAME/state: a header of magic, checksum, version and length, then ReplicationSlotPersistentData.
_STATE_BYTES, _CHECKSUMMED_FROM, _NAME, _RESTART_LSN, _SYNC_FLAGS = 200, 8, slice(16, 80), 96, slice(193, 195)
_CONFIRMED_LSN = 112
_READ_SECONDS = 120
_ROUNDS = 10
_CATCH_UP_SECONDS = 600


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _bit in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def confirmed_in(state: bytes) -> int:
    return int(struct.unpack_from("=Q", state, _CONFIRMED_LSN)[0]) if len(state) == _STATE_BYTES else 0


def renamed(state: bytes, name: str) -> bytes:
    """Also not marked as synchronised, or PostgreSQL would drop it for being unknown to the primary."""
    if len(state) != _STATE_BYTES or struct.unpack_from("=I", state, 4)[0] != crc32c(state[_CHECKSUMMED_FROM:]):
        raise Refusal("A slot's state file is not as PostgreSQL 15 to 18 write it on a 64-bit machine.")
    changed = bytearray(state)
    changed[_NAME], changed[_SYNC_FLAGS] = name.encode().ljust(64, b"\0"), b"\0\0"
    struct.pack_into("=I", changed, 4, crc32c(bytes(changed[_CHECKSUMMED_FROM:])))
    return bytes(changed)


def seed_all(host: Host, tls: Mapping[str, str], primary: Endpoint, excluded: Iterable[str]) -> None:
    """For a member that has just been rewound or cloned, and has not started."""
    with contextlib.closing(access.connect(host, tls, primary)) as session:
        _Seeder(host, session, excluded, None).install()


def seed_with_restart(
    host: Host, tls: Mapping[str, str], primary: Endpoint, names: Collection[str], peers: Iterable[Endpoint]
) -> None:
    if host.runs_as_primary() or host.port() != host.options.port:
        raise Refusal(f"No standby runs in {host.data_dir} with port {host.options.port}.")
    with host.locked(), contextlib.closing(access.connect(host, tls, primary)) as session:
        seeder = _Seeder(host, session, (), names)
        seeder.fetch_wal(min((slot.restart for slot in seeder.slots), default=0))
        check_peers(host, peers)
        host.stop()
        try:
            seeder.install()
        finally:
            host.start()
        # It acknowledges again only once it has caught up, and the next member is about to go down.
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        query = "SELECT FROM pg_stat_replication WHERE application_name = %s AND state = 'streaming'"
        host.wait_for_stream()
        upstream, _wired = stored.read_conninfo(auto_conf.read(host.data_dir).get("primary_conninfo", ""), "", {})
        while upstream == primary and not session.rows(query, standby_name(host.name)) and time.monotonic() < deadline:
            time.sleep(0.05)


class _Seeder:
    def __init__(self, host: Host, session: Session, excluded: Iterable[str], only: Optional[Collection[str]]) -> None:
        self._host, self._session = host, session
        self._decodes = decodes_in_recovery(session.connection.server_version)
        self._wal_dir = host.data_dir / "pg_wal"
        self._segment_bytes = int(host.control_data()["Bytes per WAL segment"])
        wanted = None if only is None else {*only, *map(shadow_name, only)}
        slots = [LogicalSlot(**slot) for slot in session.value(LOGICAL_SLOTS) or ()]
        at_a_fork = {shadow_name(slot.name) for slot in slots}
        self.slots = [
            slot
            for slot in slots
            if slot.name not in at_a_fork
            if is_protected(slot, excluded) and not slot.invalid and (wanted is None or slot.name in wanted)
        ]

    def install(self) -> None:
        if not self.slots:
            return
        states = self._fetch_states_and_snapshots()
        self.fetch_wal(min(struct.unpack_from("=Q", state, _RESTART_LSN)[0] for state in states.values()))
        for name in contents(self._wal_dir / STAGING):
            # The primary has seen to its archiving.
            write_bytes_durably(self._wal_dir / "archive_status" / f"{name}.done", b"")
            (self._wal_dir / STAGING / name).rename(self._wal_dir / name)
        remove(self._wal_dir / STAGING)
        self._make_room(len(states))
        for name, state in states.items():
            # The server deletes a directory with this ending, so a copy is there whole or not at all.
            directory = self._host.data_dir / "pg_replslot" / name
            draft = make_like_parent(directory.with_name(f"{name}.tmp"))
            write_bytes_durably(draft / "state", renamed(state, name))
            remove(directory)
            draft.rename(directory)

    def fetch_wal(self, oldest: int) -> None:
        """What the copies must read, and the member has already recycled or never had."""
        first = oldest // self._segment_bytes
        last = parse_lsn(self._host.control_data()["Latest checkpoint's REDO location"]) // self._segment_bytes
        staging, present = self._wal_dir / STAGING, {*contents(self._wal_dir), *contents(self._wal_dir / STAGING)}
        missing = [
            name
            for name in self._list("pg_wal")
            if SEGMENT.fullmatch(name)
            and name not in present
            and oldest
            and first <= segment_number(name, self._segment_bytes) < last
        ]
        if shortage := source.lacking_room([(self._wal_dir, len(missing) * self._segment_bytes)]):
            raise Refusal(f"{shortage}, for the WAL that the logical slots still hold.")
        for name in missing:
            self._download(f"pg_wal/{name}", make_like_parent(staging) / name)

    def _fetch_states_and_snapshots(self) -> dict[str, bytes]:
        """Without the snapshots rows are skipped, and without the mappings columns come out wrong."""
        fetched: set[str] = set()
        for _round in range(_ROUNDS):
            states = self._read_states()
            for directory in ("pg_logical/snapshots", "pg_logical/mappings"):
                for name in self._list(directory):
                    if not name.endswith(".tmp") and name not in fetched:
                        self._download(f"{directory}/{name}", self._host.data_dir / directory / name)
                        fetched |= {name} if name.endswith(".snap") else set()  # Mappings can still grow.
            # If a slot has moved on meanwhile, a checkpoint may have removed files that its earlier state needs.
            restarts = [[state[_RESTART_LSN:][:8] for state in each.values()] for each in (states, self._read_states())]
            if restarts[0] == restarts[1]:
                return states
        raise Refusal("The logical slots kept moving while they were being copied. Run this again.")

    def _read_states(self) -> dict[str, bytes]:
        states = {seed_name(slot, self._decodes): self._read(f"pg_replslot/{slot.name}/state") for slot in self.slots}
        if None in states.values():
            raise Refusal("A logical slot was dropped while it was being copied. Run this again.")
        return {name: state for name, state in states.items() if state}

    def _make_room(self, count: int) -> None:
        """The server does not start with more slots than its limit, or with a logical one below wal_level logical."""
        # Each copy needs a second place, for its twin at a fork or its synchronised one; the peers' come later.
        needed = len(contents(self._host.data_dir / "pg_replslot")) + 2 * count
        needed = max(needed, int(self._session.value("SELECT count(*) FROM pg_replication_slots")) + count + 1)
        settings = {} if self._host.setting("wal_level") == "logical" else {"wal_level": "logical"}
        if int(self._host.setting("max_replication_slots")) < needed:
            settings["max_replication_slots"] = str(needed)
        auto_conf.update(self._host.data_dir, {**settings, "hot_standby_feedback": "on"})

    def _list(self, directory: str) -> list[str]:
        return [name for (name,) in self._session.rows("SELECT pg_ls_dir(%s, true, false)", directory)]

    def _read(self, path: str) -> Optional[bytes]:
        query = "SELECT pg_read_binary_file(%s, 0, (pg_stat_file(%s, true)).size, true)"
        content = self._session.value(query, path, path, seconds=_READ_SECONDS)
        return None if content is None else bytes(content)

    def _download(self, path: str, target: Path) -> None:
        if (content := self._read(path)) is not None:
            write_bytes_durably(target, content)
