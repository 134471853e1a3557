"""Keeping the standbys' copies of the logical slots current. It takes no ballot, and advancing is not a change."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Optional

from ..._decisions.failover.followers import feeder, is_fed
from ..._decisions.failover.intent import rival
from ..._decisions.failover.slots import foreign_slots, wal_allowance
from ..._decisions.logical.copies import (
    SHADOW_PREFIX,
    STUCK,
    UNFINISHED,
    UNHELD,
    CopyChanges,
    catalog_held,
    held_for,
    is_synchronised,
    needless_shadows,
    newest_note,
    next_note,
    noted,
    originals,
    plan_copies,
    to_mark,
    why_unfit,
    why_unproved,
)
from ..._decisions.member_state import LogicalSlot, MemberState, MemberStates, NotedSlot, SlotNote
from ..._decisions.names import listed
from ..._decisions.record import Phase, Record
from ..context import Context, describe
from ..failover.announce import REPEAT_SECONDS
from .handover import listen, mark_slots
from .subscriptions import tend_subscriptions

_NUDGE_SECONDS = 2.0
_RELEASE_SECONDS = 0.5
_BLIND_SECONDS = 0.4  # A watch does not look while it advances copies. The rest wait for its next turn.


def sync_slots(ctx: Context, record: Record) -> None:
    if record.phase is not Phase.SETTLED:
        return
    seen = ctx.latest_states()
    primary, former = seen[record.primary], newest_note(seen)
    if not (primary.writable and primary.admitted and primary.record == record) or rival(record, seen, ctx.state.run):
        return
    tend_subscriptions(ctx, record, primary)
    found = originals(ctx.shard, record, primary)
    slots = {name: noted(name, original, former.get(name)) for name, original in found.items()}
    standbys = [name for name in record.all_replicas if seen[name].standby and seen[name].admitted]
    _turn_on(ctx, [record.primary, *standbys] if found else [], seen)
    if primary.logical or record.slots:
        found = _tend_primary(ctx, record, primary, found)
    known = {*former, *(entry.name for entry in record.slots)}
    plans = {name: plan_copies(name, seen[name], slots, found, known) for name in standbys}
    # A follower is never promoted, so any copy that it has from an earlier life only holds WAL.
    plans.update(
        {name: plan_copies(name, seen[name], {}, {}, former) for name in set(record.followers) - set(record.remote)}
    )
    stuck = _tend_copies(ctx, seen, plans)
    after = ctx.look_again(standbys) if stuck else seen
    _nudge(ctx, record, {name: after[name] for name in standbys}, slots, found)
    slots = _prove(ctx, record, primary, after, slots, found, stuck)
    note = replace(next_note(primary, slots.values()), foreign=foreign_slots(record, primary))
    held = {name: seen[name].note or SlotNote(note.as_of, ()) for name in (record.primary, *standbys)}
    behind = [name for name, old in held.items() if replace(old, as_of=note.as_of) != note]
    ctx.each(behind, lambda name: ctx.servers[name].logical.write_note(seen[name].promise, note))


def _turn_on(ctx: Context, names: list[str], seen: MemberStates) -> None:
    """Only on shards that have logical slots, since feedback holds back vacuum on the primary."""
    # Before 17.7, a standby exits if it is to synchronise slots with a lower wal_level.
    syncing = {name for name in names if seen[name].native and seen[name].wal_is_logical}
    off = [name for name in names if not seen[name].feedback or (name in syncing and not seen[name].syncs_slots)]
    done, _errors = ctx.each(off, lambda name: ctx.servers[name].logical.turn_on(name in syncing))
    if done:
        ctx.did(f"Turned on what copies of logical slots need, on {listed(done)}.")


def _tend_primary(
    ctx: Context, record: Record, primary: MemberState, found: dict[str, LogicalSlot]
) -> dict[str, LogicalSlot]:
    """Returns the originals, as they are then."""
    listen(ctx, record, primary)
    if orphans := needless_shadows(record, primary, wal_allowance(ctx.shard, primary)):
        errors = ctx.each([record.primary], lambda name: ctx.servers[name].logical.drop(primary.promise, orphans))[1]
        if errors:
            ctx.say(f"Could not tend the logical slots ({describe(errors)}).")
    marked = mark_slots(ctx, record.primary, to_mark(primary, found), interrupt=False)
    return {name: replace(slot, failover=True) if name in marked else slot for name, slot in found.items()}


def _tend_copies(ctx: Context, seen: MemberStates, plans: dict[str, CopyChanges]) -> dict[str, set[str]]:
    """For each member that was worked on, the slots whose copies could not be advanced."""
    seconds = _BLIND_SECONDS if ctx.shard.request.playbook == "watch" else math.inf

    def work(name: str) -> set[str]:
        logical = ctx.servers[name].logical
        if plans[name].drop:
            logical.drop(seen[name].promise, plans[name].drop)
            # A seed that has done its job is not worth a word.
            if orphans := [
                slot for slot in plans[name].drop if not (seen[name].native and slot.startswith(SHADOW_PREFIX))
            ]:
                ctx.did(f"Dropped {listed(orphans)} on {name}.")
        if plans[name].create:
            logical.create(plans[name].create)
            ctx.did(f"Began to make {listed(copy.name for copy in plans[name].create)} on {name}.")
        broken = logical.advance({copy: goal for _slot, copy, goal in plans[name].advance}, seconds)
        return {slot for slot, copy, _goal in plans[name].advance if copy.name in broken}

    done, errors = ctx.each([name for name, plan in plans.items() if plan != CopyChanges()], work)
    failed = {name: error for name, error in errors.items() if plans[name].create}
    if failed and ctx.timers.due("copy failed", REPEAT_SECONDS, ctx.now()):
        ctx.say(f"Could not copy the logical slots ({describe(failed)}).")
    return done


def _nudge(
    ctx: Context, record: Record, standbys: MemberStates, slots: dict[str, NotedSlot], found: dict[str, LogicalSlot]
) -> None:
    """A new copy is finished, and an idle consumer's slot moves past it, only when a snapshot is logged."""
    marked = [name for name, original in found.items() if original.failover and original.active]
    pending = [
        name
        for name, member in standbys.items()
        if member.syncs_slots and not all(is_synchronised(member.logical_slot(slot)) for slot in marked)
    ]
    unfinished = any(why_unfit(member, slot) == UNFINISHED for member in standbys.values() for slot in slots.values())
    if (pending or unfinished) and ctx.timers.due("nudge", _NUDGE_SECONDS, ctx.now()):
        ctx.each([record.primary, *pending], lambda name: ctx.servers[name].logical.nudge())


