"""The shard's part in start. The primary goes last, so that it finds its ackers, and its guard their word."""

from __future__ import annotations

from dataclasses import replace

from ..._decisions.host_work import Group, Order
from ..._decisions.maintenance.lifecycle import plan_start
from ..._decisions.member_state import MemberStates
from ..._decisions.record import Record
from ..._decisions.repair.starting import rivals_on_hosts, safe_to_start, why_not_started
from ..._decisions.report.report import Report
from ..._decisions.verdict import Verdict
from ..amend import amend_record
from ..attempt import Attempt
from ..context import Context
from ..daemons.signals import await_helpers
from ..failover.declare import declare_primary
from ..hosts import planned
from ..look import look_and_report
from ..passes import await_admission, conclude
from ..state import Stop


def start_standbys(ctx: Context) -> None:
    state = ctx.state
    state.newest = record = planned(state, plan_start)
    state.attempt = Attempt(record)
    state.chosen = tuple(name for name in record.serving if name in state.facts)
    standbys = [name for name in state.chosen if name != record.primary]
    down, order = [name for name in standbys if not state.facts[name].running], Order(record.system_id)
    if ctx.shard.request.declare_primary:
        # Those that wait for a rival's timeline are restarted without it.
        seen, order = ctx.look(), replace(order, timelines=record.timelines)
        down += [name for name in standbys if seen[name].aims_at > record.timelines[-1].number]
    elif down:
        seen = ctx.look()
        down = safe_to_start(record, seen, _rivals(ctx, record, seen), down)
    state.send(Group.STANDBYS, dict.fromkeys(down, order))


def start_primary(ctx: Context) -> None:
    state, record = ctx.state, ctx.state.attempt.record
    if record is None or record.primary not in state.chosen or state.facts[record.primary].running:
        return
    if not _rivals(ctx, record, ctx.look()):
        state.send(Group.PRIMARY, {record.primary: Order(record.system_id, as_primary=True)})


def finish_start(ctx: Context) -> None:
    state, request, record = ctx.state, ctx.shard.request, ctx.state.attempt.record
    if record is None:
        return
    others = _rivals(ctx, record, seen := ctx.look())
    if others or (record.contested and not request.declare_primary):
        look_and_report(ctx)
        raise Stop(Verdict.REFUSED, why_not_started(ctx.shard, record, seen, others))
    if ctx.check_mode and state.changes:
        state.report = Report(Verdict.STOPPED, "It would be started.")
        return
    if request.declare_primary:
        declare_primary(ctx, request.declare_primary, request.timeout_seconds)
    for name in state.stuck:
        repair = ctx.shard.command("rejoin" if state.facts[name].timelines else "rebuild", limit=[name])
        state.failures.setdefault(name, f"It cannot simply be started as a standby. Run {repair}.")
    left_out = {record.primary, *state.failures, *(state.newest or record).kept_out}
    await_admission(ctx, [name for name in state.chosen if name not in left_out], request.timeout_seconds)
    # While the primary is not up, a watch must go on leaving it alone.
    if ctx.looked().alive:
        amend_record(ctx, "let the shard fail over again", lambda record: replace(record, stopped=False))
        await_helpers(ctx, routers_too=False)
    conclude(ctx)


def _rivals(ctx: Context, record: Record, seen: MemberStates) -> set[str]:
    """None count once the operator has declared the recorded primary."""
    return set() if ctx.shard.request.declare_primary else rivals_on_hosts(record, seen, ctx.state.timelines_on_disk)
