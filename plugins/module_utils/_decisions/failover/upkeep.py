"""What a shard with a running primary needs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Optional

from ..archive.backlog import archive_due
from ..lineage import can_follow
from ..logical.branches import unnoted_branches
from ..logical.copies import delivery_list, newest_note
from ..logical.subscriptions import subscriptions_due
from ..logical.verification import reviewed, slot_chores
from ..member_state import Contact, MemberState, MemberStates, Sender, returned
from ..names import listed
from ..policy import describe_policy_change
from ..record import Event, Phase, Place, Policy, Record, Teardown
from ..rules import plan_rule, standby_list
from ..shard import GuardPolicy, Shard
from .capacity import shortfalls
from .disputes import commits, rivals, strays
from .followers import astray, followers_back, is_fed
from .slots import foreign_slots, noted_foreign_slots
from .streams import points_at

ABSENCE_CONFIRMATION = 3.0


class Upkeep(str, Enum):
    """Work that takes no ballot."""

    SLOTS = "slots"
    FENCE = "fence"
    LOGICAL_SLOTS = "logical_slots"
    ARCHIVE = "archive"


@dataclass(frozen=True)
class Amendment:
    """Changes that only an operator's playbook makes, never a scheduled pass."""

    acks: Optional[int] = None
    guard: Optional[GuardPolicy] = None
    joining: tuple[str, ...] = ()
    to_repair: tuple[Teardown, ...] = ()  # By a rewind or a clone.
    places: dict[str, Place] = field(default_factory=dict)
    policy: Optional[Policy] = None
    keeping_out: tuple[str, ...] = ()
    forgetting: tuple[str, ...] = ()  # Only those that are out already.
    hooks_run: tuple[str, ...] = ()  # Any run may note these.
    hooks_run_for: Optional[Event] = None


def amended(record: Record, amendment: Amendment) -> Record:
    acks = record.acks if amendment.acks is None else amendment.acks
    forgotten = set(amendment.forgetting) & record.kept_out - record.named_in_rules - record.returning
    leaving = (Teardown(name, needs_clone=True) for name in amendment.keeping_out if name in record.roster)
    roster = tuple(sorted({*record.roster, *amendment.joining} - forgotten))
    places = {**record.places, **amendment.places}
    # One that a stalled run chose may have become the primary since.
    out = [entry for entry in (*amendment.to_repair, *leaving) if entry.member != record.primary]
    return replace(
        record.with_teardown(out).without_teardown(forgotten),
        acks=acks,
        guard=amendment.guard or record.guard,
        policy=amendment.policy or record.policy,
        roster=roster,
        hooks_due=_still_due(record, amendment),
        places={name: places[name] for name in roster if name in places},
    )


def _still_due(record: Record, amendment: Amendment) -> tuple[str, ...]:
    if not (event := record.hook_event):
        return ()
    done = set(amendment.hooks_run if amendment.hooks_run_for == event else ())
    # A member that is on its way back must not be switched off.
    moot = set() if event.old_primary in record.kept_out - record.returning else {"fence"}
    return tuple(hook for hook in record.hooks_due if hook not in done | moot)


def can_admit(member: MemberState) -> bool:
    return member.ok and not (member.admitted or member.config_error or member.foreign_marker)


def impersonated(shard: Shard, record: Record, seen: MemberStates) -> set[str]:
    """Replicas that do not stream, while something else does with their name and slot, such as a restored copy."""
    senders = {name: seen[record.primary].sender_to(name) for name in record.replicas}
    elsewhere = {
        name for name, each in senders.items() if each and each.address != shard.members[name].endpoint.address
    }
    # Where the others are seen at their own addresses, one that is not needs no further evidence.
    telling = any(sender and name not in elsewhere for name, sender in senders.items())
    gone = (Contact.DOWN, Contact.SILENT) if telling else (Contact.DOWN,)
    return {
        name for name in elsewhere if seen[name].contact in gone or (seen[name].ok and seen[name].message_age is None)
    }


def unheard(shard: Shard, record: Record, seen: MemberStates) -> set[str]:
    """Recorded standbys that do not stream. The primary is asked, since the run's own network may be broken."""
    standbys = {name for name in record.target.members if not record.is_witness(name)}
    quiet = {name for name in standbys if not _heard(record, seen, name)}
    return quiet | impersonated(shard, record, seen) & standbys


