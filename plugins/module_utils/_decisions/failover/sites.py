"""Members outside the primary's site: one of them relays its WAL, and only an operator moves the shard there."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Optional

from ..lineage import can_follow, on_history
from ..member_state import MemberState, MemberStates
from ..record import Phase, Record
from ..shard import Shard
from .consent import consent_to_degrade

# A site that was given up may only be cut off, and go on to fail over within itself.
TIMELINES_LEFT_TO_A_SITE = 10


def members_in(record: Record, site: Optional[str]) -> list[str]:
    """Of a site that is not the primary's."""
    return [name for name in record.remote if record.site_of(name) == site]


def relay(shard: Shard, record: Record, seen: MemberStates, site: Optional[str]) -> Optional[str]:
    """The member that the rest of its site streams from. The primary is asked, since it may be all that a run sees."""
    primary, names = seen[record.primary], members_in(record, site)
    upstream = shard.members[record.primary].endpoint

    def is_fed_directly(name: str) -> bool:
        member = seen[name]
        working = can_follow(member, primary) and member.upstream == upstream and not member.replay_paused
        return bool(primary.sender_to(name)) and (working or not member.ok)

    def merit(name: str) -> tuple[int, bool, int]:
        fed = sum(seen[other].upstream == shard.members[name].endpoint for other in names)
        sender = primary.sender_to(name)
        return fed, bool(sender and sender.caught_up), shard.members[name].priority

    return max(sorted(filter(is_fed_directly, names)), key=merit, default=None)


def needs_own_stream(record: Record, seen: MemberStates, name: str) -> bool:
    """PostgreSQL synchronises logical slots only from a primary, and nothing else can drop its copies."""
    primary = seen[record.primary]
    synchronises = primary.native and bool(primary.logical) and record.is_remote(name)
    return synchronises or any(slot.synced for slot in seen[name].logical)


def destination(shard: Shard, record: Record) -> list[str]:
    """The members of the site that the operator has asked to move to, if any."""
    named = shard.candidate
    if named is None or not record.is_remote(named) or record.phase is Phase.PROMOTE:
        return []
    return members_in(record, record.site_of(named))


def lag_seconds(record: Record, seen: MemberStates, site: Optional[str]) -> Optional[float]:
    """How far the site's best member is behind the running primary. None if that cannot be told."""
    primary = seen[record.primary]

    def lag_of(name: str) -> Optional[float]:
        member, sender = seen[name], primary.sender_to(name)
        if sender and sender.caught_up and not member.replay_paused:
            return sender.lag_seconds
        if not can_follow(member, primary):
            return None
        if member.replayed >= primary.lsn:
            return 0
        return member.last_commit and max(0, primary.now - member.last_commit)

    return min((lag for lag in map(lag_of, members_in(record, site)) if lag is not None), default=None)


def how_far_behind(record: Record, member: MemberState) -> str:
    """Of a member that is to go on without the primary's site."""
    lost = f"all that site {record.site_of(record.primary)} committed"
    if member.last_commit is None:
        return f"{lost} past {member.position}"
    when = datetime.fromtimestamp(member.last_commit, timezone.utc)
    age = max(0, member.now - member.last_commit)
    return f"{lost} after {when:%Y-%m-%d %H:%M:%SZ} ({age:.0f} s ago, at {member.position})"


def offer_to_move(shard: Shard, record: Record, seen: MemberStates) -> str:
    """For a shard that its own site cannot go on with."""
    ready = [name for name in record.remote if seen[name].admitted and seen[name].standby]
    ready = [name for name in ready if on_history(name, record, seen)]
    able = [name for name in ready if shard.members[name].promotable]
    if not able:
        return ""
    best = max(able, key=lambda name: (name == shard.candidate, seen[name].position, shard.members[name].priority))
    neighbours = shard.neighbours(best) & set(ready)
    furthest = max((seen[name] for name in (best, *neighbours)), key=lambda member: member.position)
    consent = [f"pgha_candidate={best}", f"pgha_accept_data_loss={shard.name}"]
    consent += consent_to_degrade(shard, record, len(neighbours))
    return (
        f" If site {record.site_of(record.primary)} is gone, move to site {record.site_of(best)}, and give up "
        f"{how_far_behind(record, furthest)}: {shard.command('failover', *consent)}."
    )
