"""What a run says of a shard."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Verdict(str, Enum):
    HEALTHY = "healthy"
    AT_RISK = "at_risk"
    NO_ACKERS = "no_ackers"
    FAILED_OVER = "failed_over"
    SWITCHED_OVER = "switched_over"
    ROLLED_BACK = "rolled_back"
    WOULD_FAIL_OVER = "would_fail_over"
    PAUSED = "paused"
    STOPPED = "stopped"
    COOLING_DOWN = "cooling_down"
    REFUSED = "refused"
    UNFINISHED = "unfinished"
    UNMANAGED = "unmanaged"
    INVALID = "invalid"
    # The run left the primary in the condition of this name.
    DENIED = "denied"
    UNSEEN = "unseen"
    NO_CONNECTIONS = "no_connections"
    CANNOT_COMMIT = "cannot_commit"
    RESTARTING = "restarting"
    SUSPECT = "suspect"
    UNKNOWN = "unknown"
    REPLACED = "replaced"
    DEMOTED = "demoted"
    STALLED = "stalled"
    DEAD = "dead"


MANAGED = frozenset({Verdict.HEALTHY, Verdict.AT_RISK, Verdict.FAILED_OVER, Verdict.SWITCHED_OVER})
SERVING = MANAGED | {Verdict.DENIED, Verdict.UNSEEN, Verdict.ROLLED_BACK}


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    retry: bool = False  # Another pass may do better.