def _prove(
    ctx: Context,
    record: Record,
    primary: MemberState,
    seen: MemberStates,
    slots: dict[str, NotedSlot],
    found: dict[str, LogicalSlot],
    stuck: dict[str, set[str]],
) -> dict[str, NotedSlot]:
    def why_not(member: str, name: str) -> Optional[str]:
        if name in stuck.get(member, ()):
            return STUCK
        return why_unproved(member, seen[member], horizons[member], found[name], slots[name])

    seen = {**seen, record.primary: primary}
    horizons = {member: catalog_held(ctx.shard, record, seen, member) for member in record.all_replicas}
    reasons = {name: {member: why_not(member, name) for member in horizons} for name in slots}
    renew = {
        member
        for name in slots
        for member, reason in reasons[name].items()
        if reason == UNHELD and seen[member].ok and is_fed(record, seen, member)
    }
    renew |= {feeder(ctx.shard, record, seen, member) for member in renew} - {record.primary}
    _renew_feedback(ctx, {member: feeder(ctx.shard, record, seen, member) for member in renew})
    proved = {}
    for name, slot in slots.items():
        unready = {member: why or UNHELD for member, why in reasons[name].items() if why or member in renew}
        proved[name] = replace(slot, ready=tuple(sorted(set(horizons) - set(unready))), unready=unready)
    return proved


def _renew_feedback(ctx: Context, feeders: dict[str, str]) -> None:
    """A physical slot's horizon never moves back, unless feedback is switched off and on."""

    def still_held() -> list[str]:
        seen = ctx.look_again(set(feeders.values()))
        return [name for name, source in feeders.items() if held_for(seen[source], name)]

    if feeders:
        ctx.each(still_held(), lambda name: ctx.servers[name].logical.set_feedback(False))
        # A release that arrived later would take away a hold that a look has counted on.
        ctx.wait_until(lambda: not still_held(), _RELEASE_SECONDS)
        ctx.each(feeders, lambda name: ctx.servers[name].logical.set_feedback(True))
