"""Making one member the truth, on an operator's word. Ordinary passes then finish the promotion."""

from __future__ import annotations

from dataclasses import replace

from .._decisions.declaration import base_record, declared_record, given_up, is_in_force
from .._decisions.followers import Lead
from .._decisions.record import Ballot, Event, Record
from .._decisions.sighting import Sighting, outranking_number
from .._decisions.verdict import Verdict
from .ballot import held_ballot
from .context import Context, describe
from .decide import CATCH_UP_SECONDS, FREEZE_SECONDS, take_from
from .look import inspect
from .passes import converge
from .state import Stop


def declare_primary(ctx: Context, name: str, seconds: float) -> None:
    inspect(ctx)
    found, seen, intent = ctx.looked()
    if any(member.incompatible for member in seen.values()) or (found and found.leaving):
        raise Stop(intent.judgement.verdict, intent.judgement.reason)
    found = found.with_dispute() if found and intent.judgement.rolled_back else found
    if not is_in_force(found, seen, name):
        record = base_record(ctx.shard, found, seen, name)
        losses = "; ".join(given_up(record, seen, name)) or "nothing that any member has"
        ctx.say(f"Declaring {name} the primary, at {seen[name].position}, gives up {losses}.")
        if ctx.check_mode:
            ctx.did(f"Would declare {name} the primary.")
            raise Stop(Verdict.WOULD_FAIL_OVER, f"Declaring {name} the primary would give up {losses}.")
        _declare(ctx, record, name)
    converge(ctx, seconds)


def _declare(ctx: Context, record: Record, name: str) -> None:
    attempt, seen = ctx.state.attempt, ctx.looked().seen
    attempt.ballot = ballot = Ballot(outranking_number(attempt.highest_ballot, attempt.now), ctx.state.run)
    attempt.reachable = tuple(
        member
        for member in record.roster
        if seen[member].system_id == record.system_id and seen[member].ok
        if not seen[member].foreign_marker
    )
    ctx.on(name, "claim", lambda server: server.claim(ballot, voting=False))
    others = [member for member in attempt.reachable if seen[member].enrolled and member != name]
    claimed = ctx.each(others, lambda member: ctx.servers[member].claim(ballot))[0]
    ctx.state.changes += 1
    seen = _final_positions(ctx, name, list(claimed))
    losses = "; ".join(given_up(record, seen, name)) or "nothing"
    why = f"{name} was declared the primary, at {seen[name].position}. That gave up {losses}."
    old = record.primary if record.primary in record.roster else None
    event = Event(attempt.now, "declaration", ctx.state.operator, old, name, why[:400])
    record = replace(declared_record(ctx.shard, record, seen, name, claimed), ballot=ballot).with_event(event)
    ctx.on(name, "admit", lambda server: server.enrol(ballot, record, 0))
    ctx.remember(record)
    ctx.did(why)

    def tell(member: str) -> None:
        server = ctx.servers[member]
        (server.fence if member in record.kept_out else server.write_record)(record)

    running = {member for member in record.kept_out if seen[member].writable}
    if errors := ctx.each({*claimed, *running}, tell)[1]:
        ctx.say(f"Could not tell everyone ({describe(errors)}).")


def _final_positions(ctx: Context, name: str, claimed: list[str]) -> dict[str, Sighting]:
    """With no standby acknowledging for anyone else any more, and the truth given all that it can take from them."""
    ballot, seen, endpoint = held_ballot(ctx), ctx.sight(), ctx.shard.members[name].endpoint
    standbys = [member for member in claimed if seen[member].standby and seen[member].upstream != endpoint]
    ctx.each(standbys, lambda member: ctx.servers[member].freeze(ballot, FREEZE_SECONDS))
    if seen[name].standby:
        ctx.on(name, "freeze", lambda server: server.freeze(ballot, FREEZE_SECONDS))
    seen = ctx.sight()
    truth = seen[name]
    if not truth.ok:
        raise Stop(Verdict.UNFINISHED, f"{name} no longer answers ({truth.error}). Run this again.")
    kept_out = ctx.state.newest.kept_out if ctx.state.newest else ()
    leads = [
        Lead(member, each.position)
        for member, each in seen.items()
        if truth.standby and each.standby and member not in kept_out
        if each.timelines[-1] == truth.timelines[-1]
    ]
    if leads:
        take_from(ctx, max(leads, key=lambda lead: lead.position), name, seen, CATCH_UP_SECONDS)
    return seen
