"""All that the steps ask of a member. PostgreSQL implements it, and so can a simulator."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Optional, Protocol

from .._decisions.archive.backlog import Backlog
from .._decisions.archive.note import ArchiveNote
from .._decisions.daemons.peer_state import Notice
from .._decisions.failover.slots import SlotChanges
from .._decisions.member_state import Contact, Leftovers, LogicalSlot, MemberState, Position, SlotNote
from .._decisions.record import Ballot, CarriedSlot, Record
from .._decisions.report.health import Audit
from .._decisions.shard import DEAD_AFTER_SECONDS, Endpoint


def slack(dead_after_seconds: float) -> float:
    """What a patient shard adds to the deadline of each login and statement."""
    return min(8.0, max(0.0, (dead_after_seconds - DEAD_AFTER_SECONDS) * 2 / 3))


class MemberError(Exception):
    """The contact is OK where the member is well, and the operation is what failed."""

    def __init__(self, contact: Contact, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code  # The SQLSTATE, if there is one.
        self.contact = contact


class Outbid(MemberError):
    pass


class StillReplaying(MemberError):
    pass


class LogicalSlots(Protocol):
    """What takes a `promise` refuses if the member has promised more since it was seen with that one."""

    def turn_on(self, native: bool) -> None:
        """Feedback, and PostgreSQL's own synchronisation where it has one."""

    def set_feedback(self, on: bool) -> None:
        """Off and on again, it makes the primary take an older catalog horizon."""

    def nudge(self) -> None:
        """Log a snapshot on a primary; wake the synchronisation on a standby."""

    def mark_for_failover(self, slot: LogicalSlot, marked: bool, interrupt: bool) -> bool:
        """False if its consumer reads it. With `interrupt`, it ends that connection instead."""

    def create(self, copies: Iterable[LogicalSlot]) -> None:
        """On a standby. It returns at once, and the server goes on until the primary logs a snapshot."""

    def advance(self, goals: Mapping[LogicalSlot, int], seconds: float) -> set[str]:
        """As many as fit in that time, and no further than the member has replayed. Returns the broken copies."""

    def drop(self, promise: Optional[Ballot], names: Iterable[str]) -> None:
        """Only logical ones, and placeholders."""

    def write_note(self, promise: Optional[Ballot], note: SlotNote) -> None:
        """Unless it has a later one."""

    def stop(self, ballot: Ballot, entries: Collection[CarriedSlot]) -> dict[str, str]:
        """Put placeholders there. Returns why not, for each slot where that failed."""

    def serve(self, ballot: Ballot, entries: Collection[CarriedSlot]) -> dict[str, str]:
        """Advance each copy, and give it the consumer's name; or hold that until it can. It returns the same."""

    def keep_copy(self, slot: LogicalSlot, copy: str, native: bool) -> None:
        """Copy the slot, and see that a shutdown saves its position."""

    def listen(self, entries: Collection[CarriedSlot], afresh: bool) -> None:
        """Have the server check what their consumers ask for, and stop any that is ahead."""

    def note_leftovers(self, leftovers: Leftovers) -> None:
        """For every later look."""


class Subscriptions(Protocol):
    def make_synchronous(self, names: Collection[str]) -> dict[str, str]:
        """It remembers what they had. Returns why not, for each where that failed."""

    def restore(self, names: Collection[str]) -> list[str]:
        """Undo that. Returns those for which there was anything to undo."""

    def restore_timeout(self, promise: Optional[Ballot]) -> None:
        """Give a primary the wal_receiver_timeout that it had before setup."""


class Archive(Protocol):
    def write_note(self, promise: Optional[Ballot], note: ArchiveNote) -> None:
        """Unless it has a later one, or has promised more since it was seen with that promise."""

    def catch_up(self, owed: Backlog) -> None:
        """Have a primary store those that the archive lacks. It returns at once, and the server goes on."""


