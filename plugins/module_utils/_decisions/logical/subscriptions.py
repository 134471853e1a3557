"""A shard's own subscriptions. Each confirms rows to its publisher, which never sends them again."""

from __future__ import annotations

from dataclasses import replace

from ..member_state import MemberState
from ..record import Record
from ..shard import Shard

WAIVER = "subscription:"


def waived_subscriptions(shard: Shard) -> set[str]:
    return {each.removeprefix(WAIVER) for each in shard.waive if each.startswith(WAIVER)}


def hasty_subscriptions(shard: Shard, record: Record, primary: MemberState) -> set[str]:
    """Those that confirm rows which no standby has, and must not."""
    hasty = {name for name, waits in primary.subscriptions.items() if not waits}
    return hasty - waived_subscriptions(shard) if record.acks else set()


def subscriptions_due(shard: Shard, record: Record, primary: MemberState) -> bool:
    return primary.writable and bool(primary.has_standby_timeout or hasty_subscriptions(shard, record, primary))


def with_guard_if(subscribes: bool, shard: Shard) -> Shard:
    """Without a guard, a primary that restarts while it is cut off confirms the rows that it was waiting with."""
    return replace(shard, guard=True) if subscribes and shard.guard is None else shard
