"""Making one member the truth, on an operator's word. Ordinary passes then finish the promotion."""

from __future__ import annotations

from dataclasses import replace

from ..._decisions.archive.backlog import guess_for_declared
from ..._decisions.failover.declaration import base_record, declared_record, given_up, is_in_force, preview
from ..._decisions.failover.disputes import twins_of
from ..._decisions.failover.followers import Lead
from ..._decisions.failover.intent import why_veto_lacks
from ..._decisions.member_state import MemberState, outranking_number
from ..._decisions.record import Ballot, Event, Record
from ..._decisions.verdict import Verdict
from ..attempt import Claim
from ..context import Context, describe
from ..logical.branches import with_doubted_consumers
from ..look import look_once
from ..passes import converge
from ..state import Stop
from .catch_up import CATCH_UP_SECONDS, FREEZE_SECONDS, take_from
from .hooks import run_hook


def declare_primary(ctx: Context, name: str, seconds: float) -> None:
    look_once(ctx)
    found, seen, intent = ctx.looked()
    if any(member.incompatible for member in seen.values()) or (found and found.leaving):
        raise Stop(intent.verdict, intent.reason)
    found = found.with_dispute() if found and intent.rolled_back else found
    if not is_in_force(found, seen, name):
        record = base_record(ctx.shard, found, seen, name)
        if "before_promote" in ctx.shard.lacking_hooks and name != record.primary:
            raise Stop(Verdict.REFUSED, why_veto_lacks(ctx.shard, "failover"))
        ctx.say(losses := preview(ctx.shard, record, seen, name, ctx.state.attempt.finding.now))
        if ctx.check_mode:
            ctx.did(f"Would declare {name} the primary.")
            raise Stop(Verdict.WOULD_FAIL_OVER, f"{losses} Nothing was changed.")
        _declare(ctx, record, name)
    converge(ctx, seconds)


def _declare(ctx: Context, record: Record, name: str) -> None:
    finding, seen = ctx.state.attempt.finding, ctx.looked().seen
    ballot = Ballot(outranking_number(finding.highest_ballot, finding.now), ctx.state.run)
    ctx.state.reachable = tuple(
        member
        for member in record.roster
        if seen[member].system_id == record.system_id and seen[member].ok
        if not seen[member].foreign_marker
    )
    if errors := ctx.each([name], lambda _name: ctx.servers[name].claim(ballot, voting=False))[1]:
        raise Stop(Verdict.REFUSED, f"{name} cannot store a promise ({errors[name]}). Mend that first.")
    others = [member for member in ctx.state.reachable if seen[member].admitted and member != name]
    claimed = ctx.each(others, lambda member: ctx.servers[member].claim(ballot))[0]
    ctx.state.changes += 1
    claim, old = Claim(ballot, tuple(claimed)), record.primary if record.primary in record.roster else None
    event = Event(finding.now, "declaration", ctx.state.operator, old, name, f"{name} is to be declared the primary.")
    if name != old and (veto := run_hook(ctx, claim, "before_promote", event)):
        raise Stop(Verdict.REFUSED, f"{veto} That is a veto, so {name} was not declared the primary.")
    seen = _final_positions(ctx, claim, name)
    if note := guess_for_declared(record, seen, name):
        ctx.on(name, "note what the archive may lack on", lambda server: server.archive.write_note(ballot, note))
    why = f"{name} was declared the primary, at {seen[name].position}. That gave up {given_up(record, seen, name)}."
    event = replace(event, why=why[:400])
    record = with_doubted_consumers(ctx, declared_record(ctx.shard, record, seen, name, claimed), seen)
    record = replace(record, ballot=ballot).with_event(event)
    ctx.on(name, "admit", lambda server: server.admit(ballot, record, 0))
    ctx.remember(record)
    ctx.did(why)

    def tell(member: str) -> None:
        server = ctx.servers[member]
        (server.fence if member in record.kept_out else server.write_record)(record)

    running = {member for member in record.kept_out if seen[member].writable}
    if errors := ctx.each({*claimed, *running}, tell)[1]:
        ctx.say(f"Could not tell everyone ({describe(errors)}).")


def _final_positions(ctx: Context, claim: Claim, name: str) -> dict[str, MemberState]:
    """With no standby acknowledging for anyone else any more, and the truth given all that it can take from them."""
    ballot, seen, endpoint = claim.ballot, ctx.look_again(), ctx.shard.members[name].endpoint
    standbys = [member for member in claim.members if seen[member].standby and seen[member].upstream != endpoint]
    ctx.each(standbys, lambda member: ctx.servers[member].freeze(ballot, FREEZE_SECONDS))
    if seen[name].standby:
        ctx.on(name, "freeze", lambda server: server.freeze(ballot, FREEZE_SECONDS))
    seen = ctx.look_again()
    truth = seen[name]
    if not truth.ok:
        raise Stop(Verdict.UNFINISHED, f"{name} no longer answers ({truth.error}). Run this again.")
    record = ctx.state.newest
    apart = record.kept_out | twins_of(name, record, seen) if record else ()
    leads = [
        Lead(member, each.position)
        for member, each in seen.items()
        if truth.standby and each.standby and member not in apart
        if each.timelines[-1] == truth.timelines[-1]
    ]
    if leads:
        take_from(ctx, ballot, max(leads, key=lambda lead: lead.position), name, seen, CATCH_UP_SECONDS)
    return seen
