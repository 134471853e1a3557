"""What a guard or a router sees of a member, with a login that has no other rights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Optional

from ..member_state import Contact
from ..record import Record


@dataclass(frozen=True)
class Notice:
    """A switchover's word to the routers, left on the primary."""

    ballot: int  # A record of this ballot or a later one ends it.
    pause: bool  # Otherwise they only look more often.


@dataclass(frozen=True)
class PeerState:
    contact: Contact = Contact.OK
    error: str = ""
    record: Optional[Record] = None  # None unless it is the admitted member, and no restored copy of one.
    standby: bool = False
    frozen: bool = False
    streaming: bool = False
    replayed: int = 0
    notice: Optional[Notice] = None
    now: float = field(default=0, compare=False)  # By its own clock.
    witness: bool = False

    @property
    def writable(self) -> bool:
        return self.record is not None and not (self.standby or self.witness)

    @property
    def inconclusive(self) -> bool:
        """Only this login has failed. The member may be in any state."""
        return self.contact in (Contact.SILENT, Contact.HUNG, Contact.DENIED)


PeerStates = Mapping[str, PeerState]


def newest(answers: PeerStates, known: Optional[Record]) -> Optional[Record]:
    records = [record for record in (known, *(answer.record for answer in answers.values())) if record]
    return max(records, key=lambda record: record.order, default=None)
