"""Whether a pass should go on after its look, and to do what."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timezone
from enum import Enum
from typing import Optional

from ..condition import AILING, Condition, Judgement, its_replicas, streams_broken
from ..daemons.guard import commits_alone, needs_fencing_first
from ..lineage import can_follow
from ..member_state import Contact, MemberStates, why_no_vote
from ..names import listed
from ..quorum import missing_for_quorum
from ..record import Phase, Record
from ..setup.rename import renamed_members, with_new_names
from ..shard import Refusal, Shard
from ..verdict import Ruling, Verdict
from .disputes import contenders, explain_dispute, explain_rivalry, rivals, should_contest, still_following
from .election import forecast, last_resort, offer_to_start, voters
from .sites import destination
from .upkeep import Amendment, chores

FRESH_PROMISE = 5.0
_LOST = (Condition.DEAD, Condition.STALLED)


class Work(str, Enum):
    NONE = "none"
    TEND = "tend"
    FAIL_OVER = "fail_over"
    DISPUTE = "dispute"  # Freeze the standbys, so that a primary which has lost WAL does not write over theirs.
    CONTEST = "contest"  # Freeze them, so that the primary does not commit again beside one that was promoted by hand.


@dataclass(frozen=True)
class Intent:
    work: Work
    condition: Condition
    reason: str
    held: Optional[Verdict] = None  # Why the run does not act as the condition would have it.
    chores: tuple[str, ...] = ()
    rolled_back: bool = False

    def finds(self, condition: Condition) -> bool:
        return self.condition is condition and self.held is None

    @property
    def verdict(self) -> Verdict:
        """Only an audit can lift a shard whose primary is alive from being at risk."""
        return self.held or (Verdict.AT_RISK if self.condition is Condition.ALIVE else Verdict(self.condition.value))

    @property
    def why(self) -> str:
        todo = "; ".join(self.chores)
        return f"{todo[0].upper()}{todo[1:]}." if todo else self.reason


def unusable(shard: Shard, record: Optional[Record], seen: MemberStates) -> Optional[Intent]:
    """Why nothing can be concluded about this shard, if so."""

    def unknown(verdict: Verdict, reason: str) -> Intent:
        return Intent(Work.NONE, Condition.UNKNOWN, reason, verdict)

    for name, member in seen.items():
        if member.incompatible:
            return unknown(Verdict.INVALID, f"{name} {member.incompatible}")
    if record is None:
        if all(member.ok and not member.config_error for member in seen.values()):
            return unknown(Verdict.UNMANAGED, f"No member has a record. {_way_back(shard, seen)}")
        causes = "; ".join(f"{name}: {why_no_vote(member)}" for name, member in seen.items())
        denied = any(member.contact is Contact.DENIED for member in seen.values())
        check = "pgha_admin_password and pgha_admin_networks" if denied else "the servers and the network"
        cure = f"Then run {shard.command('status')}; a new shard needs {shard.command('setup')}"
        if any(member.contact is Contact.DOWN for member in seen.values()):
            cure = f"To start those that are down: {shard.command('start')}. A new shard needs {shard.command('setup')}"
        if denied:
            cure = f"If those are right, pg_hba.conf or the roles have been changed: {shard.command('setup')}"
        return unknown(
            Verdict.UNKNOWN,
            f"No record could be read ({causes}), so this run protects nothing here. "
            f"Check {check}. {cure}." + ("" if denied else last_resort(shard, None, seen)),
        )
    if record.leaving:
        return unknown(Verdict.UNMANAGED, f"It is being handed back. Run {shard.command('unmanage')} to finish that.")
    renamed = renamed_members(shard, record, {name: member.foreign_marker for name, member in seen.items()})
    if renamed and not with_new_names(record, renamed).absent_from(shard) and record.absent_from(shard):
        names = listed(f"{old} is now {new}" for new, old in renamed.items() if old)
        return unknown(Verdict.INVALID, f"In this inventory, {names}. To record that: {shard.command('setup')}.")
    if absent := record.absent_from(shard):
        names = ",".join(sorted(absent))
        return unknown(
            Verdict.INVALID,
            f"The shard's record names {listed(absent)}, which this inventory does not put in shard {shard.name}. "
            "A partial inventory says nothing about who is alive. Give the whole one, and have pgha_hosts cover it. "
            f"If that is gone for good: {shard.command('retire', f'pgha_retire_members={names}')}.",
        )
    if len({member.system_id for member in seen.values() if member.admitted}) > 1:
        clusters = ", ".join(f"{name}: {member.system_id}" for name, member in seen.items() if member.admitted)
        return unknown(
            Verdict.INVALID,
            f"The members belong to different clusters ({clusters}). "
            f"Correct their addresses in the inventory, then run {shard.command('status')}.",
        )
    return None


def _way_back(shard: Shard, seen: MemberStates) -> str:
    """Setup adopts only one primary with standbys that can follow it."""
    names = [name for name in seen if name not in shard.witnesses]
    best = max(names, key=lambda name: (seen[name].writable, seen[name].position))
    adoptable = seen[best].writable and all(can_follow(seen[name], seen[best]) for name in names if name != best)
    primaries = [name for name in names if seen[name].writable and seen[name].system_id == seen[best].system_id]
    if len(primaries) < 2 and not any(member.marked for member in seen.values()):
        return f"Run {shard.command('setup')}."
    if adoptable:
        alone = "" if seen[best].standby_list else f", and the commits of {best} wait for no replica"
        return f"Their settings have been reset, so nothing fails it over{alone}. Run {shard.command('setup')}."
    return f"Nor do they all follow one primary. To go on from {best}: {shard.declaring(best)}."


def rival(record: Record, seen: MemberStates, run: str) -> Optional[str]:
    """Another run that claimed the shard a moment ago, and has not settled."""
    for member in seen.values():
        promise = member.promise
        fresh = member.admitted and abs(member.promise_age) < FRESH_PROMISE
        if fresh and promise and promise.run != run and (promise, True) > record.order:
            return promise.run
    return None


def is_being_told(record: Record, seen: MemberStates, run: str) -> bool:
    """Another run has just settled, and that has yet to reach a member that is far away."""
    return record.ballot.run != run and any(
        member.promise == record.ballot and member.record != record and abs(member.promise_age) < FRESH_PROMISE
        for member in map(seen.__getitem__, record.remote)
    )


def intend(
    shard: Shard,
    record: Record,
    seen: MemberStates,
    judgement: Judgement,
    gone: Collection[str],
    amendment: Amendment,
    now: float,
) -> Intent:
    condition, reason = judgement.condition, judgement.reason

    def hold(verdict: Optional[Verdict], why: str) -> Intent:
        return Intent(Work.NONE, condition, why, verdict)

    may_be_idle = condition in (Condition.ALIVE, Condition.UNKNOWN, *_LOST)
    if record.contested or (may_be_idle and should_contest(record, seen)):
        return _intend_contest(shard, record, seen, judgement)
    if judgement.rolled_back:
        loose = not record.disputed or any(seen[name].upstream for name in voters(record, seen) - {record.primary})
        work = Work.DISPUTE if loose and not missing_for_quorum(record.rules, voters(record, seen)) else Work.NONE
        return Intent(work, condition, f"{reason} {explain_dispute(shard, record, seen)}", rolled_back=True)
    if condition in (Condition.ALIVE, Condition.UNKNOWN) and (others := contenders(record, seen)):
        return hold(Verdict.REFUSED, explain_rivalry(shard, record, seen, others))
    if condition is Condition.ALIVE:
        return _intend_upkeep(shard, record, seen, reason, chores(shard, record, seen, gone, amendment))
    held_back = condition in (*_LOST, Condition.RESTARTING) and record.phase is not Phase.PROMOTE
    if held_back and record.paused(now) and not shard.candidate:
        lost = f"{record.primary} cannot be reached ({seen[record.primary].error})."
        lost = reason if condition is Condition.STALLED else lost
        unguarded = f" First make sure that {record.primary} is down: in a pause, nothing else stops its commits."
        warning = unguarded if commits_alone(record) and not record.stopped else ""
        if others := rivals(record, seen):
            warning += f" {explain_rivalry(shard, record, seen, others)}"
        paused = Verdict.STOPPED if record.stopped else Verdict.PAUSED
        return hold(paused, f"{lost} {describe_pause(shard, record)}{warning}")
    replaceable = shard.candidate and (condition in AILING or condition is Condition.DENIED)
    moving = condition is Condition.UNKNOWN and destination(shard, record)
    if condition not in (*_LOST, Condition.DEMOTED) and not (replaceable or moving):
        # A primary that turns this run away counts as serving only for as long as a replica hears it.
        unheard = condition is Condition.DENIED and streams_broken(shard, its_replicas(shard, record, seen))
        return hold(Verdict.NO_CONNECTIONS if unheard else None, reason + _advice(shard, record, seen, condition))
    try:
        election = forecast(shard, record, seen)
    except Refusal as refusal:
        return hold(Verdict.REFUSED, f"{reason} {refusal}")
    if condition is Condition.DEMOTED:
        return Intent(Work.FAIL_OVER, condition, reason)
    if not shard.may_fail_over:
        return hold(None, f"{reason} Run {shard.command('failover')} first.")
    if obstacle := why_not_unasked(shard, record, condition, election.candidates[0], now):
        return hold(obstacle.verdict, f"{reason} {obstacle.reason}")
    return Intent(Work.FAIL_OVER, condition, reason)


def _intend_contest(shard: Shard, record: Record, seen: MemberStates, judgement: Judgement) -> Intent:
    present = voters(record, seen)
    loose = not record.contested or present.intersection(still_following(shard, record, seen))
    work = Work.CONTEST if loose and not missing_for_quorum(record.rules, present) else Work.NONE
    lost = f"{judgement.reason} " if judgement.condition in _LOST else ""
    reason = lost + explain_rivalry(shard, record, seen, rivals(record, seen))
    return Intent(work, judgement.condition, reason, Verdict.REFUSED)


def why_not_unasked(shard: Shard, record: Record, condition: Condition, best: str, now: float) -> Optional[Ruling]:
    """For a failover that would lose nothing."""
    by_hand, dead = shard.command("failover", f"pgha_candidate={best}"), condition in _LOST
    if dead and record.phase is not Phase.PROMOTE and not shard.candidate:
        if not shard.auto_failover:
            return Ruling(Verdict.WOULD_FAIL_OVER, f"It would fail over, but pgha_auto_failover is off. Run {by_hand}.")
        if not shard.request.accept_data_loss and cooling_down(shard, record, now):
            return Ruling(
                Verdict.COOLING_DOWN,
                f"The last automatic failover was less than {shard.cooldown_seconds:g} s ago, and the same cause could "
                f"take down every member in turn. To fail over anyway, run {by_hand}.",
            )
    if "before_promote" in shard.lacking_hooks and record.phase is not Phase.PROMOTE:
        return Ruling(Verdict.REFUSED, why_veto_lacks(shard, "failover"))
    if dead and needs_fencing_first(record, now) and not (shard.vouched_down or "fence" in shard.hooks):
        return Ruling(
            Verdict.WOULD_FAIL_OVER,
            f"It would fail over, but if {record.primary} is only cut off, it goes on committing: its guard does not "
            f"step down with one standby and no witness, in manual mode or in a pause. "
            f"Make sure that it is down, then run {by_hand}.",
        )
    return None


def why_veto_lacks(shard: Shard, playbook: str) -> str:
    request = shard.request
    variable = "pgha_declare_primary" if request.declare_primary else "pgha_candidate"
    aim = f"{variable}={request.declare_primary or request.candidate or ''}"
    without = shard.command(playbook, aim, "pgha_before_promote_hook=true")
    return (
        "The shard has a before_promote hook, which may veto a change of primary, and this inventory lacks it. "
        f"Set pgha_before_promote_hook, or use a controller that has it. To go on without asking it: {without}."
    )


def describe_pause(shard: Shard, record: Record) -> str:
    pause = record.pause
    if record.stopped or pause is None:
        return f"The shard was stopped, and does not fail over until {shard.command('start')} has run."
    end = f"{datetime.fromtimestamp(pause.until, timezone.utc):%Y-%m-%d %H:%M:%SZ}, or " if pause.until else ""
    return (
        f"{pause.by} has paused its failover ({pause.reason}), until {end}{shard.command('resume')}. "
        "A run that names pgha_candidate still fails over."
    )


def cooling_down(shard: Shard, record: Record, now: float) -> bool:
    recent = any(event.automatic and now - event.at < shard.cooldown_seconds for event in record.history)
    return recent and bool(record.teardown)


def _intend_upkeep(shard: Shard, record: Record, seen: MemberStates, reason: str, todo: list[str]) -> Intent:
    needed = missing_for_quorum(record.rules, voters(record, seen))
    if needed and shard.request.accept_data_loss:
        return Intent(Work.TEND, Condition.ALIVE, reason, chores=(f"go on without {listed(needed)}",))
    return Intent(Work.TEND if todo and not needed else Work.NONE, Condition.ALIVE, reason, chores=tuple(todo))


def _advice(shard: Shard, record: Record, seen: MemberStates, condition: Condition) -> str:
    if condition in AILING and (ways := _ways_to_replace(shard, record, seen, condition)):
        return ways
    if condition is Condition.RESTARTING and (others := rivals(record, seen)):
        return f" {explain_rivalry(shard, record, seen, others)}"
    if condition in (Condition.RESTARTING, Condition.SUSPECT):
        return f" {shard.command('failover')} waits for the outcome, and acts on it."
    check = {
        Condition.UNSEEN: "the network from this controller",
        Condition.UNKNOWN: "the servers and the network",
        Condition.DENIED: "pgha_admin_password, pgha_admin_networks and its free connections",
        **dict.fromkeys(AILING, "its host"),
    }.get(condition)
    resort = last_resort(shard, record, seen) if condition is Condition.UNKNOWN else ""
    if condition is Condition.UNKNOWN and (start := offer_to_start(shard, record, seen)):
        return f" {start}{resort}"
    if condition is Condition.DENIED:
        cure = f"If those are right, pg_hba.conf or the roles have been changed: {shard.command('setup')}."
        return f" Check {check}. {cure}{_ways_to_replace(shard, record, seen, condition)}"
    return f" Check {check}, then run {shard.command('status')}.{resort}" if check else ""


def _ways_to_replace(shard: Shard, record: Record, seen: MemberStates, condition: Condition) -> str:
    primary, text = seen[record.primary], ""
    if able := [name for name in record.target.members if seen[name].ok and shard.members[name].promotable]:
        best = max(able, key=lambda name: shard.members[name].priority)
        waits = record.target.acks and (primary.standby_list or not primary.ok)
        cost = "losing nothing" if waits else "losing what its replicas have not received"
        text = f" To replace it, {cost}, run {shard.command('failover', f'pgha_candidate={best}')}."
    if condition is Condition.REPLACED and primary.system_id == record.system_id:
        text += f" To go on from it as it is, and give up all that it lacks: {shard.declaring(record.primary)}."
    return text
