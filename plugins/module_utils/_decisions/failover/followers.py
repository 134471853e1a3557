"""Followers, and the replicas in other sites: they are kept following, and count for nothing."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Optional

from ..lineage import can_follow, on_history
from ..member_state import MemberStates, Position
from ..record import Record
from ..shard import Shard
from .sites import destination, needs_own_stream, relay
from .streams import points_at


@dataclass(frozen=True)
class Lead:
    member: str
    position: Position


def feeder(shard: Shard, record: Record, seen: MemberStates, name: str) -> str:
    """Whom a member should stream from. A follower whose upstream is away takes the primary meanwhile."""
    if name not in record.followers:
        return record.primary
    wanted = record.places[name].upstream
    if wanted is None and not needs_own_stream(record, seen, name):
        wanted = relay(shard, record, seen, record.site_of(name))
    if wanted is None or wanted == name or wanted not in (*record.replicas, *record.followers):
        return record.primary
    streams = seen[name].message_age is not None and seen[name].upstream == shard.members[wanted].endpoint
    return wanted if streams or can_follow(seen[wanted], seen[record.primary]) else record.primary


def bystanders(shard: Shard, record: Record) -> tuple[str, ...]:
    """The followers that have no part in a change of primary."""
    involved = {*destination(shard, record), *filter(record.is_remote, record.named_in_rules)}
    return tuple(name for name in record.followers if name not in involved)


def is_fed(record: Record, seen: MemberStates, name: str) -> bool:
    """A follower is asked itself, since it need not stream from the primary. A witness needs only the record."""
    member, primary = seen[name], seen[record.primary]
    if record.is_witness(name):
        return member.admitted
    if not record.is_follower(name):
        return primary.sender_to(name) is not None
    return can_follow(member, primary) and (member.message_age is not None or member.delaying)


def astray(shard: Shard, record: Record, seen: MemberStates) -> dict[str, str]:
    """The followers that point anywhere but at their feeders, with those."""
    feeders = {name: feeder(shard, record, seen, name) for name in record.followers}
    return {
        name: source
        for name, source in feeders.items()
        if can_follow(seen[name], seen[record.primary]) and not points_at(shard, seen, name, source)
    }


def followers_back(record: Record, seen: MemberStates) -> set[str]:
    """Those whose rewind or clone is done: that gave them the promise of the ballot that took them out."""
    return {
        entry.member
        for entry in record.teardown
        if entry.recalled
        and not record.keeps_record(entry.member)
        and (promise := seen[entry.member].promise)
        and promise.number >= entry.recalled
        and is_fed(record, seen, entry.member)
    }


def furthest_standby(record: Record, seen: MemberStates, names: Iterable[str]) -> Optional[Lead]:
    """Unless the new primary takes what this one has, this one will need a rewind."""
    able = [name for name in names if seen[name].standby and on_history(name, record, seen)]
    return max((Lead(name, seen[name].position) for name in able), key=lambda lead: lead.position, default=None)
