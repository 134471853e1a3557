"""The read-only queries on a member."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Optional, TypeVar

from .._codec import from_plain
from .._decisions.failover.capacity import CAPACITY
from .._decisions.lineage import Timelines, parse_history
from .._decisions.member_state import Contact, Heard, Leftovers, LogicalSlot, MemberState, Sender, Slot
from .._decisions.names import MARKER_PREFIX, REPLICATION_ROLE, marker_name, standby_name
from .._decisions.promotion_mark import MARK
from .._decisions.versions import decodes_in_recovery, synchronises_slots, unsupported
from .._steps.member import MemberError
from . import stored
from .archive_state import ARCHIVING, read_archiving
from .control import OUTGROWN
from .greeting import tls_attempts
from .listener import LISTENERS
from .session import READ_SECONDS, Session
from .subscriptions import SUBSCRIPTIONS
from .wal import ends_in_shutdown, holds_whole_record

T = TypeVar("T")

LOGICAL_SLOTS = """
    SELECT json_agg(json_build_object(
      'name', slot_name, 'database', database, 'plugin', plugin, 'two_phase', two_phase, 'active', active,
      'temporary', temporary, 'synced', more @> '{"synced": true}', 'failover', more @> '{"failover": true}',
      'invalid', more @> '{"wal_status": "lost"}' OR more @> '{"conflicting": true}'
        OR more ->> 'invalidation_reason' IS NOT NULL,
      'restart', coalesce(restart_lsn - '0/0', 0), 'confirmed', coalesce(confirmed_flush_lsn - '0/0', 0),
      'catalog_xmin', coalesce(catalog_xmin::text::int8, 0)))
    FROM pg_replication_slots s, to_jsonb(s) more WHERE slot_type = 'logical'
