"""Passes for as long as a shard is watched."""

from __future__ import annotations

import random

from .._decisions.intent import Work
from .._decisions.verdict import Verdict
from .context import Context
from .look import look
from .passes import STEPS, TICK, conclude, take

_LONGEST_BACKOFF = 10.0


def watch(ctx: Context, seconds: float) -> None:
    """Pass after pass. Between them it listens on the primary's connection, and so hears its exit at once."""
    state, deadline, cancelled = ctx.state, ctx.now() + seconds, ctx.cancelled
    said: dict[str, object] = {"": Verdict.ALIVE}
    backoff, last_why, not_before = TICK, "", 0.0
    while ctx.now() < deadline and not cancelled():
        # The deadline may cut a look short, but never a pass.
        ctx.cancelled = lambda: cancelled() or ctx.now() > deadline
        look(ctx)
        ctx.cancelled = cancelled
        attempt = state.attempt
        _announce(ctx, said)
        if attempt.work is Work.NONE:
            last_why = ""
        elif attempt.why == last_why and ctx.now() < not_before:
            attempt.work = Work.NONE
        acting = attempt.work is not Work.NONE
        for step in STEPS:
            if not cancelled():
                take(step, ctx)
        if acting:
            # The same work again means that it did not help.
            backoff = min(2 * backoff, _LONGEST_BACKOFF) if attempt.why == last_why else TICK
            soon = attempt.worth_retrying and (attempt.automatic or attempt.frozen)
            last_why, not_before = attempt.why, ctx.now() + (0 if soon else backoff)
            if attempt.setback:
                ctx.sleep(random.uniform(0.05, 0.3))
        elif attempt.record and attempt.record.primary in attempt.reachable:
            ctx.servers[attempt.record.primary].wait_for_exit(TICK)
        else:
            ctx.sleep(TICK)
    if not cancelled():
        conclude(ctx)


def _announce(ctx: Context, said: dict[str, object]) -> None:
    """Say what is new since the last look, and nothing else."""
    if ctx.last_look is None:
        return
    record, seen, intent = ctx.last_look
    judgement = intent.judgement
    news: dict[str, tuple[object, str]] = {}
    if judgement.verdict is not Verdict.SUSPECT:
        news[""] = judgement.verdict, judgement.reason
    if record and judgement.verdict is Verdict.ALIVE:
        said.setdefault(" primary", record.primary)
        if said[" primary"] != record.primary:
            said.update({"": None, " primary": record.primary})
        for name in record.replicas:
            streams = bool(seen[record.primary].sender_to(name))
            said.setdefault(name, True)
            news[name] = streams, f"{name} {'streams again' if streams else 'does not stream'}."
    for subject, (state, line) in news.items():
        # A pass opens by saying why.
        if said.get(subject) != state and not (subject == "" and intent.work is Work.FAIL_OVER):
            ctx.say(line)
        said[subject] = state
