"""Work for the members' hosts, and which host of the play carries it out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Optional

from .member_state import Position
from .record import Ballot, Record, Timeline
from .shard import DEAD_AFTER_SECONDS, Endpoint, Shard


class Group(str, Enum):
    """The hosts that a task works on. Those that are to go one at a time end in _IN_TURN."""

    MEMBERS = "members"
    PRIMARY = "primary"
    STANDBYS = "standbys"
    STANDBYS_IN_TURN = "standbys_in_turn"
    MEMBERS_IN_TURN = "members_in_turn"
    NEW_PRIMARY = "new_primary"
    NEW_REPLICAS = "new_replicas"
    STALE_PASSWORDS = "stale_passwords"
    WITNESSES = "witnesses"
    NEEDED = "needed"
    RENAMED = "renamed"
    PATRONI = "patroni"
    TEARDOWN = "teardown"
    GUARDS = "guards"
    UNNEEDED_GUARDS = "unneeded_guards"


@dataclass(frozen=True)
class Order:
    """What a host must be told, besides its own variables."""

    system_id: str = ""  # A data directory that has another is never touched.
    ballot: Optional[Ballot] = None  # That took the member out. It refuses if it has promised a later one.
    record: Optional[Record] = None  # That keeps it out.
    fork: Optional[Position] = None  # Past which its WAL is to be read, once it is fenced.
    primary: Optional[Endpoint] = None  # None on the primary itself.
    source: Optional[Endpoint] = None
    timelines: tuple[Timeline, ...] = ()
    capacity: dict[str, int] = field(default_factory=dict)
    itself: dict[str, Endpoint] = field(default_factory=dict)  # As its peers know it.
    guarded: bool = False
    health_port: Optional[int] = None
    checks_log_in: bool = False  # Members log in as routers do, to answer their health checks.
    seeks_patroni: bool = False
    taking_over: bool = False
    witness: bool = False
    dead_after_seconds: float = DEAD_AFTER_SECONDS
    as_primary: bool = False
    whole_shard: bool = False
    synchronous: bool = True
    discard: bool = False
    allow_old_passwords: bool = False
    primary_is_down: bool = False
    former_name: str = ""  # That its guard still runs under.
    instead: str = ""  # The command to point to where a rewind cannot work.
    slots: tuple[str, ...] = ()
    must_be_up: tuple[Endpoint, ...] = ()
    peers: dict[str, Endpoint] = field(default_factory=dict)  # That its guard asks.
    witnesses: tuple[str, ...] = ()  # Among those.
    kept_out: tuple[str, ...] = ()  # Those of them that nobody needs to reach.
    member_addresses: tuple[str, ...] = ()
    router_addresses: tuple[str, ...] = ()
    thorough: bool = False  # Also the checks that cost a server something.
    plain_user: str = ""
    healing: str = ""  # The run, if it is one of heal, whose attempts the host counts.
    run: str = ""
    seconds: float = 0


def letting_in(shard: Shard) -> Order:
    """The addresses that pg_hba.conf admits, besides the controllers'."""
    return Order(
        member_addresses=tuple(member.endpoint.address for member in shard.members.values() if member.kind.has_data),
        checks_log_in=bool(shard.health_ports),
        router_addresses=tuple(router.address for router in shard.routers.values() if not router.error),
    )


def share_of(host: str, group: Group, due: Sequence[str], in_play: Sequence[str]) -> list[str]:
    """Each member does its own work. --limit may leave it out of the play, and then another of `in_play` does."""
    if group.value.endswith("_in_turn"):
        return list(due) if host == in_play[0] else []
    return [
        name for index, name in enumerate(due) if host == (name if name in in_play else in_play[index % len(in_play)])
    ]
