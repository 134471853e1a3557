"""What setup has each host do."""

from __future__ import annotations

from dataclasses import replace

from ..._decisions.host_work import Group, letting_in
from ..._decisions.logical.subscriptions import waived_subscriptions, with_guard_if
from ..._decisions.names import listed
from ..._decisions.setup.patroni import not_kept
from ..._decisions.setup.plan import plan_setup
from ..._decisions.shard import Refusal
from ..attempt import Attempt
from ..context import Context
from ..hosts import planned
from .adopt import record_new_names


def rename_and_prepare(ctx: Context) -> None:
    record_new_names(ctx)
    prepare_setup(ctx)


def prepare_setup(ctx: Context) -> None:
    state = ctx.state
    subscriptions = {name for host in state.facts.values() for name in host.subscriptions}
    state.shard = shard = with_guard_if(bool(subscriptions - waived_subscriptions(state.shard)), state.shard)
    patronis = {name: host.patroni for name, host in state.facts.items() if host.patroni}
    if patronis and not (shard.request.take_over or ctx.check_mode):
        take_over = shard.command("setup", "pgha_take_over=patroni")
        raise Refusal(
            f"Patroni manages {listed(patronis)}. To see what would change, add --check. To take over: {take_over}."
        )
    plan = planned(state, plan_setup)
    # Patroni is stopped nowhere unless every member is ready to go on without it.
    state.all_or_none = bool(patronis)
    state.outcomes.update({name: text for name, each in patronis.items() if (text := not_kept(shard, name, each))})
    out = plan.record.kept_out if plan.record else ()
    witnesses = tuple(
        name
        for name, host in state.facts.items()
        if name in shard.witnesses and name not in out and (host.running or (host.empty and not plan.primary_is_down))
    )
    state.chosen, state.attempt = (*plan.running, *plan.clone, *witnesses), Attempt(plan.record)
    # A standby must never have less capacity than its primary: what is raised goes before it, what is lowered after.
    up = (*plan.clone, *reversed(plan.running))
    for name in (*up, *witnesses):
        state.orders[name] = replace(
            letting_in(shard),
            primary=None if name == plan.primary else shard.members[plan.primary].endpoint,
            primary_is_down=plan.primary_is_down,
            taking_over=bool(patronis) and plan.record is None,
            former_name=plan.renamed.get(name, ""),
            synchronous=bool(shard.wanted_acks),
            allow_old_passwords=shard.request.allow_old_passwords,
            must_be_up=tuple(shard.members[peer].endpoint for peer in up if peer != name),
        )
    state.renamed = plan.renamed
    if plan.primary_is_down:
        state.due = {Group.STANDBYS.value: plan.running, Group.WITNESSES.value: witnesses}
        return
    groups = {
        Group.RENAMED: tuple(name for name, old in plan.renamed.items() if old and name not in witnesses),
        Group.STALE_PASSWORDS: tuple(name for name in plan.running if state.facts[name].stale_password),
        Group.NEW_PRIMARY: (plan.primary,) if plan.initialise else (),
        Group.PRIMARY: (plan.primary,),
        Group.STANDBYS: plan.running[1:],
        Group.NEW_REPLICAS: plan.clone,
        Group.WITNESSES: witnesses,
        Group.PATRONI: tuple(patronis),
        Group.MEMBERS_IN_TURN: (*witnesses, *up, *up[:-1]) if shard.request.allow_restart else (),
    }
    state.due = {group.value: names for group, names in groups.items()}
