"""Whether a standby's copy of a logical slot would serve its consumer with no change missing."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Optional

from ..failover.followers import feeder
from ..member_state import LogicalSlot, MemberState, MemberStates, NotedSlot, SlotNote
from ..names import standby_name
from ..record import Record, Rule, SlotState
from ..shard import Shard

SHADOW_PREFIX = "pghacopy_"

NO_COPY = "it has no copy"
INVALID = "its copy is invalid"
STUCK = "its copy cannot be advanced"
PENDING = "PostgreSQL has not synchronised it yet"
YOUNG = "its consumer has not passed the position at which its copy was made"
UNMADE = "no pass has made its copy yet"
UNFINISHED = "its copy waits for the transactions that are open on the primary"
UNHELD = "the primary does not hold catalog rows for its copy"
UNCHECKED = "no pass has checked its copy"
CURED_BY_SEEDING = (NO_COPY, INVALID, STUCK, PENDING, YOUNG, UNMADE, UNFINISHED)
_MADE_AT_ONCE = 4  # Each takes a connection until the primary's running transactions have ended.
_TABLE_SYNC = re.compile(r"pg_\d+_sync_\d+_\d+")  # A subscriber's, for as long as it copies one table.


def shadow_name(slot: str) -> str:
    """No consumer asks for this name, so the copy serves nobody."""
    name = SHADOW_PREFIX + slot
    return name if len(name) <= 63 else f"{name[:54]}_{hashlib.sha256(slot.encode()).hexdigest()[:8]}"


def seed_name(slot: LogicalSlot, decodes_in_recovery: bool) -> str:
    """A copy has its real name all along where it could not get it before a promotion, or would lose two_phase."""
    keeps_name = not decodes_in_recovery or (slot.two_phase and not slot.failover)
    return slot.name if keeps_name or slot.name.startswith(SHADOW_PREFIX) else shadow_name(slot.name)


def is_excluded(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def is_protected(slot: LogicalSlot, excluded: Iterable[str]) -> bool:
    passing = slot.temporary or _TABLE_SYNC.fullmatch(slot.name)
    return bool(slot.confirmed) and not passing and not is_excluded(slot.name, excluded)


def originals(shard: Shard, record: Record, primary: MemberState) -> dict[str, LogicalSlot]:
    """By the name that consumers use. While a consumer is stopped, the original is the primary's shadow."""
    found = {
        slot.name: slot
        for slot in primary.logical
        if is_protected(slot, shard.exclude_slots) and not slot.name.startswith(SHADOW_PREFIX)
    }
    for entry in record.slots:
        if entry.state is not SlotState.LOST and (shadow := primary.logical_slot(shadow_name(entry.name))):
            found.setdefault(entry.name, shadow)
    return found


def newest_note(seen: MemberStates) -> dict[str, NotedSlot]:
    notes = [member.note for member in seen.values() if member.admitted and member.note]
    return {slot.name: slot for slot in max(notes, key=lambda note: note.as_of).slots} if notes else {}


def noted(name: str, original: LogicalSlot, before: Optional[NotedSlot]) -> NotedSlot:
    """What was proved before holds only if it is still the same slot."""
    slot = NotedSlot(name, original.database, original.plugin, original.two_phase)
    return before if before and replace(before, unready={}, ready=()) == slot else slot


def is_synchronised(copy: Optional[LogicalSlot]) -> bool:
    return bool(copy and copy.synced and not copy.temporary and not copy.invalid)


def copy_on(member: MemberState, name: str, two_phase: bool) -> Optional[LogicalSlot]:
    """The one that would serve the consumer."""
    own = member.logical_slot(name)
    if is_synchronised(own) or (own and not own.synced and (two_phase or not member.decodes_in_recovery)):
        return own
    return None if two_phase else member.logical_slot(shadow_name(name))


def why_unfit(member: MemberState, slot: NotedSlot) -> Optional[str]:
    """All that can be told from the standby alone. For a copy that PostgreSQL synchronises, that is enough."""
    copy = copy_on(member, slot.name, slot.two_phase)
    if copy is None or copy.synced:
        return None if copy else NO_COPY
    if not copy.confirmed:
        return UNFINISHED
    if copy.invalid or (copy.database, copy.plugin, copy.two_phase) != (slot.database, slot.plugin, slot.two_phase):
        return INVALID
    if not member.feedback:
        return "hot_standby_feedback is off"
    return "it has not replayed as far as its copy" if copy.confirmed > member.replayed else None


def why_not_ready(name: str, member: MemberState, slot: NotedSlot) -> Optional[str]:
    """Without the primary: by what the standby shows, and what the last pass proved."""
    if unfit := why_unfit(member, slot):
        return unfit
    proved = name in slot.ready or is_synchronised(member.logical_slot(slot.name))
    return None if proved else slot.unready.get(name, UNCHECKED)


def precedes(xid: int, other: int) -> bool:
    return 0 < (other - xid) % (1 << 32) < 1 << 31


def held_for(holder: MemberState, peer: str) -> Optional[int]:
    return next((slot.catalog_xmin for slot in holder.slots if slot.name == standby_name(peer)), None)


