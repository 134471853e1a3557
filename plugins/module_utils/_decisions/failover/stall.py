"""A primary that is up and serves nobody: its disk hangs, it has lost all its replicas, or it keeps stepping down."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional

from ..condition import Condition, its_replicas, streams_broken
from ..daemons.guard import counts_on_guard
from ..member_state import Contact, MemberState, MemberStates
from ..record import Phase, Record
from ..rules import standby_list
from ..shard import Refusal, Shard
from .election import forecast

_RELAPSE_SECONDS = 300.0


@dataclass(frozen=True)
class Stall:
    cause: str
    cut_off: bool = False  # That holds only if the replicas cannot log in to it either.
    at_once: bool = False  # It has had its time already.


@dataclass(frozen=True)
class Succession:
    """Writes would go on if so many of the others can stream from the candidate."""

    candidate: str
    others: tuple[str, ...]
    needed: int


def received(record: Record, seen: MemberStates) -> int:
    """It grows with any commit that reaches a replica."""
    return max((seen[name].lsn for name in record.replicas if seen[name].standby), default=0)


def looks_stuck(record: Record, seen: MemberStates) -> bool:
    """The first sign, from which the time is counted."""
    primary = seen[record.primary]
    if not primary.writable:
        return primary.contact in (Contact.SILENT, Contact.HUNG)
    unacknowledged = primary.commits_wait or not any(map(primary.sender_to, record.replicas))
    return primary.waiting_on_wal or (bool(record.target.acks) and unacknowledged)


def find_stall(shard: Shard, record: Record, seen: MemberStates, condition: Condition, now: float) -> Optional[Stall]:
    primary = seen[record.primary]
    if record.phase is Phase.PROMOTE:
        return None
    if condition is Condition.DEMOTED:
        return Stall("it keeps stepping down", at_once=True) if _has_relapsed(shard, record, now) else None
    if condition is Condition.NO_CONNECTIONS and primary.contact is Contact.HUNG:
        return Stall("it accepts no connection")
    # With a list that someone has changed, it may have acknowledged what no replica has.
    if primary.standby_list not in (standby_list(rule, record.primary) for rule in record.rules):
        return None
    if condition is Condition.CANNOT_COMMIT:
        return Stall("its WAL writes hang")
    waits = condition is Condition.ALIVE and primary.standby_list and not primary.hasty
    if waits and streams_broken(shard, its_replicas(shard, record, seen)):
        return Stall("it has lost all its replicas", cut_off=True)
    return None


def _has_relapsed(shard: Shard, record: Record, now: float) -> bool:
    last = record.history[-1] if record.history else None
    restored = last and last.kind == "rollback" and now - last.at < _RELAPSE_SECONDS + record.guard.seconds
    return bool(restored) and counts_on_guard(record) and not shard.demoted


def without_primary(record: Record, seen: MemberStates, stall: Stall) -> dict[str, MemberState]:
    """It takes no part in its replacement, since whatever it is asked to store may hang."""
    return {**seen, record.primary: MemberState(Contact.HUNG, stall.cause)}


def succession(shard: Shard, record: Record, seen: MemberStates) -> Optional[Succession]:
    """None if a failover could not be proved, or would restore no writes. `seen` is without the primary."""
    try:
        election = forecast(shard, record, seen)
    except Refusal:
        return None
    candidate = election.candidates[0]
    others = tuple(name for name in record.replicas if name != candidate and seen[name].admitted)
    needed = 0 if shard.request.allow_degraded else shard.fewest_acks(record.acks)
    return Succession(candidate, others, needed) if len(others) >= needed and not election.forced else None