def overdue(record: Record, seen: MemberStates) -> set[str]:
    """Those that will be unheard soon. An idle standby replies twice within its patience."""
    senders = {name: seen[record.primary].sender_to(name) for name in record.target.members}
    return {name for name, sender in senders.items() if sender and sender.silence > record.dead_after_seconds * 0.6}


def _heard(record: Record, seen: MemberStates, name: str) -> Optional[Sender]:
    """A sender outlasts a link that was cut."""
    sender = seen[record.primary].sender_to(name)
    return sender if sender and sender.silence < record.dead_after_seconds else None


def stale_passwords(record: Record, seen: MemberStates, upstream: str) -> set[str]:
    """Members whose new replication password has become the one that their upstream wants."""
    wanted = seen[upstream].verifier
    return {name for name in record.roster if wanted and seen[name].password_staged_for not in ("", wanted)}


def applicants(record: Record, seen: MemberStates, amendment: Amendment) -> set[str]:
    """Replicas that stream, and witnesses that answer, and do not count yet."""

    def works(name: str) -> bool:
        if record.is_witness(name):
            return seen[name].witness
        if record.is_remote(name):
            return is_fed(record, seen, name) and (name in back or not seen[name].admitted)
        sender = _heard(record, seen, name)
        return can_follow(seen[name], primary) and bool(sender and sender.caught_up)

    primary = seen[record.primary]
    back = returned(record, seen) - {entry.member for entry in amendment.to_repair}
    return {
        name
        for name in (*record.all_replicas, *record.witnesses, *back)
        if (can_admit(seen[name]) or (seen[name].admitted and name not in record.target.members)) and works(name)
    }


def misdirected(shard: Shard, record: Record, seen: MemberStates, joining: Collection[str]) -> set[str]:
    """Standbys that are frozen, or point anywhere but at the primary."""
    return {
        name
        for name in record.replicas
        if (name in joining or (seen[name].marked and not seen[name].config_error))
        and can_follow(seen[name], seen[record.primary])
        and not points_at(shard, seen, name, record.primary)
    }


def may_use_archive(record: Record, seen: MemberStates) -> set[str]:
    """Before a member is on the primary's timeline, a segment that the old primary archived could fork it."""
    current = seen[record.primary].timelines[-1:]
    names = (record.primary, *record.all_replicas)
    return {name for name in names if seen[name].restore_suspended and seen[name].timelines[-1:] == current}


def to_fence(record: Record, seen: MemberStates) -> set[str]:
    """Reachable members in teardown that take writes or WAL, or could vote by a record that still counts on them."""

    def is_loose(name: str, member: MemberState) -> bool:
        uninformed = member.admitted and member.record and name not in member.record.kept_out
        return member.writable or bool(name not in record.returning and (member.upstream or uninformed))

    spared = set() if commits(seen[record.primary]) else rivals(record, seen)
    return {
        name
        for name in record.kept_out - spared - {record.primary}
        if seen[name].system_id == record.system_id and not (seen[name].foreign_marker or seen[name].witness)
        if is_loose(name, seen[name])
    }


def wrong_lists(record: Record, seen: MemberStates) -> set[str]:
    names = [record.primary, *(name for name in record.all_replicas if seen[name].standby)]
    return {
        name for name in names if seen[name].admitted and seen[name].standby_list != standby_list(record.target, name)
    }


def tended_record(
    shard: Shard, record: Record, seen: MemberStates, gone: Collection[str], admitted: Collection[str]
) -> Record:
    """The record with the gone replicas dropped and the admitted ones added."""
    primary, current = seen[record.primary], record.target
    record = record.with_teardown(Teardown(name, needs_clone=True) for name in strays(record, seen))
    unfit = {
        name
        for name in current.members
        if seen[name].ok and not (seen[name].admitted and (seen[name].witness or can_follow(seen[name], primary)))
    }
    out = record.kept_out | set(record.followers)
    present = (set(current.members) - unfit - set(gone) - out) | set(admitted)
    staying = replace(
        current,
        members=tuple(name for name in current.members if name not in out),
        ackers=tuple(name for name in current.ackers if name not in out),
    )
    # A member keeps its vote until it is known to be gone, but becomes an acker only if it streams or is about to.
    silent = present & unheard(shard, record, seen) - set(current.ackers) - misdirected(shard, record, seen, ())
    rule = plan_rule(shard, record.primary, present - silent, record.acks, staying, silent)
    back = {*admitted, *followers_back(record, seen)}
    return replace(record.with_rule(rule).without_teardown(back), slots=reviewed(shard, record, primary))


