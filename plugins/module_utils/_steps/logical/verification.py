"""Settling the unverified slots by what the deposed primary's host has shown."""

from __future__ import annotations

from dataclasses import replace

from ..._decisions.host_work import Group, Order
from ..._decisions.logical.verification import to_examine
from ..._decisions.member_state import MemberStates
from ..._decisions.record import Record
from ..context import Context, describe
from ..look import look_at_running
from ..passes import conclude, converge


def send_to_examine(ctx: Context, record: Record, seen: MemberStates) -> None:
    """Before a rewind or a clone destroys its WAL."""
    state = ctx.state
    for name, fork in to_examine(record, seen[record.primary]).items():
        if name in state.chosen and not ctx.check_mode:
            state.send(Group.TEARDOWN, {name: replace(state.orders.get(name, Order()), record=record, fork=fork)})


def verify_slots(ctx: Context) -> None:
    leftovers, ctx.state.leftovers = ctx.state.leftovers, None
    if leftovers is None or not (running := look_at_running(ctx)):
        return
    primary = running[0].primary
    if errors := ctx.each([primary], lambda name: ctx.servers[name].logical.note_leftovers(leftovers))[1]:
        ctx.say(f"Could not verify the logical slots ({describe(errors)}).")
    converge(ctx, ctx.shard.request.timeout_seconds)
    conclude(ctx)
