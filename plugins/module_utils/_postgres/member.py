"""The member interface, over psycopg2."""

from __future__ import annotations

import contextlib
import shlex
import socket
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, Optional

from .._decisions.daemons.peer_state import Notice
from .._decisions.failover.slots import SlotChanges
from .._decisions.member_state import Contact, MemberState, Position
from .._decisions.names import ADMIN_ROLE, marker_name, standby_name
from .._decisions.promotion_mark import REMOVE_MARK, accepts_promotion
from .._decisions.record import Ballot, Phase, Record
from .._decisions.report.health import Audit
from .._decisions.rules import standby_list
from .._decisions.shard import Endpoint, Member, Shard
from .._steps.member import MemberError, slack
from . import addresses, audit, conninfo, drift, freeze, peer_functions, stored, timelines
from .archive import PostgresArchive
from .driver import sql
from .logical import PostgresLogicalSlots
from .look import PROMOTED_BY_HAND, MemberReader
from .promise import PromiseLock, check_witness_promise
from .session import READ_SECONDS, WRITE_SECONDS, Blocked, Session, Unanswered, connect
from .subscriptions import PostgresSubscriptions

_RESTART_SECONDS = 30.0
_KNOCK_SECONDS = 0.3
_HOOK_LOCK = 0x7067686168  # "pghah"
_COMMIT = "SELECT lo_unlink(lo_create(0))"  # Leaves nothing behind, not even in a logical stream.
# The postmaster writes its lock file before it tells the others, and on a disk that hangs it never would.
_FIND_SERVER = "server=$(head -n 1 postmaster.pid)"
_STOP_AT_ONCE = "kill -QUIT $server $(cat /proc/$server/task/*/children)"
# It needs no free space. On a disk that hangs, the server is stopped all the same, so that its clients go elsewhere.
_START_AS_STANDBY = f"""
{_FIND_SERVER}; (sleep 3; {_STOP_AT_ONCE}) </dev/null >/dev/null 2>&1 & timer=$!
touch standby.signal && sync standby.signal .; written=$?; kill $timer; exit $written
"""


