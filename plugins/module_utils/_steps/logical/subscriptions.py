"""Keeping a shard's own subscriptions from losing rows in a failover. It takes no ballot."""

from __future__ import annotations

from collections.abc import Collection

from ..._decisions.logical.subscriptions import hasty_subscriptions, subscriptions_due, waived_subscriptions
from ..._decisions.member_state import MemberState
from ..._decisions.names import listed
from ..._decisions.record import Record
from ..context import Context, describe
from ..failover.announce import REPEAT_SECONDS


def tend_subscriptions(ctx: Context, record: Record, primary: MemberState) -> None:
    hasty = hasty_subscriptions(ctx.shard, record, primary)

    def work(name: str) -> None:
        subscriptions = ctx.servers[name].subscriptions
        if primary.has_standby_timeout:
            subscriptions.restore_timeout(primary.promise)
        failures = subscriptions.make_synchronous(hasty) if hasty else {}
        if done := hasty - set(failures):
            ctx.did(f"Made the subscriptions {listed(done)} wait for the standbys.")
        if failures and ctx.timers.due("subscriptions failed", REPEAT_SECONDS, ctx.now()):
            ctx.say(f"Could not make a subscription wait for the standbys ({describe(failures)}).")

    if subscriptions_due(ctx.shard, record, primary) and (errors := ctx.each([record.primary], work)[1]):
        ctx.say(f"Could not tend the subscriptions ({describe(errors)}).")


def restore_waived(ctx: Context) -> None:
    """Only setup does, since controllers that disagree on a waiver would take turns."""
    record, seen, _intent = ctx.looked()
    if record and ctx.looked().alive and not ctx.check_mode:
        restore_subscriptions(
            ctx, record.primary, waived_subscriptions(ctx.shard) & set(seen[record.primary].subscriptions)
        )


def restore_subscriptions(ctx: Context, primary: str, names: Collection[str]) -> None:
    if names and (
        done := ctx.on(primary, "restore the subscriptions on", lambda server: server.subscriptions.restore(names))
    ):
        ctx.did(f"Gave the subscriptions {listed(done)} their own synchronous_commit back.")
