"""A member's logical slots, over psycopg2. Most work on a slot needs a session in the slot's own database."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Optional

from .._decisions.logical.copies import copy_on, shadow_name
from .._decisions.member_state import Contact, Leftovers, LogicalSlot, MemberState, SlotNote
from .._decisions.record import Ballot, CarriedSlot, SlotState
from .._steps.member import MemberError
from . import stored
from .driver import sql
from .listener import LISTEN, LISTENERS
from .promise import PromiseLock
from .session import WRITE_SECONDS, Session

# Decoding that takes longer goes on in the server without us, and a later pass finds it done.
_DECODE_SECONDS = 1.0
_START_SECONDS = 0.005

_END_USER = "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = %s AND active"
_IN_USE = "SELECT FROM pg_replication_slots WHERE slot_name = %s AND active"
_HOLD_NAME = """
    SELECT pg_create_physical_replication_slot(%s)
    WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = %s)
"""
# It holds a snapshot while it waits for WAL, so it must not be able to hold replay up for ever.
_CREATE = "SET statement_timeout = '1min'; SELECT pg_create_logical_replication_slot(%s, %s, false, %s)"
_DROP = """
    SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
    WHERE slot_name = %s AND (slot_type = 'logical' OR restart_lsn IS NULL)
"""

# Twice: the first advance moves the position, and only the second the catalog horizon.
_ADVANCE = """
    SELECT pg_replication_slot_advance(slot_name, goal), pg_replication_slot_advance(slot_name, goal)
    FROM pg_replication_slots, greatest(confirmed_flush_lsn, least('0/0'::pg_lsn + %s, CASE
        WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END)) AS goal
    WHERE slot_name = %s AND slot_type = 'logical' AND NOT active
"""


# In the server, so that a consumer that reconnects at once cannot keep the slot from being advanced.
_TAKE_AND_ADVANCE = """
BEGIN
    FOR attempt IN 1..1000 LOOP
        BEGIN
            PERFORM pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = {name} AND active;
            PERFORM pg_replication_slot_advance(slot_name, '0/0'::pg_lsn + {goal}) FROM pg_replication_slots
            WHERE slot_name = {name} AND confirmed_flush_lsn < '0/0'::pg_lsn + {goal};
            RETURN;
        EXCEPTION WHEN object_in_use THEN
            PERFORM pg_sleep(0.001);
        END;
    END LOOP;
END
"""
_TAKEN = """
    SELECT FROM pg_replication_slots
    WHERE slot_name = %s AND (active_pid = %s OR confirmed_flush_lsn >= '0/0'::pg_lsn + %s)
"""

# In the server, so that the name is free for no longer than one call. Whatever takes it meanwhile is dropped again.
_SERVE = """
DECLARE
    shadow name := {shadow};
    wanted name := {name};
BEGIN
    PERFORM pg_replication_slot_advance(shadow, '0/0'::pg_lsn + {goal}) FROM pg_replication_slots
    WHERE slot_name = shadow AND confirmed_flush_lsn < '0/0'::pg_lsn + {goal};
    FOR attempt IN 1..100 LOOP
        BEGIN
            PERFORM pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = wanted AND active;
            PERFORM pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = wanted;
            PERFORM pg_copy_logical_replication_slot(shadow, wanted);
            RETURN;
        EXCEPTION WHEN duplicate_object OR object_in_use THEN
            PERFORM pg_sleep(0.001);
        WHEN OTHERS THEN
            PERFORM pg_create_physical_replication_slot(wanted)
            WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = wanted);
            RAISE;
        END;
    END LOOP;
    RAISE 'the name % stays in use', wanted;