"""

VERIFIER = f"SELECT md5(rolpassword) FROM pg_authid WHERE rolname = '{REPLICATION_ROLE}'"
PROMOTED_BY_HAND = f"""EXISTS (
    SELECT FROM pg_get_replication_slots() WHERE starts_with(slot_name, '{MARKER_PREFIX}')
      AND pg_stat_file(concat('pg_replslot/', slot_name, '/{MARK}'), true) IS DISTINCT FROM NULL)"""

_WAL_WAITS = "'walwrite', 'walsync', 'walinitwrite', 'walinitsync'"
_WAITING = """EXISTS (
    SELECT FROM pg_stat_get_activity(NULL)
    WHERE lower(wait_event) IN ({}) AND coalesce(query_start < now() - interval '0.5 s', true))"""
_COMMITS_WAIT = _WAITING.format("'syncrep'")
_REPLIES = "(SELECT json_object_agg(pid, reply_time) FROM pg_stat_get_wal_senders())"

# The physical slots are read before the logical ones: the proof that a copy is ready rests on that order.
# A function takes at most 100 arguments, so the outer object has no room for another key.
_LOOK = f"""
WITH files AS MATERIALIZED (SELECT * FROM {stored.FILES}), state AS (SELECT pg_is_in_recovery() AS standby)
SELECT json_build_object(
  'standby', standby,
  'now', extract(epoch FROM clock_timestamp()),
  'uptime', extract(epoch FROM clock_timestamp() - pg_postmaster_start_time()),
  'system_id', (SELECT system_identifier::text FROM pg_control_system()),
  'checkpoint_timeline', (SELECT timeline_id FROM pg_control_checkpoint()),
  'segment_bytes', pg_size_bytes(current_setting('wal_segment_size')),
  'max_wal_bytes', pg_size_bytes(current_setting('max_wal_size')),
  'received', pg_last_wal_receive_lsn() - '0/0',
  'replayed', pg_last_wal_replay_lsn() - '0/0',
  'last_commit', extract(epoch FROM pg_last_xact_replay_timestamp()),
  'flushed', CASE WHEN NOT standby THEN pg_current_wal_flush_lsn() - '0/0' END,
  'reserved', CASE WHEN NOT standby THEN pg_current_wal_insert_lsn() - '0/0' END,
  'wal_file', CASE WHEN NOT standby THEN pg_walfile_name(pg_current_wal_lsn()) END,
  'paused', CASE WHEN standby THEN pg_is_wal_replay_paused() ELSE false END,
  'stored', (SELECT json_object_agg(name, setting ORDER BY seqno) FROM files WHERE starts_with(name, 'pgha.')),
  'config_error', coalesce(
    CASE WHEN current_setting('allow_alter_system', true) = 'off' THEN 'allow_alter_system is off' END, (
    SELECT concat(error, ' in ', sourcefile, ', line ', sourceline) FROM files
    WHERE (name IS NULL AND error !~ 'without restarting') OR error = 'unrecognized configuration parameter' LIMIT 1)),
  'conninfo', current_setting('primary_conninfo'),
  'slot_name', current_setting('primary_slot_name'),
  'restore_command', current_setting('restore_command'),
  'standby_list', current_setting('synchronous_standby_names'),
  'offers_tls', current_setting('ssl')::bool,
  'receiver', (
    SELECT json_build_object(
      'timeline', received_tli, 'age', extract(epoch FROM clock_timestamp() - last_msg_receipt_time))
    FROM pg_stat_wal_receiver WHERE status = 'streaming'),
  'senders', (
    SELECT json_agg(json_build_object(
      'name', application_name, 'slot', slot_name, 'caught_up', r.state = 'streaming',
      'flushed', coalesce(flush_lsn - '0/0', 0), 'replayed', coalesce(replay_lsn - '0/0', 0),
      'pid', pid::text, 'acknowledges', sync_priority > 0, 'address', host(client_addr),
      'lag_seconds', coalesce(extract(epoch FROM replay_lag), 0),
      'encrypted', EXISTS (SELECT FROM pg_stat_get_activity(r.pid) WHERE ssl)))
    FROM pg_stat_replication r LEFT JOIN pg_replication_slots ON active_pid = pid
    WHERE r.state IN ('catchup', 'streaming', 'stopping')),
  'slots', (
    SELECT json_agg(json_build_object(
      'name', slot_name, 'active', active, 'restart', restart_lsn - '0/0',
      'lost', wal_status IS NOT DISTINCT FROM 'lost', 'catalog_xmin', catalog_xmin::text::int8,
      'pins_rows', xmin IS NOT NULL OR catalog_xmin IS NOT NULL))
    FROM pg_replication_slots WHERE slot_type = 'physical' AND NOT temporary),
  'logical', ({LOGICAL_SLOTS}),
  'feedback', current_setting('hot_standby_feedback')::bool,
  'syncs_slots', coalesce(current_setting('sync_replication_slots', true)::bool, false),
  'delivery_list', coalesce(current_setting('synchronized_standby_slots', true), ''),
  'wal_is_logical', current_setting('wal_level') = 'logical',
  'spare_slots', current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_get_replication_slots()),
  'listening', array(SELECT datname {LISTENERS}),
  'heard', array(
    SELECT pg_read_file(path, 0, 1e7::int, true)
    FROM pg_ls_dir('pg_stat_tmp', true, false) name, concat('pg_stat_tmp/', name) path
    WHERE starts_with(path, '{stored.HEARD_PREFIX}') ORDER BY (pg_stat_file(path, true)).modification),
  'leftovers', pg_read_file('{stored.LEFTOVERS}', 0, 1e7::int, true),
  'subscriptions', ({SUBSCRIPTIONS}),
  'timeout', (SELECT setting FROM files WHERE name = 'wal_receiver_timeout' AND sourcefile ~ '/postgresql.auto.conf$'
    ORDER BY seqno DESC LIMIT 1),
  'verifier', ({VERIFIER}),
  'archiving', {ARCHIVING},
  'delaying', current_setting('recovery_min_apply_delay') <> '0' AND EXISTS (
    SELECT FROM pg_stat_get_activity(NULL)
    WHERE backend_type = 'startup' AND wait_event IS DISTINCT FROM 'RecoveryRetrieveRetryInterval'),
  'capacity', (
    SELECT json_object_agg(name, json_build_array(setting::int, CASE source WHEN 'command line' THEN setting ELSE
      coalesce((SELECT setting FROM files WHERE lower(files.name) = s.name ORDER BY seqno DESC LIMIT 1), boot_val) END))
    FROM pg_settings s WHERE name = ANY ('{{{",".join(CAPACITY)}}}')),
  'outgrown', {OUTGROWN},
  'reconfigured', CASE WHEN NOT standby THEN pg_conf_load_time() > interval '1 s' + (pg_stat_file(
    concat('pg_wal/', left(pg_walfile_name(pg_current_wal_lsn()), 8), '.history'), true)).modification END,
  'hasty', (SELECT reset_val NOT IN ('on', 'remote_apply') FROM pg_settings WHERE name = 'synchronous_commit'),
  'awaits_wal', EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE wait_event = 'RecoveryRetrieveRetryInterval'),
  'latest_history', CASE WHEN standby AND NOT EXISTS (SELECT FROM pg_stat_wal_receiver) THEN (
    SELECT max(left(name, 8) COLLATE "C") FROM pg_ls_dir('pg_wal') name WHERE name ~ '^[0-9A-F]{{8}}[.]history$') END,
  'configured', concat(pg_conf_load_time(), (pg_stat_file(current_setting('hba_file'), true)).modification),
  'confirmed', pg_read_file('{stored.CONFIRMED}', 0, 32, true),
  'marks', json_build_object(
    'witness', pg_stat_file('{stored.WITNESS}', true) IS DISTINCT FROM NULL, 'promoted_by_hand', {PROMOTED_BY_HAND}),
  'replies', {_REPLIES},
  'commits_wait', {_COMMITS_WAIT},
  'waiting_on_wal', EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE lower(wait_event) IN ({_WAL_WAITS}))
) FROM state
"""

# Whatever on a primary would give a pass something to do, short of WAL that moves.
_PULSE = f"""
SELECT json_build_array(md5(concat(
  pg_is_in_recovery(), pg_conf_load_time(), pg_read_binary_file('postgresql.auto.conf', 0, 1000000, true),
  (pg_stat_file(current_setting('hba_file'), true)).modification,
  array(SELECT (pid, state) FROM pg_stat_get_wal_senders()), array(SELECT subsynccommit FROM pg_subscription),
  array(SELECT (slot_name, active) FROM pg_get_replication_slots()),
  CASE WHEN {_COMMITS_WAIT} OR {_WAITING.format(_WAL_WAITS)} THEN now() END)),
  (SELECT md5(concat(array_agg(rolpassword ORDER BY oid))) FROM pg_authid WHERE starts_with(rolname, 'pgha_')),
  {_REPLIES})
