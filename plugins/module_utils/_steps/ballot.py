"""Claim, propose and settle: the steps that make concurrent runs agree."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from .._decisions.condition import heard_within, its_replicas
from .._decisions.daemons.guard import commits_alone, is_stricter
from .._decisions.failover.disputes import commits
from .._decisions.failover.election import forecast, may_force, voters
from .._decisions.failover.followers import is_fed
from .._decisions.failover.intent import FRESH_PROMISE, Work
from .._decisions.failover.sites import destination
from .._decisions.failover.slots import foreign_slots, noted_foreign_slots
from .._decisions.failover.stall import received
from .._decisions.failover.upkeep import can_admit, may_use_archive
from .._decisions.logical.handover import after_settling
from .._decisions.member_state import Contact, MemberState, MemberStates, outranking_number, outranking_number_in_site
from .._decisions.names import listed, standby_name
from .._decisions.quorum import missing_for_quorum
from .._decisions.record import Ballot, CarriedSlot, Phase, Record, SlotState
from .._decisions.rules import standby_list
from .._decisions.shard import Refusal
from .._decisions.verdict import Ruling, Verdict
from .attempt import Claim, Decision, Finding
from .context import Context, describe
from .state import Stop

_SETTLE_SECONDS = 5.0
_STRAGGLER_SECONDS = 2.0
_CHECKPOINT_SECONDS = 120.0
_ACHIEVED = {"switchover": Verdict.SWITCHED_OVER, "rollback": Verdict.ROLLED_BACK}


def claim(ctx: Context, finding: Finding, record: Record) -> Claim:
    # Only the claim shows whether force is needed: a member that answers may yet be unable to write.
    forcible = may_force(ctx.shard) if finding.work is Work.FAIL_OVER else ctx.shard.request.accept_data_loss
    forcible = forcible and finding.work is not Work.CONTEST
    in_site = ctx.shard.has_sites and not (finding.work is Work.FAIL_OVER and destination(ctx.shard, record))
    outranking = (outranking_number_in_site if in_site else outranking_number)(finding.highest_ballot, finding.now)
    ballot = Ballot(outranking if forcible else finding.highest_ballot + 1, ctx.state.run)
    ctx.say("A member was promoted by hand." if finding.work is Work.CONTEST else finding.why)
    ctx.acted_since_look, now = True, ctx.look_again()
    if _has_revived(ctx, finding, record, now):
        raise Stop(Verdict.UNFINISHED, f"{record.primary} streams again since this run looked.", retry=True)
    if finding.work is Work.TEND:
        _promise_new_witnesses(ctx, ballot, now)
    seen, errors = ctx.each(voters(record, now), lambda name: ctx.servers[name].claim(ballot))
    ctx.state.changes += 1
    if any(member.record and member.record.order > record.order for member in seen.values()):
        raise Stop(Verdict.UNFINISHED, "Another run changed the shard since this one looked.", retry=True)
    # One member's answer can be much older than another's, in a look that stalled.
    if finding.demoted and finding.work is Work.FAIL_OVER and not seen.get(record.primary, now[record.primary]).standby:
        raise Stop(Verdict.UNFINISHED, f"{record.primary} no longer runs as a standby.", retry=True)
    failed = {name: f"it cannot store a promise: {error}" for name, error in errors.items()}
    short = bool(missing_for_quorum(record.rules, seen))
    if short and not forcible:
        if (
            finding.work is Work.FAIL_OVER
            and errors
            and all(each.contact is Contact.DENIED for each in errors.values())
        ):
            _refuse_for(ctx, finding, record, now, failed)
        need_quorum(record, seen, f"claim a quorum ({describe(errors) or 'a member went away'})")
    return Claim(ballot, tuple(seen), failed, forced=short)


def _has_revived(ctx: Context, finding: Finding, record: Record, seen: MemberStates) -> bool:
    if finding.stalled_at is not None:
        return received(record, seen) > finding.stalled_at
    heard = bool(heard_within(its_replicas(ctx.shard, record, seen), ctx.shard.dead_after_seconds))
    if finding.work is Work.CONTEST and not record.contested:
        return commits(seen[record.primary]) if seen[record.primary].ok else heard
    return finding.automatic and heard


def _promise_new_witnesses(ctx: Context, ballot: Ballot, seen: MemberStates) -> None:
    """Before the others are claimed. If one still has this promise when it is admitted, it lost its disk before that
    claim, so the claim has shown any record that it has forgotten."""
    new = [name for name in ctx.shard.witnesses if seen[name].witness and can_admit(seen[name])]
    ctx.each(new, lambda name: ctx.servers[name].claim(ballot, voting=False))


def _refuse_for(ctx: Context, finding: Finding, record: Record, seen: MemberStates, failed: Mapping[str, str]) -> None:
    """If members that answer could not be claimed, as with a full disk, trying again will not help."""
    try:
        forecast(ctx.shard, record, {**seen, **{name: MemberState(Contact.DENIED, failed[name]) for name in failed}})
    except Refusal as refusal:
        raise Stop(Verdict.REFUSED, f"{finding.why} {refusal}") from None


def propose(ctx: Context, finding: Finding, decision: Decision) -> None:
    record, before = decision.record, ctx.state.newest
    # Written to less than a quorum, a new rule would only be in the way of the next run.
    need_quorum(record, decision.claim.members, "propose the new rule")
    if before and is_stricter(before, record, finding.now):
        ctx.on(record.primary, "tell the guard of", lambda server: server.write_record(record))
    _write(ctx, record, decision.claim.members)
    if finding.work is Work.DISPUTE:
        raise Stop(Verdict.REPLACED, f"{finding.why} The replicas are frozen until then.")
    if finding.work is Work.CONTEST:
        # The next look says what there is to choose between.
        raise Stop(Verdict.REFUSED, f"Recorded the dispute. See {ctx.shard.command('status')}.", retry=True)


def settle(ctx: Context, decision: Decision, repointed: Collection[str]) -> Record:
    """Once the new ackers hold WAL written under the new rule, they hold all that the old rules acknowledged."""
    record, claimed = decision.record, decision.claim.members
    name, rule = record.primary, record.target
    primary = MemberState()

    def look_at_primary() -> MemberState:
        nonlocal primary
        primary = ctx.look_again([name])[name]
        if not primary.writable:
            raise Stop(Verdict.UNFINISHED, f"{name} does not run as the primary.", retry=True)
        return primary

    def rule_in_force() -> bool:
        # Each WAL sender reads the list for itself, and releases commits by the one it has.
        wanted = {standby_name(acker) for acker in rule.ackers} if rule.acks else set()
        lagging = [sender for sender in look_at_primary().senders if sender.acknowledges and sender.name not in wanted]
        return primary.standby_list == standby_list(rule, name) and not lagging

    def flushed_by(names: Collection[str]) -> int:
        senders = map(look_at_primary().sender_to, names)
        return sum(sender is not None and sender.flushed >= mark for sender in senders)

    if not ctx.wait_until(rule_in_force, _SETTLE_SECONDS):
        raise Stop(Verdict.UNFINISHED, f"{name} still takes acknowledgements by its old list.", retry=True)
    if not (primary.record and primary.record.ballot == record.ballot):
        raise Stop(Verdict.UNFINISHED, f"{name} has not stored the new record.", retry=True)
    if rule.acks and any(old.primary == name and not old.acks for old in record.rules):
        # Commits begin to wait only once the checkpointer has read a list that is not empty.
        ctx.on(name, "checkpoint", lambda server: server.checkpoint(_CHECKPOINT_SECONDS))
    mark = ctx.on(name, "write WAL on", lambda server: server.write_wal())
    if not ctx.wait_until(lambda: flushed_by(rule.ackers) >= rule.copies, _SETTLE_SECONDS):
        reason = f"{name} is the primary, but too few of its ackers ({listed(rule.ackers)}) confirm its WAL."
        raise Stop(Verdict.UNFINISHED, reason, retry=True)
    slots = after_settling(record.slots, primary)
    settled = replace(record, phase=Phase.SETTLED, rules=(rule,), timelines=primary.timelines, slots=slots)
    _write(ctx, settled, claimed)
    ctx.settled = settled
    ctx.state.amendment = replace(ctx.state.amendment, to_repair=())
    if record.phase is Phase.PROMOTE:
        event = record.history[-1]
        ctx.state.achieved = Ruling(_ACHIEVED.get(event.kind, Verdict.FAILED_OVER), event.why)
        if event.kind != "declaration":  # That was consent to lose them, and the report names them.
            _report_lost_slots(ctx, slots, primary.timelines[-1].began)
        if left := set(noted_foreign_slots({name: primary})) - set(foreign_slots(record, primary)):
            ctx.state.outcomes[name] = f"It lacks the old primary's physical slots {listed(left)}. Create them here."
            ctx.say(f"{name}: {ctx.state.outcomes[name]}")
    how = f", acknowledged by {listed(rule.ackers)}" if rule.copies else ", and commits alone" * rule.is_alone
    ctx.say(f"Settled: {name} is the primary{how}.")
    replicas = set(repointed) - set(record.followers)
    ctx.wait_until(lambda: flushed_by(replicas) == len(replicas), _STRAGGLER_SECONDS)
    _await_streams(ctx, settled, set(repointed) & set(record.remote))
    ready = may_use_archive(record, ctx.look_again()) & set(claimed)
    ctx.each(ready, lambda member: ctx.servers[member].resume_restore(record.ballot))
    return settled


def _await_streams(ctx: Context, record: Record, remote: Collection[str]) -> None:
    """The next pass chooses each site's relay from those that stream."""

    def all_stream() -> bool:
        seen = ctx.look_again([record.primary, *remote])
        return not seen[record.primary].writable or all(is_fed(record, seen, name) for name in remote if seen[name].ok)

    if remote:
        ctx.wait_until(all_stream, _SETTLE_SECONDS)


