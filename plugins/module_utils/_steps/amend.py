"""An operator's change to the record that leaves its rules alone, and so needs a quorum and no primary."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import replace
from typing import Optional

from .._decisions.election import voters
from .._decisions.guard import commits_alone
from .._decisions.intent import Work, rival, unusable
from .._decisions.names import listed
from .._decisions.quorum import missing_for_quorum
from .._decisions.record import Pause, Phase, Record
from .._decisions.verdict import Verdict
from .ballot import claim, held_ballot, propose
from .context import Context
from .look import inspect, inspect_alive
from .passes import conclude, converge
from .state import Stop

_SECONDS = 30.0


def amend_record(ctx: Context, what: str, change: Callable[[Record], Record]) -> Record:
    """Returns it as changed. `what` is the change, as a verb."""
    deadline = ctx.now() + _SECONDS
    ctx.amend_request(tend_only=True)
    while True:
        inspect(ctx)
        record, seen, intent = ctx.looked()
        if record and change(record) == record:
            return record
        if record is None or unusable(ctx.shard, record, seen):
            raise Stop(intent.judgement.verdict, intent.judgement.reason)
        if needed := missing_for_quorum(record.rules, voters(record, seen)):
            raise Stop(Verdict.REFUSED, f"To {what} takes a quorum, and so {listed(needed)}. Bring that back first.")
        if ctx.check_mode:
            ctx.did(f"Would {what}.")
            return change(record)
        try:
            if rival(record, seen, ctx.state.run):
                raise Stop(Verdict.UNFINISHED, "Another run is at work on the shard. Run this again.", retry=True)
            return _propose(ctx, what, change(record))
        except Stop as stop:
            if not stop.retry or ctx.now() > deadline or ctx.cancelled():
                raise
        ctx.sleep(random.uniform(0.05, 0.3))


def _propose(ctx: Context, what: str, wanted: Record) -> Record:
    attempt = ctx.state.attempt
    attempt.work, attempt.why, attempt.automatic, attempt.forced = Work.TEND, f"About to {what}.", False, False
    claim(ctx)
    phase = Phase.PROMOTE if wanted.phase is Phase.PROMOTE else Phase.CHANGE
    attempt.record = wanted = replace(wanted, ballot=held_ballot(ctx), phase=phase)
    propose(ctx)
    if inspect_alive(ctx):
        converge(ctx, _SECONDS)
    return wanted


def pause(ctx: Context, reason: str, seconds: Optional[float]) -> None:
    now = round(ctx.wall_clock())
    wanted = Pause(reason, ctx.state.operator, now, now + seconds if seconds else None)

    def paused(record: Record) -> Record:
        held = record.pause
        same = held and held.reason == reason and (held.until and held.until - held.at) == (seconds or None)
        return record if same and replace(record, stopped=False).paused(now) else replace(record, pause=wanted)

    amend_record(ctx, f"pause the failover ({reason})", paused)
    conclude(ctx)


def resume(ctx: Context) -> None:
    def resumed(record: Record) -> Record:
        if record.pause and record.guard.seconds and commits_alone(record) and not ctx.looked().seen[record.primary].ok:
            by_hand = ctx.shard.command("failover", "pgha_candidate=MEMBER")
            raise Stop(
                Verdict.REFUSED,
                f"{record.primary} cannot be reached, so its guard would not learn that the pause is over, and would "
                f"let it commit beside a successor. Bring it back; or make sure that it is down, and run {by_hand}.",
            )
        return replace(record, pause=None)

    amend_record(ctx, "resume the failover", resumed)
    conclude(ctx)
