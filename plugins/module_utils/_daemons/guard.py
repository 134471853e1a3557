"""The guard: it makes a primary step down that has been replaced, or could have been. It never promotes."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import select
import sys
import time
from dataclasses import dataclass, field
from typing import Optional

from .._codec import from_plain
from .._decisions.daemons.guard import STREAM_SECONDS, confirms, may_stay
from .._decisions.daemons.peer_state import PeerState, newest
from .._decisions.names import GUARD_SESSION, asking_session, standby_name
from .._decisions.record import Ballot, Phase, Record
from .._decisions.shard import Endpoint, Refusal
from .._host import access, auto_conf
from .._host.failover.fence import make_inert
from .._host.files import put, read_text, write_durably
from .._host.host import Host
from .._host.layout import HostOptions
from .._postgres import stored
from .._postgres.peer_functions import PeerSession
from .._postgres.session import READ_SECONDS
from .._steps.member import MemberError
from .daemon import home, log, now, repeat

CONFIG, GATE, KEPT_RECORD = "config.json", "gate", "guard.record"
_TICK, _ASK_SECONDS, _STUCK_SECONDS = 0.2, 1.0, 6.0
_ONE_TURN = READ_SECONDS + _ASK_SECONDS
_STANDBY_SECONDS, _WRITE_SECONDS = 10.0, 0.5
_REPLIES = """
    SELECT slot_name, reply_time::text FROM pg_stat_replication JOIN pg_replication_slots ON active_pid = pid
    WHERE application_name = slot_name
