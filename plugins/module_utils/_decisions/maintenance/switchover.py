"""Whether a shard changes its primary on purpose, and to whom."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Optional

from ..failover.election import voters, why_never_promoted
from ..failover.intent import why_veto_lacks
from ..logical.handover import lost_by, why_slots_forbid
from ..member_state import MemberStates, why_no_vote
from ..names import listed
from ..quorum import missing_for_quorum
from ..record import Phase, Record
from ..report.health import Audit
from ..shard import Refusal, Shard


@dataclass(frozen=True)
class Switchover:
    away_from: tuple[str, ...]  # The members that should not be the primary.
    successor: Optional[str] = None
    demoted: bool = False


def asked_for(shard: Shard) -> Optional[Switchover]:
    """A run that covers all of a shard says nothing of where its primary should go."""
    request = shard.request
    aimed = request.candidate or set(request.selected) != set(shard.members)
    return Switchover(request.selected, request.candidate) if aimed else None


def choose_successor(
    shard: Shard, asked: Switchover, record: Record, seen: MemberStates, audits: Mapping[str, Audit]
) -> Optional[str]:
    """None if the primary is already where it should be. Raises Refusal."""
    named, primary = asked.successor, record.primary
    if named == primary or (not named and primary not in asked.away_from):
        return None
    next_step = f"See {shard.command('status')}."
    if needed := missing_for_quorum(record.rules, voters(record, seen)):
        raise Refusal(f"A switchover needs a quorum, and so {listed(needed)}. {next_step}")
    if "before_promote" in shard.lacking_hooks:
        raise Refusal(why_veto_lacks(shard, "switchover"))
    if record.phase is not Phase.SETTLED:
        raise Refusal(f"The last change to the shard has not settled. {next_step}")
    if primary not in audits or audits[primary].obstacles:
        raise Refusal(f"{primary} could not be frozen once it is demoted. {next_step}")
    wanted = [named] if named else [name for name in shard.members if name not in asked.away_from]
    unfit = {name: _why_unfit(shard, record, seen, audits, name) for name in wanted}
    able = [name for name in wanted if not unfit[name]]
    if not able:
        causes = "; ".join(f"{name}: {cause}" for name, cause in unfit.items())
        raise Refusal(f"Nobody can take over from {primary} ({causes}). {next_step}")
    streaming = [name for name in record.target.members if seen[name].admitted and seen[primary].sender_to(name)]
    if len(streaming) < record.target.acks:
        raise Refusal(f"Commits would wait afterwards, since only {listed(streaming)} can be counted on. {next_step}")
    lost = {name: lost_by(shard, record, seen, name) for name in able}
    best = max(able, key=lambda name: (-len(lost[name]), shard.members[name].priority, seen[name].replayed))
    if obstacle := why_slots_forbid(shard, best, lost[best], "switchover"):
        raise Refusal(obstacle)
    return best


def _why_unfit(
    shard: Shard, record: Record, seen: MemberStates, audits: Mapping[str, Audit], name: str
) -> Optional[str]:
    sender = seen[record.primary].sender_to(name)
    causes = (
        (not shard.members[name].promotable, why_never_promoted(shard.members[name])),
        (not seen[name].admitted or name not in audits, why_no_vote(seen[name])),
        (name not in record.target.members, "it is not one of the recorded standbys"),
        (not (sender and sender.caught_up), "it does not stream, or has not caught up"),
        (seen[name].replay_paused, "its replay is paused"),
        (name in audits and bool(audits[name].obstacles), "its settings keep it from being frozen"),
    )
    return next((cause for holds, cause in causes if holds), None)
