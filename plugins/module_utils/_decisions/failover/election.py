"""Who may replace the primary, and whether that is proved to lose nothing."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Optional

from ..daemons.guard import counts_on_guard
from ..lineage import fork_point, highest_timeline, is_prefix, on_history
from ..logical.handover import carried, lost_by, why_slots_forbid
from ..member_state import Contact, MemberState, MemberStates, Position, returned, why_no_vote
from ..names import listed
from ..quorum import missing_for_quorum, missing_for_silence
from ..record import Phase, Record, Teardown
from ..rules import plan_rule
from ..shard import Member, Refusal, Shard
from .consent import consent_to_degrade
from .disputes import explain_rivalry, rivals, strays
from .sites import TIMELINES_LEFT_TO_A_SITE, destination, offer_to_move
from .streams import turned_away_by


@dataclass(frozen=True)
class Election:
    candidates: tuple[str, ...]  # Best first.
    source: str  # Holds the most WAL.
    goal: Position  # A candidate must reach this before it is promoted.
    forced: bool = False


def may_force(shard: Shard) -> bool:
    return shard.request.accept_data_loss or shard.failover_policy == "corroborated"


def voters(record: Record, seen: MemberStates) -> set[str]:
    """The reachable members whose promise counts."""
    wanted = {record.primary, *record.all_replicas, *record.witnesses, *record.named_in_rules, *returned(record, seen)}
    return {name for name in wanted if seen[name].admitted and seen[name].system_id == record.system_id}


def refuse_rivals(shard: Shard, record: Record, seen: MemberStates) -> None:
    if others := rivals(record, seen):
        raise Refusal(explain_rivalry(shard, record, seen, others))


def elect(
    shard: Shard, record: Record, seen: MemberStates, claimed: Collection[str], frozen: Collection[str]
) -> Election:
    """`seen` holds the final positions of the frozen members. Raises Refusal."""
    refuse_rivals(shard, record, seen)
    counting = {*record.named_in_rules, *destination(shard, record)}
    holders = {name: seen[name].position for name in frozen if name in counting and on_history(name, record, seen)}
    goal = max(holders.values(), default=Position(0, 0))
    # One that was promoted by hand acknowledged nothing past its fork, and everything before it is needed.
    forks = {
        name: fork_point(seen[name], record.timelines)
        for name in claimed
        if name not in holders and (name in frozen or (seen[name].writable and _left_history(name, record, seen)))
    }
    silent = {*holders, *(name for name, fork in forks.items() if fork and fork <= goal)}
    needed = missing_for_quorum(record.rules, claimed) | missing_for_silence(record.rules, silent)
    if counts_on_guard(record) and record.primary not in frozen:
        # A standby that still streams keeps the old primary's guard from stopping it.
        needed |= missing_for_quorum(record.rules, {*frozen, *forks, *filter(record.is_witness, claimed)})
    finishing = record.phase is Phase.PROMOTE
    if finishing and record.primary not in holders:
        needed = {record.primary}
    if needed and not (may_force(shard) and _promotable(shard, record, holders)):
        raise Refusal(_explain_shortfall(shard, record, seen, needed, claimed, holders))
    if finishing and record.primary in holders:
        candidates: tuple[str, ...] = (record.primary,)
    else:
        candidates = _rank(shard, record, seen, holders, site_is_gone=bool(needed and destination(shard, record)))
    source = max(sorted(holders), key=lambda name: holders[name])
    return Election(candidates, source, goal, forced=bool(needed))


def forecast(shard: Shard, record: Record, seen: MemberStates) -> Election:
    """The election, if every reachable standby can be frozen. Raises Refusal."""
    reachable = voters(record, seen)
    return elect(shard, record, seen, reachable, [name for name in reachable if _can_freeze(seen[name])])


def startable(member: MemberState) -> bool:
    """Its host answers, and its server is down or waits for a restart."""
    return member.contact is Contact.DOWN or bool(member.outgrown)


def _can_freeze(member: MemberState) -> bool:
    return member.standby and not member.outgrown


def _left_history(name: str, record: Record, seen: MemberStates) -> bool:
    was_never_primary = all(rule.primary != name for rule in record.rules)
    has_wal = seen[name].ok and not seen[name].witness
    return was_never_primary and has_wal and seen[name].timelines[-1] not in record.timelines


def _promotable(shard: Shard, record: Record, holders: Collection[str]) -> list[str]:
    eligible = {*record.target.everyone, *destination(shard, record)}
    return [name for name in sorted(holders) if name in eligible and shard.members[name].promotable]


def _rank(
    shard: Shard, record: Record, seen: MemberStates, holders: dict[str, Position], site_is_gone: bool
) -> tuple[str, ...]:
    able = _promotable(shard, record, holders)
    named = shard.candidate
    lost = {name: lost_by(shard, record, seen, name) for name in able}
    forbidden = {name: why_slots_forbid(shard, name, lost[name], "failover") for name in able}
    if site_is_gone and not shard.require_slots:
        forbidden = dict.fromkeys(able)  # No other member could serve them. They are reported as lost.
    if shard.successor and record.primary in holders:
        return (named, record.primary) if named and named in able and not forbidden[named] else (record.primary,)
    if named and named not in able:
        if not shard.members[named].promotable:
            cause = why_never_promoted(shard.members[named])
        elif named not in (*record.target.everyone, *destination(shard, record)):
            cause = "it is not one of the recorded standbys"
        else:
            cause = _why_not_counted(named, record, seen)
        raise Refusal(
            f"{named} cannot be promoted: {cause}. Possible: {listed(able)}. "
            f"Name one of those, or nobody: {shard.command('failover')}."
        )
    if not able:
        cure = f"{start} Or bring" if (start := offer_to_start(shard, record, seen)) else "Bring"
        raise Refusal(
            f"No reachable standby may be promoted (reachable: {listed(holders)}). {cure} a promotable one back, "
            f"or set pgha_promotable: true on one, then run {shard.command('failover')}."
            f"{last_resort(shard, record, seen)}"
        )

    def merit(name: str) -> tuple[bool, int, int, int, Position]:
        shut_out = turned_away_by(seen, name, holders)
        # A primary that stepped down, and was not replaced, is restored.
        return name == record.primary, -len(shut_out), -len(lost[name]), shard.members[name].priority, holders[name]

    ranked = [named] if named else sorted(able, key=merit, reverse=True)
    if not (allowed := tuple(name for name in ranked if not forbidden[name])):
        raise Refusal(forbidden[ranked[0]])
    return allowed


def why_never_promoted(member: Member) -> str:
    return "it has pgha_promotable: false" if member.kind.may_be_promoted else f"it is a {member.kind.value}"


def _why_not_counted(name: str, record: Record, seen: MemberStates) -> str:
    member = seen[name]
    if not member.admitted or member.witness:
        return why_no_vote(member)
    if member.writable:
        return "it runs as a primary"
    if not on_history(name, record, seen):
        return "it has left the shard's history"
    if member.outgrown:
        return f"its replay waits for a restart with more {listed(member.outgrown)}"
    return member.error or "it could not be frozen"


def _explain_shortfall(
    shard: Shard,
    record: Record,
    seen: MemberStates,
    needed: set[str],
    claimed: Collection[str],
    holders: dict[str, Position],
) -> str:
    if record.phase is Phase.PROMOTE and record.primary not in holders:
        danger = f"{record.primary} was already chosen, and may have acknowledged commits as the primary"
    elif record.was_alone:
        needed, danger = {record.primary}, "it was committing alone, so no replica is known to have all its commits"
    else:
        needed = needed - {record.primary} or needed
        danger = "commits may have been acknowledged that no frozen member has"
    states = "; ".join(f"{name}: {_why_not_counted(name, record, seen)}" for name in sorted(needed))
    cure = "Bring that back, or the primary, and run"
    if all(startable(seen[name]) for name in needed) and record.primary not in needed:
        cure = "To start that over SSH, and fail over, run"
    elif (start := offer_to_start(shard, record, seen)) and not needed & strays(record, seen):
        cure = f"{start} Or bring that back, and run"
    text = f"A failover needs {listed(needed)} ({states}), because {danger}. {cure} {shard.command('failover')}."
    if promoted := sorted(needed & strays(record, seen)):
        text += f" To make {promoted[0]} the primary, as someone began to: {shard.declaring(promoted[0])}."
    if destination(shard, record) or not (able := _promotable(shard, record, holders)):
        return text + ("" if promoted else last_resort(shard, record, seen))
    positions = ", ".join(f"{name} at {position}" for name, position in sorted(holders.items()))
    clones = {record.primary, *(set(record.replicas) - set(claimed))} - set(holders)
    consent = [f"pgha_accept_data_loss={shard.name}", *consent_to_degrade(shard, record, len(holders) - 1)]
    if shard.candidate not in (None, *able):
        consent.append(f"pgha_candidate={able[0]}")
    return (
        f"{text} Last known: {positions}. To give up any commit past that, and rebuild {listed(clones)} afterwards: "
        f"{shard.command('failover', *consent)}."
    )


def offer_to_start(shard: Shard, record: Record, seen: MemberStates) -> str:
    """Where no failover is possible, this loses nothing, so it comes before any last resort."""
    is_stopped = seen[record.primary].contact is Contact.DOWN
    return f"The primary's host answers, so start it: {shard.command('start')}." if is_stopped else ""


def last_resort(shard: Shard, record: Optional[Record], seen: MemberStates) -> str:
    """Where no standby that counts is left: the offer to go on from one that does not."""
    if record and record.phase is not Phase.PROMOTE and (offer := offer_to_move(shard, record, seen)):
        return offer
    if record is None and (reset := [name for name in seen if seen[name].writable and seen[name].marked]):
        return f" If the others cannot come back, go on from {reset[0]}, without them: {shard.declaring(reset[0])}."
    left = [
        name for name in seen if seen[name].standby and (record is None or seen[name].system_id == record.system_id)
    ]
    if not left:
        return ""
    out = record.kept_out if record else ()
    best = max(left, key=lambda name: (name not in out, seen[name].position))
    left = [name for name in left if name not in out and is_prefix(seen[name], seen[best].timelines)]
    command = shard.declaring(best, *consent_to_degrade(shard, record, len(set(left) & shard.neighbours(best))))
    return f" If the others are gone for good, give up all that {best} lacks, past {seen[best].position}: {command}."


def promotion_record(
    shard: Shard,
    record: Record,
    seen: MemberStates,
    claimed: Collection[str],
    frozen: Collection[str],
    winner: str,
    forced: bool,
) -> Record:
    """The record that names the winner, which has caught up."""
    if record.phase is Phase.PROMOTE and winner == record.primary and not forced:
        return record
    standbys = [
        name
        for name in frozen
        if name != winner
        and name not in record.kept_out
        and on_history(name, record, seen)
        and seen[name].position <= seen[winner].position
    ]
    rule = plan_rule(shard, winner, {*standbys, *set(record.witnesses) & set(claimed)}, record.acks)
    slots = carried(shard, record, seen, frozen, winner)
    out = [Teardown(name, needs_clone=True) for name in claimed if _left_by_hand(name, record, seen)]
    # To clone a whole site from afar would take long, so that is left to where a rewind fails.
    site_is_gone = forced and record.is_remote(winner)
    if record.primary not in (winner, *standbys):
        out.append(Teardown(record.primary, needs_clone=forced and not site_is_gone))
    record = replace(
        record, abandoned_timeline=highest_timeline(record, seen) + TIMELINES_LEFT_TO_A_SITE * site_is_gone
    )
    if forced:
        out += [Teardown(name, needs_clone=not site_is_gone) for name in record.replicas if name not in claimed]
        record = replace(record, rules=())
    promoted = record.with_rule(rule).with_teardown(out).without_teardown(rule.everyone)
    return replace(promoted, phase=Phase.PROMOTE, timelines=seen[winner].timelines, slots=slots)


def _left_by_hand(name: str, record: Record, seen: MemberStates) -> bool:
    return _left_history(name, record, seen) and (seen[name].writable or not on_history(name, record, seen))
