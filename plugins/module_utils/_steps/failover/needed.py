"""Starting the standbys that a failover needs: those that are down, or whose replay waits for more capacity."""

from __future__ import annotations

from dataclasses import replace

from ..._decisions.failover.election import startable
from ..._decisions.host_work import Group, Order
from ..._decisions.names import listed
from ..._decisions.verdict import Verdict
from ..context import Context
from ..look import look_once


def send_to_start(ctx: Context) -> None:
    report = ctx.state.report
    if ctx.check_mode or report is None or report.verdict not in (Verdict.REFUSED, Verdict.UNKNOWN):
        return
    look_once(ctx)
    record, seen, _intent = ctx.looked()
    if record and not (seen[record.primary].writable or record.stopped):
        resting = record.rests(ctx.state.attempt.finding.now)
        voters = (*record.replicas, *record.witnesses)
        ctx.state.chosen = tuple(name for name in voters if startable(seen[name]) and name not in resting)
        ctx.state.send(Group.NEEDED, dict.fromkeys(ctx.state.chosen, Order(record.system_id)))


def explain_unstarted(ctx: Context) -> None:
    """Another failover would only try to start them again."""
    state, report = ctx.state, ctx.state.report
    if state.stuck and report and report.verdict in (Verdict.REFUSED, Verdict.UNKNOWN):
        way_out = (
            f"{listed(state.stuck)} cannot be started as a standby: it was restored, is half built, or has damaged "
            f"data. Start the primary instead: {ctx.shard.command('start')}."
        )
        state.report = replace(report, reason=f"{way_out} {report.reason}")
