"""Passes, repeated until a shard is done."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Collection
from dataclasses import replace

from .._decisions.failover.election import voters
from .._decisions.failover.followers import is_fed
from .._decisions.failover.intent import Work
from .._decisions.failover.upkeep import ABSENCE_CONFIRMATION
from .._decisions.names import listed
from .._decisions.quorum import missing_for_quorum
from .._decisions.verdict import SERVING, Verdict
from .archive.catch_up import await_archive
from .context import Context
from .failover.hooks import DueHooks
from .logical.seeding import await_copies
from .look import look, look_once, report
from .protocol import Step, take
from .setup.repair import put_back

TICK = 1.0
_CONNECT_SECONDS = 3.0


def take_steps(ctx: Context) -> None:
    for step in Step:
        if not ctx.cancelled():
            take(step, ctx)


def run_pass(ctx: Context) -> None:
    look(ctx)
    take_steps(ctx)


def finish(ctx: Context, seconds: float) -> None:
    """Pick up a shard that had no part in the failover role's steps, or was left with more to do, and report on it."""
    state, deadline = ctx.state, ctx.now() + seconds
    if state.drifted and not (state.attempt.begun or ctx.check_mode):
        put_back(ctx, state.drifted)
    if state.attempt.finding.undecided:
        run_pass(ctx)
    elif not state.attempt.begun:
        take_steps(ctx)
    began = state.attempt.begun
    _repeat(ctx, deadline)
    if _run_due_hooks(ctx, seconds) or began:
        conclude(ctx)
    elif not ctx.check_mode and (state.changes or (state.report and state.report.slots and state.report.problems)):
        # Work that takes no ballot has outdated the first look.
        conclude(ctx, with_copies=bool(state.changes and state.report and state.report.slots))
    else:
        report(ctx)
    if ctx.check_mode and state.report and state.attempt.work is Work.FAIL_OVER:
        state.report = replace(state.report, verdict=Verdict.WOULD_FAIL_OVER)


def converge(ctx: Context, seconds: float) -> None:
    """Pass after pass, until nothing is left that a pass can do."""
    deadline = ctx.now() + seconds
    run_pass(ctx)
    _repeat(ctx, deadline)
    _run_due_hooks(ctx, seconds)


def _run_due_hooks(ctx: Context, seconds: float) -> bool:
    """Returns whether any ran. The other playbooks run only those of their own change of primary, or adoption."""
    ran, record = False, ctx.state.attempt.record
    adopted = ctx.shard.request.playbook == "setup" and record and not record.last_change
    if ctx.shard.request.may_fail_over or ctx.state.achieved or adopted:
        with contextlib.closing(DueHooks(ctx)) as hooks:
            while not (ctx.state.attempt.setback or ctx.cancelled()) and hooks.wait(ctx.state.attempt.record):
                ran = True
                run_pass(ctx)
                _repeat(ctx, ctx.now() + seconds)
    return ran


def await_admission(ctx: Context, names: Collection[str], seconds: float) -> None:
    """Converge until these members stream, have caught up and count, or do not even connect."""
    started, waiting = ctx.now(), set(names)
    while True:
        converge(ctx, seconds)
        record, seen, _intent = ctx.looked()
        if ctx.check_mode or record is None:
            break
        senders = {name: seen[record.primary].sender_to(name) for name in names}
        counting = {name for name in record.target.members if seen[name].admitted}
        done = {name for name, sender in senders.items() if name in counting and sender and sender.caught_up}
        done |= {name for name in (*record.followers, *record.witnesses) if is_fed(record, seen, name)}
        waiting = set(names) - done
        patience = seconds if any(senders[name] for name in waiting) else _CONNECT_SECONDS
        needed = missing_for_quorum(record.rules, voters(record, seen))
        if needed and waiting and all(senders[name] for name in waiting) and ctx.now() - started > _CONNECT_SECONDS:
            cause = f"It streams, and to count it takes {listed(needed)}, without whom there is no quorum."
            ctx.state.failures.update(dict.fromkeys(waiting - set(ctx.state.failures), cause))
            break
        if not waiting or ctx.now() - started > patience or ctx.cancelled():
            break
        ctx.sleep(TICK / 4)
    for name in () if ctx.check_mode else waiting:
        what = "was not admitted" if name in ctx.shard.witnesses else "did not stream and catch up"
        put_out = record and name in record.kept_out - record.returning
        ctx.state.failures.setdefault(name, "It was put in teardown." if put_out else f"It {what} in time.")


def _repeat(ctx: Context, deadline: float) -> None:
    state = ctx.state
    futile_since = ctx.now()
    while (attempt := state.attempt).begun and ctx.now() < deadline and not ctx.cancelled():
        if attempt.setback and not attempt.setback.retry:
            break
        if attempt.setback:
            ctx.sleep(random.uniform(0.05, 0.3))
        run_pass(ctx)
        if state.attempt.finding.why != attempt.finding.why or state.attempt.urgent:
            futile_since = ctx.now()
        elif ctx.now() - futile_since > ABSENCE_CONFIRMATION + 1:
            break
        elif state.attempt.begun:
            ctx.sleep(TICK)


def conclude(ctx: Context, with_copies: bool = False) -> None:
    setback = ctx.state.attempt.setback
    if with_copies:
        await_copies(ctx)
    await_archive(ctx)
    look_once(ctx)
    report(ctx)
    found = ctx.state.report
    if setback is None or found is None:
        return
    again = setback.verdict is Verdict.UNFINISHED and found.verdict is not Verdict.NO_ACKERS
    advice = f" Run {ctx.shard.command('failover')} again." if again else ""
    if found.verdict in SERVING or found.verdict is Verdict.NO_ACKERS:
        ctx.state.report = replace(found, notes=(*found.notes, setback.reason + advice))
    else:
        ctx.state.report = replace(found, verdict=setback.verdict, reason=setback.reason + advice, can_fail_over=False)
