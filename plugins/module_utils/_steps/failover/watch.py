"""Passes for as long as a shard is watched."""

from __future__ import annotations

import contextlib
import math
import random
from dataclasses import replace
from typing import Optional

from ..._decisions.condition import Condition
from ..._decisions.failover.intent import Work
from ..._decisions.failover.upkeep import unheard
from ..._errors import describe_fault
from ..context import Context
from ..look import look
from ..passes import TICK, conclude, run_pass, take_steps
from .announce import Announcer
from .hooks import DueHooks

_LONGEST_BACKOFF = 10.0
_SESSION_SECONDS = 15.0
_CALM_TICKS = 5


def watch(ctx: Context) -> None:
    with contextlib.closing(DueHooks(ctx)) as hooks:
        watcher = _Watcher(ctx, hooks, ctx.now() + (ctx.shard.request.watch_seconds or math.inf))
        while not watcher.over():
            try:
                watcher.take_a_turn()
            except Exception as error:  # The shard must stay watched.
                ctx.say(describe_fault(error))
                ctx.sleep(TICK)
        if hooks.wait(ctx.state.attempt.record):
            run_pass(ctx)
    if not ctx.cancelled():
        conclude(ctx)


class _Watcher:
    def __init__(self, ctx: Context, hooks: DueHooks, deadline: float) -> None:
        self._ctx, self._deadline, self._killed = ctx, deadline, ctx.cancelled
        self._hooks, self._announcer = hooks, Announcer(ctx)
        self._last_work, self._backoff, self._not_before = "", TICK, 0.0
        self._pulse: Optional[str] = None
        self._steady, self._renewal = False, ctx.now() + _SESSION_SECONDS
        self._calm_turns = 0

    def over(self) -> bool:
        return self._killed() or self._ctx.now() > self._deadline

    def take_a_turn(self) -> None:
        ctx = self._ctx
        last = ctx.state.attempt
        # An open session goes on working while its server accepts no new one. But after a change on the server, such
        # as to pg_hba.conf, it may be the only one that can put that back.
        if last.record and last.record.primary in ctx.state.reachable and self._steady and ctx.now() > self._renewal:
            ctx.servers[last.record.primary].close()
            self._renewal = ctx.now() + _SESSION_SECONDS
        ctx.cancelled = self.over  # The deadline may cut a look short, but never a pass.
        try:
            look(ctx)
        finally:
            ctx.cancelled = self._killed
        self._announcer.after_look()
        attempt = ctx.state.attempt
        if ctx.looked().alive:
            # The inventory was whole, so whoever the record names from now on has been added since.
            ctx.newcomers = lambda _name: True
        elif ctx.looked().intent.finds(Condition.DENIED):
            # With sessions from before a change of password it could begin a failover, and not finish it.
            ctx.hang_up()
        if attempt.work is Work.NONE:
            self._last_work = ""
        elif attempt.finding.why == self._last_work and ctx.now() < self._not_before:
            ctx.state.attempt = replace(attempt, stopped=True)
        acting = ctx.state.attempt.work is not Work.NONE
        take_steps(ctx)
        if ctx.state.hooks_failed and ctx.timers.held("hooks failed", True, ctx.now()) > _LONGEST_BACKOFF:
            ctx.state.hooks_failed = ()
            ctx.timers.held("hooks failed", False, ctx.now())
        self._hooks.tend(ctx.state.attempt.record)
        if not acting:
            self._announcer.check_drift()
        self._calm_turns = self._calm_turns + 1 if not acting and self._is_whole() else 0
        if acting:
            self._back_off()
        elif attempt.record and attempt.record.primary in ctx.state.reachable:
            self._rest(attempt.record.primary)
        else:
            ctx.sleep(TICK)

    def _is_whole(self) -> bool:
        record, seen, intent = self._ctx.looked()
        if record is None or record.slots or record.teardown or record.hooks_due or intent.chores:
            return False
        return intent.finds(Condition.ALIVE) and not unheard(self._ctx.shard, record, seen)

    def _rest(self, primary: str) -> None:
        """A shard that has long been calm gets a look only every few ticks, or when its primary's pulse changes."""
        ctx = self._ctx
        tick = min(TICK, ctx.shard.dead_after_seconds / 3)
        for _tick in range(round(_CALM_TICKS / tick) if self._calm_turns > _CALM_TICKS else 1):
            # On the primary's connection, so as to hear its exit at once.
            ctx.servers[primary].wait_for_exit(tick)
            before, self._pulse = self._pulse, ctx.pulse(primary)
            self._steady = self._pulse is not None and self._pulse == before
            if not self._steady:
                self._calm_turns = 0
            if not self._calm_turns or self.over():
                return

    def _back_off(self) -> None:
        """The same work again means that it did not help. Only a failover that is getting on is not held back."""
        ctx, attempt = self._ctx, self._ctx.state.attempt
        self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF) if attempt.finding.why == self._last_work else TICK
        urgent = attempt.setback and attempt.setback.retry and attempt.urgent
        self._last_work, self._not_before = attempt.finding.why, ctx.now() + (0 if urgent else self._backoff)
        if attempt.setback:
            ctx.sleep(random.uniform(0.05, 0.3))
