"""When a primary steps down by itself, and what a failover may conclude from that."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping

from ..member_state import MemberStates
from ..names import asking_session
from ..quorum import is_quorum
from ..record import Durability, Phase, Record, Rule
from ..shard import DEAD_AFTER_SECONDS
from .peer_state import PeerState

# For the guard to notice that its time is up, and for the server to end.
_STEP_DOWN_SECONDS = 1.0
STREAM_SECONDS = 4.0  # For so long, a reply on a standby's stream counts as its confirmation.


def confirms(answer: PeerState, primary: str) -> bool:
    """A standby that is frozen confirms only the member that it was frozen to make way for."""
    if answer.record is None or answer.record.primary != primary:
        return False
    return answer.witness or (answer.standby and (not answer.frozen or answer.record.phase is Phase.PROMOTE))


def covers(record: Record, rule: Rule, now: float) -> bool:
    """Silence makes this rule's primary step down. With one other voter, silence is as likely that one's death."""
    policy = record.guard
    return bool(policy.seconds) and policy.automatic and not record.paused(now) and len(rule.members) > 1


def may_stay(record: Record, confirming: Collection[str], now: float) -> bool:
    """`confirming` are the standbys that have confirmed the primary within the ttl, or that stream from it."""
    own = [rule for rule in record.rules if rule.primary == record.primary and covers(record, rule, now)]
    if record.guard.unanimous:
        confirming = {*confirming, *record.witnesses}  # Force needs a standby, and no witness.
    return all(is_upheld(rule, confirming, record.guard.unanimous) for rule in own)


def is_upheld(rule: Rule, confirming: Collection[str], unanimous: bool) -> bool:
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


def counts_on_guard(record: Record) -> bool:
    return bool(record.guard.seconds) and commits_alone(record)


def is_stricter(before: Record, after: Record, now: float) -> bool:
    """The change makes silence stop the primary sooner. A failover may count on that only if the primary knows it."""

    def lenience(record: Record) -> tuple[float, float, bool]:
        policy = record.guard
        until = max(now, record.paused_until) if policy.seconds and policy.automatic else math.inf
        return until, policy.seconds or math.inf, not policy.unanimous

    return counts_on_guard(after) and lenience(after) < lenience(before)


def must_outwait(record: Record, now: float, vouched: bool) -> bool:
    """For a record that promotes: the deposed primary commits alone, until its guard stops it."""
    deposed = next((event.old_primary for event in reversed(record.history) if event.old_primary), None)
    if not (counts_on_guard(record) and deposed in record.kept_out):
        return False
    return not vouched or all(covers(record, rule, now) for rule in record.rules if rule.primary == deposed)


def seconds_to_wait(record: Record, holders: MemberStates) -> float:
    """`holders` have this record, so confirm the deposed primary no more. They are a quorum."""
    latest = min(member.confirmed_age for member in holders.values())
    under_way = max(DEAD_AFTER_SECONDS, record.dead_after_seconds)  # A reply, for the stream's tcp_user_timeout.
    return _STEP_DOWN_SECONDS + max(record.guard.seconds - latest, STREAM_SECONDS + under_way)


def unasked_peers(guards: Collection[str], sessions: Mapping[str, Collection[str]]) -> dict[str, set[str]]:
    """For each guard, the peers that it cannot get an answer from. `sessions` has those on each peer."""
    missing = {
        name: {peer for peer in sessions if peer != name and asking_session(name) not in sessions[peer]}
        for name in guards
    }
    return {name: peers for name, peers in missing.items() if peers}