END
"""


class PostgresLogicalSlots:
    def __init__(self, name: str, lock: PromiseLock, connect_to: Callable[..., Session]) -> None:
        self._name = name
        self._lock = lock
        self._connect_to = connect_to

    def turn_on(self, native: bool) -> None:
        session = self._lock.session()
        for setting in ("hot_standby_feedback", "sync_replication_slots")[: 1 + native]:
            session.alter_system(setting, "on")
        session.reload()

    def set_feedback(self, on: bool) -> None:
        session = self._lock.session()
        session.alter_system("hot_standby_feedback", "on" if on else "off")
        session.reload()

    def nudge(self) -> None:
        self._lock.session().rows(
            "SELECT CASE WHEN pg_is_in_recovery() THEN pg_reload_conf()::text ELSE pg_log_standby_snapshot()::text END"
        )

    def mark_for_failover(self, slot: LogicalSlot, marked: bool, interrupt: bool) -> bool:
        with contextlib.closing(self._connect_to(slot.database, replication="database")) as sender:
            if interrupt:
                _free(self._lock.session(), slot.name)
            elif self._lock.session().rows(_IN_USE, slot.name):
                return False
            command = sql.SQL("ALTER_REPLICATION_SLOT {} (FAILOVER {})").format(
                sql.Identifier(slot.name), sql.Literal(marked)
            )
            sender.rows(command, seconds=WRITE_SECONDS)
        return True

    def create(self, copies: Iterable[LogicalSlot]) -> None:
        for copy in copies:
            with contextlib.closing(self._connect_to(copy.database)) as session:
                _decode(session, _CREATE, copy.name, copy.plugin, copy.two_phase, seconds=_START_SECONDS)

    def advance(self, goals: Mapping[LogicalSlot, int], seconds: float) -> set[str]:
        deadline, broken = time.monotonic() + seconds, set()
        with self._sessions() as session_in:
            for copy in sorted(goals, key=lambda each: each.confirmed):
                if time.monotonic() > deadline:
                    break
                session = session_in(copy.database)
                try:
                    session.rows(_ADVANCE, goals[copy], copy.name, seconds=min(seconds, _DECODE_SECONDS))
                except MemberError as error:
                    # An error other than "in use" is the copy's own, such as WAL that is missing.
                    broken |= {copy.name} if error.contact is Contact.DENIED and error.code != "55006" else set()
        return broken

    def drop(self, promise: Optional[Ballot], names: Iterable[str]) -> None:
        with self._lock.unless_outbid(promise) as (session, _member):
            for name in names:
                _free(session, name)
                session.rows(_DROP, name, seconds=WRITE_SECONDS)

    def write_note(self, promise: Optional[Ballot], note: SlotNote) -> None:
        with self._lock.unless_outbid(promise) as (session, member):
            if member.note is None or member.note.as_of <= note.as_of:
                session.alter_system(stored.SLOT_NOTE, stored.dump(note))

    def stop(self, ballot: Ballot, entries: Collection[CarriedSlot]) -> dict[str, str]:
        with self._lock.holding(ballot) as (session, _files):
            here = self._lock.look()

            def stop(entry: CarriedSlot) -> None:
                if in_the_way := here.logical_slot(entry.name):
                    worth_keeping = entry.state is SlotState.AHEAD and not here.logical_slot(shadow_name(entry.name))
                    if here.standby and (in_the_way.synced or (worth_keeping and not here.decodes_in_recovery)):
                        return  # That can be done only after the promotion.
                    if worth_keeping:
                        self.keep_copy(in_the_way, shadow_name(entry.name), native=True)
                    _free(session, entry.name)
                session.rows(f"{_DROP}; SELECT pg_create_physical_replication_slot(%s)", entry.name, entry.name)

            return _failures(entries, stop)

    def serve(self, ballot: Ballot, entries: Collection[CarriedSlot]) -> dict[str, str]:
        with self._lock.holding(ballot) as (main, _files), self._sessions() as session_in:
            here = self._lock.look()
            return _failures(entries, lambda entry: _serve(main, session_in, here, entry))

    def listen(self, entries: Collection[CarriedSlot], afresh: bool) -> None:
        main, databases = self._lock.session(), {entry.database for entry in entries}
        if afresh:
            main.rows(f"SELECT pg_terminate_backend(pid, 1000) {LISTENERS}")
        for database in databases:
            own = [entry for entry in entries if entry.database == database]
            values = {
                "member": self._name,
                "state": SlotState.UNVERIFIED.value,
                "names": [entry.name for entry in own],
                "shadows": [shadow_name(entry.name) for entry in own],
                "forks": [entry.fork for entry in own],
                "bounds": [max(entry.fork, entry.asked) for entry in own],
            }
            with contextlib.closing(self._connect_to(database)) as session:
                _decode(session, _block(session, LISTEN, **values), seconds=_START_SECONDS)
        deadline = time.monotonic() + _DECODE_SECONDS
        while not databases <= {name for (name,) in main.rows(f"SELECT datname {LISTENERS}")}:
            if time.monotonic() > deadline:
                raise MemberError(Contact.OK, "its listener does not start; see its server log")
            time.sleep(0.002)

    def note_leftovers(self, leftovers: Leftovers) -> None:
        session = self._lock.session()
        path = sql.Literal(f"{session.value('SHOW data_directory')}/{stored.LEFTOVERS}")
        session.rows(sql.SQL("COPY (SELECT {}) TO {}").format(sql.Literal(stored.dump(leftovers)), path))

    @contextlib.contextmanager
    def _sessions(self) -> Iterator[Callable[[str], Session]]:
        """One for each database, and another once a deadline has closed that."""
        sessions: dict[str, Session] = {}

        def session_in(database: str) -> Session:
            if not (database in sessions and sessions[database].open):
                sessions[database] = self._connect_to(database)
            return sessions[database]

        try:
            yield session_in
        finally:
            for session in sessions.values():
                session.close()

    def keep_copy(self, slot: LogicalSlot, copy: str, native: bool) -> None:
        with contextlib.closing(self._connect_to(slot.database)) as session:
            if not native:
                # Before 17 a shutdown saves a slot's position only if it was marked as changed, as an advance does.
                _free(session, slot.name)
                session.rows(_ADVANCE, 0, slot.name, seconds=WRITE_SECONDS)
            if copy != slot.name:
                session.rows(f"{_DROP}; SELECT pg_copy_logical_replication_slot(%s, %s)", copy, slot.name, copy)


def _serve(main: Session, session_in: Callable[[str], Session], here: MemberState, entry: CarriedSlot) -> None:
    own, shadow = here.logical_slot(entry.name), here.logical_slot(shadow_name(entry.name))
    if own and not own.invalid and (here.writable or copy_on(here, entry.name, own.two_phase) == own):
        # A synchronised one can be advanced only after the promotion, and the delivery list covers it until then.
        if own.confirmed < entry.confirmed and (here.writable if own.synced else not own.active):
            _begin_advance(main, session_in(entry.database), entry)
        return
    can_copy = shadow and not shadow.active and (here.writable or here.decodes_in_recovery)
    if not can_copy or entry.confirmed:
        main.rows(_HOLD_NAME, entry.name, entry.name, seconds=WRITE_SECONDS)
    if can_copy:
        there = session_in(entry.database)
        _decode(there, _block(there, _SERVE, shadow=shadow_name(entry.name), name=entry.name, goal=entry.confirmed))


def _failures(entries: Iterable[CarriedSlot], work: Callable[[CarriedSlot], None]) -> dict[str, str]:
    """A member that no longer answers is not asked for the other slots."""
    failures = {}
    for entry in entries:
        try:
            work(entry)
        except MemberError as error:
            if error.contact not in (Contact.OK, Contact.DENIED):
                raise
            failures[entry.name] = str(error)
    return failures


def _begin_advance(main: Session, there: Session, entry: CarriedSlot) -> None:
    """Returns once the slot is out of its consumer's reach. The advance goes on in the server."""
    pid, deadline = there.connection.get_backend_pid(), time.monotonic() + WRITE_SECONDS
    _decode(there, _block(there, _TAKE_AND_ADVANCE, name=entry.name, goal=entry.confirmed), seconds=0.005)
    while not main.rows(_TAKEN, entry.name, pid, entry.confirmed):
        if time.monotonic() > deadline:
            raise MemberError(Contact.OK, "its consumer does not let go of it")
        time.sleep(0.002)


def _block(session: Session, body: str, **values: object) -> sql.Composable:
    filled = sql.SQL(body).format(**{name: sql.Literal(value) for name, value in values.items()})
    return sql.SQL("DO {}").format(sql.Literal(filled.as_string(session.connection)))


def _decode(session: Session, query: object, *values: object, seconds: float = _DECODE_SECONDS) -> None:
    try:
        session.rows(query, *values, seconds=seconds)  # type: ignore[arg-type]
    except MemberError as error:
        if error.contact is not Contact.SILENT:
            raise


def _free(session: Session, name: str) -> None:
    """pg_terminate_backend's own wait rounds up to 100 ms."""
    deadline = time.monotonic() + 2
    while session.rows(_END_USER, name) and time.monotonic() < deadline:
        time.sleep(0.002)
