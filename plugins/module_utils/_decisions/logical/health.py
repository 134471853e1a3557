"""The logical slots in a report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Optional

from ..member_state import Conduct, LogicalSlot, MemberState, MemberStates, NotedSlot, format_lsn
from ..names import listed
from ..record import CarriedSlot, Record, SlotState
from ..shard import Shard
from .copies import (
    CURED_BY_SEEDING,
    NO_COPY,
    PENDING,
    UNFINISHED,
    UNMADE,
    YOUNG,
    catalog_held,
    copy_on,
    is_synchronised,
    newest_note,
    noted,
    originals,
    room_for_copies,
    shadow_name,
    why_not_ready,
    why_unproved,
)
from .verification import conduct_of, leftovers_for, reviewed, to_examine

READY = "ready"
_AWAY = "it cannot be reached"
_DOUBTS: dict[Optional[Conduct], str] = {
    Conduct.NONE: "its consumer has not connected since",
    Conduct.BLIND: "its consumer names no position that could be checked",
    Conduct.DOUBT: "its consumer may have read from another primary",
}


@dataclass(frozen=True)
class SlotReport:
    database: str
    state: str
    wal_bytes: Optional[int] = None
    active: bool = False
    members: dict[str, str] = field(default_factory=dict)  # "ready", or why not.


def slot_reports(shard: Shard, record: Record, seen: MemberStates) -> dict[str, SlotReport]:
    primary, note = seen[record.primary], newest_note(seen)
    entries = reviewed(shard, record, primary)
    states = {entry.name: "served" if entry.checked else entry.state.name.lower() for entry in entries}
    reports = {entry.name: SlotReport(entry.database, states[entry.name]) for entry in entries}
    found = originals(shard, record, primary)
    horizons = {name: catalog_held(shard, record, seen, name) for name in record.all_replicas if found}
    for name, original in found.items():
        slot = noted(name, original, note.get(name))
        members = {each: _why_not(each, seen[each], horizons[each], original, slot) or READY for each in horizons}
        state = "invalid" if original.invalid else states.get(name, "served")
        held = primary.lsn - original.restart if original.restart else None
        reports[name] = SlotReport(original.database, state, held, original.active, members)
    return reports


def _why_not(
    name: str, member: MemberState, held: Optional[int], original: LogicalSlot, slot: NotedSlot
) -> Optional[str]:
    if not member.ok:
        return _AWAY
    reason = why_not_ready(name, member, slot) or why_unproved(name, member, held, original, slot)
    if original.failover and member.wal_is_logical:
        if not member.syncs_slots:
            return "no pass has turned its synchronisation on"
        if not member.feedback:
            return "hot_standby_feedback is off"
        return PENDING if reason and not is_synchronised(member.logical_slot(slot.name)) else reason
    return UNMADE if reason == NO_COPY and room_for_copies(member) else reason


def to_seed(reports: dict[str, SlotReport], name: str, member: MemberState) -> list[str]:
    late = misnamed(reports, member)
    usable = {slot: report for slot, report in reports.items() if report.state != "invalid"}
    return [slot for slot, report in usable.items() if report.members.get(name) in CURED_BY_SEEDING or slot in late]


def misnamed(reports: dict[str, SlotReport], member: MemberState) -> list[str]:
    """Copies that would get their real names only a moment after the promotion."""
    served = [name for name, report in reports.items() if report.state in ("served", "unverified")]
    copies = {} if member.decodes_in_recovery else {name: copy_on(member, name, two_phase=False) for name in served}
    return [name for name, copy in copies.items() if copy and copy.name != name]


def slot_problems(shard: Shard, record: Record, seen: MemberStates, reports: dict[str, SlotReport]) -> Iterator[str]:
    primary = seen[record.primary]
    yield from _transit_problems(shard, record, primary)
    yield from _copy_problems(shard, record, reports)
    marked = any(slot.failover for slot in primary.logical)
    if marked and (away := [name for name in record.target.ackers if not primary.sender_to(name)]):
        forced = shard.command("failover", f"pgha_accept_data_loss={shard.name}")
        yield (
            f"Logical consumers get nothing while {listed(away)} does not stream. A pass drops any but the last "
            f"acker; to go on without that one, and rebuild it: {forced}."
        )
    for name in record.all_replicas:
        ours = {*reports, *map(shadow_name, reports)}
        if idle := [
            slot.name for slot in seen[name].logical if slot.name not in ours and not (slot.active or slot.synced)
        ]:
            yield f"{name} has logical slots that nobody reads ({listed(idle)}), and they hold WAL. Drop them."


def _transit_problems(shard: Shard, record: Record, primary: MemberState) -> Iterator[str]:
    unverified: dict[str, list[str]] = {}
    for entry in reviewed(shard, record, primary):
        name, fork = entry.name, format_lsn(entry.fork)
        release = shard.command("failover", f"pgha_release_slots={name}")
        start_over = _start_over(record, name)
        if entry.state is SlotState.LOST:
            guard = "A placeholder stops its consumer" if entry.placed else "Nothing holds its name: stop its consumer"
            yield f"Slot {name} was lost in a failover, at {fork}. {guard}. To go on, {start_over}."
        elif entry.state is SlotState.AHEAD:
            kept = primary.logical_slot(shadow_name(name)) or primary.logical_slot(name)
            way_back = f"; or undo them there, move its position back to {fork}, and run {release}"
            if not (kept and kept.confirmed <= entry.fork):
                way_back = f". That range cannot be read again; to go on without it, run {release}"
            yield (
                f"The consumer of slot {name} is ahead, and is stopped: it has changes from {fork} to "
                f"{format_lsn(entry.asked)} that the shard lost, and may lack the shard's own in that range. "
                f"To go on, {start_over}{way_back}."
            )
        elif entry.state is SlotState.UNVERIFIED and not entry.checked:
            unverified.setdefault(_why_unverified(shard, record, primary, entry), []).append(name)
    for why, names in unverified.items():
        release = shard.command("failover", f"pgha_release_slots={','.join(names)}")
        subject = f"Slot {names[0]} is" if len(names) == 1 else f"Each of the slots {listed(names)} is"
        yield f"{subject} {why} If you have made sure that the consumer is in order: {release}."


def _why_unverified(shard: Shard, record: Record, primary: MemberState, entry: CarriedSlot) -> str:
    doubt = _DOUBTS.get(conduct_of(entry, primary), "nothing has checked its consumer's requests")
    text = f"served, and unverified since the fork at {format_lsn(entry.fork)}: {doubt}."
    if left := leftovers_for(entry, record, primary):
        text += f" The deposed primary has {'changes' if left.changes else 'WAL'} past that."
    elif deposed := to_examine(record, primary):
        text += f" Once the host of {listed(deposed)} answers, {shard.command('failover')} reads its WAL."
    return text


def _copy_problems(shard: Shard, record: Record, reports: dict[str, SlotReport]) -> Iterator[str]:
    for name, slot in reports.items():
        if slot.state == "invalid":
            yield f"Slot {name} is invalid on the primary. To go on, {_start_over(record, name)}."
            continue
        for reason in sorted(set(slot.members.values()) - {READY}):
            if reason == _AWAY:
                continue  # The member's own problem says what to do.
            members = listed(member for member, why in slot.members.items() if why == reason)
            yield f"Slot {name} is not ready on {members}: {reason}. {_cure(shard, reason)}."


def _cure(shard: Shard, reason: str) -> str:
    seed, another_pass = shard.command("setup", "pgha_allow_restart=true"), shard.command("failover")
    if reason in (PENDING, YOUNG, UNFINISHED):
        return f"It will be once the consumer has moved on; or run {seed}"
    if reason in CURED_BY_SEEDING and reason != UNMADE:
        return f"Run {seed}, which restarts those"
    return f"Run {another_pass}"


def _start_over(record: Record, slot: str) -> str:
    return f"run SELECT pg_drop_replication_slot('{slot}') on {record.primary}, and resynchronise the consumer"