"""


@dataclass(frozen=True)
class Config:
    host: HostOptions
    peers: dict[str, Endpoint]
    replication_tls: dict[str, str] = field(default_factory=dict)


class Guard:
    def __init__(self, host: Host, config: Config) -> None:
        self._host, self._config = host, config
        self._stored: tuple[object, Optional[Record]] = (None, None)
        self._record: Optional[Record] = None  # The member's own, while it names the member as the primary.
        self._answers: dict[str, PeerState] = {}
        self._errors: dict[str, str] = {}
        self._confirmed: dict[str, float] = {}
        self._replied: dict[str, float] = {}  # By slot: a time after which its standby replied on its stream.
        self._ahead: dict[str, float] = {}  # How far each peer's clock is ahead of this host's.
        self._peer_sessions: dict[str, PeerSession] = {}
        self._excused_at = self._ticked = now()
        self._term: Optional[Ballot] = None  # That of the record with which it last began as the primary.

    def watch(self) -> None:
        if self._read_record() and self._record and self._host.running():
            # It may have been cut off for long, so a guard that restarts earns it no new ttl.
            self._term, self._excused_at = self._record.ballot, now() - self._record.guard.seconds + _ONE_TURN
        self._ask_peers()
        repeat(self._heartbeat)
        while True:
            try:
                self._tick()
            except (Refusal, OSError, stored.UnreadableRecord) as error:
                log(f"Could not guard: {error}")
                time.sleep(_ASK_SECONDS)
            time.sleep(_TICK)

    def gate(self) -> None:
        """Before the server starts: as a standby, unless its peers confirm it in time."""
        started = now()
        self._read_record()
        self._ask_peers()
        while self._would_write() and (record := self._read_record()):
            if (reason := self._why_deposed(record)) or now() - started > record.guard.seconds:
                log(f"It starts as a standby: {reason or 'its standbys do not confirm it'}.")
                make_inert(self._host)
                return
            # Where silence is no reason to step down, a peer may still know of a newer record.
            # So may another site, whatever the standbys in this one say.
            all_asked = set(self._answers) == set(self._config.peers)
            if self._is_upheld(record) and (all_asked or (self._confirming(record) and not record.remote)):
                return
            time.sleep(0.02)

    def _ask_peers(self) -> None:
        for name in self._config.peers:
            repeat(functools.partial(self._ask, name))

    def _heartbeat(self) -> None:
        """Its session is how status knows that it runs. Through it, the guard also sees who streams."""
        with contextlib.suppress(MemberError, Refusal, OSError, IndexError), self._host.connect() as session:
            polled, before = -math.inf, dict[str, str]()
            while True:
                name, asked = GUARD_SESSION if now() - self._ticked < _STUCK_SECONDS else "", now()
                replies = dict(session.rows(f"SET application_name = %s; {_REPLIES}", name))
                self._replied.update({slot: polled for slot, reply in replies.items() if reply != before.get(slot)})
                polled, before = asked, replies
                session.wait_for_hangup(_ASK_SECONDS / 2)
        time.sleep(0.3)

    def _tick(self) -> None:
        # In this order: a promotion writes the record first, and removes standby.signal afterwards.
        would_write, record = self._would_write(), self._read_record()
        slept, self._ticked = now() - self._ticked, now()
        own = self._record
        if own is None:
            self._term = None
        elif self._term is None or (own.phase is Phase.PROMOTE and own.ballot != self._term):
            self._term, self._excused_at = own.ballot, now()  # Nobody has had the time to confirm it yet.
        if record is None or not would_write:
            return
        ttl = record.guard.seconds
        if slept > ttl / 2:
            # It was the guard that was silent, so its peers get one more turn.
            self._excused_at = max(self._excused_at, now() - ttl + _ONE_TURN)
        if reason := self._why_deposed(record):
            self._step_down(reason, restart=False)
        elif now() - self._excused_at >= ttl and not self._is_upheld(record):
            self._step_down(f"too few standbys have confirmed it for {ttl:g} s", restart=True)

    def _would_write(self) -> bool:
        """With none of the collection's slots it is a restored copy, or half built, and not the guard's business."""
        data_dir = self._host.data_dir
        if (data_dir / "standby.signal").exists():
            return False
        return (data_dir / "PG_VERSION").exists() and any(data_dir.glob("pg_replslot/pgha*"))

    def _read_record(self) -> Optional[Record]:
        with contextlib.suppress(FileNotFoundError):
            stat = (self._host.data_dir / auto_conf.NAME).stat()
            if (version := (stat.st_ino, stat.st_ctime_ns, stat.st_size)) != self._stored[0]:
                self._stored = version, self._kept(self._host.record_on_disk())
        record = self._stored[1]
        record = record if record and record.guard.seconds else None
        self._record = record if record and record.primary == self._host.name else None
        return record

    def _kept(self, record: Optional[Record]) -> Optional[Record]:
        """A failover counts on this guard even if someone has reset the member's settings, and its record with them."""
        path = self._host.state_dir / KEPT_RECORD
        if record is None:
            return stored.unless_damaged(stored.load_record, read_text(path))
        with contextlib.suppress(OSError):  # A full disk is no reason to stop guarding.
            put(path, stored.dump_record(record), check_mode=False)
        return record

    def _why_deposed(self, record: Record) -> Optional[str]:
        latest = newest(dict(self._answers), record) or record
        return None if latest.primary == self._host.name else f"{latest.primary} is the primary"

    def _confirming(self, record: Record) -> list[str]:
        return [
            name for name in self._config.peers if now() - self._confirmed.get(name, -math.inf) < record.guard.seconds
        ]

    def _is_upheld(self, record: Record) -> bool:
        """By its own record, which is the one that a failover takes it to have. A pause ends by the latest clock."""
        # The first release's controllers, which a shard of format 1 may still have, do not wait for streams to lapse.
        streaming = [
            name
            for name in (self._config.peers if record.policy else ())
            if now() - self._replied.get(standby_name(name), -math.inf) < STREAM_SECONDS
        ]
        return may_stay(record, {*self._confirming(record), *streaming}, time.time() + max([0, *self._ahead.values()]))

    def _ask(self, name: str) -> None:
        """Also before it is armed, since setup arms only guards that its peers are seen to answer."""
        record, asked, session = self._stored[1], now(), asking_session(self._host.name)
        if name not in self._peer_sessions:
            peer = self._config.peers[name]
            login = {**access.login(self._host, self._config.replication_tls), "host": peer.address, "port": peer.port}
            self._peer_sessions[name] = PeerSession(name, "", login)
        peer_session = self._peer_sessions[name]
        peer_session.system_id = record.system_id if record else ""
        answer = peer_session.look(session)
        if answer.error != self._errors.get(name, ""):
            log(f"{name}: {answer.error or 'it answers again'}.")
        self._errors[name] = answer.error
        if answer.record:
            self._ahead[name] = answer.now - time.time()
        if self._record is None:
            self._idle(peer_session, asked + (_ASK_SECONDS if answer.error else _STANDBY_SECONDS))
            return
        if confirms(answer, self._host.name):
            answer = peer_session.look(session, confirm=True)
        if confirms(answer, self._host.name):
            self._confirmed[name] = asked
        self._answers[name] = answer
        time.sleep(max(0.0, asked + _ASK_SECONDS - now()))

    def _idle(self, peer_session: PeerSession, until: float) -> None:
        """A standby only keeps its sessions: once it is promoted, its peers may have none to spare."""
        ended = select.poll()
        if (socket := peer_session.socket()) is not None:
            ended.register(socket, select.POLLIN)
        while self._record is None and now() < until and not ended.poll(_TICK * 1000):
            continue

    def _step_down(self, reason: str, restart: bool) -> None:
        """As a standby it can be made the primary again. One that was replaced stays down, as evidence."""
        host = self._host
        was_running = host.running()
        try:
            with host.stopped_if_stuck(_WRITE_SECONDS):
                write_durably(host.data_dir / "standby.signal", "")
        finally:
            if was_running:
                host.stop_at_once()
        log(f"Stepped down: {reason}.")
        with host.locked():
            make_inert(host)
            if restart and was_running:
                host.start()


def main() -> None:
    config = from_plain(Config, json.loads((home() / CONFIG).read_text()))
    host = Host(config.host)
    with host.as_owner():
        guard = Guard(host, config)
        if sys.argv[1:] == [GATE]:
            guard.gate()
        else:
            guard.watch()
