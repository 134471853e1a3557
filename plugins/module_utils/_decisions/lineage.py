"""Whether a member's WAL belongs to the shard's history."""

from __future__ import annotations

from typing import Optional

from .member_state import Contact, MemberState, MemberStates, Position, parse_lsn
from .record import Phase, Record, Timeline

TIMELINES_KEPT = 50
Timelines = tuple[Timeline, ...]


def parse_history(timeline: int, history_file: str) -> Timelines:
    """Each line of a history file names an ancestor and the position at which it ended."""
    rows = [line.split() for line in history_file.splitlines() if line.strip()[:1].isdigit()]
    numbers = [int(row[0]) for row in rows] + [timeline]
    beginnings = [0] + [parse_lsn(row[1]) for row in rows]
    return tuple(map(Timeline, numbers, beginnings))[-TIMELINES_KEPT:]


def is_prefix(member: MemberState, timelines: Timelines) -> bool:
    """By replay: a torn record past the fork is discarded when the member follows."""
    if member.timelines[-1] not in timelines:
        return False
    later = timelines[timelines.index(member.timelines[-1]) + 1 :]
    return not later or member.replayed <= later[0].began


def can_follow(member: MemberState, primary: MemberState) -> bool:
    same_cluster = primary.ok and member.system_id == primary.system_id
    return member.standby and same_cluster and not member.promoted_by_hand and is_prefix(member, primary.timelines)


def is_misled(member: MemberState, primary: MemberState) -> bool:
    """It found a second primary's timeline in the archive as it started, and waits for that until it is restarted."""
    return primary.writable and can_follow(member, primary) and member.aims_at > primary.position.timeline


def has_own_branch(name: str, record: Record, seen: MemberStates) -> bool:
    """Its last timeline is not the shard's, even if it looks the same."""
    return seen[name].promoted_by_hand and name != record.primary


def on_history(name: str, record: Record, seen: MemberStates) -> bool:
    member = seen[name]
    if not member.ok or member.system_id != record.system_id or has_own_branch(name, record, seen):
        return False
    # An unsettled promotion may have begun a timeline that the record does not name yet.
    if record.phase is Phase.PROMOTE and name in record.target.everyone and record.timelines[-1] in member.timelines:
        chosen = seen.get(record.primary)
        return not (chosen and chosen.ok) or member.timelines[-1] in chosen.timelines
    return is_prefix(member, record.timelines)


def fork_point(member: MemberState, timelines: Timelines) -> Optional[Position]:
    """The last position that the member shares with these timelines."""
    if member.promoted_by_hand:
        return branch_point(member.timelines, timelines, promoted=True)
    return _last_shared(member.timelines, timelines, member.lsn)


def branch_point(own: Timelines, timelines: Timelines, promoted: bool = False) -> Optional[Position]:
    """Where a history has left these for a timeline of its own. That may be a twin, if it was `promoted` by hand."""
    if own[-1] not in timelines:
        return _last_shared(own, timelines, own[-1].began)
    return Position(own[-2].number, own[-1].began) if promoted and len(own) > 1 else None


def _last_shared(own: Timelines, timelines: Timelines, end: int) -> Optional[Position]:
    shared = [timeline for timeline in timelines if timeline in own]
    if not shared:
        return None
    ends = [line[line.index(shared[-1]) + 1].began for line in (timelines, own) if line[-1] != shared[-1]]
    return Position(shared[-1].number, min([*ends, end]))


def highest_timeline(record: Optional[Record], seen: MemberStates) -> int:
    """Also that of a member that someone promoted by hand, and of a dead primary that no standby had followed yet."""
    if record is None:
        return 0
    own = [member.position.timeline for member in seen.values() if member.system_id == record.system_id]
    highest = max(*own, record.timelines[-1].number, record.abandoned_timeline)
    may_have_been_promoted = (
        record.phase is Phase.PROMOTE and not seen.get(record.primary, MemberState(Contact.DOWN)).ok
    )
    return highest + may_have_been_promoted
