"""What each step of a pass establishes, for the steps after it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from .._decisions.failover.followers import Lead
from .._decisions.failover.intent import Work
from .._decisions.failover.slots import Advance
from .._decisions.failover.upkeep import Upkeep
from .._decisions.member_state import Position
from .._decisions.record import Ballot, Record
from .._decisions.verdict import Ruling


@dataclass(frozen=True)
class Finding:
    """Of the look."""

    work: Work = Work.NONE
    why: str = ""
    undecided: bool = False
    now: float = 0  # By the earliest of the members' clocks.
    gone: tuple[str, ...] = ()
    lead: Optional[Lead] = None  # The furthest standby that takes no part.
    upkeep: tuple[Upkeep, ...] = ()
    advances: Optional[dict[str, tuple[Advance, ...]]] = None  # By member, if that is all that the slots need.
    automatic: bool = False
    demoted: bool = False
    stalled_at: Optional[int] = None  # The replicas have had no WAL past this from a primary that has stalled.
    highest_ballot: int = 0
    highest_timeline: int = 0


@dataclass(frozen=True)
class Claim:
    ballot: Ballot
    members: tuple[str, ...]
    failed: dict[str, str] = field(default_factory=dict)  # With the reason.
    forced: bool = False


@dataclass(frozen=True)
class Freeze:
    members: tuple[str, ...] = ()
    failed: dict[str, str] = field(default_factory=dict)  # With the reason, also those that could not be claimed.
    needs_a_moment: bool = False  # One of those is still replaying, or being promoted.


@dataclass(frozen=True)
class Decision:
    record: Record
    claim: Claim
    freeze: Freeze = field(default_factory=Freeze)
    goal: Optional[Position] = None  # That the new primary must have reached.
    switched_off: bool = False  # The fence hook has dealt with the old primary.
    refusal: Optional[Ruling] = None  # The record is then the old one again, and the rest of the pass thaws.


@dataclass(frozen=True)
class Attempt:
    """One pass, as far as it has come."""

    record: Optional[Record] = None  # As found, and then as decided and settled.
    finding: Finding = field(default_factory=Finding)
    claim: Optional[Claim] = None
    freeze: Freeze = field(default_factory=Freeze)
    decision: Optional[Decision] = None
    repointed: tuple[str, ...] = ()
    setback: Optional[Ruling] = None
    stopped: bool = False

    @property
    def work(self) -> Work:
        return Work.NONE if self.stopped else self.finding.work

    @property
    def begun(self) -> bool:
        """It has tried to claim the shard."""
        return bool(self.claim or self.setback)

    @property
    def urgent(self) -> bool:
        """Writes have stopped."""
        return self.finding.automatic or bool(self.freeze.members)
