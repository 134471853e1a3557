"""What a new primary owes the WAL archive, and where the archive has gaps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Optional

from ..lineage import Timelines
from ..member_state import MemberState, MemberStates
from ..names import listed
from ..record import Record
from ..segments import SEGMENT, segment_name, segment_number
from ..shard import Shard
from .note import ArchiveNote, Cause, Gap, Outcome

# Where the archive can be asked, a stale note costs only a few more questions after a promotion.
NOTE_STRIDE = 8
MOST_SEGMENTS = 100_000
_GAPS_KEPT = 10


@dataclass(frozen=True)
class Backlog:
    """The files of earlier timelines that a restore needs, and that the archive may lack."""

    timelines: Timelines
    start: int  # Earlier segments are accounted for.
    names: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    note: Optional[ArchiveNote] = None
    tell: tuple[str, ...] = ()  # The members that hold another.
    catch_up: bool = False
    forgiven: bool = False


def name_in_archive(timelines: Timelines, number: int, segment_bytes: int) -> str:
    """As a restore asks for it: a segment in which a timeline begins is read from that timeline alone."""
    begun = [each.number for each in timelines if each.began // segment_bytes <= number]
    return segment_name(max(begun, default=timelines[0].number), number, segment_bytes)


def first_owed(marks: Iterable[str], timeline: int, segment_bytes: int) -> Optional[int]:
    """By the names in archive_status of the member that wrote this timeline. Its archiver goes in order."""
    numbers: dict[str, list[int]] = {"ready": [], "done": []}
    for name, _dot, state in (mark.partition(".") for mark in marks):
        if state in numbers and SEGMENT.fullmatch(name) and int(name[:8], 16) == timeline:
            numbers[state].append(segment_number(name, segment_bytes) + (state == "done"))
    return min(numbers["ready"], default=max(numbers["done"], default=None))


def advanced(note: ArchiveNote, timeline: int, owed: Optional[int]) -> ArchiveNote:
    """Only a primary that has seen to all earlier timelines can vouch for the archive by its own archiver."""
    if note.guessed or note.timeline.number != timeline or note.owed is None or owed is None or owed <= note.owed:
        return note
    return replace(note, owed=owed, serial=note.serial + 1)


def guess(member: MemberState, timelines: Timelines) -> ArchiveNote:
    """It reaches one segment past those that the member has, to learn whether the archive joins up with them."""
    gaps = (Gap(Cause.DAMAGED),) if member.archive.damaged else ()
    return ArchiveNote(timelines[-2], max(1, member.archive.oldest - 1), gaps, guessed=True)


def guess_for_declared(record: Record, seen: MemberStates, name: str) -> Optional[ArchiveNote]:
    """For a member that someone promoted before any pass had noted the archiver's position."""
    truth = seen[name]
    promoted = truth.writable and len(truth.timelines) > 1 and truth.timelines[-1] not in record.timelines
    archiving = any(member.archive.on for member in seen.values())
    return guess(truth, truth.timelines) if promoted and archiving and truth.archive.note is None else None


