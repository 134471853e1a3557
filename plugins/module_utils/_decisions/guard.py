"""When a primary steps down by itself, and what a failover may conclude from that."""

from __future__ import annotations

from collections.abc import Collection

from .quorum import is_quorum
from .record import Durability, Phase, Record, Rule
from .sighting import Sightings
from .view import View

# For the guard to notice that its time is up, and for the server to end.
_STEP_DOWN_SECONDS = 1.0


def confirms(view: View, primary: str) -> bool:
    """A standby that is frozen confirms only the member that it was frozen to make way for."""
    if view.record is None or view.record.primary != primary or not view.standby:
        return False
    return not view.frozen or view.record.phase is Phase.PROMOTE


def covers(record: Record, rule: Rule, now: float) -> bool:
    """Silence makes this rule's primary step down. With one standby, silence is as likely that standby's death."""
    policy = record.guard
    return bool(policy.seconds) and policy.automatic and not record.paused(now) and len(rule.members) > 1


def may_stay(record: Record, confirming: Collection[str], now: float) -> bool:
    """`confirming` are the standbys that have confirmed the primary within the ttl."""
    own = [rule for rule in record.rules if rule.primary == record.primary and covers(record, rule, now)]
    return all(_upholds(rule, confirming, record.guard.unanimous) for rule in own)


def _upholds(rule: Rule, confirming: Collection[str], unanimous: bool) -> bool:
    """No failover can do without one of these."""
    if unanimous:
        return set(rule.members) <= set(confirming)
    return is_quorum(rule, {rule.primary, *confirming}) or 0 < rule.acks <= len(set(rule.ackers) & set(confirming))


def commits_alone(record: Record) -> bool:
    return any(rule.durability is Durability.ASYNC for rule in record.rules)


def needs_fencing_first(record: Record, now: float) -> bool:
    """The shard counts on its guard to stop a cut-off primary, and the guard would not."""
    own = [rule for rule in record.rules if rule.primary == record.primary and rule.durability is Durability.ASYNC]
    return bool(record.guard.seconds) and not all(covers(record, rule, now) for rule in own)


def must_outwait(record: Record, now: float) -> bool:
    """For a record that promotes: the deposed primary commits alone, until its guard stops it."""
    deposed = next((event.old_primary for event in reversed(record.history) if event.old_primary), None)
    if not (record.guard.seconds and commits_alone(record) and deposed in record.kept_out):
        return False
    return all(covers(record, rule, now) for rule in record.rules if rule.primary == deposed)


def seconds_to_wait(record: Record, holders: Sightings) -> float:
    """`holders` have this record, so confirm the deposed primary no more, and are a quorum of its rule."""
    latest = min(member.confirmed_age for member in holders.values())
    return max(0.0, record.guard.seconds + _STEP_DOWN_SECONDS - latest)
