"""What a shard with a running primary needs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum
from typing import Optional

from .lineage import is_prefix
from .record import GuardPolicy, Phase, Record, Teardown
from .rules import plan_rule, standby_list
from .shard import Shard, listed
from .sighting import Sighting, Sightings, returned
from .slot_copies import delivery_list, newest_note
from .slot_handover import reviewed, slot_chores
from .slots import mere_advances

ABSENCE_CONFIRMATION = 3.0


class Upkeep(str, Enum):
    """Work that takes no ballot."""

    SLOTS = "slots"
    FENCE = "fence"
    LOGICAL_SLOTS = "logical_slots"


@dataclass(frozen=True)
class Amendment:
    """Changes that only an operator's playbook makes, never a scheduled pass."""

    acks: Optional[int] = None
    guard: Optional[GuardPolicy] = None
    joining: tuple[str, ...] = ()
    recalled: tuple[Teardown, ...] = ()  # To be rewound or cloned.


def amended(record: Record, amendment: Amendment) -> Record:
    acks = record.acks if amendment.acks is None else amendment.acks
    record = replace(record.with_teardown(amendment.recalled), guard=amendment.guard or record.guard)
    return replace(record, acks=acks, roster=tuple(sorted({*record.roster, *amendment.joining})))


def can_follow(member: Sighting, primary: Sighting) -> bool:
    return member.standby and member.system_id == primary.system_id and is_prefix(member, primary.timelines)


def can_enrol(member: Sighting) -> bool:
    return member.ok and not (member.enrolled or member.config_error or member.foreign_marker)


def unheard(record: Record, seen: Sightings) -> set[str]:
    """Recorded standbys that do not stream. The primary is asked, since the run's own view may be broken."""
    return {name for name in record.target.members if not seen[record.primary].sender_to(name)}


def applicants(record: Record, seen: Sightings, amendment: Amendment) -> set[str]:
    """Replicas that stream, and do not count yet."""
    primary = seen[record.primary]
    back = returned(record, seen) - {entry.member for entry in amendment.recalled}
    return {
        name
        for name in (*record.replicas, *back)
        if (can_enrol(seen[name]) or (seen[name].enrolled and name not in record.target.members))
        and can_follow(seen[name], primary)
        and (sender := primary.sender_to(name))
        and sender.caught_up
    }


def misdirected(shard: Shard, record: Record, seen: Sightings, joining: Collection[str]) -> set[str]:
    """Standbys that are frozen, or point anywhere but at the primary."""
    return {
        name
        for name in record.replicas
        if (seen[name].enrolled or name in joining)
        and can_follow(seen[name], seen[record.primary])
        and not (seen[name].wired and seen[name].upstream == shard.members[record.primary].endpoint)
    }


def may_use_archive(record: Record, seen: Sightings) -> set[str]:
    """Before a member is on the primary's timeline, a segment that the old primary archived could fork it."""
    current = seen[record.primary].timelines[-1:]
    names = (record.primary, *record.replicas)
    return {name for name in names if seen[name].restore_suspended and seen[name].timelines[-1:] == current}


def to_fence(record: Record, seen: Sightings) -> set[str]:
    """Reachable members in teardown that take writes, or WAL from a primary that does."""
    return {
        name
        for name in record.kept_out
        if seen[name].system_id == record.system_id
        and not seen[name].foreign_marker
        and (seen[name].writable or (seen[name].upstream and name not in record.returning))
    }


def wrong_lists(record: Record, seen: Sightings) -> set[str]:
    names = [record.primary, *(name for name in record.replicas if seen[name].standby)]
    return {
        name for name in names if seen[name].enrolled and seen[name].standby_list != standby_list(record.target, name)
    }


