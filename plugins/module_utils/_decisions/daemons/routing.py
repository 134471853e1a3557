"""Where a router sends clients, and how it tells a run so."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum

from ..names import ROUTER_ROLE, short_name
from ..quorum import is_quorum
from ..record import Phase, Record
from ..shard import Shard
from .peer_state import PeerState, PeerStates

_DOUBT_SECONDS = 10.0


@dataclass(frozen=True)
class Route:
    primary: str  # Sessions on the write port that lead anywhere else are cut.
    open: bool = False
    paused: bool = False  # For a switchover.
    readers: tuple[str, ...] = ()


class RouterState(str, Enum):
    SERVING = "serving"
    PAUSED = "paused"  # And no transaction is left on the primary.
    CLOSED = "closed"
    BROKEN = "broken"
    NO_VIP = "no-vip"  # It serves, and its keepalived has stopped.


def is_vouched_for(record: Record, answers: PeerStates) -> bool:
    """A deposed primary still says that it is the primary. A quorum would include someone who knows better."""
    rule, answering = record.target, {name for name, answer in answers.items() if answer.record}
    # With one standby there is no quorum without it, and its death must not close the shard.
    enough = is_quorum(rule, answering) or (len(rule.members) < 2 and rule.everyone <= set(answers))
    return enough and rule.primary in answers and answers[rule.primary].writable


def with_doubt_settled(answers: PeerStates, primary: str, last_clear: PeerState, age: float) -> PeerStates:
    """A login fails most often while the primary is being demoted, and that must not end a pause."""
    held_back = not last_clear.writable or (last_clear.notice and last_clear.notice.pause)
    return (
        {**answers, primary: last_clear}
        if answers[primary].inconclusive and held_back and age < _DOUBT_SECONDS
        else answers
    )


def plan_route(record: Record, answers: PeerStates, current: Collection[str]) -> Route:
    """For a primary that was vouched for. `current` are the replicas that stream and keep up."""
    primary = answers[record.primary]
    # A primary that only the router's own login cannot reach may be serving its clients well.
    is_open = primary.writable or primary.inconclusive
    notice = primary.notice
    paused = bool(notice and notice.pause and notice.ballot > record.ballot.number)
    up = [name for name in record.replicas if name in answers and answers[name].record and answers[name].standby]
    chosen = tuple(name for name in up if name in current)
    return Route(record.primary, is_open, paused, chosen or (record.primary,) * is_open)


def is_calm(record: Record, answers: PeerStates) -> bool:
    """Otherwise the primary may change at any moment."""
    primary = answers.get(record.primary)
    if primary is None or not primary.writable or record.phase is Phase.PROMOTE:
        return False
    if primary.notice and primary.notice.ballot > record.ballot.number:
        return False
    return not record.target.members or any(answer.streaming for answer in answers.values())


def announcement(router: str, state: RouterState, primary: str) -> str:
    """The application_name of a router's sessions, which is all that a run hears from it."""
    return f"pgha-router {short_name(router)} {state.value} {short_name(primary)}"


def routers_in(shard: Shard, primary: str, sessions: Collection[str], *states: RouterState) -> set[str]:
    return {name for name in shard.routers for state in states if announcement(name, state, primary) in sessions}


def router_problems(shard: Shard, primary: str, sessions: Collection[str]) -> Iterator[str]:
    """`sessions` are those on the primary."""
    setup = shard.command("setup")
    for name, router in shard.routers.items():
        state = next((state for state in RouterState if announcement(name, state, primary) in sessions), None)
        if router.error:
            yield router.error
        elif state is RouterState.BROKEN:
            yield f"Router {name} cannot steer its {router.kind}, which may have stopped. Run {setup}."
        elif state is RouterState.NO_VIP:
            yield f"Router {name} could not take {router.vip}, since its keepalived does not run. Run {setup}."
        elif state is RouterState.PAUSED:
            yield f"Router {name} is paused for a switchover, and resumes by itself."
        elif state is RouterState.CLOSED:
            yield f"Router {name} sends no client to {primary}, as it cannot reach a quorum. Check its network."
        elif state is None:
            yield f"Router {name} does not follow {primary}: it is down, cut off or not set up. Run {setup}."


def libpq_string(shard: Shard) -> str:
    """For clients that find the primary themselves."""
    hosts, ports = zip(*((each.endpoint.address, str(each.endpoint.port)) for each in shard.data_voters.values()))
    return f"host={','.join(hosts)} port={','.join(ports)} target_session_attrs=primary connect_timeout=2"


def router_password(replication_password: str) -> str:
    """Derived, so that there is no third password to keep, and slowly, so that it does not give the other away."""
    return hashlib.pbkdf2_hmac("sha256", replication_password.encode(), ROUTER_ROLE.encode(), 20_000).hex()
