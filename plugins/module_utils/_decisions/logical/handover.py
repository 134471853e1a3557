"""What becomes of each logical slot when the primary changes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Optional

from ..member_state import Conduct, Heard, MemberState, MemberStates, NotedSlot
from ..names import listed, marker_name
from ..record import CarriedSlot, Phase, Record, SlotState
from ..shard import Shard
from .copies import (
    copy_on,
    delivery_list,
    is_excluded,
    is_synchronised,
    newest_note,
    noted,
    originals,
    shadow_name,
    why_not_ready,
)

STOPPED = (SlotState.AHEAD, SlotState.LOST)


def known_slots(shard: Shard, record: Record, seen: MemberStates) -> dict[str, NotedSlot]:
    """From the old primary if it can be asked, and otherwise from what passes noted on the members."""
    note, primary = newest_note(seen), seen[record.primary]
    if primary.admitted and record.phase is not Phase.PROMOTE:
        return {name: noted(name, slot, note.get(name)) for name, slot in originals(shard, record, primary).items()}
    return {name: slot for name, slot in note.items() if not is_excluded(name, shard.exclude_slots)}


def _as_on(member: MemberState, slot: NotedSlot) -> NotedSlot:
    """Its database may have been renamed since the note was written."""
    copy = copy_on(member, slot.name, slot.two_phase)
    return replace(slot, database=copy.database) if copy else slot


def lost_by(shard: Shard, record: Record, seen: MemberStates, candidate: str) -> dict[str, str]:
    """The slots that promoting it would lose, and why."""
    if candidate == record.primary:
        return {}
    slots, member = known_slots(shard, record, seen), seen[candidate]
    reasons = {name: why_not_ready(candidate, member, _as_on(member, slot)) for name, slot in slots.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def why_slots_forbid(shard: Shard, candidate: str, lost: dict[str, str], playbook: str) -> Optional[str]:
    """Only an automatic failover puts writes before a slot, and only unless the shard says otherwise."""
    missing = {name: reason for name, reason in lost.items() if name not in shard.request.give_up_slots}
    if not missing or not (shard.candidate or shard.require_slots or playbook == "switchover"):
        return None
    causes = "; ".join(f"{name}: {reason}" for name, reason in missing.items())
    go_on = shard.command(playbook, f"pgha_candidate={candidate}", f"pgha_give_up_slots={','.join(sorted(lost))}")
    return (
        f"Promoting {candidate} would lose the logical slots {listed(missing)} ({causes}). While a primary runs, "
        f"{shard.command('setup', 'pgha_allow_restart=true')} makes the copies. To give them up, and resynchronise "
        f"their consumers afterwards: {go_on}."
    )


def carried(
    shard: Shard, record: Record, seen: MemberStates, frozen: Collection[str], winner: str
) -> tuple[CarriedSlot, ...]:
    """The entries of the record that promotes the winner."""
    if winner == record.primary:
        return record.slots
    fork, lost = seen[winner].lsn, lost_by(shard, record, seen, winner)
    before = {entry.name: entry for entry in record.slots}
    entries = {
        name: replace(entry, placed=False, fork=min(entry.fork, fork), confirmed=0)
        for name, entry in before.items()
        if entry.state in STOPPED
    }
    for name, known in known_slots(shard, record, seen).items():
        slot, copy = _as_on(seen[winner], known), copy_on(seen[winner], name, known.two_phase)
        # After a promotion by hand, a consumer may have found the name free, and created a slot that skips.
        made_afresh = seen[winner].writable and seen[winner].logical_slot(name) not in (None, copy)
        if name in lost or made_afresh:
            entries[name] = CarriedSlot(name, slot.database, SlotState.LOST, fork)
        elif name not in entries:
            earlier = before.get(name)
            trusted = earlier and earlier.checked and earlier.has_one_fork and is_synchronised(copy)
            entries[name] = _with_doubts(
                _handed_over(record, seen, frozen, winner, slot), None if trusted else earlier, record
            )
    return tuple(entries[name] for name in sorted(entries))


def _handed_over(
    record: Record, seen: MemberStates, frozen: Collection[str], winner: str, slot: NotedSlot
) -> CarriedSlot:
    fork = seen[winner].lsn
    if record.primary in frozen and record.phase is not Phase.PROMOTE:
        # The winner has all that any consumer was sent. Writes wait for the advance, which only a switchover is worth.
        copies = [
            copy_on(seen[name], slot.name, slot.two_phase)
            for name in frozen
            if not why_not_ready(name, seen[name], slot)
        ]
        copies.append(seen[record.primary].logical_slot(slot.name))
        confirmed = min(fork, max((copy.confirmed for copy in copies if copy), default=0))
        return CarriedSlot(slot.name, slot.database, SlotState.DUE, fork, confirmed)
    # The consumer of a synchronised slot was sent no more than each of the ackers has, unless someone had emptied
    # synchronized_standby_slots. So it counts as in order, and is checked all the same.
    bounded = is_synchronised(seen[winner].logical_slot(slot.name)) and all(
        set(rule.ackers) & set(frozen) for rule in record.rules
    )
    return CarriedSlot(slot.name, slot.database, SlotState.UNVERIFIED, fork, checked=bounded)


def _with_doubts(entry: CarriedSlot, earlier: Optional[CarriedSlot], record: Record) -> CarriedSlot:
    """Its consumer may still come from an earlier deposed primary, whose WAL the latest one cannot answer for."""
    if earlier and earlier.state is SlotState.UNVERIFIED:
        fork = min(earlier.fork, entry.fork)
        return replace(entry, state=SlotState.UNVERIFIED, fork=fork, asked=entry.fork, checked=False)
    unfinished = record.phase is Phase.PROMOTE and entry.state is SlotState.UNVERIFIED
    return replace(entry, asked=entry.fork) if unfinished else entry


def delivery_list_until_handover(record: Record) -> str:
    """A synchronised slot serves from the moment of promotion, and would repeat what it has yet to be advanced over.
    The marker slot never moves, so nothing is delivered while it is listed."""
    advancing = any(entry.confirmed for entry in record.slots)
    return marker_name(record.primary) if advancing and record.phase is Phase.PROMOTE else delivery_list(record.target)


def has_placeholder(primary: MemberState, name: str) -> bool:
    """A physical slot by the consumer's name: it can be neither read nor created afresh."""
    return any(slot.name == name for slot in primary.slots)


