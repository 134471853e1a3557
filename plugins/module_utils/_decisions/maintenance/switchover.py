"""Whether a shard changes its primary on purpose, and to whom."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Optional

from ..failover.election import voters, why_never_promoted
from ..failover.followers import is_fed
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
    unfit = {name: _why_unfit(shard, record, seen, audits, name, named=bool(named)) for name in wanted}
    able = [name for name in wanted if not unfit[name]]
    if not able:
        causes = "; ".join(f"{name}: {cause}" for name, cause in unfit.items())
        raise Refusal(f"Nobody can take over from {primary} ({causes}). {next_step}")
    streaming = [name for name in record.target.members if seen[name].admitted and seen[primary].sender_to(name)]
    if named and record.is_remote(named):
        _check_neighbours(shard, record, seen, named)
    elif len(streaming) < record.target.acks:
        raise Refusal(f"Commits would wait afterwards, since only {listed(streaming)} can be counted on. {next_step}")
    lost = {name: lost_by(shard, record, seen, name) for name in able}
    best = max(able, key=lambda name: (-len(lost[name]), shard.members[name].priority, seen[name].replayed))
    if obstacle := why_slots_forbid(shard, best, lost[best], "switchover"):
        raise Refusal(obstacle)
    return best


def _check_neighbours(shard: Shard, record: Record, seen: MemberStates, name: str) -> None:
    serving = shard.neighbours(name) & set(record.remote)
    ready = [other for other in serving if seen[other].admitted and is_fed(record, seen, other)]
    if len(ready) < shard.fewest_acks(record.acks) and not shard.request.allow_degraded:
        degraded = shard.command("switchover", f"pgha_candidate={name}", f"pgha_allow_degraded={shard.name}")
        raise Refusal(
            f"Commits would wait afterwards: they need {record.acks} replicas in site {record.site_of(name)}, and "
            f"{len(ready)} stream. Bring more up there, or commit with fewer copies: {degraded}."
        )


def _why_unfit(
    shard: Shard, record: Record, seen: MemberStates, audits: Mapping[str, Audit], name: str, named: bool
) -> Optional[str]:
    sender, remote = seen[record.primary].sender_to(name), name in record.remote
    keeps_up = is_fed(record, seen, name) if remote else sender and sender.caught_up
    causes = (
        (not shard.members[name].promotable, why_never_promoted(shard.members[name])),
        (not seen[name].admitted or name not in audits, why_no_vote(seen[name])),
        (remote and not named, "it is in another site, and takes over only as pgha_candidate"),
        (not remote and name not in record.target.members, "it is not one of the recorded standbys"),
        (not keeps_up, "it does not stream, or has not caught up"),
        (seen[name].replay_paused, "its replay is paused"),
        (name in audits and bool(audits[name].obstacles), "its settings keep it from being frozen"),
    )
    return next((cause for holds, cause in causes if holds), None)
