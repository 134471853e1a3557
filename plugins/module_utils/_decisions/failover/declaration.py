"""What becomes of the shard when an operator declares one member the truth."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Optional

from ..daemons.guard import commits_alone, needs_fencing_first
from ..lineage import branch_point, can_follow, fork_point, highest_timeline
from ..logical.handover import carried
from ..member_state import MemberState, MemberStates
from ..names import listed
from ..policy import places_of, policy_of
from ..record import Ballot, CarriedSlot, Phase, Record, Rule, SlotState, Teardown
from ..rules import alone, plan_rule
from ..shard import Kind, Refusal, Shard
from .disputes import commits, contenders, twins_of
from .sites import TIMELINES_LEFT_TO_A_SITE


def is_in_force(record: Optional[Record], seen: MemberStates, name: str) -> bool:
    """It is the primary already, and nobody contests that."""
    if not (record and record.primary == name and seen[name].writable and seen[name].admitted):
        return False
    return not (record.disputed or contenders(record, seen))


def base_record(shard: Shard, record: Optional[Record], seen: MemberStates, name: str) -> Record:
    """The record that the declaration starts from. Raises Refusal if this member cannot be the truth."""
    truth = seen[name]
    if cause := "it is a witness, and has no data" if name in shard.witnesses else _why_unable(truth):
        raise Refusal(f"{name} cannot be declared the primary: {cause}.")
    if record is None:
        # A follower keeps no record, and may be all that is left.
        rule = Rule(name, (), (), shard.wanted_acks)
        record = Record(Ballot(0, ""), Phase.SETTLED, (rule,), truth.system_id, truth.timelines, (), rule.acks)
        due = tuple(shard.hook_names & {"after_promote"})
        record = replace(record, guard=shard.wanted_guard, policy=policy_of(shard), hooks_due=due)
    if record.contested:
        record = record.without_teardown([record.primary])
    if record.system_id != truth.system_id:
        raise Refusal(f"{name} is not a copy of this shard: it has another system identifier.")
    # A record that only a restored copy holds may be as old as its backup.
    current = any(member.admitted for member in seen.values())
    if current and (absent := record.absent_from(shard)):
        raise Refusal(f"The shard's record names {listed(absent)}, which this inventory lacks. Use the whole one.")
    roster = tuple(sorted({*record.roster, name} if current else shard.members))
    places = {**places_of(shard), **record.places}
    places[name] = replace(places[name], kind=Kind.REPLICA, upstream=None)
    return replace(record, roster=roster, places={member: places[member] for member in roster})


def _why_unable(truth: MemberState) -> Optional[str]:
    causes = (
        (not truth.ok, f"it cannot be reached ({truth.error}). Start it first"),
        (truth.config_error, f"its configuration cannot be changed ({truth.config_error})"),
        (truth.foreign_marker, f"it carries another member's marker slot, {truth.foreign_marker}"),
        (truth.delaying, "it delays its replay. Set its recovery_min_apply_delay to 0 first"),
        (truth.outgrown, f"its replay waits for more {listed(truth.outgrown)}. Raise that, and restart it first"),
        (truth.jammed, "its last WAL has been written over, and a promotion would crash it. Use pg_dump on it"),
    )
    return next((cause for holds, cause in causes if holds), None)


def able_to_follow(record: Record, seen: MemberStates, name: str) -> set[str]:
    """The standbys whose WAL is all in the truth's."""
    truth = seen[name]
    if name == record.primary and record.disputed:
        return set()  # It has written other WAL at the same positions.
    return {
        other
        for other in set(record.roster) - twins_of(name, record, seen)
        if other != name
        and (other not in record.kept_out and not seen[other].foreign_marker)
        and can_follow(seen[other], truth)
        and (truth.writable or seen[other].position <= truth.position)
    }


def given_up(record: Record, seen: MemberStates, name: str) -> str:
    following = able_to_follow(record, seen, name)
    given_up_before = {other for other in record.kept_out if other != record.primary and not seen[other].writable}
    others = sorted(_holding_data(record) - following - given_up_before - {name})
    losses = [loss for other in others if (loss := _loss(record, seen, other, name))]
    if record.was_alone and record.primary in others:
        losses.insert(0, f"the commits that {record.primary} acknowledged alone")
    return "; ".join(losses) or "nothing"


def _holding_data(record: Record) -> set[str]:
    return {name for name in record.roster if not record.is_witness(name)}


def _loss(record: Record, seen: MemberStates, other: str, name: str) -> Optional[str]:
    member, truth = seen[other], seen[name]
    if not member.ok:
        return f"whatever {other} has that {name} lacks (it cannot be reached)"
    if member.system_id != truth.system_id:
        return None
    if other in twins_of(name, record, seen):
        return f"the WAL of {other} up to {member.position}, from another promotion than that of {name}"
    same_timeline = member.timelines[-1] == truth.timelines[-1]
    if same_timeline and truth.standby and member.writable:
        return f"any commit of {other} that has not reached {name} by the time that {other} is stopped"
    fork = (truth.position if truth.standby else None) if same_timeline else fork_point(member, truth.timelines)
    if fork == member.position:
        return None
    return f"the WAL of {other} {f'from {fork} ' if fork else ''}up to {member.position}"