"""


class MemberReader:
    """Lives as long as one session, and so as long as one start of the server at most."""

    def __init__(self, name: str, session: Session, identify_timeline: Callable[[], int]) -> None:
        self._name = name
        self._session = session
        self._identify_timeline = identify_timeline
        self._timelines: Timelines = ()
        self._identified_at: Optional[int] = None
        self._passwords = ""
        self._replies: dict[str, tuple[Optional[str], float]] = {}  # By sender: its last, and when that was seen.
        self._prepared: set[str] = set()

    def look(self) -> MemberState:
        if complaint := unsupported(self._session.connection.server_version, any_minor=True):
            return MemberState(Contact.DOWN, f"it {complaint.rstrip('.')}")
        asked, row = time.monotonic(), self._execute("look", _LOOK)
        self._note_replies(row["replies"])
        files = row["stored"] or {}
        slots = tuple(Slot(**slot) for slot in row["slots"] or ())
        markers = {slot.name for slot in slots if slot.name.startswith(MARKER_PREFIX)}
        member = MemberState(
            system_id=row["system_id"],
            standby=row["standby"],
            now=row["now"],
            uptime=row["uptime"],
            confirmed_age=_confirmed_age(row),
            timelines=(timelines := self._read_timelines(row)),
            archive=read_archiving(row, timelines),
            lsn=row["flushed"] or max(row["received"] or 0, row["replayed"] or 0),
            replayed=row["flushed"] or row["replayed"] or 0,
            reserved=row["reserved"] or 0,
            last_commit=row["last_commit"],
            marked=marker_name(self._name) in markers,
            admitted_by=_number(files.get(stored.ADMITTED_BY), 0),
            foreign_marker=min(markers - {marker_name(self._name)}, default=None),
            promoted_by_hand=row["marks"]["promoted_by_hand"],
            config_error=row["config_error"],
            restore_suspended=row["restore_command"].startswith(stored.SUSPENDED),
            replay_paused=row["paused"],
            delaying=row["delaying"],
            verifier=row["verifier"] or "",
            password_staged_for=files.get(stored.STAGED_FOR, ""),
            replaced_slot=files.get(stored.REPLACED_SLOT),
            standby_list=row["standby_list"],
            reconfigured=bool(row["reconfigured"]),
            configured=row["configured"],
            hasty=row["hasty"],
            offers_tls=row["offers_tls"],
            senders=tuple(self._sender(asked, **sender) for sender in row["senders"] or ()),
            slots=slots,
            waiting_on_wal=row["waiting_on_wal"],
            commits_wait=row["commits_wait"],
            max_wal_bytes=row["max_wal_bytes"],
            capacity={name: running for name, (running, _on_disk) in row["capacity"].items()},
            capacity_on_disk={name: _number(on_disk, running) for name, (running, on_disk) in row["capacity"].items()},
            outgrown=tuple(row["outgrown"]),
            native=synchronises_slots(self._session.connection.server_version),
            logical=tuple(LogicalSlot(**slot) for slot in row["logical"] or ()),
            feedback=row["feedback"],
            syncs_slots=row["syncs_slots"],
            delivery_list=row["delivery_list"],
            decodes_in_recovery=decodes_in_recovery(self._session.connection.server_version),
            wal_is_logical=row["wal_is_logical"],
            spare_slots=row["spare_slots"],
            listening=tuple(row["listening"]),
            heard={
                name: each for text in row["heard"] for name, each in (_whole(dict[str, Heard], text) or {}).items()
            },
            leftovers=_whole(Leftovers, row["leftovers"]),
            subscriptions=row["subscriptions"] or {},
            has_standby_timeout=row["timeout"] == stored.standby_timeout(files) != stored.own_timeout(files),
        )
        if member.standby:
            member = self._with_receiver(member, row, files)
        member = _with_stored(member, files)
        if row["marks"]["witness"]:
            return replace(
                member, witness=True, standby=False, system_id=member.record.system_id if member.record else ""
            )
        return member

    def pulse(self, seconds: float) -> str:
        digest, passwords, replies = self._execute("pulse", _PULSE, seconds)
        self._note_replies(replies)
        before, self._passwords = self._passwords, passwords
        if before not in ("", passwords):
            self._session.close()  # The next look finds out whether this run's password still holds.
        return f"{digest} {passwords}"

    def _note_replies(self, replies: Optional[dict[str, Optional[str]]]) -> None:
        """Each has a time by the standby's clock, which can only be compared with the one before."""
        known, now = self._replies, time.monotonic()
        self._replies = {
            pid: known[pid] if pid in known and known[pid][0] == reply else (reply, now)
            for pid, reply in (replies or {}).items()
        }

    def _sender(self, asked: float, pid: str, **fields: Any) -> Sender:
        _reply, since = self._replies.get(pid, (None, asked))
        return Sender(**fields, silence=max(0, asked - since))

    def _execute(self, name: str, query: str, seconds: float = READ_SECONDS) -> Any:
        """Planning is most of what these cost the server."""
        prepare = "" if name in self._prepared else f"PREPARE {name} AS {query}; "
        try:
            value = self._session.value(f"{prepare}EXECUTE {name}", seconds=seconds)
        except MemberError:
            self._session.close()  # It may or may not be prepared.
            raise
        self._prepared.add(name)
        return value

    def _with_receiver(self, member: MemberState, row: dict[str, Any], files: dict[str, str]) -> MemberState:
        receiver, segment_bytes = row["receiver"], row["segment_bytes"]
        # While it streams, the address that it has is right, whatever this controller's name server says.
        valid = files if receiver else {**files, stored.ADDRESSES: stored.still_valid_addresses(files)}
        upstream, own_login = stored.read_conninfo(row["conninfo"], self._name, valid)
        bound_to, bound_at = stored.load_binding(files)
        login = stored.stream_login(files)
        return replace(
            member,
            upstream=upstream,
            wired=own_login and row["slot_name"] == standby_name(self._name),
            may_bind=stored.may_bind(login),
            needs_tls=all(tls_attempts(login)),
            aims_at=int(row["latest_history"] or "0", 16),
            bound_to=bound_to,
            bound_age=abs(member.now - bound_at),
            message_age=receiver["age"] if receiver else None,
            # An attempt that failed leaves the start of a segment here.
            streamed_since_boot=bool((row["received"] or 0) % segment_bytes),
            jammed=row["awaits_wal"] and holds_whole_record(self._session, member.replayed, member.lsn, segment_bytes),
            saw_clean_shutdown=not receiver and ends_in_shutdown(self._session, member.lsn, segment_bytes),
        )

    def _read_timelines(self, row: dict[str, Any]) -> Timelines:
        known = self._timelines[-1].number if self._timelines else None
        if row["wal_file"]:
            timeline = int(row["wal_file"][:8], 16)
        elif known and (row["replayed"] == self._identified_at or (row["receiver"] or {}).get("timeline") == known):
            timeline = known
        elif (row["receiver"] or {}).get("timeline") == row["checkpoint_timeline"]:
            timeline = row["checkpoint_timeline"]  # Replay is between the two, and this saves a connection.
        else:
            timeline = self._identify_timeline()
            self._identified_at = row["replayed"]
        if timeline != known:
            history = self._session.value(
                "SELECT pg_read_file(%s, 0, 1e7::int, true)", f"pg_wal/{timeline:08X}.history"
            )
            self._timelines = parse_history(timeline, history or "")
        return self._timelines


