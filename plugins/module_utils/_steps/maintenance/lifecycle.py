"""The shard's part in stop and unmanage."""

from __future__ import annotations

import functools
from dataclasses import replace

from ..._decisions.host_work import Group, Order
from ..._decisions.logical.copies import newest_note, plan_copies
from ..._decisions.maintenance.lifecycle import plan_unmanage
from ..._decisions.member_state import LogicalSlot
from ..._decisions.report.report import Report
from ..._decisions.setup.plan import newest_on_hosts
from ..._decisions.verdict import Verdict
from ..amend import amend_record
from ..attempt import Attempt
from ..context import Context, describe
from ..hosts import planned
from ..logical.subscriptions import restore_subscriptions
from ..look import look_once
from ..member import Server
from ..state import Stop

_COPY_SECONDS = 60.0


def prepare_stop(ctx: Context) -> None:
    """The primary goes first, so that it hands all its WAL to the others."""
    look_once(ctx)
    state = ctx.state
    state.report = Report(Verdict.STOPPED, f"Run {ctx.shard.command('start')} to bring it back.")
    if ctx.looked().record is None:
        state.send(Group.STANDBYS, dict.fromkeys(ctx.shard.members, Order(whole_shard=True)))
        return
    record = amend_record(ctx, "stop the shard", lambda record: replace(record, stopped=True))
    order = Order(record.system_id, whole_shard=True)
    state.send(Group.PRIMARY, {record.primary: order})
    state.send(Group.STANDBYS, {name: order for name in record.roster if name != record.primary})


def check_unmanage(ctx: Context) -> None:
    state = ctx.state
    primary = planned(state, plan_unmanage)
    state.report = Report(Verdict.UNMANAGED, "Nothing fails it over.", primary)
    if primary is None:
        return
    running = {name: host for name, host in state.facts.items() if host.running}
    for name in set(state.shard.members) - set(running):
        state.failures.pop(name, None)
        state.outcomes[name] = "It is down, and was not handed back. Clone it by hand."
    state.chosen, state.attempt = tuple(running), Attempt(newest_on_hosts(running))
    _send_to_hand_back(ctx)


def _send_to_hand_back(ctx: Context) -> None:
    state = ctx.state
    orders = dict.fromkeys(state.chosen, Order(plain_user=ctx.shard.request.plain_user))
    standbys = {name: order for name, order in orders.items() if state.facts[name].standby}
    witnesses = {name: orders.pop(name) for name in state.chosen if state.facts[name].witness}
    state.send(Group.MEMBERS, orders)
    state.send(Group.STANDBYS, {**standbys, **witnesses})
    state.send(Group.STANDBYS_IN_TURN, standbys)
    state.send(Group.PRIMARY, {name: order for name, order in orders.items() if name not in standbys})


def prepare_unmanage(ctx: Context) -> None:
    """From here on no pass acts. The copies of logical slots go now, since that takes the primary's help."""
    state, known = ctx.state, ctx.state.attempt.record
    if state.failures:
        raise Stop(Verdict.REFUSED, "Nothing was changed.")
    state.all_or_none = True
    _send_to_hand_back(ctx)
    # The record has gone from the hosts only once this step has ended, and then the login may have too.
    if known is None or not state.chosen or (known.leaving and not ctx.look()[known.primary].admitted):
        return
    record = amend_record(ctx, "hand the shard back", lambda record: replace(record, leaving=True))
    if not ctx.check_mode:
        look_once(ctx)
        _drop_copies(ctx, record.primary)
        restore_subscriptions(ctx, record.primary, ctx.looked().seen[record.primary].subscriptions)
    state.attempt = Attempt(record)


def _drop_copies(ctx: Context, primary: str) -> None:
    seen = ctx.looked().seen
    standbys, former = [name for name in seen if seen[name].standby], newest_note(seen)
    marked = [slot for slot in seen[primary].logical if slot.failover and not slot.invalid]
    for slot in marked:
        ctx.on(primary, "unmark a slot on", functools.partial(_unmark, slot))
    copies = {name: plan_copies(name, seen[name], {}, {}, former).drop for name in standbys}
    _done, errors = ctx.each(standbys, lambda name: ctx.servers[name].logical.drop(seen[name].promise, copies[name]))

    def synchronised() -> list[str]:
        """Only PostgreSQL can drop those, when it next sees that they are no longer marked."""
        left = [
            name for name, member in ctx.look_again(standbys).items() if any(slot.synced for slot in member.logical)
        ]
        if ctx.timers.due("nudge", 1, ctx.now()):
            ctx.each(left, lambda name: ctx.servers[name].logical.nudge())
        return left

    if errors or not ctx.wait_until(lambda: not synchronised(), _COPY_SECONDS):
        cause = describe(errors) or f"they stay on {', '.join(synchronised())}"
        raise Stop(Verdict.UNFINISHED, f"Could not drop the copies of logical slots ({cause}). Run this again.")


def _unmark(slot: LogicalSlot, server: Server) -> None:
    server.logical.mark_for_failover(slot, marked=False, interrupt=True)
