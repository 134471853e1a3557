"""What heal does about each member, with nobody to ask."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Optional

from ..condition import Condition
from ..daemons.guard import commits_alone
from ..failover.election import forecast
from ..failover.followers import is_fed
from ..failover.intent import why_not_unasked
from ..lineage import can_follow
from ..member_state import Contact, MemberStates, returned
from ..quorum import missing_for_quorum
from ..record import Record, Timeline
from ..shard import Refusal, Shard
from .choice import needs_restart

CANNOT_REWIND = "It cannot be rewound"
_FIRST_WAIT, _LONGEST_WAIT = 30.0, 3600.0


@dataclass(frozen=True)
class Attempts:
    """What heal has tried on a host of late. It is stored there, so that every controller backs off."""

    count: int = 0
    at: float = 0  # By the host's clock.
    run: str = ""

    def recent(self, now: float) -> int:
        """Those that worked count too, since a member that crashes after each start needs a person."""
        return self.count if 0 <= now - self.at < 2 * _LONGEST_WAIT else 0

    def wait(self, now: float) -> float:
        count = self.recent(now)
        return max(0, self.at + min(_LONGEST_WAIT, _FIRST_WAIT * 2 ** min(count - 1, 10)) - now) if count else 0

    def with_another(self, run: str, now: float) -> Attempts:
        return Attempts(self.recent(now) + (run != self.run), now, run)


@dataclass(frozen=True)
class HostHealth:
    now: float
    attempts: Attempts
    record: Optional[Record] = None  # None unless it is admitted.
    timelines: tuple[Timeline, ...] = ()
    second_primary: bool = False  # It is stopped, and last ran as one.
    running: bool = False
    stopped_cleanly: bool = False
    has_data: bool = True
    busy: str = ""  # The kind of work that holds its lock.
    failure: str = ""  # Of the last rewind or clone, if heal has been trying.
    no_room: str = ""  # Why more evidence cannot be kept.
    no_room_to_clone: str = ""

    @property
    def crashed(self) -> bool:
        return self.has_data and not (self.running or self.stopped_cleanly)

    @property
    def cloning(self) -> bool:
        return self.busy == "rebuild"


def why_left_alone(host: HostHealth) -> Optional[str]:
    if host.busy:
        return f"A {host.busy} is under way on it."
    if host.stopped_cleanly:
        return "It was stopped cleanly, so heal leaves it alone."
    if wait := host.attempts.wait(host.now):
        attempts = f"{host.attempts.count} recent attempt{'s' * (host.attempts.count > 1)}"
        return f"After {attempts}, heal backs off for {wait:.0f} s more. {host.failure}".strip()
    return None


def to_start(record: Record, seen: MemberStates, hosts: Mapping[str, HostHealth]) -> list[str]:
    return [
        name
        for name, host in hosts.items()
        if name in record.serving and name != record.primary
        if host.crashed or needs_restart(seen[name], seen[record.primary])
    ]


def may_start_primary(
    shard: Shard, record: Record, seen: MemberStates, condition: Condition, holders: Collection[str], now: float
) -> bool:
    """Only if no failover would replace it unasked. `holders` are those whose records were read."""
    if record.disputed or missing_for_quorum(record.rules, holders):
        return False
    if condition is Condition.RESTARTING:
        return True
    try:
        best = forecast(shard, record, seen).candidates[0]
    except Refusal:
        return True
    # Someone may be about to vouch that it is down, and nothing else would stop it from committing.
    return not commits_alone(record) and why_not_unasked(shard, record, Condition.DEAD, best, now) is not None


def is_broken(name: str, record: Record, seen: MemberStates, host: HostHealth, stuck: Collection[str]) -> bool:
    """It will not come back by itself. One that only does not stream may be cut off, and a clone would not help."""
    member = seen[name]
    if host.running and member.contact not in (Contact.OK, Contact.DOWN) and name not in record.kept_out:
        return False
    if name in returned(record, seen) and host.running:
        on_its_way = member.witness or (member.upstream and can_follow(member, seen[record.primary]))
        return member.ok and not on_its_way
    if name in record.kept_out or name in stuck or not host.has_data:
        return True
    return member.ok and not (is_fed(record, seen, name) or member.witness or can_follow(member, seen[record.primary]))


def can_rewind(name: str, record: Record, host: HostHealth) -> bool:
    needs_clone = any(entry.member == name and entry.needs_clone for entry in record.teardown)
    return host.has_data and not (needs_clone or record.is_witness(name) or host.failure.startswith(CANNOT_REWIND))


def ration_clones(wanted: Mapping[str, Collection[str]], cloning: Collection[str], limit: int) -> dict[str, str]:
    """By shard, the member to clone now. `cloning` has the shard of each clone that is under way.

    Every controller chooses the same ones, and a primary is the source of one clone at a time.
    """
    free = sorted(shard for shard, names in wanted.items() if names and shard not in cloning)
    return {shard: min(wanted[shard]) for shard in free[: max(0, limit - len(cloning))]}


def why_no_room(kept: int, more: int, free: int) -> str:
    """Evidence may take no more than it leaves free, so that it never fills the disk. All are in bytes."""
    if kept + more <= free - more:
        return ""
    return f"Its evidence would take {kept + more >> 20} MB, and leave only {max(0, free - more) >> 20} MB free"
