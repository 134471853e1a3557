"""The process beside a router. It reads the members' records, and steers each shard's proxy by the newest."""

from __future__ import annotations

import contextlib
import functools
import json
import socket
import threading
import time
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Optional

from .._codec import from_plain
from .._decisions.daemons.peer_state import PeerState, newest
from .._decisions.daemons.routing import (
    Route,
    RouterState,
    announcement,
    is_calm,
    is_vouched_for,
    plan_route,
    with_doubt_settled,
)
from .._decisions.names import ROUTER_ROLE
from .._decisions.record import Phase, Record
from .._host.files import read_text, write_durably
from .._postgres import stored
from .._postgres.peer_functions import PeerSession
from .._steps.member import MemberError
from .daemon import Bell, home, log, now, repeat
from .haproxy import HAProxy
from .pgbouncer import PgBouncer
from .proxy import RECORD_FILE, SERVING_FILE, SHARD_FILE, VIP_FILE, Proxy, RoutedShard

PROXIES: dict[str, type[Proxy]] = {"haproxy": HAProxy, "pgbouncer": PgBouncer}
_CALM_SECONDS, _HURRIED_SECONDS, _RETRY_SECONDS = 1.0, 0.05, 0.25
_VIP_CHECK_SECONDS = 7.0
_RECONNECT_SECONDS = 3.0  # A replica keeps its readers for this long without a stream.


