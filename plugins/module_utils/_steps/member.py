"""All that the steps ask of a member. PostgreSQL implements it, and so can a simulator."""

from __future__ import annotations

from typing import Protocol

from .._decisions.health import Audit
from .._decisions.record import Ballot, Record
from .._decisions.shard import Endpoint
from .._decisions.sighting import Contact, Position, Sighting
from .._decisions.slots import SlotChanges


class MemberError(Exception):
    """The contact is OK where the member is well, and the operation is what failed."""

    def __init__(self, contact: Contact, message: str) -> None:
        super().__init__(message)
        self.contact = contact


class Outbid(MemberError):
    pass


class StillReplaying(MemberError):
    pass


class Server(Protocol):
    """Whatever takes a ballot holds the member's lock, and checks its promise, while it makes the change."""

    def sight(self) -> Sighting:
        """The only call that never raises MemberError."""

    def audit(self) -> Audit:
        """Read the settings that bear on the promises."""

    def wait_for_exit(self, seconds: float) -> None:
        """Sleep, but return at once if the server ends."""

    def write_wal(self) -> int:
        """Flush a record, and return its end."""

    def change_slots(self, changes: SlotChanges) -> None:
        """Leaves active slots alone."""

    def forget_replaced_slot(self) -> None:
        """The slot that it used before adoption is gone."""

    def claim(self, ballot: Ballot) -> Sighting:
        """Raise the promise."""

    def enrol(self, ballot: Ballot, record: Record, holding: int) -> None:
        """Give a vote to a member that has WAL up to `holding`."""

    def write_record(self, record: Record) -> None:
        """Under the record's own ballot."""

    def freeze(self, ballot: Ballot, seconds: float) -> Sighting:
        """Returns only once it provably takes no more WAL."""

    def follow(self, ballot: Ballot, upstream: Endpoint, use_slot: bool = True) -> None:
        """A member that is not enrolled needs no claim, since nothing counts on it."""

    def resume_restore(self, ballot: Ballot) -> None:
        """Undo the freeze's suspension of restore_command."""

    def set_standby_list(self, ballot: Ballot, names: str) -> None:
        """Returns once it is in force."""

    def promote(self, ballot: Ballot, goal: Position, seconds: float) -> None:
        """Refuses unless its record names it, and it is frozen at the goal with the new list in force."""

    def checkpoint(self, seconds: float) -> None:
        """An immediate one."""

    def fence(self, ballot: Ballot) -> None:
        """Make it start only as a standby with no upstream, and stop it. Refuses if it has promised a later ballot."""

    def order_demotion(self, ballot: Ballot, go: bool) -> None:
        """Tell the job that waits on its host to demote it, or to go away."""

    def close(self) -> None:
        """The next call connects again."""
