"""Doubting the logical consumers, in each record that keeps a second primary out."""

from __future__ import annotations

from ..._decisions.failover.disputes import strays
from ..._decisions.logical.branches import doubting_consumers
from ..._decisions.member_state import MemberStates
from ..._decisions.record import Record
from ..context import Context


def with_doubted_consumers(ctx: Context, record: Record, seen: MemberStates) -> Record:
    state, found = ctx.state, ctx.state.attempt.record
    by_hand = state.stopped_second_primaries | (strays(found, seen) if found else set())
    return doubting_consumers(
        ctx.shard, record, seen, state.timelines_on_disk, state.attempt.finding.now, state.operator, by_hand
    )
