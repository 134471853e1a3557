"""Whether a consumer is ahead of the new primary: by its requests, and by what the deposed primary has."""

from __future__ import annotations

from dataclasses import replace
from typing import Optional

from ..member_state import Conduct, Leftovers, MemberState, Position
from ..record import CarriedSlot, Phase, Record, SlotState
from ..shard import Shard
from .handover import STOPPED, has_placeholder, heard_of, to_serve


def reviewed(shard: Shard, record: Record, primary: MemberState) -> tuple[CarriedSlot, ...]:
    """The entries, after what their consumers and the operator have done since."""
    if record.phase is Phase.PROMOTE:
        return record.slots
    return tuple(filter(None, (_review(shard, record, primary, entry) for entry in record.slots)))


def _review(shard: Shard, record: Record, primary: MemberState, entry: CarriedSlot) -> Optional[CarriedSlot]:
    heard, in_use = heard_of(entry, primary), primary.logical_slot(entry.name)
    if entry.state is SlotState.DUE:
        return entry
    if entry.state is not SlotState.LOST and entry.name in shard.request.release_slots:
        return replace(entry, state=SlotState.DUE, confirmed=0)
    if heard and heard.conduct is Conduct.AHEAD:
        return _ahead(entry, heard.safe, heard.asked)
    dropped = entry.placed and not has_placeholder(primary, entry.name) and (entry.state in STOPPED or not in_use)
    if dropped or (heard and heard.conduct is Conduct.FRESH):
        return None  # Someone is starting that consumer over.
    if entry.state in STOPPED or not in_use:
        return entry
    conduct, left = conduct_of(entry, primary), leftovers_for(entry, record, primary)
    if left and left.changes and entry.name in left.confirmed:
        return _ahead(entry, entry.fork, left.confirmed[entry.name])
    if left and (not left.wal or (conduct is Conduct.BLIND and not left.changes)):
        return None
    if entry.checked and entry.has_one_fork and in_use.synced:
        return None if conduct is not Conduct.NONE and (left or not record.kept_out) else entry
    # A consumer that is connected here cannot be on its way back from a deposed primary.
    if conduct is Conduct.IN_ORDER and in_use.active and (left or not record.kept_out):
        return None
    if heard is None and entry.database in primary.listening:
        return entry  # The listener is writing its file.
    return replace(entry, checked=conduct is Conduct.IN_ORDER)


def conduct_of(entry: CarriedSlot, primary: MemberState) -> Optional[Conduct]:
    """None unless its listener still runs, since the consumer may have done anything since."""
    heard = heard_of(entry, primary)
    return heard.conduct if heard and entry.database in primary.listening else None


def _ahead(entry: CarriedSlot, safe: int, asked: int) -> CarriedSlot:
    return CarriedSlot(entry.name, entry.database, SlotState.AHEAD, safe, asked=asked)


def _fork_of(entry: CarriedSlot, record: Record) -> Optional[Position]:
    """On the deposed primary's timeline. None if more than one primary has been deposed since it was verified."""
    ends = [Position(old.number, new.began) for old, new in zip(record.timelines, record.timelines[1:])]
    own = [end for end in ends if end.lsn <= entry.fork]
    return own[-1] if own and entry.state is SlotState.UNVERIFIED and not entry.asked else None


def leftovers_for(entry: CarriedSlot, record: Record, primary: MemberState) -> Optional[Leftovers]:
    fork, left = _fork_of(entry, record), primary.leftovers
    return left if fork and left and left.fork == fork.lsn else None


def to_examine(record: Record, primary: MemberState) -> dict[str, Position]:
    """The deposed primary with its fork, if its WAL could settle a slot and has not been read."""
    deposed = record.last_change.old_primary if record.last_change else None
    if deposed is None or deposed not in record.kept_out or record.phase is Phase.PROMOTE:
        return {}
    forks = [_fork_of(entry, record) for entry in record.slots if not leftovers_for(entry, record, primary)]
    return next(({deposed: fork} for fork in forks if fork), {})


def slot_chores(shard: Shard, record: Record, primary: MemberState) -> dict[str, set[str]]:
    after = {entry.name: entry for entry in reviewed(shard, record, primary)}
    before = {entry.name: entry for entry in record.slots}
    serving = {entry.name for entry in to_serve(replace(record, slots=tuple(after.values())), primary)}
    return {
        "serve the slot": serving | {name for name, entry in after.items() if entry.state is SlotState.DUE},
        "hold the name of slot": {name for name, entry in after.items() if entry.state in STOPPED and not entry.placed},
        "record what is known of the consumer of slot": {
            name
            for name, entry in before.items()
            if name not in after or (after[name].state is entry.state and after[name] != entry)
        },
    }
