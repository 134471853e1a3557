"""Proving, with no outage, what a look cannot show."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Optional

from .._decisions.failover.intent import Work, rival
from .._decisions.host_work import Group, Order
from .._decisions.names import listed
from .._decisions.record import Phase
from .._decisions.report.report import with_problems
from .._decisions.verdict import MANAGED, Verdict
from .ballot import claim
from .context import Context
from .failover.catch_up import FREEZE_SECONDS
from .failover.command import can_run
from .look import look_and_report, running_primary
from .passes import await_admission, conclude
from .state import Stop


def check_hosts(ctx: Context) -> None:
    record, _seen = running_primary(ctx)
    look_and_report(ctx)
    send_to_rehearse(ctx, record.serving, thorough=True)


def freeze_replicas(ctx: Context) -> None:
    """Only once all else is in order: a replica whose login is broken streams until it is frozen, and not after."""
    state, changes = ctx.state, ctx.state.changes
    if ctx.check_mode or state.failures or not (state.report and state.report.verdict is Verdict.HEALTHY):
        return
    for name in running_primary(ctx)[0].replicas:
        if obstacle := None if state.failures else _freeze_and_thaw(ctx, name):
            state.findings += (obstacle,)
    conclude(ctx)
    state.changes = changes  # It is as it was.


def _freeze_and_thaw(ctx: Context, name: str) -> Optional[str]:
    """As a pass would, under a claim; and a whole pass thaws it."""
    record, seen = running_primary(ctx)
    others = [other for other in record.target.ackers if other != name and seen[record.primary].sender_to(other)]
    if name not in record.replicas or record.phase is not Phase.SETTLED or rival(record, seen, ctx.state.run):
        raise Stop(Verdict.UNFINISHED, "Another run is at work on the shard. Run this again.")
    if len(others) < record.target.acks or record.guard.unanimous:
        ctx.state.outcomes[name] = "Its freeze was not rehearsed, since the primary cannot do without it."
        return None
    finding = replace(ctx.state.attempt.finding, work=Work.TEND, why=f"Rehearsing the freeze of {name}.")
    ballot = claim(ctx, finding, record).ballot
    try:
        errors = ctx.each([name], lambda _name: ctx.servers[name].freeze(ballot, FREEZE_SECONDS, gently=True))[1]
    finally:
        await_admission(ctx, [name], ctx.shard.request.timeout_seconds)
    if not errors:
        return None
    return f"{name} could not be frozen within {FREEZE_SECONDS:g} s: {errors[name]}. Mend that."


def send_to_rehearse(ctx: Context, names: Iterable[str], thorough: bool) -> None:
    """The hooks are looked for here, since they run where the steps do."""
    state, record = ctx.state, ctx.state.attempt.record
    if record is None or state.report is None or state.report.verdict not in MANAGED:
        return
    missing = [f"pgha_{hook}_hook" for hook, words in ctx.shard.hooks.items() if not can_run(words[0])]
    if missing:
        state.report = with_problems(
            state.report,
            [f"{listed(missing)} names no program that can be run here. Check its path, mode and line ends."],
        )
    primary = ctx.shard.members[record.primary].endpoint
    setup, out = ctx.shard.command("setup"), tuple(sorted(record.kept_out))
    order = Order(record.system_id, primary=primary, thorough=thorough, instead=setup, kept_out=out)
    state.send(Group.MEMBERS, dict.fromkeys(names, order))
