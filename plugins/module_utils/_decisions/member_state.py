"""What one look at one member showed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Optional

from .archive.note import Archiving
from .names import standby_name
from .record import Ballot, Record, Timeline
from .shard import Endpoint


class Contact(str, Enum):
    OK = "ok"
    DOWN = "down"  # The connection was refused or reset.
    SILENT = "silent"  # Not even TCP answered.
    HUNG = "hung"  # TCP answered, PostgreSQL did not.
    STARTING = "starting"  # Starting, recovering or shutting down.
    DENIED = "denied"  # PostgreSQL answered with an error.


@dataclass(frozen=True, order=True)
class Position:
    timeline: int
    lsn: int

    def __str__(self) -> str:
        return f"{format_lsn(self.lsn)} on timeline {self.timeline}"


def format_lsn(lsn: int) -> str:
    return f"{lsn >> 32:X}/{lsn & 0xFFFFFFFF:X}"


def parse_lsn(text: str) -> int:
    high, low = text.split("/")
    return int(high, 16) << 32 | int(low, 16)


@dataclass(frozen=True)
class Sender:
    name: str
    slot: Optional[str] = None
    caught_up: bool = True
    flushed: int = 0
    replayed: int = 0
    acknowledges: bool = False
    address: Optional[str] = None
    silence: float = 0  # For at least so long, its standby has not replied.
    lag_seconds: float = 0  # Of its standby's replay, as PostgreSQL measures that.
    encrypted: bool = False


@dataclass(frozen=True)
class Slot:
    name: str
    active: bool = False
    restart: Optional[int] = None
    lost: bool = False
    catalog_xmin: Optional[int] = None
    pins_rows: bool = False


@dataclass(frozen=True)
class LogicalSlot:
    name: str
    database: str = "postgres"
    plugin: str = "pgoutput"
    two_phase: bool = False
    active: bool = False
    temporary: bool = False
    synced: bool = False
    failover: bool = False
    invalid: bool = False
    restart: int = 0
    confirmed: int = 0
    catalog_xmin: int = 0


@dataclass(frozen=True)
class NotedSlot:
    name: str
    database: str
    plugin: str
    two_phase: bool
    ready: tuple[str, ...] = ()
    unready: dict[str, str] = field(default_factory=dict)  # With the reason.


@dataclass(frozen=True)
class SlotNote:
    """What a pass knew of the logical slots, kept on the members for when the primary is gone. It is stored."""

    as_of: Position
    slots: tuple[NotedSlot, ...]
    foreign: tuple[str, ...] = ()  # The physical slots that are someone else's.
    format: int = 1


class Conduct(str, Enum):
    """What the listener makes of a consumer's requests."""

    NONE = "none"  # It has not come yet.
    IN_ORDER = "in_order"
    BLIND = "blind"  # It reads without naming a position, and so skips nothing.
    DOUBT = "doubt"  # It named one that either primary could have given it, or came while nothing listened.
    AHEAD = "ahead"
    FRESH = "fresh"  # Someone has dropped its slot, to start it over.


@dataclass(frozen=True)
class Heard:
    fork: int
    conduct: Conduct
    safe: int  # The furthest that the consumer is known to have from the shard.
    asked: int


@dataclass(frozen=True)
class Leftovers:
    """What a deposed primary has past the fork, now that it is fenced."""

    fork: int
    wal: bool
    changes: bool  # That a consumer could have been sent.
    confirmed: dict[str, int] = field(default_factory=dict)  # By slot, if past the fork.


