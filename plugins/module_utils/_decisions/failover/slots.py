"""The physical slots that each member keeps for its peers."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Optional

from ..member_state import MemberState, MemberStates
from ..names import MARKER_PREFIX, STANDBY_PREFIX, standby_name
from ..record import Phase, Record
from ..shard import Shard
from .followers import feeder, is_fed

# Advancing writes the slot to disk, and WAL is only ever freed by whole segments.
ADVANCE_STEP = 1 << 20


@dataclass(frozen=True)
class Advance:
    slot: str
    goal: int


@dataclass(frozen=True)
class SlotChanges:
    drop: tuple[str, ...] = ()
    create: tuple[str, ...] = ()
    create_empty: tuple[str, ...] = ()  # These hold no WAL until their member connects.
    advance: tuple[Advance, ...] = ()


def wal_allowance(shard: Shard, holder: MemberState) -> int:
    """How many bytes a slot may hold for a member that is not connected."""
    return holder.max_wal_bytes if shard.idle_slot_mb is None else shard.idle_slot_mb << 20


def foreign_slots(record: Record, member: MemberState) -> tuple[str, ...]:
    """Physical slots that are someone else's, such as a backup tool's. They are never touched."""
    placeholders = {entry.name for entry in record.slots}
    names = (slot.name for slot in member.slots if slot.name not in placeholders)
    return tuple(sorted(name for name in names if not name.startswith((STANDBY_PREFIX, MARKER_PREFIX))))


def noted_foreign_slots(seen: MemberStates) -> tuple[str, ...]:
    """Those that the primary had when a pass last saw it."""
    notes = [member.note for member in seen.values() if member.admitted and member.note]
    return max(notes, key=lambda note: note.as_of).foreign if notes else ()


def plan_slots(shard: Shard, record: Record, seen: MemberStates, holder: str) -> SlotChanges:
    here, primary = seen[holder], seen[record.primary]
    slots = {slot.name: slot for slot in here.slots}
    drop, create, create_empty, advance = [], [], [], []
    for peer in record.roster:
        name, source = standby_name(peer), feeder(shard, record, seen, peer)
        slot, wanted = slots.get(name), _keeps_slot(record, holder, peer)
        if slot is None:
            create += [name] if wanted else []
        elif slot.active:
            continue
        elif not wanted:
            drop.append(name)
        elif holder == source:
            overdue = slot.restart and here.lsn - slot.restart > wal_allowance(shard, here) and not seen[peer].delaying
            if slot.lost or overdue:
                drop.append(name)
                create_empty.append(name)
        # A former primary's slots keep their horizons, and its feedback would pin those on the new one.
        elif slot.lost or slot.restart is None or (slot.pins_rows and primary.writable):
            drop.append(name)
            create.append(name)
        elif primary.writable:
            needed = next((each.restart for each in seen[source].slots if each.name == name), None)
            goal = min(needed or here.replayed, here.replayed)
            if source != record.primary and not seen[peer].delaying:
                # Its upstream may have stopped following, and this slot is only for the case that it goes away.
                goal = max(goal, here.replayed - wal_allowance(shard, here))
            advance += [Advance(name, goal)] if goal - slot.restart >= ADVANCE_STEP else []
    stale: Collection[Optional[str]]
    if holder == record.primary:
        # One that it has for a stranger to the roster is a new member's, which is being cloned.
        stale = {
            seen[peer].replaced_slot
            for peer in (*record.replicas, *record.followers)
            if seen[peer].wired and is_fed(record, seen, peer)
        }
    else:
        stale = {name for name in slots if name.startswith(STANDBY_PREFIX)} - set(map(standby_name, record.roster))
    drop += [name for name, slot in slots.items() if name in stale and not slot.active]
    return SlotChanges(tuple(drop), tuple(create), tuple(create_empty), tuple(advance))


def _keeps_slot(record: Record, holder: str, peer: str) -> bool:
    if peer == holder or record.is_witness(peer) or peer in record.kept_out - record.returning:
        return False
    return record.keeps_record(holder) or (record.is_follower(peer) and record.places[peer].upstream == holder)


def plan_all_slots(shard: Shard, record: Record, seen: MemberStates) -> dict[str, SlotChanges]:
    """For the members that need any change."""
    holders = [name for name in (record.primary, *record.replicas) if seen[name].admitted]
    holders += [name for name in record.followers if seen[name].standby and seen[name].system_id == record.system_id]
    plans = {name: plan_slots(shard, record, seen, name) for name in holders}
    return {name: plan for name, plan in plans.items() if plan != SlotChanges()}


def mere_advances(
    shard: Shard, record: Optional[Record], seen: MemberStates
) -> Optional[dict[str, tuple[Advance, ...]]]:
    """None if the slots need more than that. An advance is safe however old the look, so it needs no other."""
    if record is None or record.phase is not Phase.SETTLED or record.absent_from(shard):
        return None
    plans = plan_all_slots(shard, record, seen)
    more = any(plan != SlotChanges(advance=plan.advance) for plan in plans.values())
    if more or any(member.replaced_slot for member in seen.values()):
        return None
    return {name: plan.advance for name, plan in plans.items()}