def describe_change(before: Record, after: Record) -> list[str]:
    old, new = before.target, after.target
    # They leave the rule with its last replica, and come back with the first, however well they are.
    bystanders = set(after.witnesses) if not (old.members and new.members) else set()
    changes = {
        "admit": set(new.members) - set(old.members) - bystanders,
        "stop counting on": {*old.members, *old.ackers} - set(new.members) - bystanders,
        "keep out": after.kept_out - before.kept_out,
        "take back": before.kept_out - after.kept_out & {*after.followers, *after.witnesses},
        "record the new member": set(after.roster) - set(before.roster),
        "forget": set(before.roster) - set(after.roster),
        "record the variables of": {
            name for name in before.roster if name in after.places and after.places[name] != before.places.get(name)
        },
    }
    lines = [f"{verb} {listed(names)}" for verb, names in changes.items() if names]
    if (old.ackers, old.acks, old.durability, before.acks) != (new.ackers, new.acks, new.durability, after.acks):
        lines.append(
            f"wait for {new.acks} of {listed(new.ackers)}"
            if new.acks
            else f"let {new.primary} commit alone"
            if new.is_alone
            else f"commit without waiting; streaming: {listed(new.ackers)}"
        )
    if after.policy and before.policy != after.policy:
        lines.append(describe_policy_change(before.policy, after.policy))
    if before.guard != after.guard:
        lines.append(f"give the guards a ttl of {after.guard.seconds:g} s" if after.guard.seconds else "end the guard")
    return lines


def chores(shard: Shard, record: Record, seen: MemberStates, gone: Collection[str], amendment: Amendment) -> list[str]:
    """Everything that a pass would do, in words. Empty for a healthy shard."""
    wanted = amended(record, amendment)
    waiting = applicants(wanted, seen, amendment) - set(gone)
    serving = (wanted.primary, *wanted.all_replicas, *wanted.witnesses)
    needs = {
        "admit": {name for name in (*waiting, wanted.primary) if can_admit(seen[name])},
        "repoint": {*misdirected(shard, wanted, seen, amendment.joining), *astray(shard, wanted, seen)},
        "switch to the new replication password on": stale_passwords(wanted, seen, wanted.primary),
        "cancel the return of": set(amendment.keeping_out) & record.returning,
        "correct the standby list on": wrong_lists(wanted, seen),
        "resume restore_command on": may_use_archive(wanted, seen),
        "raise max_connections or its like to the primary's on": set(shortfalls(wanted, seen)),
        "take out, so as to rewind or clone": {entry.member for entry in amendment.to_repair} - {record.primary},
        "outbid, so as to fence": {
            name for name in to_fence(record, seen) if (seen[name].promise or record.ballot) > record.ballot
        },
        "correct synchronized_standby_slots on": {
            name
            for name in [wanted.primary]
            if seen[name].native and seen[name].delivery_list != delivery_list(wanted.target)
        },
        **slot_chores(shard, record, seen[record.primary]),
        "check the logical consumers of": {record.primary} if unnoted_branches(shard, record, seen, {}) else set(),
        "strike off the hooks": set(record.hooks_due) - set(wanted.hooks_due),
        "update the record on": {name for name in serving if seen[name].admitted and seen[name].record != record},
    }
    lines = [] if record.phase is Phase.SETTLED else ["settle the last change"]
    lines += (
        ["record the primary's timeline"] if not lines and seen[record.primary].timelines != record.timelines else []
    )
    lines += describe_change(record, tended_record(shard, wanted, seen, gone, waiting))
    lines += [f"{verb} {listed(names)}" for verb, names in needs.items() if names]
    return list(dict.fromkeys(lines))


def upkeep_due(
    shard: Shard, record: Optional[Record], seen: MemberStates, slots_are_current: bool
) -> tuple[Upkeep, ...]:
    """A step that has nothing to do for a shard does not even connect to it."""
    if record is None or record.leaving or record.absent_from(shard):
        return ()
    due = {
        Upkeep.SLOTS: not slots_are_current,
        Upkeep.ARCHIVE: archive_due(shard, record, seen),
        Upkeep.FENCE: to_fence(record, seen),
        Upkeep.LOGICAL_SLOTS: record.slots
        or subscriptions_due(shard, record, seen[record.primary])
        or newest_note(seen)
        or any(member.logical for member in seen.values())
        or foreign_slots(record, seen[record.primary]) != noted_foreign_slots(seen),
    }
    return tuple(work for work in due if due[work])
