"""An operator names a candidate, or accepts a loss, for the primary that the run found, and for no later one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Optional

from ..record import Pause, Phase, Record, Timeline
from ..shard import Request, Shard


@dataclass(frozen=True)
class Occasion:
    """The shard as it was when the run first saw it."""

    primary: str
    timeline: Timeline
    pause: Optional[Pause]
    stopped: bool


def occasion_of(record: Record) -> Occasion:
    return Occasion(record.primary, record.timelines[-1], record.pause, record.stopped)


def is_over(occasion: Occasion, record: Record, run: str) -> bool:
    """The primary has changed, or someone has since asked for no failover."""
    moved = (record.primary, record.timelines[-1]) != (occasion.primary, occasion.timeline)
    finishing_own = record.phase is Phase.PROMOTE and record.ballot.run == run
    held = record.pause not in (None, occasion.pause) or record.stopped > occasion.stopped
    return held or (moved and not finishing_own)


def without_consent(request: Request) -> Request:
    return replace(request, candidate=None, accept_data_loss=False)


def consent_to_degrade(shard: Shard, record: Optional[Record], standbys: int) -> list[str]:
    """The option to suggest, if the new primary's commits would wait without it."""
    needed = shard.fewest_acks(record.acks if record else shard.wanted_acks)
    return [f"pgha_allow_degraded={shard.name}"] if standbys < needed else []
