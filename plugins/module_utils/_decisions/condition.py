"""Is the primary dead?"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from .daemons.guard import counts_on_guard
from .failover.disputes import ahead_of_primary
from .member_state import Contact, MemberState, MemberStates
from .names import listed
from .record import Phase, Record
from .shard import Shard

_DEATH_CONFIRMATION = 0.5
# For a primary that has also missed a deadline of this run, or refuses connections and has closed all its streams.
_BRIEF_CONFIRMATION = 0.1
# A primary that its guard restarts as a standby has commits that no replica has. The failover would wait for longer.
_STEP_DOWN_CONFIRMATION = 2.0
_AILMENT_CONFIRMATION = 3.0


class Condition(str, Enum):
    """What a look says of the primary."""

    ALIVE = "alive"
    DENIED = "denied"
    UNSEEN = "unseen"
    NO_CONNECTIONS = "no_connections"
    CANNOT_COMMIT = "cannot_commit"
    RESTARTING = "restarting"
    SUSPECT = "suspect"
    UNKNOWN = "unknown"
    REPLACED = "replaced"
    DEMOTED = "demoted"
    STALLED = "stalled"  # It has served nobody for long enough, and its replicas could.
    DEAD = "dead"


# A primary that is up and of little use. Until it has stalled, only the operator may replace it.
AILING = frozenset({Condition.NO_CONNECTIONS, Condition.CANNOT_COMMIT, Condition.REPLACED})


@dataclass(frozen=True)
class Judgement:
    condition: Condition
    reason: str
    rolled_back: bool = False  # The primary has lost WAL, as when it is started from an older copy of its files.


@dataclass(frozen=True)
class Elapsed:
    """For how many seconds each has been so."""

    unreachable: float = 0
    streams_broken: float = 0
    wal_stalled: float = 0
    in_grace: float = 0
    jammed: float = 0


def its_replicas(shard: Shard, record: Record, seen: MemberStates) -> dict[str, MemberState]:
    """Reachable replicas that stream from the primary, try to, or were frozen while they did.

    Those of other sites are asked only where its own has none.
    """
    upstreams = (shard.members[record.primary].endpoint, None)

    def among(names: tuple[str, ...]) -> dict[str, MemberState]:
        return {
            name: seen[name]
            for name in names
            if seen[name].standby and seen[name].system_id == record.system_id and seen[name].upstream in upstreams
        }

    return among(record.replicas) or among(record.remote)


def heard_within(replicas: MemberStates, seconds: float) -> list[str]:
    return [name for name, seen in replicas.items() if seen.message_age is not None and seen.message_age < seconds]


def streams_broken(shard: Shard, replicas: MemberStates) -> bool:
    """A stalled receiver says "streaming" for ever, so an old message counts as none."""
    return bool(replicas) and not heard_within(replicas, shard.dead_after_seconds)


def judge(shard: Shard, record: Record, seen: MemberStates, elapsed: Elapsed) -> Judgement:
    name, primary = record.primary, seen[record.primary]
    replicas = its_replicas(shard, record, seen)
    if record.contested:
        return Judgement(Condition.UNKNOWN, "")
    if (
        record.disputed
        or elapsed.jammed >= _AILMENT_CONFIRMATION
        or (primary.marked and ahead_of_primary(record, seen))
    ):
        reason = f"{name} lacks WAL that its replicas have, as if it was started from an older copy of its files."
        return Judgement(Condition.REPLACED, reason, rolled_back=True)
    if primary.ok:
        return _judge_reachable(record, primary, elapsed)
    if primary.contact is Contact.DENIED:
        return Judgement(Condition.DENIED, f"{name} is up, but turns this run away ({primary.error}).")
    lost = _lost(name, primary)
    if not replicas:
        return Judgement(Condition.UNKNOWN, f"{lost}, and no replica of it can be asked whether it is dead.")
    if streams_broken(shard, replicas):
        return _judge_silent(shard, record, primary, replicas, elapsed)
    # Only a message that came after the primary stopped answering proves it alive.
    hearing = (
        [] if primary.on_old_session else heard_within(replicas, min(elapsed.unreachable, shard.dead_after_seconds))
    )
    if hearing and primary.contact in (Contact.DOWN, Contact.SILENT) and elapsed.unreachable >= _DEATH_CONFIRMATION:
        return Judgement(Condition.UNSEEN, f"{lost}, but it streams to {listed(hearing)}: only this run is cut off.")
    if hearing and elapsed.unreachable >= _AILMENT_CONFIRMATION:
        reason = f"{name} streams to {listed(hearing)}, but accepts no connection ({primary.error})."
        return Judgement(Condition.NO_CONNECTIONS, reason)
    return Judgement(Condition.SUSPECT, f"{lost}; waiting for word from its replicas.")


def _judge_reachable(record: Record, primary: MemberState, elapsed: Elapsed) -> Judgement:
    name = record.primary
    # A primary that was restored from a backup has no slots, so no member can stream from it.
    vouched_for = primary.marked or any(map(primary.sender_to, record.target.members))
    if primary.system_id != record.system_id or not vouched_for:
        return Judgement(
            Condition.REPLACED, f"{name} answers, but its data directory is not the one that was admitted."
        )
    if primary.standby:
        return Judgement(Condition.DEMOTED, f"{name}, the recorded primary, runs as a standby.")
    if elapsed.wal_stalled >= _AILMENT_CONFIRMATION:
        return Judgement(Condition.CANNOT_COMMIT, f"{name} answers, but its WAL writes hang.")
    return Judgement(Condition.ALIVE, f"{name} is the primary.")


def _lost(name: str, primary: MemberState) -> str:
    return f"{name} cannot be reached ({primary.error})"


def _confirmation(shard: Shard, record: Record, primary: MemberState, replicas: MemberStates) -> float:
    if primary.contact in (Contact.SILENT, Contact.HUNG):
        # The streams end by the recorded patience, and this inventory may have more.
        return _BRIEF_CONFIRMATION + max(0, shard.dead_after_seconds - record.dead_after_seconds)
    if counts_on_guard(record):
        return _STEP_DOWN_CONFIRMATION
    closed = all(replica.message_age is None for replica in replicas.values())
    return _BRIEF_CONFIRMATION if closed and primary.contact is Contact.DOWN else _DEATH_CONFIRMATION


def _judge_silent(
    shard: Shard, record: Record, primary: MemberState, replicas: MemberStates, elapsed: Elapsed
) -> Judgement:
    lost, excuse = _lost(record.primary, primary), ""
    # The last shutdown in the WAL of one that was promoted by hand is its own.
    loyal = [
        each for each in replicas.values() if record.phase is Phase.PROMOTE or each.timelines[-1] in record.timelines
    ]
    if primary.contact is Contact.STARTING:
        excuse = "it is starting or recovering"
    elif loyal and max(loyal, key=lambda replica: (replica.lsn, replica.saw_clean_shutdown)).saw_clean_shutdown:
        excuse = "it was shut down cleanly"
    elif all(not replica.streamed_since_boot and replica.uptime < shard.grace_seconds for replica in replicas.values()):
        excuse = "its replicas have all just started"
    if excuse and elapsed.in_grace < shard.grace_seconds and not shard.candidate:
        return Judgement(Condition.RESTARTING, f"{lost}; {excuse}, so it gets {shard.grace_seconds:g} s to come back.")
    if elapsed.streams_broken < _confirmation(shard, record, primary, replicas):
        return Judgement(Condition.SUSPECT, f"{lost}; waiting for word from its replicas.")
    overdue = f"; {excuse}, but it is not back in time" if excuse else ""
    return Judgement(Condition.DEAD, f"{lost}, and its stream to {listed(replicas)} is broken{overdue}.")
