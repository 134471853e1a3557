"""Putting a proposed record into effect."""

from __future__ import annotations

from ..._decisions.daemons.guard import commits_alone, must_outwait, seconds_to_wait
from ..._decisions.failover.capacity import shortfalls
from ..._decisions.failover.followers import astray
from ..._decisions.failover.streams import should_bind
from ..._decisions.failover.upkeep import misdirected, stale_passwords, to_fence, wrong_lists
from ..._decisions.lineage import on_history
from ..._decisions.member_state import Contact, MemberStates, Position
from ..._decisions.names import listed
from ..._decisions.record import Phase, Record
from ..._decisions.rules import standby_list
from ..._decisions.verdict import Verdict
from ..attempt import Decision, Finding
from ..ballot import keeping_claim, need_quorum
from ..context import Context, describe
from ..state import Stop

_PROMOTION_SECONDS = 5.0


def enforce_rule(ctx: Context, decision: Decision) -> None:
    record = decision.record
    # The primary always: a run that died may have written another list, which the next reload would put in force.
    seen = ctx.look_again()
    wrong = wrong_lists(record, seen) & set(decision.claim.members) | {record.primary}
    done, errors = ctx.each(
        wrong, lambda name: ctx.servers[name].set_standby_list(record.ballot, standby_list(record.target, name))
    )
    ctx.state.changes += bool(done)
    if record.primary in errors:
        raise Stop(Verdict.UNFINISHED, f"Could not set the standby list ({describe(errors)}).", retry=True)
    short = shortfalls(record, seen)
    for name in ctx.each(short, lambda name: ctx.servers[name].raise_capacity(short[name]))[0]:
        ctx.did(f"Raised {listed(short[name])} on {name} to the primary's, or it would not start again.")


def promote(ctx: Context, finding: Finding, decision: Decision, goal: Position) -> None:
    record, taken = decision.record, max(finding.highest_timeline, decision.record.abandoned_timeline)
    if commits_alone(record):
        _stop_old_primary(ctx, record)
    if not decision.switched_off and must_outwait(record, finding.now, ctx.shard.vouched_down):
        _outwait_guard(ctx, decision, finding.now)
    ctx.on(record.primary, "promote", lambda server: server.promote(record.ballot, goal, taken, _PROMOTION_SECONDS))
    ctx.did(f"Promoted {record.primary}.")


def _stop_old_primary(ctx: Context, record: Record) -> None:
    """A candidate can replace one that answers, and no freeze keeps that from committing."""
    deposed = {rule.primary for rule in record.rules} & set(ctx.state.reachable) - {record.primary}
    if not deposed:
        return
    seen = ctx.look_again()
    running = [name for name in deposed & to_fence(record, seen) if seen[name].writable]
    done, errors = ctx.each(running, lambda name: ctx.servers[name].fence(record))
    if done:
        ctx.did(f"Fenced {listed(done)}.")
    if any(error.contact is not Contact.DOWN for error in errors.values()):
        raise Stop(Verdict.UNFINISHED, f"Could not stop the old primary ({describe(errors)}).", retry=True)


def _outwait_guard(ctx: Context, decision: Decision, now: float) -> None:
    """So that two primaries never take writes together."""
    record, seen = decision.record, ctx.look_again({*decision.freeze.members, *decision.record.witnesses})
    holders = {name: member for name, member in seen.items() if member.record == record}
    need_quorum(record, holders, "ask a quorum when the old primary was last confirmed")
    seconds = seconds_to_wait(record, holders)
    doubt = ""
    if record.paused(now) or not record.guard.automatic:
        doubt = ", unless it knows of the pause or of manual mode"
    elif decision.claim.forced or ctx.shard.request.declare_primary:
        doubt = ", unless it had only one standby, or one that was not reached still confirms it"
    ctx.say(f"Waiting {seconds:.1f} s, until the old primary's guard has made it step down{doubt}.")
    over = ctx.now() + seconds
    if not keeping_claim(ctx, record.ballot, holders, lambda: ctx.now() >= over, seconds + 1):
        raise Stop(Verdict.UNFINISHED, "The wait was cancelled.")


def repoint(ctx: Context, decision: Decision) -> tuple[str, ...]:
    """Returns the standbys that were."""
    record = decision.record
    upstream, seen, led = ctx.shard.members[record.primary].endpoint, ctx.look_again(), list[str]()
    if decision.refusal:
        names = {*decision.freeze.members, *decision.freeze.failed} & set(record.replicas)
        current = [name for name in names if seen[name].timelines[-1:] == record.timelines[-1:]]
        ctx.each(current, lambda name: ctx.servers[name].resume_restore(record.ballot))
        names = {name for name in names if on_history(name, record, seen)}
    elif seen[record.primary].writable:
        switch_passwords(ctx, record, seen, record.primary)
        led = _lead_followers(ctx, record, seen)
        names = misdirected(ctx.shard, record, seen, ctx.state.amendment.joining)
    else:
        raise Stop(Verdict.UNFINISHED, f"{record.primary} does not run as the primary.", retry=True)
    binds = {name: should_bind(ctx.shard, seen, name, record.primary) for name in names}
    claimed = decision.claim.members
    done, errors = ctx.each(
        names, lambda name: ctx.servers[name].follow(record.ballot, upstream, binds[name], name in claimed)
    )
    if done:
        verb = "Thawed" if decision.refusal else "Repointed"
        ctx.did(f"{verb} {listed(done)}, to follow {record.primary}.")
        _say_bindings(ctx, seen, {name: binds[name] for name in done})
    if errors:
        ctx.say(f"Could not repoint ({describe(errors)}).")
    return *done, *led


def _lead_followers(ctx: Context, record: Record, seen: MemberStates) -> list[str]:
    """Those of a site that the shard is leaving stay frozen until that has settled. Returns those that were led."""
    leaving = record.named_in_rules if record.phase is Phase.PROMOTE else ()
    feeders = {name: source for name, source in astray(ctx.shard, record, seen).items() if name not in leaving}
    endpoints = {name: ctx.shard.members[source].endpoint for name, source in feeders.items()}
    binds = {name: should_bind(ctx.shard, seen, name, source) for name, source in feeders.items()}
    done, errors = ctx.each(feeders, lambda name: ctx.servers[name].lead(record.ballot, endpoints[name], binds[name]))
    for name in done:
        ctx.did(f"Repointed {name}, to follow {feeders[name]}.")
    _say_bindings(ctx, seen, {name: binds[name] for name in done})
    if errors:
        ctx.say(f"Could not repoint ({describe(errors)}).")
    return list(done)


def _say_bindings(ctx: Context, seen: MemberStates, binds: dict[str, bool]) -> None:
    if bound := [name for name in binds if binds[name]]:
        ctx.say(f"The stream of {listed(bound)} insists on TLS and channel binding.")
    if unbound := [name for name in binds if seen[name].may_bind and seen[name].bound_to and not binds[name]]:
        ctx.say(f"The stream of {listed(unbound)} does without channel binding, until it is seen to use TLS.")


def switch_passwords(ctx: Context, record: Record, seen: MemberStates, upstream: str) -> None:
    """For a setup that was changing the replication password, and has not got that far."""
    names = stale_passwords(record, seen, upstream)
    if done := ctx.each(names, lambda name: ctx.servers[name].switch_password())[0]:
        ctx.did(f"Switched {listed(done)} to the new replication password.")
