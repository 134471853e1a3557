"""How failover and watch end for a shard."""

from __future__ import annotations

from ..context import Context
from ..passes import conclude, converge, finish
from .declare import declare_primary
from .fence import send_to_fence
from .needed import explain_unstarted, send_to_start
from .watch import watch


def finish_failover(ctx: Context) -> None:
    request = ctx.shard.request
    if request.declare_primary:
        declare_primary(ctx, request.declare_primary, request.timeout_seconds)
        conclude(ctx)
    else:
        finish(ctx, request.timeout_seconds)
    send_to_start(ctx)
    send_to_fence(ctx)


def repeat_failover(ctx: Context) -> None:
    """Once the standbys that it needs have been started."""
    if ctx.state.chosen:
        converge(ctx, ctx.shard.request.timeout_seconds)
        conclude(ctx)
        explain_unstarted(ctx)
    send_to_fence(ctx)


def watch_and_finish(ctx: Context) -> None:
    watch(ctx)
    send_to_fence(ctx)