def preview(shard: Shard, record: Record, seen: MemberStates, name: str, now: float) -> str:
    """What the operator is told before anything changes."""
    old, truth = record.primary, seen[name]
    text = f"Declaring {name} the primary, at {truth.position}, gives up {given_up(record, seen, name)}."
    if truth.standby and any(each.standby and each.position > truth.position for each in seen.values()):
        text += f" {name} first takes what it can of that from the standbys."
    if truth.standby and old in seen and commits(seen[old]) and name in record.target.members:
        text += f" A switchover would give up nothing: {shard.command('switchover', f'pgha_candidate={name}')}."
    unguarded = not record.guard.seconds or needs_fencing_first(record, now)
    if old != name and old in seen and not seen[old].ok and commits_alone(record) and unguarded:
        text += f" If {old} is only cut off, nothing stops it from committing beside {name}: make sure that it is down."
    return text


def declared_record(shard: Shard, record: Record, seen: MemberStates, name: str, claimed: Collection[str]) -> Record:
    """With its old ballot, and without the event."""
    truth, following = seen[name], able_to_follow(record, seen, name)
    voting = [
        other
        for other in (*following, *record.witnesses)
        if other in claimed and seen[other].admitted and record.keeps_record(other)
    ]
    # A member that serves alone is not stopped by being adopted.
    serving_alone = truth.writable and not truth.standby_list
    request = replace(shard.request, allow_degraded=shard.request.allow_degraded or serving_alone)
    rule = plan_rule(replace(shard, request=request), name, voting, record.acks)
    before = (alone(name, rule.members, truth.standby_list),) if truth.writable and record.acks else ()
    rewritten = (truth.writable and not truth.marked) or (name == record.primary and record.disputed)
    # A rewind keeps only the WAL, and a clone all the data, of one whose acknowledged commits are given up.
    branched = {other for other in seen if seen[other].ok and seen[other].timelines[-1] not in truth.timelines}
    branched |= {other for other in seen if seen[other].promoted_by_hand}
    branched |= {record.primary} if record.was_alone else set()
    twins = twins_of(name, record, seen) & _holding_data(record)
    out = [
        Teardown(other, needs_clone=rewritten or other in branched)
        for other in _holding_data(record) - following - record.kept_out - twins - {name}
    ]
    out += [Teardown(other, needs_clone=True) for other in twins]  # pg_rewind cannot find their fork.
    return replace(
        record.with_teardown(out).without_teardown([name]),
        phase=Phase.PROMOTE,
        rules=(*(each for each in before if each != rule), rule),
        timelines=truth.timelines,
        abandoned_timeline=highest_timeline(record, seen) + TIMELINES_LEFT_TO_A_SITE * _leaves_site(record, name),
        slots=_lost_slots(seen, truth) if rewritten else _carried_slots(shard, record, seen, name),
        hooks_due=record.hooks_due if name == record.primary else tuple(sorted(shard.hook_names - {"before_promote"})),
        stopped=False,
    )


def _leaves_site(record: Record, name: str) -> bool:
    return record.site_of(name) != record.site_of(record.primary)


def _lost_slots(seen: MemberStates, truth: MemberState) -> tuple[CarriedSlot, ...]:
    """Their consumers have changes that are no more."""
    slots = {slot.name: slot.database for member in seen.values() if member.note for slot in member.note.slots}
    return tuple(CarriedSlot(slot, database, SlotState.LOST, truth.lsn) for slot, database in sorted(slots.items()))


def _carried_slots(shard: Shard, record: Record, seen: MemberStates, name: str) -> tuple[CarriedSlot, ...]:
    truth = seen[name]
    if name == record.primary:
        # Its own consumers may have been sent all that it has.
        doubted = [entry for entry in record.slots if entry.state is SlotState.UNVERIFIED and not entry.has_one_fork]
        return tuple(
            replace(each, asked=max(each.asked, truth.lsn)) if each in doubted else each for each in record.slots
        )
    if fork := branch_point(truth.timelines, record.timelines, promoted=truth.promoted_by_hand):
        # To have read from this branch is no cause for doubt any more.
        only_that = [entry for entry in record.slots if entry.fork == fork.lsn > record.timelines[-1].began]
        left = (entry for entry in record.slots if entry not in only_that or entry.state is not SlotState.UNVERIFIED)
        record = replace(record, slots=tuple(left))
    # The old primary's consumers are ahead past the fork, however far this member has gone on its own branch.
    shared = fork.lsn if fork else truth.lsn if truth.standby else truth.timelines[-1].began
    return carried(shard, record, {**seen, name: replace(truth, lsn=shared)}, (name,), name)
