"""What a member answers to the HTTP checks that load balancers make of Patroni."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Optional
from urllib.parse import parse_qs, urlsplit

from ..record import Durability, Record
from .guard import is_upheld
from .peer_state import PeerState

_UNITS = {"": 1, "B": 1, "kB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40}


@dataclass(frozen=True)
class Standing:
    running: bool = False
    primary: bool = False
    replica: bool = False  # That may be given reads.
    acker: bool = False
    lag: int = 0  # In bytes.


def lease_seconds(record: Optional[Record], default: float) -> float:
    """An idle stream's last message is up to half the patience old, so the primary may be dead after the other half."""
    return (record.dead_after_seconds if record else default) / 2


def may_serve(record: Record, confirming: Collection[str], now: float) -> bool:
    """Silence is no reason where the primary goes on committing, and no failover would replace it unasked."""
    automatic = not record.paused(now) and (record.policy is None or record.policy.auto_failover)
    return all(
        is_upheld(rule, confirming, unanimous=False)
        for rule in record.rules
        if rule.primary == record.primary
        if rule.durability is not Durability.ASYNC or (automatic and len(rule.members) > 1)
    )


def standing_of(name: str, own: PeerState, record: Record, confirming: Collection[str], lag: int) -> Standing:
    """Of a member that answers. `record` is the newest that it knows of, and only a follower has none of its own."""
    if not own.standby:
        return Standing(True, own.writable and record.primary == name and may_serve(record, confirming, own.now))
    counts = name in record.followers or (own.record is not None and name in record.replicas)
    return Standing(True, False, counts, bool(record.target.acks) and name in record.target.ackers, lag)


def status_for(target: str, standing: Standing) -> int:
    url = urlsplit(target)
    query = parse_qs(url.query)
    # Members have no tags, and Patroni fails a check for one that a member lacks.
    tagged = any(key.startswith("tag_") for key in query)
    primary = standing.primary
    replica = standing.replica and standing.lag <= _bytes(query.get("lag", [""])[0]) and not tagged
    acker = replica and standing.acker
    answers = {
        ("", "primary", "master", "leader", "read-write"): primary,
        ("replica",): replica,
        ("read-only",): (primary and not tagged) or replica,
        ("sync", "synchronous", "quorum"): acker,
        ("async", "asynchronous"): replica and not acker,
        ("read-only-sync", "read-only-synchronous", "read-only-quorum"): (primary and not tagged) or acker,
        ("liveness",): True,
        ("readiness",): primary or replica,
        ("health",): standing.running and not tagged,
    }
    return 200 if any(passes and url.path.strip("/") in paths for paths, passes in answers.items()) else 503


def _bytes(text: str) -> float:
    """As in Patroni, a limit that cannot be read is none."""
    found = re.fullmatch(r"\s*(\d{1,20}(?:\.\d+)?)\s*(|B|[kMGT]B)\s*", text)
    return float(found[1]) * _UNITS[found[2]] if found else float("inf")