class PostgresMember:
    def __init__(self, member: Member, shard: Shard, password: str, application: str, detours: set[str]) -> None:
        """`detours` has the members whose database postgres lets nobody in. It outlasts this object."""
        self.name, self._detours = member.name, detours
        self._pulse_seconds = min(READ_SECONDS, round(shard.dead_after_seconds * 2 / 3, 1))
        self._probe: Optional[Future[bool]] = None
        self._lease: Optional[Session] = None
        self._login: dict[str, Any] = {
            **shard.admin_tls,
            "slack": slack(shard.dead_after_seconds),
            "host": member.endpoint.address,
            "port": member.endpoint.port,
            "user": ADMIN_ROLE,
            "password": password,
            "application_name": application,
        }
        self._open: Optional[tuple[Session, MemberReader]] = None
        self._lock = PromiseLock(lambda: self._connect()[0], lambda: self._connect()[1].look())
        self.logical = PostgresLogicalSlots(self.name, self._lock, self._connect_to)
        self.subscriptions = PostgresSubscriptions(self._lock, self._connect_to)
        self.archive = PostgresArchive(self._lock, self._connect_to)

    def close(self) -> None:
        if self._open:
            self._open[0].close()
        self._open = None

    def look(self) -> MemberState:
        was_open = bool(self._open and self._open[0].open)
        try:
            member = self._connect()[1].look()
        except MemberError as error:
            if was_open and error.contact is Contact.DOWN:
                self.close()
                return self.look()
            if isinstance(error, Unanswered) and not was_open:
                return MemberState(Contact.HUNG, str(error))  # It has only just taken the login, so it is within reach.
            return MemberState(error.contact, str(error), on_old_session=isinstance(error, Unanswered))
        if self.name in self._detours and (member.writable or member.message_age is not None):
            # The lock may be gone by now, and a session in template1 keeps CREATE DATABASE waiting.
            self._detours.discard(self.name)
            self.close()
        return member

    def knock(self) -> bool:
        try:
            address = addresses.resolve(self._login["host"])[0], self._login["port"]
            socket.create_connection(address, _KNOCK_SECONDS + self._login["slack"] / 4).close()
        except OSError as error:
            return not isinstance(error, socket.timeout)
        return True

    def pulse(self) -> str:
        return self._connect()[1].pulse(self._pulse_seconds)

    def audit(self) -> Audit:
        return audit.audit(self._connect()[0])

    def weakened(self) -> dict[str, str]:
        return audit.weakened(self._connect()[0])

    def helpers(self) -> tuple[str, ...]:
        return audit.helpers(self._connect()[0])

    def last_archived_timeline(self, own: int) -> int:
        return timelines.last_in_archive(self._connect()[0], own, lambda: self._connect_to(""))

    def repair(self) -> tuple[str, ...]:
        return drift.repair(self._connect()[0])

    def lease_hooks(self, seconds: float) -> bool:
        """On a session of its own, which outlasts the other's deadlines, and ends by itself if this run stalls."""
        if not (self._lease and self._lease.open):
            self._lease = self._connect_to("")
        query = "SET idle_session_timeout = %s; SELECT pg_try_advisory_lock(%s)"
        return bool(self._lease.value(query, int(min(seconds, 1e6) * 1000), _HOOK_LOCK))

    def release_hooks(self) -> None:
        if self._lease:
            self._lease.close()

    def give_notice(self, notice: Notice, seconds: float) -> None:
        peer_functions.give_notice(self._connect()[0], notice, seconds)

    def wait_for_exit(self, seconds: float) -> None:
        if self._open and self._open[0].open:
            self._open[0].wait_for_hangup(seconds)
        else:
            time.sleep(seconds)

    def write_wal(self) -> int:
        session = self._connect()[0]
        session.rows(_COMMIT, seconds=WRITE_SECONDS)
        return int(session.value("SELECT pg_current_wal_flush_lsn() - '0/0'"))

    def probe(self, seconds: float) -> bool:
        def commit(result: Future[bool]) -> None:
            try:
                with contextlib.closing(self._connect_to("", slack=seconds)) as session:
                    session.rows(_COMMIT)
                result.set_result(True)
            except MemberError as error:
                result.set_result(error.contact is Contact.DENIED)

        if self._probe is None:
            self._probe = Future()
            threading.Thread(target=commit, args=[self._probe], daemon=True).start()
        if not self._probe.done():
            return False
        answered, self._probe = self._probe.result(), None
        return answered

    def can_log_in(self, peer: Endpoint) -> bool:
        session = self._connect()[0]
        files = session.value(stored.FILE_SETTINGS)
        if not files.get(stored.CONNINFO):
            return False
        own = {
            "replication": "true",
            "application_name": "pgha-login",
            "connect_timeout": 2 + int(self._login["slack"]),
        }
        login = conninfo.dump({**conninfo.parse(stored.conninfo_to(peer, self.name, files)), **own})
        psql = session.value("SELECT setting || '/psql' FROM pg_config WHERE name = 'BINDIR'")
        try:
            session.run_program(shlex.join([psql, "-Xw", "-o", "/dev/null", "-c", "IDENTIFY_SYSTEM", login]))
        except MemberError as error:
            if error.contact is not Contact.DENIED:
                raise
            return False
        return True

    def change_slots(self, changes: SlotChanges) -> None:
        session = self._connect()[0]
        for name in changes.drop:
            session.rows(
                "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
                "WHERE slot_name = %s AND NOT active",
                name,
                seconds=WRITE_SECONDS,
            )
        for name in (*changes.create, *changes.create_empty):
            self._create_slot(session, name, reserve=name in changes.create)
        for advance in changes.advance:
            session.rows(
                "SELECT pg_replication_slot_advance(slot_name, goal) FROM pg_replication_slots, "
                "(SELECT '0/0'::pg_lsn + %s) AS wanted (goal) "
                "WHERE slot_name = %s AND restart_lsn < goal AND NOT active",
                advance.goal,
                advance.slot,
                seconds=WRITE_SECONDS,
            )

    def raise_capacity(self, settings: Mapping[str, int]) -> None:
        session = self._connect()[0]
        for name, value in settings.items():
            session.alter_system(name, str(value))
        session.reload()

    def claim(self, ballot: Ballot, voting: bool = True) -> MemberState:
        with self._lock.unless_outbid(ballot) as (session, member):
            if voting and not member.admitted:
                raise MemberError(Contact.OK, "it has lost its promise")
            self._promise(session, ballot)
            return member

    def renew(self, ballot: Ballot) -> None:
        with self._lock.holding(ballot) as (session, _files):
            self._promise(session, ballot)

    def admit(self, ballot: Ballot, record: Record, holding: int, old_marker: Optional[str] = None) -> None:
        with self._lock.unless_outbid(ballot) as (session, member):
            if member.config_error or member.foreign_marker not in (None, old_marker) or member.lsn < holding:
                raise MemberError(Contact.OK, "it has changed since it was checked")
            check_witness_promise(member, ballot, old_marker)
            self._promise(session, ballot)
            session.alter_system(stored.RECORD, stored.dump_record(record))
            # A restore leaves these behind, and as a standby it would obey them again.
            for name in session.value(stored.FILE_SETTINGS):
                if name.startswith("recovery_target") and member.writable and not member.marked:
                    session.alter_system(name, None)
            session.alter_system(stored.ADMITTED_BY, str(ballot.number))
            self._create_slot(session, marker_name(self.name), reserve=False)
            self.change_slots(SlotChanges(drop=(old_marker,) if old_marker else ()))
            self._accept_promotion(session, record)

    def write_record(self, record: Record) -> None:
        with self._lock.holding(record.ballot) as (session, _files):
            if record.guard.seconds and record.phase is Phase.SETTLED:
                # A guard may count on confirmations from before this rule, or on having just been promoted.
                session.rows(peer_functions.CONFIRM)
            self._accept_promotion(session, record)
            session.alter_system(stored.RECORD, stored.dump_record(record))

    def _accept_promotion(self, session: Session, record: Record) -> None:
        if accepts_promotion(record, self.name) and session.value(f"SELECT {PROMOTED_BY_HAND}"):
            session.run_program(REMOVE_MARK)

    def freeze(self, ballot: Ballot, seconds: float, gently: bool = False) -> MemberState:
        try:
            return self._freeze(ballot, seconds, gently)
        except freeze.Restarting:
            deadline = time.monotonic() + _RESTART_SECONDS
            while not self.look().ok and time.monotonic() < deadline:
                time.sleep(0.05)
            return self._freeze(ballot, seconds, gently)

    def _freeze(self, ballot: Ballot, seconds: float, gently: bool) -> MemberState:
        with self._lock.holding(ballot) as (session, _files):
            freeze.cut_sources(session)
            freeze.prove_frozen(session, seconds, gently)
            return self._connect()[1].look()

    def follow(self, ballot: Ballot, upstream: Endpoint, bind: bool, claimed: bool, use_slot: bool = True) -> None:
        with self._lock.holding(ballot, or_unadmitted=not claimed) as (session, files):
            self._point_at(session, files, upstream, bind, use_slot)

    def lead(self, ballot: Ballot, upstream: Endpoint, bind: bool) -> None:
        with self._lock.unless_outbid(ballot) as (session, _member):
            self._promise(session, ballot)
            self._point_at(session, session.value(stored.FILE_SETTINGS), upstream, bind, use_slot=True)

    def switch_password(self) -> None:
        session = self._connect()[0]
        passfile = stored.passfile_in(session.value(stored.FILE_SETTINGS).get(stored.CONNINFO, ""))
        staged = shlex.quote(passfile + stored.STAGED_SUFFIX)
        session.run_program(f"[ ! -e {staged} ] || mv {staged} {shlex.quote(passfile)}")
        session.alter_system(stored.STAGED_FOR, None)

    def forget_replaced_slot(self) -> None:
        self._connect()[0].alter_system(stored.REPLACED_SLOT, None)

    def resume_restore(self, ballot: Ballot) -> None:
        with self._lock.holding(ballot) as (session, _files):
            freeze.resume_restore(session)
            session.reload()

    def set_standby_list(self, ballot: Ballot, names: str) -> None:
        with self._lock.holding(ballot) as (session, files):
            self._apply(session, files, synchronous_standby_names=names)

    def set_delivery_list(self, ballot: Ballot, slots: str) -> None:
        with self._lock.holding(ballot) as (session, _files):
            session.alter_system("synchronized_standby_slots", *(slots.split(", ") if slots else [None]))
            session.reload()
            if session.value("SHOW synchronized_standby_slots") != slots:
                raise MemberError(Contact.OK, "its synchronized_standby_slots does not follow ALTER SYSTEM")

    def promote(self, ballot: Ballot, goal: Position, taken: int, seconds: float) -> None:
        with self._lock.holding(ballot) as (session, _files):
            here = self._connect()[1].look()
            record = here.record
            if not (
                record and record.ballot == ballot and record.phase is Phase.PROMOTE and record.primary == self.name
            ):
                raise MemberError(Contact.OK, "its record does not name it for promotion under this ballot")
            if here.standby_list != standby_list(record.target, self.name):
                raise MemberError(Contact.OK, "the new rule's standby list is not in force on it")
            if here.position < goal:
                raise MemberError(Contact.OK, f"it is at {here.position}, short of {goal}")
            if not here.standby:
                return
            freeze.confirm_frozen(session)
            self.archive.hold_backlog(here)
            timelines.promote_past(session, here.position.timeline, taken, lambda: self._connect_to(""))
            deadline = time.monotonic() + seconds
            while session.value("SELECT pg_is_in_recovery()"):
                if time.monotonic() > deadline:
                    raise MemberError(Contact.OK, f"its promotion is still going on after {seconds:g} s")
                time.sleep(0.005)

    def checkpoint(self, seconds: float) -> None:
        self._connect()[0].rows("CHECKPOINT", seconds=seconds)

    def fence(self, record: Record) -> None:
        with self._lock.unless_outbid(record.ballot) as (session, member):
            session.run_program(_START_AS_STANDBY)
            with contextlib.suppress(MemberError):
                self._disown(session, record)
            with contextlib.suppress(MemberError):
                freeze.cut_sources(session)
                session.reload()
            if member.writable:
                # An immediate shutdown, which ends this session too.
                with contextlib.suppress(MemberError):
                    session.run_program(f"{_FIND_SERVER}; {_STOP_AT_ONCE}")
                self.close()

    def order_demotion(self, ballot: Ballot, go: bool) -> None:
        session = self._connect()[0]
        path = f"{session.value('SHOW data_directory')}/{stored.DEMOTION_ORDER}"
        word = f"{ballot.run} {'go' if go else 'cancel'}"
        order = sql.SQL("COPY (SELECT {}) TO {}").format(sql.Literal(word), sql.Literal(path))
        if not go:
            session.rows(order)
            return
        with self._lock.holding(ballot):
            session.rows(order)

    def _disown(self, session: Session, record: Record) -> None:
        """So that it never votes by its old record. Where there is no room for the new one, it loses its vote."""
        try:
            session.alter_system(stored.PROMISE, stored.dump_promise(record.ballot, 0))
            session.alter_system(stored.RECORD, stored.dump_record(record))
        except MemberError:
            self.change_slots(SlotChanges(drop=(marker_name(self.name),)))

    def _point_at(
        self, session: Session, files: dict[str, str], upstream: Endpoint, bind: bool, use_slot: bool
    ) -> None:
        if not files.get(stored.CONNINFO):
            raise MemberError(Contact.OK, "it has no replication login; run setup")
        slot, old_slot = standby_name(self.name), files.get("primary_slot_name", "")
        if old_slot not in ("", slot):
            session.alter_system(stored.REPLACED_SLOT, old_slot)
        if (valid := stored.still_valid_addresses(files)) != files.get(stored.ADDRESSES, ""):
            session.alter_system(stored.ADDRESSES, valid)
        bound = stored.dump_binding(upstream, session.value("SELECT date_part('epoch', now())")) if bind else ""
        if bound != files.get(stored.BOUND_TO, ""):
            session.alter_system(stored.BOUND_TO, bound or None)
        conninfo = stored.conninfo_to(upstream, self.name, {**files, stored.ADDRESSES: valid, stored.BOUND_TO: bound})
        if not use_slot and session.value("SHOW wal_receiver_create_temp_slot") == "on":
            # The upstream may have no slot to spare, or no room for one.
            session.alter_system("wal_receiver_create_temp_slot", "off")
        self._apply(session, files, primary_slot_name=slot if use_slot else "", primary_conninfo=conninfo)

    def _connect(self) -> tuple[Session, MemberReader]:
        if not (self._open and self._open[0].open):
            try:
                session = self._connect_to("")
            except Blocked:
                # A primary that dies with a catalog locked leaves it so on its standbys, until one is promoted.
                session = self._connect_to("template1")
                self._detours.add(self.name)
            self._open = session, MemberReader(self.name, session, self._identify_timeline)
        return self._open

    def _connect_to(self, database: str, **options: object) -> Session:
        """An empty name is the database that lets us in."""
        home = "template1" if self.name in self._detours else "postgres"
        session = connect(**{**self._login, "dbname": database or home, **options})
        session.rows("SET synchronous_commit = local")  # Not among the options, which would hide the server's own.
        return session

    def _identify_timeline(self) -> int:
        """No SQL function gives a standby's current timeline."""
        with contextlib.closing(self._connect_to("", replication="database")) as session:
            return int(session.rows("IDENTIFY_SYSTEM")[0][1])

    @staticmethod
    def _promise(session: Session, ballot: Ballot) -> None:
        now = float(session.value("SELECT extract(epoch FROM clock_timestamp())"))
        session.alter_system(stored.PROMISE, stored.dump_promise(ballot, now))

    @staticmethod
    def _apply(session: Session, files: dict[str, str], **settings: str) -> None:
        for name, value in settings.items():
            if files.get(name, "") != value:
                session.alter_system(name, value)
        session.reload()
        for name, value in settings.items():
            if session.value("SELECT current_setting(%s)", name) != value:
                raise MemberError(Contact.OK, f"its {name} does not follow ALTER SYSTEM")

    @staticmethod
    def _create_slot(session: Session, name: str, reserve: bool) -> None:
        session.rows(
            "SELECT pg_create_physical_replication_slot(%s, %s) "
            "WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = %s)",
            name,
            reserve,
            name,
            seconds=WRITE_SECONDS,
        )