class RouterAgent:
    """A thread for each member, since any may hang, and one that steers."""

    def __init__(self, directory: Path) -> None:
        self._shard = shard = from_plain(RoutedShard, json.loads((directory / SHARD_FILE).read_text()))
        self._proxy, self._memory = PROXIES[shard.kind](shard, directory), directory / RECORD_FILE
        self._serving, self._vip_checked = directory / SERVING_FILE, directory.parent / VIP_FILE
        remembered = stored.unless_damaged(stored.load_record, read_text(self._memory))
        self._record = remembered if remembered and remembered.system_id == shard.system_id else None
        # Until this process knows better, the proxy stays as the last one left it.
        self._route = Route(self._record.primary) if self._record else None
        self._vouched: Optional[str] = None
        self._steering = False
        login = {**shard.tls, "user": ROUTER_ROLE, "password": shard.password, "dbname": "postgres"}
        self._peer_sessions = {
            name: PeerSession(name, shard.system_id, {**login, "host": member.address, "port": member.port})
            for name, member in shard.members.items()
        }
        self._answers: dict[str, PeerState] = {}
        self._last_clear: dict[str, tuple[PeerState, float]] = {}
        self._kept_up: dict[str, float] = {}
        self._positions: deque[tuple[float, int]] = deque()
        self._news, self._calm = threading.Event(), False
        self._bells = {name: Bell() for name in shard.members}
        self._announcement, self._said = "pgha-router", ""

    def start(self) -> None:
        if self._shard.pinned:
            self._memory.unlink(missing_ok=True)
            repeat(self._keep_pinned)
            return
        for name in self._peer_sessions:
            repeat(functools.partial(self._ask, name))
        repeat(self._steer)

    def _keep_pinned(self) -> None:
        primary, *replicas = self._shard.pinned
        with contextlib.suppress(OSError):
            for name in self._shard.pinned:
                self._peer_sessions[name].address = str(
                    socket.getaddrinfo(self._shard.members[name].address, None)[0][4][0]
                )
            self._steering = True
            state = self._apply(Route(primary, open=True, readers=tuple(replicas or [primary])))
            self._bid_for_vip(state, reaches_primary=True)
        time.sleep(_CALM_SECONDS)

    def _ask(self, name: str) -> None:
        peer_session = self._peer_sessions[name]
        before, answer = self._answers.get(name), peer_session.look(self._announcement)
        if not answer.inconclusive:
            self._last_clear[name] = answer, now()
        self._answers[name] = answer
        if answer.error != (before.error if before else ""):
            log(f"{self._shard.name}: {name}: {answer.error or 'it answers again'}.")
        if before is None or replace(before, replayed=answer.replayed) != answer:
            self._news.set()
        pause = _CALM_SECONDS if self._calm else _RETRY_SECONDS if answer.error else _HURRIED_SECONDS
        self._bells[name].wait(pause, peer_session.socket())

    def _steer(self) -> None:
        draining = self._route and self._route.paused
        self._news.wait(0.01 if draining else _CALM_SECONDS)
        self._news.clear()
        answers = dict(self._answers)
        if (record := newest(answers, self._record)) is None or len(answers) < len(self._peer_sessions):
            return
        if self._record is None or record.order > self._record.order:
            self._remember(record)
        if self._vouched != record.primary and is_vouched_for(record, answers):
            self._vouched, self._steering = record.primary, True
        if self._vouched == record.primary:
            clear, at = self._last_clear[record.primary]
            settled = with_doubt_settled(answers, record.primary, clear, now() - at)
            route = plan_route(record, settled, self._current(record, answers))
        else:
            self._steering |= self._route is not None and self._route.primary != record.primary
            readers = self._route.readers if self._route else ()
            route = Route(record.primary, readers=tuple(name for name in readers if name in record.replicas))
        self._route = route
        state = self._bid_for_vip(self._apply(route), record.primary in answers and answers[record.primary].writable)
        self._announce(announcement(self._shard.router, state, record.primary), is_calm(record, answers))

    def _bid_for_vip(self, state: RouterState, reaches_primary: bool) -> RouterState:
        """Tell keepalived, if there is one, that this shard works here. Returns the state to announce."""
        with contextlib.suppress(OSError):
            silence = time.time() - self._vip_checked.stat().st_mtime
            if reaches_primary and state in (RouterState.SERVING, RouterState.PAUSED):
                self._serving.touch()
            if silence > _VIP_CHECK_SECONDS and state is RouterState.SERVING:
                return RouterState.NO_VIP
        return state

    def _remember(self, record: Record) -> None:
        """So that it never goes backwards. A full disk must not keep clients from a new primary."""
        if self._record and self._record.primary != record.primary:
            self._positions.clear()
        self._record = record
        try:
            write_durably(self._memory, stored.dump_record(record))
        except OSError as error:
            log(f"{self._shard.name}: could not remember the record: {error}.")

    def _current(self, record: Record, answers: dict[str, PeerState]) -> set[str]:
        """The replicas that stream, and have replayed all that the primary had a while ago."""
        if answers[record.primary].writable:
            self._positions.append((now(), answers[record.primary].replayed))
        long_ago = now() - self._shard.read_lag_seconds
        while len(self._positions) > 1 and self._positions[1][0] <= long_ago:
            self._positions.popleft()
        floor = self._positions[0][1] if self._positions and self._positions[0][0] <= long_ago else 0
        # While the primary changes nobody streams, and reads stay where they are.
        if self._route and (not answers[record.primary].writable or record.phase is Phase.PROMOTE):
            self._kept_up.update(dict.fromkeys(self._route.readers, now()))
        for name, answer in answers.items():
            if (
                answer.streaming
                and answer.replayed >= floor
                and answer.record
                and answer.record.primary == record.primary
            ):
                self._kept_up[name] = now()
        return {name for name, at in self._kept_up.items() if now() - at < _RECONNECT_SECONDS}

    def _apply(self, route: Route) -> RouterState:
        known = {
            name: peer_session.address for name, peer_session in self._peer_sessions.items() if peer_session.address
        }
        endpoints = {name: replace(self._shard.members[name], address=address) for name, address in known.items()}
        try:
            if self._steering:
                state = self._proxy.steer(route, endpoints)
            else:
                self._proxy.check()
                state = RouterState.CLOSED
            reads = f"; reads go to {', '.join(route.readers)}" if route.readers and self._shard.read_port else ""
            text = f"{state.value}, with {route.primary} as the primary{reads}"
        except (OSError, MemberError) as error:
            state, text = RouterState.BROKEN, f"cannot steer {self._shard.kind}: {error}"
        if text != self._said:
            self._said = text
            log(f"{self._shard.name}: {text}.")
        return state

    def _announce(self, words: str, calm: bool) -> None:
        hurry = words != self._announcement or (self._calm and not calm)
        self._announcement, self._calm = words, calm
        for bell in self._bells.values() if hurry else ():
            bell.ring()


def main() -> None:
    for path in sorted(home().glob(f"*/{SHARD_FILE}")):
        RouterAgent(path.parent).start()
    threading.Event().wait()
