"""A consumer that looks for the primary may have found a second one, which no run promoted."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Optional

from ..lineage import Timelines, branch_point
from ..member_state import MemberState, MemberStates, NotedSlot, Position
from ..record import CarriedSlot, Event, Record, SlotState
from ..shard import Shard
from .handover import STOPPED, known_slots


def doubting_consumers(
    shard: Shard,
    record: Record,
    seen: MemberStates,
    on_disk: Mapping[str, Timelines],
    now: float,
    by: str,
    by_hand: Collection[str] = (),
) -> Record:
    """Makes every slot unverified, once for each branch that a member in teardown is found on."""
    for why, fork in unnoted_branches(shard, record, seen, on_disk, by_hand).items():
        event = Event(now, "second primary", by, None, record.primary, why)
        record = doubted_from(shard, record, seen, fork).with_event(event)
    return record


def unnoted_branches(
    shard: Shard, record: Record, seen: MemberStates, on_disk: Mapping[str, Timelines], by_hand: Collection[str] = ()
) -> dict[str, Position]:
    """The forks, by the text that notes each in the record's history.

    `by_hand` are known to have left the shard, so their last timeline is a branch even if the shard has its twin.
    """
    if not (record.teardown and known_slots(shard, record, seen)):
        return {}
    primary, branches = seen[record.primary], {}
    ours = primary.timelines if primary.writable else record.timelines
    answering = {name: member.timelines for name, member in seen.items() if member.system_id == record.system_id}
    for name in sorted(name for name in record.kept_out if not record.is_witness(name)):
        own = answering.get(name) or on_disk.get(name, ())
        if own and (fork := branch_point(own, ours, promoted=name in by_hand)):
            why = f"{name} is on timeline {own[-1].number}, whose primary may have fed logical consumers from {fork}."
            branches[why] = fork
    return {why: fork for why, fork in branches.items() if all(event.why != why for event in record.history)}


def doubted_from(shard: Shard, record: Record, seen: MemberStates, fork: Position) -> Record:
    entries = {entry.name: entry for entry in record.slots}
    for name, slot in known_slots(shard, record, seen).items():
        entries[name] = _doubted(entries.get(name), slot, fork.lsn, seen[record.primary])
    return replace(record, slots=tuple(entries[name] for name in sorted(entries)))


def _doubted(earlier: Optional[CarriedSlot], slot: NotedSlot, fork: int, primary: MemberState) -> CarriedSlot:
    if earlier is None:
        # A listener's old finding for this fork must not count again. No record begins at the next byte.
        fork += slot.name in primary.heard and primary.heard[slot.name].fork == fork
    entry = earlier or CarriedSlot(slot.name, slot.database, SlotState.UNVERIFIED, fork)
    if entry.state in STOPPED:
        return replace(entry, fork=min(entry.fork, fork))
    # With this past the fork, no deposed primary's WAL can settle it.
    asked = max(entry.asked, entry.fork, primary.lsn, fork + 1)
    return replace(entry, state=SlotState.UNVERIFIED, fork=min(entry.fork, fork), asked=asked, checked=False)
