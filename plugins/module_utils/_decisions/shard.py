"""A shard as the inventory describes it, and what this run was asked to do with it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Optional

MOST_MEMBERS = 32
DEAD_AFTER_SECONDS, STALLED_AFTER_SECONDS = 3.0, 10.0
HEAL_LEVELS = ("none", "start", "rejoin", "rebuild")  # Each allows what those before it do.


class Kind(str, Enum):
    REPLICA = "replica"  # The primary is one of these too.
    FOLLOWER = "follower"
    WITNESS = "witness"

    @property
    def votes(self) -> bool:
        return self is not Kind.FOLLOWER

    @property
    def has_data(self) -> bool:
        return self is not Kind.WITNESS

    @property
    def may_be_promoted(self) -> bool:
        return self.votes and self.has_data


@dataclass(frozen=True)
class Endpoint:
    address: str
    port: int = 5432


@dataclass(frozen=True)
class Member:
    """As the inventory describes it."""

    name: str
    endpoint: Endpoint
    zone: Optional[str] = None
    promotable: bool = True
    priority: int = 100
    kind: Kind = Kind.REPLICA
    upstream: Optional[str] = None  # For a follower. None is the primary.
    site: Optional[str] = None  # A witness has none, since it votes wherever the primary is.


@dataclass(frozen=True)
class GuardPolicy:
    """What the guards go by. It is recorded, since they have no inventory."""

    seconds: float = 0  # The ttl, or 0 if the shard has no guards.
    automatic: bool = True  # Something may replace the primary unasked.
    unanimous: bool = False


@dataclass(frozen=True)
class Router:
    kind: str
    address: str
    error: str = ""  # In its variables. That must never keep the shard from failing over.
    vip: Optional[str] = None


@dataclass(frozen=True)
class Request:
    """What the operator asked of one shard. The table of variables describes the fields that have their names."""

    candidate: Optional[str] = None
    accept_data_loss: bool = False
    allow_degraded: bool = False
    allow_restart: bool = False
    allow_stall: bool = False
    allow_old_passwords: bool = False
    backup_taken: bool = False
    declare_primary: Optional[str] = None
    rebuild_members: tuple[str, ...] = ()
    rebuild_from: Optional[str] = None
    discard_data: tuple[str, ...] = ()
    retire_members: tuple[str, ...] = ()
    give_up_slots: tuple[str, ...] = ()
    release_slots: tuple[str, ...] = ()
    pause_reason: str = ""
    pause_seconds: Optional[float] = None
    take_over: Optional[str] = None
    plain_user: str = ""
    restart_older_than: float = 0
    switchover_seconds: float = 0
    timeout_seconds: float = 0
    watch_seconds: float = 0
    heal_clones: int = 1
    playbook: str = "failover"
    selected: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # Of ansible-playbook, that any run needs.
    reach: dict[str, str] = field(default_factory=dict)  # The variables that any run needs to find the shard.

    @property
    def may_fail_over(self) -> bool:
        """The other playbooks leave a dead primary to these. Status says what they would do."""
        return self.playbook in ("failover", "watch", "status")


@dataclass(frozen=True)
class Shard:
    name: str
    members: dict[str, Member]
    durability: Optional[str] = None
    acks: int = 1
    auto_failover: bool = True
    failover_policy: str = "proven"
    grace_seconds: float = 30
    cooldown_seconds: float = 300
    min_acks: Optional[int] = None
    dead_after_seconds: float = DEAD_AFTER_SECONDS
    stalled_after_seconds: float = STALLED_AFTER_SECONDS
    heal: str = "start"
    idle_slot_mb: Optional[int] = None
    waive: tuple[str, ...] = ()
    admin_tls: dict[str, str] = field(default_factory=dict)
    exclude_slots: tuple[str, ...] = ()
    require_slots: bool = False
    hooks: dict[str, tuple[str, ...]] = field(default_factory=dict)
    hook_seconds: float = 30
    guard: Optional[bool] = None
    guard_seconds: float = 10
    write_port: Optional[int] = None
    read_port: Optional[int] = None
    read_lag_seconds: float = 10
    routers: dict[str, Router] = field(default_factory=dict)
    health_ports: dict[str, int] = field(default_factory=dict)  # By member.
    lacking_hooks: tuple[str, ...] = ()  # The record has them, and this inventory has no command for them.
    request: Request = field(default_factory=Request)
    demoted: bool = False  # This run has had the primary demoted, for a switchover.
    successor: Optional[str] = None  # Of that switchover. If it cannot take over, the demoted primary does.

    @property
    def candidate(self) -> Optional[str]:
        return self.successor or self.request.candidate

    @property
    def may_fail_over(self) -> bool:
        """If a primary does not come back from its demotion, a failover is right."""
        return self.request.may_fail_over or self.demoted

    @property
    def vouched_down(self) -> bool:
        """The operator knows the primary to be down. A switchover's candidate says nothing of that."""
        return bool(self.request.candidate) and not self.successor

    @property
    def wanted_acks(self) -> int:
        return 0 if self.durability == "async" else self.acks

    @property
    def wanted_guard(self) -> GuardPolicy:
        if not (self.durability == "async" or self.has_sites if self.guard is None else self.guard):
            return GuardPolicy()
        ttl = max(self.guard_seconds, self.dead_after_seconds + 2)
        return GuardPolicy(ttl, self.auto_failover, self.failover_policy == "corroborated")

    @property
    def stall_seconds(self) -> float:
        """A primary that answers gets at least as long as one that does not."""
        return max(self.stalled_after_seconds, self.dead_after_seconds)

    @property
    def electorate(self) -> dict[str, Member]:
        return {name: member for name, member in self.members.items() if member.kind.votes}

    @property
    def data_voters(self) -> dict[str, Member]:
        """The primary and its replicas, in every site."""
        return {name: member for name, member in self.members.items() if member.kind.may_be_promoted}

    @property
    def witnesses(self) -> set[str]:
        return {name for name, member in self.members.items() if member.kind is Kind.WITNESS}

    @property
    def has_sites(self) -> bool:
        return len({member.site for member in self.data_voters.values()}) > 1

    @property
    def hook_names(self) -> frozenset[str]:
        return frozenset((*self.hooks, *self.lacking_hooks))

    @property
    def has_helpers(self) -> bool:
        return bool(self.routers or self.wanted_guard.seconds or self.health_ports)

    def neighbours(self, name: str) -> set[str]:
        """The members that would be its replicas."""
        site = self.members[name].site
        return {other for other, member in self.data_voters.items() if other != name and member.site == site}

    def fewest_acks(self, acks: int) -> int:
        """To which a pass may lower so many, unasked."""
        return acks if self.min_acks is None else min(acks, self.min_acks)

    def heals(self, level: str) -> bool:
        return HEAL_LEVELS.index(self.heal) >= HEAL_LEVELS.index(level)

    def command(self, playbook: str, *variables: str, limit: Iterable[str] = ()) -> str:
        """A command line that the operator can paste. One that asks for more keeps what this run was given."""
        words = ["ansible-playbook", *self.request.options]
        words += [f"pgha.shard.{playbook}", "--limit", ",".join(sorted(limit)) or next(iter(self.members))]
        added = dict(variable.split("=", 1) for variable in variables)
        given = self._given(playbook) if added else {}
        if playbook == "setup":
            given["pgha_take_over"] = self.request.take_over or ""
        if "pgha_declare_primary" in added:
            given = {"pgha_allow_degraded": given.get("pgha_allow_degraded", "")}  # It replaces the rest.
        for name, value in {**self.request.reach, **given, **added}.items():
            words += ["-e", f"{name}={shlex.quote(value)}"] if value else []
        return f"`{shlex.join(words)}`"

    def declaring(self, member: str, *variables: str) -> str:
        return self.command("failover", f"pgha_declare_primary={member}", *variables)

    def starting_with(self, primary: str) -> str:
        """The declaration of a recorded primary that may be down."""
        return self.command("start", f"pgha_declare_primary={primary}")

    def _given(self, playbook: str) -> dict[str, str]:
        request = self.request
        consent = {
            "pgha_accept_data_loss": self.name * request.accept_data_loss,
            "pgha_allow_degraded": self.name * request.allow_degraded,
        }
        target = {"pgha_candidate": request.candidate or "", "pgha_give_up_slots": ",".join(request.give_up_slots)}
        clone = {
            "pgha_rebuild_members": ",".join(request.rebuild_members),
            "pgha_rebuild_from": request.rebuild_from or "",
            "pgha_discard_data": ",".join(request.discard_data),
        }
        retire = {"pgha_retire_members": ",".join(request.retire_members)}
        given = {"failover": target, "rebuild": clone, "retire": retire}
        return {**given[playbook], **consent} if playbook in given else {}


class Refusal(Exception):
    """What was seen, why it is not enough, and what to do next."""