class Server(Protocol):
    """Whatever takes a ballot holds the member's lock, and checks its promise, while it makes the change."""

    @property
    def logical(self) -> LogicalSlots:
        """Its logical slots."""

    @property
    def subscriptions(self) -> Subscriptions:
        """Its own, to other servers."""

    @property
    def archive(self) -> Archive:
        """Its part in the WAL archive."""

    def look(self) -> MemberState:
        """The only call that never raises MemberError."""

    def knock(self) -> bool:
        """Whether its host answers within a moment, if only to refuse. It never fails, and needs no session."""

    def pulse(self) -> str:
        """Far cheaper than a look. It changes with a primary's settings, record, senders and slots, and while
        a commit is kept waiting."""

    def audit(self) -> Audit:
        """Read the settings that bear on the guarantees."""

    def weakened(self) -> dict[str, str]:
        """The part of the audit that says which commits are outside the guarantee."""

    def helpers(self) -> tuple[str, ...]:
        """The application names of the guard, the routers and the watches that are connected, and alive."""

    def last_archived_timeline(self, own: int) -> int:
        """Which its restore_command finds. `own` if there is no later one, or no answer."""

    def repair(self) -> tuple[str, ...]:
        """Put back what it has lost of that which setup gave it, as far as SQL can. Returns what that was."""

    def lease_hooks(self, seconds: float) -> bool:
        """Whether this run is the one that runs the hooks. The lease ends with the run, or after so long."""

    def release_hooks(self) -> None:
        """It never fails."""

    def give_notice(self, notice: Notice, seconds: float) -> None:
        """For the routers to find, for so long."""

    def wait_for_exit(self, seconds: float) -> None:
        """Sleep, but return at once if the server ends."""

    def write_wal(self) -> int:
        """Flush a record, and return its end."""

    def probe(self, seconds: float) -> bool:
        """Keep one commit under way, on a new session. It returns at once: whether the last one was answered."""

    def can_log_in(self, peer: Endpoint) -> bool:
        """From its host, as it would to stream."""

    def change_slots(self, changes: SlotChanges) -> None:
        """Leaves active slots alone."""

    def forget_replaced_slot(self) -> None:
        """The slot that it used before adoption is gone."""

    def raise_capacity(self, settings: Mapping[str, int]) -> None:
        """In its files, for its next start."""

    def claim(self, ballot: Ballot, voting: bool = True) -> MemberState:
        """Raise the promise. With `voting`, it refuses unless the member has a vote."""

    def renew(self, ballot: Ballot) -> None:
        """Only if it still has that promise. One that was wiped and admitted since has told this run nothing."""

    def admit(self, ballot: Ballot, record: Record, holding: int, old_marker: Optional[str] = None) -> None:
        """Give a vote to a member that has WAL up to `holding`, or to a witness that has promised this ballot.
        One that was renamed has an old marker slot."""

    def write_record(self, record: Record) -> None:
        """Under the record's own ballot."""

    def freeze(self, ballot: Ballot, seconds: float, gently: bool = False) -> MemberState:
        """Returns only once it provably takes no more WAL. With `gently`, it ends no reader and no restore_command."""

    def follow(self, ballot: Ballot, upstream: Endpoint, bind: bool, claimed: bool, use_slot: bool = True) -> None:
        """A member that is not admitted needs no claim, since nothing counts on it. For `bind`, see should_bind.

        One that the run has `claimed` must still have that promise: if it has lost it, it may have lost a later one.
        """

    def lead(self, ballot: Ballot, upstream: Endpoint, bind: bool) -> None:
        """Repoint a follower, which nobody claims. It promises this ballot, so that no earlier run undoes it."""

    def switch_password(self) -> None:
        """Put the replication password that setup has staged in force."""

    def resume_restore(self, ballot: Ballot) -> None:
        """Undo the freeze's suspension of restore_command."""

    def set_standby_list(self, ballot: Ballot, names: str) -> None:
        """Returns once it is in force."""

    def set_delivery_list(self, ballot: Ballot, slots: str) -> None:
        """The physical slots that logical senders wait for."""

    def promote(self, ballot: Ballot, goal: Position, taken: int, seconds: float) -> None:
        """Refuses unless its record names it, and it is frozen at the goal with the new list in force.
        Its timeline is past `taken`, and past any in its archive."""

    def checkpoint(self, seconds: float) -> None:
        """An immediate one."""

    def fence(self, record: Record) -> None:
        """Give it the record that keeps it out, make it start only as a standby with no upstream, and stop it.
        Refuses if it has promised a later ballot."""

    def order_demotion(self, ballot: Ballot, go: bool) -> None:
        """Tell the job that waits on its host to demote it, or to go away."""

    def close(self) -> None:
        """The next call connects again."""
