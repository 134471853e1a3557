"""The process that answers a member's health checks. It only reads, and no request waits for a server."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Optional

from .._codec import from_plain
from .._decisions.daemons.checks import Standing, lease_seconds, standing_of, status_for
from .._decisions.daemons.guard import confirms
from .._decisions.daemons.peer_state import PeerState, newest
from .._decisions.member_state import Contact
from .._decisions.names import CHECKS_SESSION, ROUTER_ROLE, checks_session
from .._decisions.record import Phase, Record
from .._decisions.shard import DEAD_AFTER_SECONDS, Endpoint
from .._host.files import read_text, write_durably
from .._postgres import stored
from .._postgres.peer_functions import PeerSession
from . import http
from .daemon import Bell, home, log, now, repeat

CONFIG, RECORD_FILE = "config.json", "record.json"
TAKING_OVER = "taking-over"  # While this file exists, the shard has no record yet, and its primary is Patroni's.
_HURRIED_SECONDS, _RETRY_SECONDS, _LONGEST_PAUSE = 0.05, 0.25, 1.0


@dataclass(frozen=True)
class Config:
    name: str
    port: int
    system_id: str
    members: dict[str, Endpoint]  # Itself, and those that vote.
    password: str
    tls: dict[str, str]
    delayed: bool = False


class Checks:
    """A thread for each member, since any may hang."""

    def __init__(self, config: Config, directory: Path) -> None:
        self._config, self._directory = config, directory
        remembered = stored.unless_damaged(stored.load_record, read_text(directory / RECORD_FILE))
        self._remembered = remembered if remembered and remembered.system_id == config.system_id else None
        self._taking_over = (directory / TAKING_OVER).exists()
        login = {**config.tls, "user": ROUTER_ROLE, "password": config.password, "dbname": "postgres"}
        self._peer_sessions = {
            name: PeerSession(name, config.system_id, {**login, "host": member.address, "port": member.port})
            for name, member in config.members.items()
        }
        self._bells = {name: Bell() for name in config.members}
        self._answers: dict[str, PeerState] = {}
        self._confirmed: dict[str, float] = {}
        self._own: tuple[PeerState, float, int] = (PeerState(Contact.DOWN), -math.inf, 0)  # When asked, and its lag.
        self._primary_at, self._calm, self._announcement = 0, False, CHECKS_SESSION

    def run(self) -> None:
        for name in self._peer_sessions:
            repeat(functools.partial(self._ask, name))
        asyncio.run(http.serve(self._config.port, self._respond, self._announce))

    def _announce(self) -> None:
        log(f"Listening on port {self._config.port}.")
        self._announcement = checks_session(self._config.name)
        self._ring()

    def _respond(self, target: str) -> tuple[int, str]:
        standing = self._standing()
        role = "primary" if standing.primary else "replica" if standing.replica else "unknown"
        state = "running" if standing.running else "stopped"
        return status_for(target, standing), json.dumps({"state": state, "role": role})

    def _record(self) -> Optional[Record]:
        return newest(dict(self._answers), self._remembered)

    def _standing(self) -> Standing:
        (own, asked, lag), record = self._own, self._record()
        expired = now() - lease_seconds(record, DEAD_AFTER_SECONDS)
        if own.contact is not Contact.OK or asked < expired:
            return Standing()
        if self._taking_over:
            standing = Standing(True, not own.standby, own.standby)
        elif record is None:
            standing = Standing(True)
        else:
            confirming = [name for name, at in dict(self._confirmed).items() if at > expired]
            standing = standing_of(self._config.name, own, record, confirming, lag)
        return replace(standing, replica=False) if self._config.delayed else standing

    def _ask(self, name: str) -> None:
        # The primary's position is read first, so that lag is never overstated.
        asked, primary_at, peer_session = now(), self._primary_at, self._peer_sessions[name]
        before, answer = self._answers.get(name), peer_session.look(self._announcement)
        if answer.error != (before.error if before else ""):
            log(f"{name}: {answer.error or 'it answers again'}.")
        self._answers[name] = answer
        if confirms(answer, self._config.name):
            self._confirmed[name] = asked
        record = self._record()
        if record and name == record.primary and answer.writable:
            self._primary_at = answer.replayed
        if name == self._config.name:
            self._own = answer, asked, max(0, primary_at - answer.replayed)
            self._remember(record)
        self._pause(name, record, failed=bool(answer.error))

    def _remember(self, record: Optional[Record]) -> None:
        """So that a deposed primary that reboots out of reach is not taken for the primary again."""
        if record is None or (self._remembered and record.order <= self._remembered.order):
            return
        self._remembered = record
        with contextlib.suppress(OSError):  # A full disk is no reason to stop.
            write_durably(self._directory / RECORD_FILE, stored.dump_record(record))
        if self._taking_over and record.phase is Phase.SETTLED:
            (self._directory / TAKING_OVER).unlink(missing_ok=True)
            self._taking_over = False

    def _pause(self, name: str, record: Optional[Record], failed: bool) -> None:
        """While the primary may change, it asks often, so that a new one is seen as soon as it commits."""
        primary = self._answers.get(record.primary) if record else None
        was_calm, self._calm = (
            self._calm,
            not record or bool(primary and primary.writable and record.phase is Phase.SETTLED),
        )
        if was_calm and not self._calm:
            self._ring()
        calm_pause = min(_LONGEST_PAUSE, lease_seconds(record, DEAD_AFTER_SECONDS) / 3)
        pause = calm_pause if self._calm else _RETRY_SECONDS if failed else _HURRIED_SECONDS
        self._bells[name].wait(pause, self._peer_sessions[name].socket())

    def _ring(self) -> None:
        for bell in self._bells.values():
            bell.ring()


def main() -> None:
    Checks(from_plain(Config, json.loads((home() / CONFIG).read_text())), home()).run()
