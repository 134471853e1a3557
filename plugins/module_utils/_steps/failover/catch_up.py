"""Giving a frozen standby the WAL that another has. What it takes from a standby acknowledges nothing."""

from __future__ import annotations

from typing import Optional

from ..._decisions.failover.election import Election
from ..._decisions.failover.followers import Lead
from ..._decisions.member_state import MemberState
from ..._decisions.names import listed
from ..._decisions.record import Ballot, Record
from ..._decisions.shard import Refusal
from ..context import Context
from ..member import StillReplaying
from .act import switch_passwords

FREEZE_SECONDS = 3.0
CATCH_UP_SECONDS = 3.0


class StillCatchingUp(Refusal):
    def __init__(self, ctx: Context, name: str, source: str) -> None:
        super().__init__(f"{name} is still catching up from {source}. Run {ctx.shard.command('failover')}.")


def catch_up(
    ctx: Context, record: Record, ballot: Ballot, election: Election, seen: dict[str, MemberState]
) -> tuple[str, list[str]]:
    """The best candidate that has or can get all the WAL, and those that could not be frozen again. Updates `seen`."""
    thawed: list[str] = []
    for name in election.candidates:
        before = seen[name].position
        if before >= election.goal:
            return name, thawed
        ctx.did(f"{name} is at {before}; it streams the rest from {election.source}.")
        switch_passwords(ctx, record, seen, election.source)
        refrozen = _stream(ctx, ballot, name, Lead(election.source, election.goal), CATCH_UP_SECONDS)
        if refrozen is None:
            thawed.append(name)
            continue
        seen[name] = refrozen
        if refrozen.position >= election.goal:
            return name, thawed
        if refrozen.position > before and not ctx.shard.successor:
            raise StillCatchingUp(ctx, name, election.source)
    raise Refusal(
        f"Only {election.source} has all the WAL, and {listed(election.candidates)} could not stream it from there; "
        f"their server logs say why. Mend that, and run {ctx.shard.command('failover')}. "
        f"Or make {election.source} the primary: {ctx.shard.declaring(election.source)}."
    )


def take_from(
    ctx: Context, ballot: Ballot, lead: Lead, winner: str, seen: dict[str, MemberState], seconds: float
) -> None:
    """WAL that no guarantee needs, from a standby that does not count. Updates `seen`."""
    if lead.position <= seen[winner].position:
        return
    ctx.did(f"{winner} streams from {lead.member}, which is ahead, at {lead.position}.")
    if (refrozen := _stream(ctx, ballot, winner, lead, seconds)) is None:
        raise StillCatchingUp(ctx, winner, lead.member)
    seen[winner] = refrozen


def _stream(ctx: Context, ballot: Ballot, name: str, lead: Lead, seconds: float) -> Optional[MemberState]:
    """Returns it frozen again, if it could be."""
    source = ctx.shard.members[lead.member].endpoint

    def arrived() -> bool:
        member = ctx.look_again([name])[name]
        if member.writable:
            raise Refusal(f"{name} was promoted by hand while it was catching up. See {ctx.shard.command('status')}.")
        return not member.ok or member.position >= lead.position

    if ctx.each(
        [name], lambda _name: ctx.servers[name].follow(ballot, source, bind=False, claimed=True, use_slot=False)
    )[0]:
        ctx.wait_until(arrived, seconds)
    frozen, errors = ctx.each([name], lambda _name: ctx.servers[name].freeze(ballot, FREEZE_SECONDS))
    if isinstance(errors.get(name), StillReplaying) and not ctx.shard.successor:
        raise StillCatchingUp(ctx, name, lead.member)
    return frozen.get(name)