def tended_record(
    shard: Shard, record: Record, seen: Sightings, gone: Collection[str], admitted: Collection[str]
) -> Record:
    """The record with the gone replicas dropped and the admitted ones added."""
    primary, current = seen[record.primary], record.target
    strays = [name for name in record.replicas if seen[name].writable and seen[name].system_id == record.system_id]
    record = record.with_teardown(Teardown(name, needs_clone=True) for name in strays)
    unfit = {
        name
        for name in current.members
        if seen[name].ok and not (seen[name].enrolled and can_follow(seen[name], primary))
    }
    present = (set(current.members) - unfit - set(gone) - record.kept_out) | set(admitted)
    staying = replace(
        current,
        members=tuple(name for name in current.members if name not in record.kept_out),
        ackers=tuple(name for name in current.ackers if name not in record.kept_out),
    )
    # A member keeps its vote until it is known to be gone, but becomes an acker only if it streams or is about to.
    silent = present & unheard(record, seen) - set(current.ackers) - misdirected(shard, record, seen, ())
    rule = plan_rule(shard, record.primary, present - silent, record.acks, staying)
    rule = replace(rule, members=tuple(sorted({*rule.members, *silent})))
    return replace(record.with_rule(rule).without_teardown(admitted), slots=reviewed(shard, record, primary))


def describe_change(before: Record, after: Record) -> list[str]:
    old, new = before.target, after.target
    changes = {
        "admit": set(new.members) - set(old.members),
        "stop counting on": (set(old.members) - set(new.members)) | (set(old.ackers) - set(new.members)),
        "keep out": after.kept_out - before.kept_out,
        "record the new member": set(after.roster) - set(before.roster),
    }
    lines = [f"{verb} {listed(names)}" for verb, names in changes.items() if names]
    if (old.ackers, old.acks, old.durability, before.acks) != (new.ackers, new.acks, new.durability, after.acks):
        lines.append(
            f"wait for {new.acks} of {listed(new.ackers)}"
            if new.acks
            else f"commit without waiting; streaming: {listed(new.ackers)}"
        )
    if before.guard != after.guard:
        lines.append(f"give the guards a ttl of {after.guard.seconds:g} s" if after.guard.seconds else "end the guard")
    return lines


def chores(shard: Shard, record: Record, seen: Sightings, gone: Collection[str], amendment: Amendment) -> list[str]:
    """Everything that a pass would do, in words. Empty for a healthy shard."""
    wanted = amended(record, amendment)
    waiting = applicants(wanted, seen, amendment)
    serving = (wanted.primary, *wanted.replicas)
    needs = {
        "enrol": {name for name in (*waiting, wanted.primary) if can_enrol(seen[name])},
        "repoint": misdirected(shard, wanted, seen, amendment.joining),
        "correct the standby list on": wrong_lists(wanted, seen),
        "resume restore_command on": may_use_archive(wanted, seen),
        "recall": {entry.member for entry in amendment.recalled},
        "outbid, so as to fence": {
            name for name in to_fence(record, seen) if (seen[name].promise or record.ballot) > record.ballot
        },
        "correct synchronized_standby_slots on": {
            name
            for name in [wanted.primary]
            if seen[name].native and seen[name].delivery_list != delivery_list(wanted.target)
        },
        **slot_chores(shard, record, seen[record.primary]),
        "run the hooks": set(record.hooks_due),
        "update the record on": {name for name in serving if seen[name].enrolled and seen[name].record != record},
    }
    lines = [] if record.phase is Phase.SETTLED else ["finish an interrupted pass"]
    lines += (
        ["record the primary's timeline"] if not lines and seen[record.primary].timelines != record.timelines else []
    )
    lines += describe_change(record, tended_record(shard, wanted, seen, gone, waiting))
    return lines + [f"{verb} {listed(names)}" for verb, names in needs.items() if names]


def upkeep_due(shard: Shard, record: Optional[Record], seen: Sightings) -> tuple[Upkeep, ...]:
    """A step that has nothing to do for a shard does not even connect to it."""
    if record is None or not set(record.roster) <= set(shard.members):
        return ()
    due = {
        Upkeep.SLOTS: mere_advances(shard, record, seen) != {},
        Upkeep.FENCE: to_fence(record, seen),
        Upkeep.LOGICAL_SLOTS: record.slots or newest_note(seen) or any(member.logical for member in seen.values()),
    }
    return tuple(work for work in due if due[work])