def _with_stored(member: MemberState, files: dict[str, str]) -> MemberState:
    try:
        member = replace(member, note=stored.unless_damaged(stored.load_note, files.get(stored.SLOT_NOTE)))
        promise, promised_at = stored.unless_damaged(stored.load_promise, files.get(stored.PROMISE))
        member = replace(member, promise=promise, promise_age=member.now - promised_at)
        record = stored.load_record(files.get(stored.RECORD))
        stored.load_promise(files.get(stored.PROMISE))
    except stored.Damaged as damage:
        return replace(member, damage=str(damage))
    except stored.UnreadableRecord as complaint:
        return replace(member, incompatible=str(complaint))
    return replace(member, record=record)


def _whole(kind: type[T], text: Optional[str]) -> Optional[T]:
    """A file in pg_stat_tmp may be half written, or damaged by a power cut."""
    try:
        return from_plain(kind, json.loads(text or ""))
    except (TypeError, ValueError):
        return None


def _number(text: Optional[str], otherwise: int) -> int:
    return int(text) if text and text.isascii() and text.isdigit() else otherwise


def _confirmed_age(row: dict[str, Any]) -> float:
    """A power cut can lose the file, so a start counts too. One that is not whole is being written right now."""
    text = row["confirmed"]
    if text is not None and not text.endswith("\n"):
        return 0
    return float(max(0, min(row["uptime"], row["now"] - float(text or 0))))