def catalog_held(shard: Shard, record: Record, seen: MemberStates, name: str) -> Optional[int]:
    """The horizon up to which the primary keeps catalog rows for the member. Through a relay it takes two slots."""
    if (source := feeder(shard, record, seen, name)) == record.primary:
        return held_for(seen[source], name)
    near, far = held_for(seen[source], name), held_for(seen[record.primary], source)
    return (far if precedes(near, far) else near) if near and far else None


def why_unproved(
    name: str, member: MemberState, held: Optional[int], original: LogicalSlot, slot: NotedSlot
) -> Optional[str]:
    """With the copy just advanced. The original held the catalog until the primary was seen, and the
    member's physical slot must hold it from then on."""
    was_ready = name in slot.ready
    if not member.ok:
        return None if was_ready and held else slot.unready.get(name, UNHELD)
    copy = copy_on(member, slot.name, slot.two_phase)
    if (unfit := why_unfit(member, slot)) or copy is None:
        return unfit
    if copy.synced:
        return None if original.failover else NO_COPY  # It is of an earlier slot of that name.
    if copy.confirmed > original.confirmed and not was_ready:
        return YOUNG
    if not held or precedes(copy.catalog_xmin, held):
        return UNHELD
    # At the original's position it needs no catalog row that the original does not, whatever its horizon says.
    level = copy.confirmed >= original.confirmed or not precedes(copy.catalog_xmin, original.catalog_xmin)
    # One that was proved, and has been held ever since, stays good while it follows a moving original.
    return None if was_ready or (level and not copy.active) else "its copy is behind the primary's slot"


@dataclass(frozen=True)
class CopyChanges:
    drop: tuple[str, ...] = ()
    advance: tuple[tuple[str, LogicalSlot, int], ...] = ()  # The consumer's name for it, the copy, and how far.
    create: tuple[LogicalSlot, ...] = ()


def plan_copies(
    name: str,
    member: MemberState,
    slots: Mapping[str, NotedSlot],
    found: Mapping[str, LogicalSlot],
    former: Collection[str],
) -> CopyChanges:
    """For a standby. `found` has the originals, and `former` the slots that the last note or the record knew."""
    keep, advance, lacking = set(), [], []
    for slot in slots.values():
        copy, original = copy_on(member, slot.name, slot.two_phase), found[slot.name]
        if original.failover and not is_synchronised(copy):
            # An older copy lets PostgreSQL synchronise the slot of a consumer that lags, if it stays as old.
            keep.add(shadow_name(slot.name))
            if slot.two_phase or not original.active:
                continue
        if copy and not copy.synced and why_unfit(member, slot) != INVALID:
            keep.add(copy.name)
            if not copy.active and (
                copy.confirmed < min(original.confirmed, member.replayed) or name not in slot.ready
            ):
                advance.append((slot.name, copy, original.confirmed))
        # A new copy is ahead at first, so the note must have ceased to call its predecessor ready.
        elif copy is None and name not in slot.ready and not (original.failover or original.invalid):
            lacking.append(replace(original, name=seed_name(original, decodes_in_recovery=True)))
    # What it kept from its time as the primary would hold WAL, or stop PostgreSQL from synchronising any slot.
    taken = {*slots, *former, *(slot.name for slot in (member.note.slots if member.note else ()))}
    ours = [
        slot.name
        for slot in member.logical
        if not slot.synced and (slot.name.startswith(SHADOW_PREFIX) or slot.name in taken)
    ]
    placeholders = [slot.name for slot in member.slots if slot.name in taken and slot.restart is None]
    drop = tuple(name for name in (*ours, *placeholders) if name not in keep)
    vacancies = max(0, _MADE_AT_ONCE - sum(not slot.confirmed for slot in member.logical))
    return CopyChanges(drop, tuple(advance), tuple(lacking[: min(vacancies, room_for_copies(member))]))


def room_for_copies(member: MemberState) -> int:
    """How many it can make with no restart. Each takes a second place in a failover."""
    if not (member.decodes_in_recovery and member.wal_is_logical):
        return 0
    return max(0, member.spare_slots - sum(not slot.synced for slot in member.logical)) // 2


def needless_shadows(record: Record, primary: MemberState, allowance: int) -> list[str]:
    """On the primary. A copy at the fork is given up once it holds that much more WAL than the slot that is served."""
    needed = set()
    for entry in record.slots:
        own, shadow = primary.logical_slot(entry.name), primary.logical_slot(shadow_name(entry.name))
        if shadow and entry.state is not SlotState.LOST and not (own and own.restart - shadow.restart > allowance):
            needed.add(shadow.name)
    return [slot.name for slot in primary.logical if slot.name.startswith(SHADOW_PREFIX) and slot.name not in needed]


def to_mark(primary: MemberState, found: Mapping[str, LogicalSlot]) -> list[LogicalSlot]:
    """For synchronisation. That takes the slot for a moment, so not while its consumer reads it."""
    own = [slot for name, slot in found.items() if primary.native and name == slot.name]
    return [slot for slot in own if not (slot.failover or slot.invalid or slot.active)]


def delivery_list(rule: Rule) -> str:
    """synchronized_standby_slots: every failover freezes one of these, so no consumer gets ahead of it."""
    return ", ".join(map(standby_name, rule.ackers))


def next_note(primary: MemberState, slots: Iterable[NotedSlot]) -> SlotNote:
    return SlotNote(primary.position, tuple(sorted(slots, key=lambda slot: slot.name)))
