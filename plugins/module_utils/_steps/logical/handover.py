"""Carrying out what a proposed record says of the logical slots. No failure here keeps writes stopped."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ..._decisions.logical.copies import SHADOW_PREFIX, delivery_list, originals, seed_name
from ..._decisions.logical.handover import delivery_list_until_handover, to_serve, to_stop
from ..._decisions.member_state import LogicalSlot, MemberState
from ..._decisions.names import listed
from ..._decisions.record import CarriedSlot, Record, SlotState
from ..attempt import Decision
from ..context import Context, describe
from ..member import LogicalSlots, Server


def hold_slots(ctx: Context, record: Record) -> None:
    """Before the promotion, so that a consumer finds its slot at once, and its first request is checked."""
    primary = ctx.look_again([record.primary])[record.primary]
    _set_delivery_list(ctx, record, primary, delivery_list_until_handover(record))
    _stop_consumers(ctx, record, primary)
    if primary.standby:
        _serve(ctx, record, primary)
    listen(ctx, record, primary)


def release_slots(ctx: Context, decision: Decision) -> None:
    """Once writes are back: what only a primary can do."""
    record, seen = decision.record, ctx.look_again()
    _stop_consumers(ctx, record, seen[record.primary])
    _serve(ctx, record, seen[record.primary])
    due = [entry for entry in record.slots if entry.state is SlotState.DUE]
    if ctx.shard.successor and seen[record.primary].native:
        # Their consumers are reconnecting anyway.
        primary = ctx.look_again([record.primary])[record.primary]
        slots = filter(None, (primary.logical_slot(entry.name) for entry in due))
        mark_slots(ctx, record.primary, [slot for slot in slots if not slot.failover], interrupt=True)
    _set_delivery_list(ctx, record, seen[record.primary], delivery_list(record.target))
    # A demoted primary's own slots would stop PostgreSQL from synchronising any, for a while.
    names = {entry.name for entry in due}
    own = {
        name: [slot.name for slot in seen[name].logical if slot.name in names and not slot.synced]
        for name in decision.freeze.members
        if name != record.primary and seen[name].native
    }
    ctx.each([name for name in own if own[name]], lambda name: ctx.servers[name].logical.drop(record.ballot, own[name]))


def listen(ctx: Context, record: Record, primary: MemberState) -> None:
    """Any listener that a standby has is from an election that came to nothing."""
    covered = () if primary.standby else primary.listening
    entries = [entry for entry in record.slots if entry.state is SlotState.UNVERIFIED and entry.database not in covered]
    names = [record.primary] if entries and primary.ok else []
    if errors := ctx.each(names, lambda name: ctx.servers[name].logical.listen(entries, afresh=primary.standby))[1]:
        ctx.say(f"Could not check the logical consumers ({describe(errors)}).")


def mark_slots(ctx: Context, primary: str, slots: Collection[LogicalSlot], interrupt: bool) -> list[str]:
    """Returns those that were."""

    def mark(name: str) -> list[str]:
        logical = ctx.servers[name].logical
        return [slot.name for slot in slots if logical.mark_for_failover(slot, marked=True, interrupt=interrupt)]

    done, errors = ctx.each([primary] if slots else [], mark)
    if errors:
        ctx.say(f"Could not mark a slot for synchronisation ({describe(errors)}).")
    if marked := done.get(primary, []):
        ctx.did(f"Marked the slots {listed(marked)} for synchronisation.")
    return marked


def prepare_demotion(ctx: Context, record: Record, primary: MemberState) -> None:
    """Leave the primary with copies for its life as a standby, and with its slots' last positions on disk."""

    def prepare(server: Server) -> None:
        for slot in originals(ctx.shard, record, primary).values():
            if not slot.name.startswith(SHADOW_PREFIX) and not slot.invalid:
                server.logical.keep_copy(slot, seed_name(slot, primary.decodes_in_recovery), primary.native)

    ctx.on(record.primary, "copy the logical slots on", prepare)


def _set_delivery_list(ctx: Context, record: Record, primary: MemberState, slots: str) -> None:
    if primary.native and primary.delivery_list != slots:
        ctx.state.changes += 1
        _done, errors = ctx.each(
            [record.primary], lambda name: ctx.servers[name].set_delivery_list(record.ballot, slots)
        )
        if errors:
            ctx.say(f"Could not keep logical consumers behind the standbys ({describe(errors)}).")


def _stop_consumers(ctx: Context, record: Record, primary: MemberState) -> None:
    entries = to_stop(record, primary) if primary.ok else []
    _together(ctx, record, entries, "hold the name of", lambda slots: slots.stop(record.ballot, entries))


def _serve(ctx: Context, record: Record, primary: MemberState) -> None:
    entries = to_serve(record, primary) if primary.ok else []
    _together(ctx, record, entries, "hand over", lambda slots: slots.serve(record.ballot, entries))


def _together(
    ctx: Context,
    record: Record,
    entries: Collection[CarriedSlot],
    what: str,
    operation: Callable[[LogicalSlots], dict[str, str]],
) -> None:
    """On the primary. The record keeps the slots for which it fails, for the next pass."""
    ctx.state.changes += bool(entries)
    done, errors = ctx.each([record.primary] if entries else [], lambda name: operation(ctx.servers[name].logical))
    if errors:
        ctx.say(f"Could not {what} the logical slots ({describe(errors)}).")
    for slot, why in done.get(record.primary, {}).items():
        ctx.say(f"Could not {what} slot {slot} ({record.primary}: {why}).")
