"""An operator's change to the record that leaves its rules alone, and so needs a quorum and no primary."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import replace

from .._decisions.daemons.guard import is_stricter
from .._decisions.failover.election import voters
from .._decisions.failover.intent import Work, rival, unusable
from .._decisions.member_state import clocks
from .._decisions.names import listed
from .._decisions.quorum import missing_for_quorum
from .._decisions.record import Pause, Phase, Record
from .._decisions.verdict import Verdict
from .attempt import Decision
from .ballot import claim, propose
from .context import Context
from .look import look_at_running, look_once
from .passes import conclude, converge
from .state import Stop

_SECONDS = 30.0


def amend_record(ctx: Context, what: str, change: Callable[[Record], Record]) -> Record:
    """Returns it as changed. `what` is the change, as a verb."""
    deadline = ctx.now() + _SECONDS
    while True:
        look_once(ctx)
        record, seen, intent = ctx.looked()
        if record and change(record) == record:
            return record
        if record is None or unusable(ctx.shard, record, seen):
            raise Stop(intent.verdict, intent.reason)
        if needed := missing_for_quorum(record.rules, voters(record, seen)):
            raise Stop(Verdict.REFUSED, f"To {what} takes a quorum, and so {listed(needed)}. Bring that back first.")
        if is_stricter(record, change(record), ctx.state.attempt.finding.now) and not seen[record.primary].ok:
            raise Stop(Verdict.REFUSED, _why_guard_must_hear(ctx, record))
        if ctx.check_mode:
            ctx.did(f"Would {what}.")
            return change(record)
        try:
            if rival(record, seen, ctx.state.run):
                raise Stop(Verdict.UNFINISHED, "Another run is at work on the shard. Run this again.", retry=True)
            return _propose(ctx, what, record, change(record))
        except Stop as stop:
            if not stop.ruling.retry or ctx.now() > deadline or ctx.cancelled():
                raise
        ctx.sleep(random.uniform(0.05, 0.3))


def _why_guard_must_hear(ctx: Context, record: Record) -> str:
    best = max(record.replicas, key=lambda name: ctx.looked().seen[name].ok, default="")
    return (
        f"{record.primary} cannot be reached, so its guard would not learn that the pause ends sooner, and would let "
        f"it commit beside a successor. Bring it back; or make sure that it is down, and run "
        f"{ctx.shard.command('failover', f'pgha_candidate={best}')}."
    )


def _propose(ctx: Context, what: str, found: Record, wanted: Record) -> Record:
    finding = replace(ctx.state.attempt.finding, work=Work.TEND, why=f"About to {what}.", automatic=False)
    claimed = claim(ctx, finding, found)
    phase = Phase.PROMOTE if wanted.phase is Phase.PROMOTE else Phase.CHANGE
    wanted = replace(wanted, ballot=claimed.ballot, phase=phase)
    propose(ctx, finding, Decision(wanted, claimed))
    if look_at_running(ctx):
        converge(ctx, _SECONDS)
    return wanted


def pause(ctx: Context) -> None:
    reason, seconds = ctx.shard.request.pause_reason, ctx.shard.request.pause_seconds

    def paused(record: Record) -> Record:
        held, times = record.pause, clocks(ctx.looked().seen)
        same = held and held.reason == reason and (held.until and held.until - held.at) == (seconds or None)
        if same and replace(record, stopped=False).paused(times[0]):
            return record
        now = round(times[-1])
        return replace(record, pause=Pause(reason, ctx.state.operator, now, now + seconds if seconds else None))

    amend_record(ctx, f"pause the failover ({reason})", paused)
    conclude(ctx)


def resume(ctx: Context) -> None:
    amend_record(ctx, "resume the failover", lambda record: replace(record, pause=None))
    conclude(ctx)
