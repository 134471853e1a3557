"""Carrying out what a proposed record says of the logical slots."""

from __future__ import annotations

from typing import Optional

from .._decisions.record import CarriedSlot, Record, SlotState
from .._decisions.shard import listed
from .._decisions.sighting import Sighting
from .._decisions.slot_copies import SHADOW_PREFIX, delivery_list, originals, seed_name
from .._decisions.slot_handover import needs_placeholder
from .ballot import proposed_record
from .context import Context, describe
from .member import MemberError, Server


def hold_slots(ctx: Context) -> None:
    """Before the promotion, so that no consumer is served unchecked, or finds its name free."""
    attempt, record = ctx.state.attempt, proposed_record(ctx)
    if attempt.thawing:
        return
    primary = ctx.sight([record.primary])[record.primary]
    if primary.native and primary.delivery_list != delivery_list(record.target):
        names = delivery_list(record.target)
        ctx.on(
            record.primary,
            "hold back logical senders on",
            lambda server: server.set_delivery_list(record.ballot, names),
        )
        ctx.state.changes += 1
    _place(ctx, record, primary)


def release_slots(ctx: Context) -> None:
    """Before the standbys are repointed: from 17 on, no consumer is sent anything until they follow."""
    attempt, record = ctx.state.attempt, proposed_record(ctx)
    if attempt.thawing or not record.slots:
        return
    seen = ctx.sight()
    errors = _place(ctx, record, seen[record.primary])
    due = [entry for entry in record.slots if entry.state is SlotState.DUE]
    for entry in due:
        if error := _release(ctx, record, entry):
            errors[entry.name] = error
    if released := [entry.name for entry in due if entry.name not in errors]:
        ctx.did(f"Handed over the slots {listed(released)}.")
    if errors:
        ctx.say(f"Not done yet with every slot ({describe(errors)}).")
    # A demoted primary's own slots would stop PostgreSQL from synchronising any, for a while.
    names = {entry.name for entry in due}
    own = {
        name: [slot.name for slot in seen[name].logical if slot.name in names and not slot.synced]
        for name in attempt.frozen
        if name != record.primary and seen[name].native
    }
    ctx.each([name for name in own if own[name]], lambda name: ctx.servers[name].logical.drop(record.ballot, own[name]))


def prepare_demotion(ctx: Context, record: Record, primary: Sighting) -> None:
    """Leave the primary with copies for its life as a standby, and with its slots' last positions on disk."""

    def prepare(server: Server) -> None:
        for slot in originals(ctx.shard, record, primary).values():
            if not slot.name.startswith(SHADOW_PREFIX) and not slot.invalid:
                server.logical.prepare_demotion(slot, seed_name(slot, primary.native), primary.native)

    ctx.on(record.primary, "copy the logical slots on", prepare)


def _release(ctx: Context, record: Record, entry: CarriedSlot) -> Optional[MemberError]:
    _done, errors = ctx.each([record.primary], lambda name: ctx.servers[name].logical.release(record.ballot, entry))
    return errors.get(record.primary)


def _place(ctx: Context, record: Record, primary: Sighting) -> dict[str, MemberError]:
    """A failure here does not keep writes stopped. The record notes it, and the run fails."""
    names = [entry.name for entry in record.slots if primary.ok and needs_placeholder(entry, primary)]
    if not names:
        return {}
    done, errors = ctx.each([record.primary], lambda name: ctx.servers[name].logical.hold_names(record.ballot, names))
    ctx.state.changes += 1
    return done.get(record.primary, errors)
