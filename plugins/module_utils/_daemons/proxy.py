"""What the agent asks of HAProxy and PgBouncer, and what setup needs to run them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional, Protocol

from .._decisions.daemons.routing import Route, RouterState
from .._decisions.shard import Endpoint
from .._host.daemons.templates import Templates

SHARD_FILE, RECORD_FILE = "shard.json", "record.json"
# With pgha_vip, the agent keeps touching the first for each shard that works, and keepalived the second.
SERVING_FILE, VIP_FILE = "serving", "vip.checked"


@dataclass(frozen=True)
class RoutedShard:
    """All that the agent knows of a shard. It is stored on the router, in SHARD_FILE."""

    name: str
    router: str
    kind: str
    system_id: str
    members: dict[str, Endpoint]
    password: str
    write_port: int
    read_port: Optional[int] = None
    read_lag_seconds: float = 10
    tls: dict[str, str] = field(default_factory=dict)
    pinned: tuple[str, ...] = ()  # For a shard that has no record any more: its primary, and then its replicas.


@dataclass(frozen=True)
class ProxyOptions:
    listen: str
    templates: Templates
    users: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Instance:
    """One process of the proxy."""

    ports: tuple[int, ...]
    arguments: tuple[str, ...]
    files: dict[Path, str]  # A change to these needs a restart,
    reloadable: dict[Path, str] = field(default_factory=dict)  # and to these, a signal.
    before: tuple[str, ...] = ()


class Proxy(Protocol):
    def __init__(self, shard: RoutedShard, directory: Path) -> None: ...

    def instances(self, options: ProxyOptions) -> dict[str, Instance]:
        """By a name for each. They start with no route."""

    def steer(self, route: Route, endpoints: Mapping[str, Endpoint]) -> RouterState:
        """Compares with what the proxy does now, since it may have restarted. The addresses are numeric."""

    def check(self) -> None:
        """Raises OSError or MemberError, as `steer` does, unless it answers."""
