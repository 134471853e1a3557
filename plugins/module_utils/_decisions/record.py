"""What members keep durably. See the manual's table of stored formats before changing any of these fields."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Optional

from .shard import DEAD_AFTER_SECONDS, STALLED_AFTER_SECONDS, Endpoint, GuardPolicy, Kind, Shard

EVENTS_KEPT = 10


@dataclass(frozen=True, order=True)
class Ballot:
    number: int
    run: str


class Phase(str, Enum):
    PROMOTE = "promote"
    CHANGE = "change"
    SETTLED = "settled"


class Durability(str, Enum):
    SYNC = "sync"
    ASYNC = "async"
    DEGRADED = "degraded"


@dataclass(frozen=True)
class Rule:
    """The primary runs with ANY acks (ackers). With fewer ackers than that, its commits wait."""

    primary: str
    members: tuple[str, ...]
    ackers: tuple[str, ...]
    acks: int
    durability: Durability = Durability.SYNC

    @property
    def copies(self) -> int:
        """How many ackers are known to hold every acknowledged commit."""
        return min(self.acks, len(self.ackers))

    @property
    def is_alone(self) -> bool:
        """A synchronous shard's primary that waits for nobody."""
        return self.durability is Durability.DEGRADED and not self.acks

    @property
    def everyone(self) -> frozenset[str]:
        return frozenset((self.primary, *self.members))


@dataclass(frozen=True)
class Timeline:
    number: int
    began: int


@dataclass(frozen=True)
class Teardown:
    """A member that is kept out. `recalled` is the number of the ballot that took it out for repair."""

    member: str
    needs_clone: bool = False
    recalled: Optional[int] = None


class SlotState(str, Enum):
    UNVERIFIED = "held"  # It is served, and its consumer may yet turn out to be ahead. Every format stores it so.
    AHEAD = "ahead"
    DUE = "due"  # To be given to its consumer.
    LOST = "lost"


@dataclass(frozen=True)
class CarriedSlot:
    """A logical slot that a change of primary has left something to do for."""

    name: str
    database: str
    state: SlotState
    fork: int
    confirmed: int = 0  # It is advanced to here before it is served.
    asked: int = 0  # How far its consumer is ahead. While it is unverified after several forks: how far it may be.
    placed: bool = False  # The slot, or its placeholder, was seen on the primary.
    checked: bool = False  # Its consumer counts as in order, by its requests or by the delivery list.

    @property
    def has_one_fork(self) -> bool:
        return self.asked <= self.fork


@dataclass(frozen=True)
class Event:
    at: float
    kind: str
    by: str
    old_primary: Optional[str]
    new_primary: str
    why: str
    automatic: bool = False


@dataclass(frozen=True)
class Pause:
    reason: str
    by: str
    at: float
    until: Optional[float] = None


@dataclass(frozen=True)
class Place:
    """A member, as setup recorded it."""

    endpoint: Endpoint  # Where its peers reach it.
    kind: Kind = Kind.REPLICA
    zone: Optional[str] = None
    upstream: Optional[str] = None
    promotable: bool = True  # This and the priority are only for a watch whose inventory lacks the member.
    priority: int = 100
    site: Optional[str] = None  # An addition to format 2, which is stored only where it is set.


@dataclass(frozen=True)
class Policy:
    """The variables that all controllers must agree on, as setup recorded them."""

    auto_failover: bool
    failover_policy: str
    grace_seconds: float
    cooldown_seconds: float
    require_slots: bool
    exclude_slots: tuple[str, ...]
    hooks: tuple[str, ...]  # Only their names: each controller has its own commands.
    hook_seconds: float
    # Additions to format 2. Each is stored only where it differs from its default.
    min_acks: Optional[int] = None
    dead_after_seconds: float = DEAD_AFTER_SECONDS
    stalled_after_seconds: float = STALLED_AFTER_SECONDS
    heal: str = "start"


