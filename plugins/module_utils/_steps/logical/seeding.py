"""Waiting for the copies of logical slots to be ready, and choosing the members that need one seeded."""

from __future__ import annotations

from ..._decisions.host_work import Group, Order
from ..._decisions.logical.copies import (
    CURED_BY_SEEDING,
    PENDING,
    UNFINISHED,
    UNMADE,
    YOUNG,
    shadow_name,
)
from ..._decisions.logical.health import READY, SlotReport, slot_reports, to_seed
from ..._decisions.member_state import MemberState
from ..._decisions.names import listed
from ..context import Context
from ..look import look_at_running
from .sync import sync_slots

_SECONDS = 20.0
_UNSEEDED_SECONDS = 4.0  # Enough for a consumer that keeps up to pass a new copy.


def await_copies(ctx: Context) -> None:
    """Until every copy is ready, or only seeding could make it so."""
    started = ctx.now()
    while not ctx.check_mode and (current := look_at_running(ctx)):
        record, seen = current
        reports = slot_reports(ctx.shard, record, seen)
        patient = ctx.now() - started < _UNSEEDED_SECONDS
        hopeful = any(
            _may_become_ready(name, slot, seen[member], reason, patient)
            for name, slot in reports.items()
            for member, reason in slot.members.items()
        )
        sync_slots(ctx, record)
        if not hopeful or ctx.now() - started > _SECONDS or ctx.cancelled():
            return
        ctx.sleep(0.2)


def _may_become_ready(name: str, slot: SlotReport, member: MemberState, reason: str, patient: bool) -> bool:
    if reason == READY or not member.admitted or slot.state == "invalid":
        return False
    if reason == PENDING:
        return patient or (not slot.active and member.logical_slot(shadow_name(name)) is not None)
    if reason in (UNMADE, UNFINISHED, YOUNG):
        return patient
    return reason not in CURED_BY_SEEDING


def send_to_seed(ctx: Context) -> None:
    """The serving standbys that need a copy. Each takes a restart."""
    await_copies(ctx)
    if not (current := look_at_running(ctx)):
        return
    record, seen = current
    reports = slot_reports(ctx.shard, record, seen)
    primary, rule = seen[record.primary], record.target
    streaming, orders = {name for name in rule.ackers if primary.sender_to(name)}, {}
    for name in record.all_replicas:
        if not (slots := to_seed(reports, name, seen[name])):
            continue
        if len(streaming - {name}) < rule.acks and not ctx.shard.request.allow_stall:
            consent = ctx.shard.command("setup", "pgha_allow_restart=true", f"pgha_allow_stall={ctx.shard.name}")
            ctx.state.failures[name] = (
                f"It needs a restart for its copy of {listed(slots)}, and commits would wait for that: no other "
                f"replica acknowledges them. To accept the pause, run {consent}."
            )
            continue
        members = ctx.shard.members
        peers = tuple(members[peer].endpoint for peer in (record.primary, *streaming) if peer != name)
        orders[name] = Order(primary=members[record.primary].endpoint, slots=tuple(slots), must_be_up=peers)
    ctx.state.send(Group.STANDBYS_IN_TURN, orders)