@dataclass(frozen=True)
class MemberState:
    contact: Contact = Contact.OK
    error: str = ""
    on_old_session: bool = False  # Only that has failed. A new login will tell a hang from a cut.
    system_id: str = ""
    standby: bool = False
    witness: bool = False  # Its system_id is then that of its record, and its WAL means nothing.
    now: float = 0  # By its own clock.
    uptime: float = 0
    timelines: tuple[Timeline, ...] = ()
    lsn: int = 0  # The end of the WAL on its disk.
    replayed: int = 0
    reserved: int = 0  # The end of a primary's WAL, with what it has yet to write.
    last_commit: Optional[float] = None  # That it has replayed, by the clock of the primary that made it.

    promise: Optional[Ballot] = None
    promise_age: float = 0
    confirmed_age: float = 0  # Since it last told a guard that its primary stands.
    record: Optional[Record] = None
    marked: bool = False
    admitted_by: int = 0  # The number of that ballot.
    foreign_marker: Optional[str] = None
    promoted_by_hand: bool = False  # It has the mark of that, even if it is a standby again.
    config_error: Optional[str] = None  # Voids every reload, and can hide the promise.
    incompatible: Optional[str] = None  # It holds what a later release wrote.
    damage: Optional[str] = None  # To its promise or record, which it is then seen without.

    upstream: Optional[Endpoint] = None
    aims_at: int = 0  # The latest timeline that a standby without a stream has the history of.
    wired: bool = False  # Its login, name and slot are the ones that setup gave it.
    may_bind: bool = False  # That login would answer a stranger, unless it insists on channel binding.
    bound_to: Optional[Endpoint] = None  # The upstream with which it does insist. A freeze leaves this as it is.
    bound_age: float = 0
    needs_tls: bool = False
    message_age: Optional[float] = None  # None unless it is streaming.
    streamed_since_boot: bool = True
    saw_clean_shutdown: bool = False
    restore_suspended: bool = False
    replay_paused: bool = False
    jammed: bool = False  # It has received a whole record that it does not replay.
    delaying: bool = False  # It has a delay, and WAL to replay. It starts no receiver until it needs more.
    verifier: str = ""  # A digest of the replication role's.
    password_staged_for: str = ""  # It has a new password, for when the verifier is no longer this one.
    replaced_slot: Optional[str] = None

    standby_list: str = ""
    reconfigured: bool = False  # As a primary, it has read its settings again since its promotion.
    configured: str = ""  # It changes with every reload, and with pg_hba.conf.
    hasty: bool = False  # Its synchronous_commit lets commits return without a standby.
    offers_tls: bool = False
    senders: tuple[Sender, ...] = ()
    slots: tuple[Slot, ...] = ()
    waiting_on_wal: bool = False
    commits_wait: bool = False  # For a standby, and not only for a moment.
    max_wal_bytes: int = 1 << 30
    archive: Archiving = field(default_factory=Archiving)

    capacity: dict[str, int] = field(default_factory=dict)  # max_connections and its relatives, as it runs.
    capacity_on_disk: dict[str, int] = field(default_factory=dict)  # As it would start.
    outgrown: tuple[str, ...] = ()  # Its WAL needs more of these than it runs with. Resuming its replay would end it.

    native: bool = False  # PostgreSQL synchronises logical slots itself, from 17 on.
    decodes_in_recovery: bool = False  # From 16 on.
    wal_is_logical: bool = True
    spare_slots: int = 0
    logical: tuple[LogicalSlot, ...] = ()
    note: Optional[SlotNote] = None
    feedback: bool = False
    syncs_slots: bool = False
    delivery_list: str = ""
    listening: tuple[str, ...] = ()  # The databases that have a listener.
    heard: dict[str, Heard] = field(default_factory=dict)  # By slot.
    leftovers: Optional[Leftovers] = None
    subscriptions: dict[str, bool] = field(default_factory=dict)  # Whether each waits for the standbys.
    has_standby_timeout: bool = False  # Our wal_receiver_timeout, which its subscriptions would obey too.

    @property
    def ok(self) -> bool:
        return self.contact is Contact.OK

    @property
    def writable(self) -> bool:
        return self.ok and not (self.standby or self.witness)

    @property
    def admitted(self) -> bool:
        """It remembers its promises and the WAL it acknowledged. No promise is not "never promised"."""
        return self.marked and bool(self.promise and self.record) and not self.config_error

    @property
    def position(self) -> Position:
        return Position(self.timelines[-1].number, self.lsn)

    def logical_slot(self, name: str) -> Optional[LogicalSlot]:
        return next((slot for slot in self.logical if slot.name == name), None)

    def sender_to(self, member: str) -> Optional[Sender]:
        """Any client can take a member's name, but only one can hold its slot."""
        name = standby_name(member)
        return next((sender for sender in self.senders if sender.name == name == sender.slot), None)


MemberStates = Mapping[str, MemberState]


def newest_record(seen: MemberStates) -> Optional[Record]:
    """Members that are not admitted may hold a copy of anyone's record, so they speak last."""
    held = [(member.admitted, member.record) for member in seen.values() if member.record]
    return max(held, key=lambda pair: (pair[0], pair[1].order))[1] if held else None


def returned(record: Record, seen: MemberStates) -> set[str]:
    """Members whose rewind or clone is done: it took their marker slot, and only a later pass gives it back."""
    return {
        entry.member
        for entry in record.teardown
        if entry.recalled is not None
        and record.keeps_record(entry.member)
        and (not seen[entry.member].marked or seen[entry.member].admitted_by > entry.recalled)
    }


def highest_ballot(seen: MemberStates, record: Optional[Record] = None) -> int:
    ballots = [member.promise for member in seen.values()] + [record.ballot if record else None]
    return max((ballot.number for ballot in ballots if ballot), default=0)


def outranking_number(highest: int, now: float) -> int:
    """For a ballot that must also beat those of members that cannot be asked. The later of two such ballots wins."""
    return max(highest + 1_000_000, int(now * 1e6))


def outranking_number_in_site(highest: int, now: float) -> int:
    """The same, but it grows so slowly with time that it loses to the ballot with which another site took over."""
    return highest + max(1_000_000, (int(now * 1e6) - highest) // 100_000)


def clocks(seen: MemberStates) -> list[float]:
    """Those of the members that count, earliest first. The controller's own is never read."""
    counting = [member.now for member in seen.values() if member.admitted]
    return sorted(counting or [member.now for member in seen.values() if member.ok] or [0])


def why_no_vote(member: MemberState) -> str:
    if not member.ok:
        return member.error
    if member.config_error:
        return f"its configuration cannot be changed: {member.config_error}"
    if member.damage:
        return f"it {member.damage}"
    if member.foreign_marker:
        return f"it carries another member's marker slot, {member.foreign_marker}"
    if not member.admitted:
        return "it is not admitted: it is new, restored from a backup, or has lost its record or marker slot"
    return "it did not answer in time"