def _report_lost_slots(ctx: Context, slots: tuple[CarriedSlot, ...], fork: int) -> None:
    for entry in slots:
        if entry.state is SlotState.LOST and entry.fork >= fork and entry.name not in ctx.shard.request.give_up_slots:
            ctx.say(f"Slot {entry.name} is lost: no member that could be promoted had a ready copy.")
            ctx.state.failures[f"slot {entry.name}"] = "It was lost in this failover."


def keeping_claim(
    ctx: Context, ballot: Ballot, names: Collection[str], done: Callable[[], bool], seconds: float
) -> bool:
    """Wait, and renew the promise meanwhile, so that other runs leave the shard alone."""
    renewed = ctx.now()

    def finished() -> bool:
        nonlocal renewed
        if ctx.now() - renewed > FRESH_PROMISE / 4:
            ctx.each(names, lambda name: ctx.servers[name].renew(ballot))
            renewed = ctx.now()
        return done()

    return ctx.wait_until(finished, seconds)


def _write(ctx: Context, record: Record, claimed: Collection[str]) -> None:
    # A guard must not hear of a pause, which excuses it, before it is certain that every later run will.
    last = {record.primary} & set(claimed) if commits_alone(record) else set()
    written: set[str] = set()
    for names, pending in ((set(claimed) - last, last), (last, set[str]())):
        done, errors = ctx.each(names, lambda name: ctx.servers[name].write_record(record))
        ctx.state.changes += 1
        written |= set(done)
        need_quorum(record, written | pending, f"write the record to a quorum ({describe(errors)})")
    ctx.remember(record)


def need_quorum(record: Record, present: Collection[str], what: str) -> None:
    if needed := missing_for_quorum(record.rules, present):
        raise Stop(Verdict.UNFINISHED, f"Could not {what}: it needs {listed(needed)}.", retry=True)