@dataclass(frozen=True)
class Record:
    ballot: Ballot
    phase: Phase
    rules: tuple[Rule, ...]
    system_id: str
    timelines: tuple[Timeline, ...]
    roster: tuple[str, ...]
    acks: int
    teardown: tuple[Teardown, ...] = ()
    history: tuple[Event, ...] = ()
    slots: tuple[CarriedSlot, ...] = ()
    hooks_due: tuple[str, ...] = ()  # For the last change of primary.
    guard: GuardPolicy = field(default_factory=GuardPolicy)
    pause: Optional[Pause] = None
    stopped: bool = False  # By the playbook, and until start.
    leaving: bool = False  # Unmanage has begun, and no pass acts any more.
    resting: dict[str, float] = field(default_factory=dict)  # About to be restarted, and so no acker until then.
    restart_due: Optional[str] = None  # Its demotion starts it afresh, which is not yet its turn in a restart.
    abandoned_timeline: int = 0  # The highest number that may have been used by a primary which was then replaced.
    places: dict[str, Place] = field(default_factory=dict)  # The roster, as the last setup found it.
    policy: Optional[Policy] = None  # Without one it is stored in format 1, which the first release's daemons read.

    @property
    def target(self) -> Rule:
        return self.rules[-1]

    @cached_property
    def primary(self) -> str:
        return self.target.primary

    @cached_property
    def named_in_rules(self) -> frozenset[str]:
        return frozenset(name for rule in self.rules for name in rule.everyone)

    @cached_property
    def kept_out(self) -> frozenset[str]:
        return frozenset(entry.member for entry in self.teardown)

    @cached_property
    def returning(self) -> frozenset[str]:
        return frozenset(entry.member for entry in self.teardown if entry.recalled is not None)

    @cached_property
    def replicas(self) -> tuple[str, ...]:
        """Everyone who should be streaming from the primary, and counting."""
        inside = (name for name in self.roster if name != self.primary and name not in self.kept_out)
        return tuple(name for name in inside if not (self.is_follower(name) or self.is_witness(name)))

    @cached_property
    def remote(self) -> tuple[str, ...]:
        """The replicas in other sites than the primary's. They hold the record, and otherwise are followers."""
        return tuple(filter(self.is_remote, self.followers))

    @property
    def all_replicas(self) -> tuple[str, ...]:
        return *self.replicas, *self.remote

    @cached_property
    def followers(self) -> tuple[str, ...]:
        return tuple(name for name in self.roster if name not in self.kept_out and self.is_follower(name))

    @cached_property
    def witnesses(self) -> tuple[str, ...]:
        return tuple(name for name in self.roster if name not in self.kept_out and self.is_witness(name))

    @property
    def serving(self) -> tuple[str, ...]:
        """Everyone who is not in teardown."""
        return self.primary, *self.replicas, *self.followers, *self.witnesses

    @property
    def dead_after_seconds(self) -> float:
        """As setup has given it to the standbys, whose streams end after so much silence."""
        return self.policy.dead_after_seconds if self.policy else DEAD_AFTER_SECONDS

    @cached_property
    def order(self) -> tuple[Ballot, bool]:
        return self.ballot, self.phase is Phase.SETTLED

    @property
    def last_change(self) -> Optional[Event]:
        """The last event that gave the shard another primary."""
        return next((each for each in reversed(self.history) if each.old_primary not in (None, each.new_primary)), None)

    @property
    def hook_event(self) -> Optional[Event]:
        """What the due hooks are told of."""
        anew = (each for each in reversed(self.history) if each.kind in ("declaration", "adoption"))
        return self.last_change or next(anew, None)

    @property
    def paused_until(self) -> float:
        if self.stopped or self.leaving:
            return math.inf
        return (self.pause.until or math.inf) if self.pause else -math.inf

    @property
    def was_alone(self) -> bool:
        """The primary may have acknowledged commits that no replica has, though the shard is synchronous."""
        return any(rule.is_alone and rule.primary == self.primary for rule in self.rules)

    @property
    def disputed(self) -> bool:
        """Someone must choose between the primary's history and another."""
        return self.primary in self.kept_out

    @property
    def contested(self) -> bool:
        """The dispute is with a second primary. In any other, the primary has lost WAL that its standbys hold."""
        return Teardown(self.primary) in self.teardown

    def absent_from(self, shard: Shard) -> set[str]:
        """The members that this inventory lacks. With any, a run can conclude nothing."""
        return set(self.roster) - set(shard.members)

    def is_follower(self, name: str) -> bool:
        return not self.keeps_record(name) or self.is_remote(name)

    def keeps_record(self, name: str) -> bool:
        return name not in self.places or self.places[name].kind.votes or name == self.primary

    def is_remote(self, name: str) -> bool:
        place = self.places.get(name)
        return bool(place and place.site != self.site_of(self.primary) and place.kind.may_be_promoted)

    def site_of(self, name: str) -> Optional[str]:
        return self.places[name].site if name in self.places else None

    def is_witness(self, name: str) -> bool:
        return name in self.places and self.places[name].kind is Kind.WITNESS

    def paused(self, now: float) -> bool:
        """Nothing replaces the primary unasked."""
        return now < self.paused_until

    def rests(self, now: float) -> set[str]:
        return {name for name, until in self.resting.items() if now < until}

    def with_rule(self, rule: Rule) -> Record:
        return replace(self, rules=(*(old for old in self.rules if old != rule), rule))

    def with_event(self, event: Event) -> Record:
        return replace(self, history=(*self.history, event)[-EVENTS_KEPT:])

    def with_teardown(self, entries: Iterable[Teardown]) -> Record:
        by_member = {entry.member: entry for entry in (*self.teardown, *entries)}
        return self._tearing_down(tuple(by_member[name] for name in sorted(by_member)))

    def with_dispute(self) -> Record:
        return self.with_teardown([Teardown(self.primary, needs_clone=True)])

    def with_contest(self) -> Record:
        return self.with_teardown([Teardown(self.primary)])

    def without_teardown(self, members: Iterable[str]) -> Record:
        back = set(members)
        return self._tearing_down(tuple(entry for entry in self.teardown if entry.member not in back))

    def _tearing_down(self, teardown: tuple[Teardown, ...]) -> Record:
        """Every look comes here, and a copy would have to work its cached properties out again."""
        return self if teardown == self.teardown else replace(self, teardown=teardown)
