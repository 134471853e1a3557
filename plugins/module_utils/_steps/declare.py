"""After a point-in-time restore: one member is the truth, and all others are to be rebuilt from it."""

from __future__ import annotations

from dataclasses import replace

from .._decisions.names import listed
from .._decisions.record import Ballot, CarriedSlot, Durability, Event, Phase, Record, Rule, SlotState, Teardown
from .._decisions.sighting import Sightings, highest_ballot
from .._decisions.verdict import Verdict
from .context import Context, describe
from .passes import converge
from .state import Stop

_SECONDS = 60.0


def declare_primary(ctx: Context, name: str) -> None:
    seen, shard = ctx.look(), ctx.shard
    truth = seen[name]
    ctx.amend_request(selected=tuple(shard.members))
    records = [member.record for member in seen.values() if member.record]
    old = max(records, key=lambda record: record.order, default=None)
    if not truth.writable or truth.config_error or shard.members[name].follower:
        cause = truth.error or truth.config_error or "it is a follower, or is still in recovery"
        raise Stop(Verdict.REFUSED, f"{name} cannot be declared the primary ({cause}). It must run, and be promoted.")
    if old is None or old.system_id != truth.system_id:
        raise Stop(
            Verdict.REFUSED, f"{name} is not a copy of this shard: it has no record, or another system identifier."
        )
    if truth.enrolled:
        if old.primary == name:
            return
        raise Stop(Verdict.REFUSED, f"{name} was not restored from a backup: it has its marker slot.")
    others = [other for other in shard.members if other != name]
    if ctx.check_mode:
        ctx.did(f"Would declare {name} the primary, at {truth.position}, and rebuild {listed(others)}.")
        raise Stop(Verdict.REPLACED, "Nothing was changed.")
    record = _declared(ctx, old, seen, name)
    ctx.state.attempt.reachable = tuple(other for other, member in seen.items() if member.ok)
    ctx.on(name, "admit", lambda server: server.enrol(record.ballot, record, 0))
    ctx.did(f"Declared {name} the primary, at {truth.position}.")

    def tell(other: str) -> None:
        """So that they cannot go on by themselves, and their guards and routers hear of it."""
        ctx.servers[other].claim(record.ballot)
        ctx.servers[other].write_record(record)

    if errors := ctx.each([other for other in others if seen[other].enrolled], tell)[1]:
        ctx.say(f"Could not tell everyone ({describe(errors)}).")
    converge(ctx, _SECONDS)


def _declared(ctx: Context, old: Record, seen: Sightings, name: str) -> Record:
    truth, now = seen[name], ctx.wall_clock()
    # The time, since a member that is stopped may hold any ballot that counting has reached.
    ballot = Ballot(max(highest_ballot(seen) + 1, int(now * 1e6)), ctx.state.run)
    slots = {slot.name: slot.database for member in seen.values() if member.note for slot in member.note.slots}
    why = f"{name} was restored to {truth.position}; all that the shard had past that is given up."
    return replace(
        old,
        ballot=ballot,
        phase=Phase.CHANGE,
        rules=(Rule(name, (), (), old.acks, Durability.SYNC if old.acks else Durability.ASYNC),),
        timelines=truth.timelines,
        # The record may be the one in the backup, so it is the inventory that says who the members are.
        roster=tuple(sorted(seen)),
        places=ctx.shard.members,
        teardown=tuple(Teardown(other, needs_clone=True) for other in sorted(seen) if other != name),
        # Their consumers have changes that are no more.
        slots=tuple(CarriedSlot(slot, database, SlotState.LOST, truth.lsn) for slot, database in sorted(slots.items())),
        hooks_due=tuple(hook for hook in ctx.shard.hooks if hook == "after_promote"),
        stopped=False,
    ).with_event(Event(now, "restore", ctx.state.operator, old.primary if old.primary in seen else None, name, why))
