"""What a run keeps about one shard, from one task to the next."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Optional

from .._decisions.failover.consent import Occasion, without_consent
from .._decisions.failover.upkeep import Amendment, amended
from .._decisions.host_work import Group, Order
from .._decisions.lineage import Timelines
from .._decisions.maintenance.switchover import Switchover
from .._decisions.member_state import Leftovers
from .._decisions.policy import governed
from .._decisions.record import Record
from .._decisions.repair.healing import HostHealth
from .._decisions.report.report import Report
from .._decisions.setup.plan import HostFacts
from .._decisions.shard import Shard
from .._decisions.verdict import Ruling, Verdict
from .attempt import Attempt


@dataclass
class ShardRun:
    shard: Shard  # As the inventory and the operator gave it.
    run: str
    operator: str
    newest: Optional[Record] = None  # That this run has seen. It never goes back to an older one.
    occasion: Optional[Occasion] = None  # What the operator's request was made for.
    lapsed: bool = False  # That occasion is over.
    backup_noted: bool = False
    amendment: Amendment = field(default_factory=Amendment)
    switchover: Optional[Switchover] = None
    attempt: Attempt = field(default_factory=Attempt)
    reachable: tuple[str, ...] = ()  # The members that have answered throughout this pass.
    drifted: tuple[str, ...] = ()  # The members that have lost something of setup's.
    addresses: dict[str, tuple[str, ...]] = field(default_factory=dict)  # By host name.
    detours: tuple[str, ...] = ()  # The members that are reached through template1.
    hooks_failed: tuple[str, ...] = ()
    archiving: Optional[str] = None  # The primary that this run has set to catch up with the archive.
    # Work on the hosts.
    facts: dict[str, HostFacts] = field(default_factory=dict)
    health: dict[str, HostHealth] = field(default_factory=dict)
    unguarded: tuple[str, ...] = ()  # The members whose guard or health checks do not run.
    to_clone: tuple[str, ...] = ()
    chosen: tuple[str, ...] = ()  # The members that this playbook works on.
    leftovers: Optional[Leftovers] = None  # As read on the deposed primary's host.
    renamed: dict[str, str] = field(default_factory=dict)  # With their old names.
    stuck: tuple[str, ...] = ()  # Those of them that cannot simply be started.
    old_primary: tuple[str, ...] = ()  # If a rolling restart is to end with it.
    turn: str = ""  # The member that a rolling restart is at.
    due: dict[str, tuple[str, ...]] = field(default_factory=dict)  # By group, until the next step.
    orders: dict[str, Order] = field(default_factory=dict)
    all_or_none: bool = False  # Once one host has failed, the others get no more work either.
    # For the report.
    changes: int = 0
    achieved: Optional[Ruling] = None
    report: Optional[Report] = None
    findings: tuple[str, ...] = ()  # Problems that no look shows.
    failures: dict[str, str] = field(default_factory=dict)  # By member. They fail the run, and do not stop the shard.
    outcomes: dict[str, str] = field(default_factory=dict)  # By member.
    excluded: bool = False

    @property
    def governed(self) -> Shard:
        """The shard as this run must take it."""
        shard = governed(self.shard, amended(self.newest, self.amendment)) if self.newest else self.shard
        if self.switchover and self.switchover.demoted:
            shard = replace(shard, demoted=True, successor=self.switchover.successor)
        if self.backup_noted:
            shard = replace(shard, request=replace(shard.request, backup_taken=False))
        return replace(shard, request=without_consent(shard.request), successor=None) if self.lapsed else shard

    @property
    def timelines_on_disk(self) -> dict[str, Timelines]:
        return {name: host.timelines for name, host in self.facts.items()} | {
            name: host.timelines for name, host in self.health.items()
        }

    @property
    def stopped_second_primaries(self) -> set[str]:
        return {name for hosts in (self.facts, self.health) for name in hosts if hosts[name].second_primary}

    def send(self, group: Group, orders: Mapping[str, Order]) -> None:
        """The tasks that follow this step work on these hosts."""
        self.due[group.value] = tuple(orders)
        self.orders.update(orders)

    def exclude(self, verdict: Verdict, reason: str) -> None:
        """No later step touches the shard."""
        self.excluded = True
        self.report = replace(self.report or Report(verdict, reason), verdict=verdict, reason=reason)


class Stop(Exception):
    """Ends the pass for one shard."""

    def __init__(self, verdict: Verdict, reason: str, retry: bool = False) -> None:
        super().__init__(reason)
        self.ruling = Ruling(verdict, reason, retry)