def heard_of(entry: CarriedSlot, primary: MemberState) -> Optional[Heard]:
    heard = primary.heard.get(entry.name)
    return heard if heard and heard.fork == entry.fork and entry.state is SlotState.UNVERIFIED else None


def to_stop(record: Record, primary: MemberState) -> list[CarriedSlot]:
    return [
        entry
        for entry in record.slots
        if entry.state in STOPPED and not entry.placed and not has_placeholder(primary, entry.name)
    ]


def to_serve(record: Record, primary: MemberState) -> list[CarriedSlot]:
    """Those that lack their slot, or its advance."""

    def wanting(entry: CarriedSlot) -> bool:
        own, heard = primary.logical_slot(entry.name), heard_of(entry, primary)
        if heard and heard.conduct is Conduct.AHEAD:
            return False
        if own is None or own.invalid or own.confirmed < entry.confirmed:
            return True
        return primary.standby and copy_on(primary, entry.name, own.two_phase) != own

    return [entry for entry in record.slots if entry.state not in STOPPED and wanting(entry)]


def after_settling(entries: tuple[CarriedSlot, ...], primary: MemberState) -> tuple[CarriedSlot, ...]:
    left = []
    for entry in entries:
        served = entry.state not in STOPPED and primary.logical_slot(entry.name) is not None
        if served and entry.state is SlotState.DUE:
            continue
        placed = entry.placed or served or has_placeholder(primary, entry.name)
        usable = [primary.logical_slot(name) for name in (entry.name, shadow_name(entry.name))]
        if entry.state is not SlotState.LOST and not any(slot and not slot.invalid for slot in usable):
            entry, placed = replace(entry, state=SlotState.LOST, checked=False), has_placeholder(primary, entry.name)
        left.append(replace(entry, placed=placed))
    return tuple(left)
