"""Asking members whether they can log in to a peer, since the run's own network says nothing of theirs."""

from __future__ import annotations

from collections.abc import Collection

from .context import Context

_KEPT_SECONDS = 5.0


def can_log_in(ctx: Context, names: Collection[str], peer: str) -> set[str]:
    """Those that can. A failure may take seconds, so each answer is kept for a while."""
    endpoint = ctx.shard.members[peer].endpoint
    due = [name for name in names if ctx.timers.due(("login", name, peer), _KEPT_SECONDS, ctx.now())]
    answers, _errors = ctx.each(due, lambda name: ctx.servers[name].can_log_in(endpoint))
    ctx.logins.update({(name, peer): answers.get(name, False) for name in due})
    return {name for name in names if ctx.logins[name, peer]}
