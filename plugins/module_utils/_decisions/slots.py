"""The physical slots that each member keeps for its peers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional

from .record import Phase, Record
from .shard import Shard, standby_name
from .sighting import Sighting, Sightings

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


def wal_allowance(shard: Shard, holder: Sighting) -> int:
    """How many bytes a slot may hold for a member that is not connected."""
    return holder.max_wal_bytes if shard.idle_slot_mb is None else shard.idle_slot_mb << 20


def plan_slots(shard: Shard, record: Record, seen: Sightings, holder: str) -> SlotChanges:
    here, primary = seen[holder], seen[record.primary]
    slots = {slot.name: slot for slot in here.slots}
    on_primary = {slot.name: slot for slot in primary.slots}
    drop, create, create_empty, advance = [], [], [], []
    for peer in shard.members:
        name = standby_name(peer)
        slot = slots.get(name)
        wanted = peer != holder and peer in (record.primary, *record.replicas, *record.returning)
        if slot is None:
            create += [name] if wanted else []
        elif slot.active:
            continue
        elif peer == holder or peer in record.kept_out - record.returning:
            drop.append(name)
        elif holder == record.primary:
            if slot.lost or (slot.restart and here.lsn - slot.restart > wal_allowance(shard, here)):
                drop.append(name)
                create_empty += [name] if wanted else []
        # A former primary's slots keep their horizons, and its feedback would pin those on the new one.
        elif slot.lost or slot.restart is None or (slot.pins_rows and primary.writable):
            drop.append(name)
            create += [name] if wanted else []
        elif primary.writable:
            needed: Optional[int] = on_primary[name].restart if name in on_primary else None
            goal = min(needed or here.replayed, here.replayed)
            advance += [Advance(name, goal)] if goal - slot.restart >= ADVANCE_STEP else []
    if holder == record.primary:
        replaced = {seen[peer].replaced_slot for peer in record.replicas if here.sender_to(peer)}
        drop += [name for name, slot in slots.items() if name in replaced and not slot.active]
    return SlotChanges(tuple(drop), tuple(create), tuple(create_empty), tuple(advance))


def plan_all_slots(shard: Shard, record: Record, seen: Sightings) -> dict[str, SlotChanges]:
    """For the members that need any change."""
    holders = [name for name in (record.primary, *record.replicas) if seen[name].enrolled]
    plans = {name: plan_slots(shard, record, seen, name) for name in holders}
    return {name: plan for name, plan in plans.items() if plan != SlotChanges()}


def mere_advances(shard: Shard, record: Optional[Record], seen: Sightings) -> Optional[dict[str, tuple[Advance, ...]]]:
    """None if the slots need more than that. An advance is safe however old the look, so it needs no other."""
    if record is None or record.phase is not Phase.SETTLED or not set(record.roster) <= set(shard.members):
        return None
    plans = plan_all_slots(shard, record, seen)
    more = any(plan != SlotChanges(advance=plan.advance) for plan in plans.values())
    if more or any(member.replaced_slot for member in seen.values()):
        return None
    return {name: plan.advance for name, plan in plans.items()}
