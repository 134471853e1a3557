"""Whether a member can be restarted now, with writes going on."""

from __future__ import annotations

from typing import Optional

from ..failover.followers import is_fed
from ..member_state import MemberStates
from ..names import listed
from ..record import Record
from ..shard import Shard


def is_due(record: Record, seen: MemberStates, name: str, older_than: float) -> bool:
    return seen[name].uptime >= older_than or name == record.restart_due


def turns(record: Record, seen: MemberStates, older_than: float) -> list[str]:
    """The standbys. First those that are down, as after a restart that failed."""
    due = [
        name
        for name in (*record.followers, *record.witnesses, *record.replicas)
        if not seen[name].ok or is_due(record, seen, name, older_than)
    ]
    return sorted(due, key=lambda name: seen[name].ok)


def why_not_now(shard: Shard, record: Record, seen: MemberStates, name: str, now: float) -> Optional[str]:
    if name == record.primary or name in record.kept_out:
        return f"It has become the primary, or been taken out, since this run began. See {shard.command('status')}."
    if record.is_follower(name) or not (seen[name].ok or is_fed(record, seen, name)):
        return None
    if away := [other for other in record.replicas if other != name and not is_fed(record, seen, other)]:
        return f"It was not restarted, since {listed(away)} does not stream. Run {shard.command('rejoin', limit=away)}."
    if record.is_witness(name):
        return None
    if len(record.replicas) <= shard.fewest_acks(record.target.acks) and not shard.request.allow_stall:
        consent = shard.command("restart", f"pgha_allow_stall={shard.name}")
        return f"Commits would wait while it is down: it is their only acker. To accept that, run {consent}."
    if record.guard.unanimous and not record.paused(now):
        return (
            f"Under corroborated, the primary's guard would step down without it. Run {shard.command('pause')} first."
        )
    return None
