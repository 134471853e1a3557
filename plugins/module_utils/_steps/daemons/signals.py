"""A run's dealings with the guards and the routers, which it reaches only through the members."""

from __future__ import annotations

from collections.abc import Collection

from ..._decisions.daemons.guard import unasked_peers
from ..._decisions.daemons.peer_state import Notice
from ..._decisions.daemons.routing import RouterState, routers_in
from ..._decisions.names import GUARD_SESSION, checks_session, listed
from ..._decisions.record import Record
from ..._decisions.verdict import Verdict
from ..attempt import Claim
from ..ballot import keeping_claim
from ..context import Context
from ..look import look_at_running
from ..state import Stop

_DRAIN_SECONDS = 5.0
_PAUSE_SECONDS = 10.0  # After which the routers resume, whatever has become of the run.
_ALERT_SECONDS = 30.0
_REPORT_SECONDS = 10.0


def alert_routers(ctx: Context, record: Record) -> None:
    """They look more often from now on, and so all pause at about the same time."""
    if ctx.shard.routers:
        _give_notice(ctx, record.primary, Notice(record.ballot.number + 1, pause=False), _ALERT_SECONDS)


def pause_routers(ctx: Context, claim: Claim, primary: str) -> None:
    """Returns once PgBouncer has no transaction on the primary, or has had its time."""
    if not (poolers := {name for name, router in ctx.shard.routers.items() if router.kind == "pgbouncer"}):
        return
    _give_notice(ctx, primary, Notice(claim.ballot.number + 1, pause=True), _PAUSE_SECONDS)

    def busy() -> set[str]:
        return poolers & routers_in(
            ctx.shard, primary, _sessions(ctx, primary), RouterState.SERVING, RouterState.NO_VIP
        )

    if not keeping_claim(ctx, claim.ballot, claim.members, lambda: not busy(), _DRAIN_SECONDS):
        ctx.say(f"Transactions through {listed(busy())} have not ended within {_DRAIN_SECONDS:g} s, and will fail.")


def resume_routers(ctx: Context, primary: str) -> None:
    if ctx.shard.routers:
        _give_notice(ctx, primary, Notice(0, pause=False), 0)


def await_helpers(ctx: Context, routers_too: bool) -> None:
    """Until those that were just started have reported. A host that failed is not waited for."""
    if ctx.check_mode or not ctx.shard.has_helpers or not (current := look_at_running(ctx)):
        return
    record, seen = current
    failed = set(ctx.state.failures)
    routers = {name for name, router in ctx.shard.routers.items() if routers_too and not router.error} - failed
    guarded = [
        name
        for name in ctx.state.chosen
        if seen[name].ok and record.guard.seconds and name in ctx.shard.data_voters and name not in failed
    ]

    checked = [name for name in ctx.state.chosen if seen[name].ok and name in set(ctx.shard.health_ports) - failed]

    def unanswered() -> set[str]:
        return {name for name in checked if checks_session(name) not in _sessions(ctx, name)}

    def late() -> set[str]:
        serving = routers_in(ctx.shard, record.primary, _sessions(ctx, record.primary), RouterState.SERVING)
        return routers - serving | {name for name in guarded if GUARD_SESSION not in _sessions(ctx, name)}

    if not ctx.wait_until(lambda: not unanswered(), _REPORT_SECONDS):
        for name in unanswered():
            log = "journalctl -u 'pgha-checks-*', or /var/lib/pgha-checks-*/log"
            ctx.state.failures.setdefault(name, f"Its health checks do not work. See {log}.")
    if not ctx.wait_until(lambda: not late(), _REPORT_SECONDS):
        for name in late():
            ctx.state.failures.setdefault(name, "Its guard or router does not work; its log there says why.")
    elif guarded and record.policy:
        voters = (record.primary, *record.all_replicas, *record.witnesses)
        serving = [name for name in voters if seen[name].ok and name not in failed]
        ctx.wait_until(lambda: not _unasked(ctx, serving), _REPORT_SECONDS)


def await_confirmations(ctx: Context, members: Collection[str]) -> None:
    """A guard that could not ask its peers would stop a healthy primary, so none is armed before it has."""
    if not ctx.wait_until(lambda: not _unasked(ctx, members), _REPORT_SECONDS) and (deaf := _unasked(ctx, members)):
        causes = "; ".join(f"that of {name} gets no answer from {listed(peers)}" for name, peers in deaf.items())
        again = f"Mend that, then run {ctx.shard.command('setup')}."
        raise Stop(Verdict.REFUSED, f"The guards were not armed: {causes}. Their logs say why. {again}")


def _unasked(ctx: Context, members: Collection[str]) -> dict[str, set[str]]:
    return unasked_peers(set(members) - ctx.shard.witnesses, {name: _sessions(ctx, name) for name in members})


def _sessions(ctx: Context, member: str) -> tuple[str, ...]:
    return ctx.each([member], lambda name: ctx.servers[name].helpers())[0].get(member, ())


def _give_notice(ctx: Context, primary: str, notice: Notice, seconds: float) -> None:
    ctx.each([primary], lambda name: ctx.servers[name].give_notice(notice, seconds))