def _start(note: ArchiveNote, timelines: Timelines, segment_bytes: int) -> int:
    """A deposed primary may have archived past the fork, and a timeline may have been abandoned whole."""
    bounds = [each.began for each in timelines if each.number > note.timeline.number] + [timelines[-1].began]
    if note.timeline not in timelines:
        bounds.append(note.timeline.began)
    return max(1, min(note.owed or 0, min(bounds) // segment_bytes))


def backlog(note: ArchiveNote, timelines: Timelines, segment_bytes: int) -> Backlog:
    end = timelines[-1].began // segment_bytes
    start = max(_start(note, timelines, segment_bytes), end - MOST_SEGMENTS)
    known = note.timeline.number - note.guessed
    histories = [f"{each.number:08X}.history" for each in timelines if each.number > max(1, known)]
    segments = [name_in_archive(timelines, number, segment_bytes) for number in range(start, end)]
    return Backlog(timelines, start, (*histories, *segments))


def _gaps(note: ArchiveNote, primary: MemberState, outcome: Outcome) -> Iterator[Gap]:
    timelines, size = primary.timelines, primary.archive.segment_bytes
    owed, start = backlog(note, timelines, size), _start(note, timelines, size)
    cause = Cause.LACKING if primary.archive.readable else Cause.UNSURE
    first = name_in_archive(timelines, start, size)
    if start < owed.start:
        yield Gap(Cause.LACKING, first, name_in_archive(timelines, owed.start - 1, size))
    lacking = set(outcome.lacking) & set(owed.names)
    # The old archiver went in order, so it had passed whatever is older than a segment that it stored.
    if note.guessed and outcome.overlapped and note.timeline == timelines[-2]:
        lacking.discard(first)
    yield from (Gap(cause, name, name) for name in sorted(lacking) if not SEGMENT.fullmatch(name))
    if segments := sorted(filter(SEGMENT.fullmatch, lacking)):
        yield Gap(cause, "" if note.guessed and segments[0] == first else segments[0], segments[-1])


def _holders(record: Record, seen: MemberStates) -> list[str]:
    return [name for name in (record.primary, *record.replicas) if seen[name].admitted]


def _next_note(record: Record, seen: MemberStates, promoted: bool) -> Optional[ArchiveNote]:
    primary, members = seen[record.primary], [seen[name].archive for name in _holders(record, seen)]
    here, timelines = primary.archive, primary.timelines
    old = max((member.note for member in members if member.note), key=lambda note: note.order, default=None)
    damaged = any(member.damaged for member in members)
    if old is None and not (damaged or any(member.on for member in members)):
        return None
    if old is None and promoted:
        old = guess(primary, timelines)
    owed = here.owed if here.on else None
    if old is None:
        return ArchiveNote(timelines[-1], owed, (Gap(Cause.DAMAGED),) if damaged else ())
    gaps = list(old.gaps)
    if old.owed is None or old.timeline == timelines[-1]:
        if old.owed is None and owed is None:
            return old
        if old.owed is not None and owed is not None:
            near = here.readable and owed < old.owed + NOTE_STRIDE
            return old if near else advanced(old, old.timeline.number, owed)
    elif not here.on:
        start = _start(old, timelines, here.segment_bytes)
        gaps.append(Gap(Cause.OFF, "" if old.guessed else name_in_archive(timelines, start, here.segment_bytes)))
    elif here.outcome is None:
        return old
    else:
        gaps += _gaps(old, primary, here.outcome)
    return ArchiveNote(timelines[-1], owed, tuple(dict.fromkeys(gaps))[-_GAPS_KEPT:], old.serial + 1)


def _is_behind(note: ArchiveNote, primary: MemberState) -> bool:
    return note.owed is not None and note.timeline != primary.timelines[-1]


def plan(record: Record, seen: MemberStates, promoted: bool = False, backup_taken: bool = False) -> Plan:
    """`promoted` is for a primary that this pass has made."""
    primary, holders = seen[record.primary], _holders(record, seen)
    if not (primary.writable and primary.admitted) or any(seen[name].archive.newer_format for name in holders):
        return Plan()
    note = _next_note(record, seen, promoted and len(primary.timelines) > 1)
    if note is None:
        return Plan()
    if forgiven := backup_taken and bool(note.gaps):
        note = replace(note, gaps=(), serial=note.serial + 1)
    tell = tuple(name for name in holders if seen[name].archive.note != note)
    return Plan(note, tell, _is_behind(note, primary) and not primary.archive.catching_up, forgiven)


def archive_due(shard: Shard, record: Record, seen: MemberStates) -> bool:
    if shard.request.backup_taken:
        return True
    if not seen[record.primary].writable:
        return any(member.archive.on or member.archive.note or member.archive.damaged for member in seen.values())
    planned = plan(record, seen)
    return bool(planned.tell or planned.catch_up)


def archive_problems(shard: Shard, record: Record, seen: MemberStates) -> Iterator[str]:
    """As the next pass would note them."""
    if newer := [name for name in _holders(record, seen) if seen[name].archive.newer_format]:
        yield f"A later release wrote the note about the archive on {listed(newer)}. Upgrade the collection."
    primary, note = seen[record.primary], plan(record, seen).note
    if note and _is_behind(note, primary):
        cure = f"Run {shard.command('failover')}."
        if primary.archive.catching_up:
            cure = "It is at work on that; if this lasts, its server log says why."
        yield f"{record.primary} has yet to archive what the old primary had not. {cure}"
    for gap in note.gaps if note else ():
        done = shard.command("failover", f"pgha_backup_taken={shard.name}")
        yield f"{describe_gap(gap)} No earlier backup can be trusted past that. Take a base backup, then run {done}."


def describe_gap(gap: Gap) -> str:
    if gap.cause is Cause.DAMAGED:
        return "The archive may have a gap anywhere: the note about it, pgha.archive, was damaged."
    if gap.cause is Cause.OFF:
        return (
            f"The archive has a gap from {gap.first or 'the change of primary'} on: a member took over with "
            "archive_mode off. Turn that on for every member."
        )
    span = f"from {gap.first} to {gap.last}" if gap.first else f"up to {gap.last}"
    span = f"at {gap.last}" if gap.first == gap.last else span
    if gap.cause is Cause.UNSURE:
        return (
            f"The archive may have a gap {span}: the new primary could not store that, and had no "
            "restore_command to see whether it is there."
        )
    return f"The archive has a gap {span}: the new primary could neither fetch that whole nor store it."


def describe_foreign_timeline(shard: Shard, record: Record, number: int) -> str:
    switchover = shard.command("switchover", limit=[record.primary])
    return (
        f"The archive has timeline {number}, which is not the shard's: a second primary, or a restored copy, has put "
        "it there. A restore would follow it, and a standby would not start by itself. A change of primary takes the "
        f"shard past that number: {switchover}."
    )
