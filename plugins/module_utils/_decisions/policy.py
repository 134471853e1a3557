"""What setup records of an inventory, and what a run goes by where its own inventory differs from that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Optional

from .names import listed
from .record import Place, Policy, Record
from .shard import HEAL_LEVELS, Member, Shard


def policy_of(shard: Shard) -> Policy:
    values = {field.name: getattr(shard, field.name) for field in fields(Policy)}
    values["min_acks"] = None if shard.fewest_acks(shard.wanted_acks) == shard.wanted_acks else shard.min_acks
    return Policy(**{**values, "hooks": tuple(sorted(shard.hooks)), "exclude_slots": tuple(shard.exclude_slots)})


def places_of(shard: Shard) -> dict[str, Place]:
    return {
        name: Place(
            member.endpoint,
            member.kind,
            member.zone,
            member.upstream,
            member.promotable,
            member.priority,
            member.site,
        )
        for name, member in shard.members.items()
    }


def member_at(name: str, place: Place) -> Member:
    return Member(name, **vars(place))


def governed(inventory: Shard, record: Record) -> Shard:
    """The members in their recorded places, and for each variable the more cautious of the two values."""
    shard, policy = replace(inventory, members=_placed(inventory.members, record.places)), record.policy
    if policy is None:
        return replace(shard, auto_failover=shard.auto_failover and record.guard.automatic)
    return replace(
        shard,
        auto_failover=shard.auto_failover and policy.auto_failover,
        failover_policy=shard.failover_policy if shard.failover_policy == policy.failover_policy else "proven",
        grace_seconds=max(shard.grace_seconds, policy.grace_seconds),
        cooldown_seconds=max(shard.cooldown_seconds, policy.cooldown_seconds),
        require_slots=shard.require_slots or policy.require_slots,
        exclude_slots=tuple(pattern for pattern in shard.exclude_slots if pattern in policy.exclude_slots),
        lacking_hooks=tuple(hook for hook in policy.hooks if hook not in shard.hooks),
        hook_seconds=max(shard.hook_seconds, policy.hook_seconds if policy.hooks else 0),
        min_acks=None if shard.min_acks is None or policy.min_acks is None else max(shard.min_acks, policy.min_acks),
        dead_after_seconds=max(shard.dead_after_seconds, policy.dead_after_seconds),
        stalled_after_seconds=max(shard.stalled_after_seconds, policy.stalled_after_seconds),
        heal=min(shard.heal, policy.heal, key=HEAL_LEVELS.index),
    )


def _placed(members: Mapping[str, Member], places: Mapping[str, Place]) -> dict[str, Member]:
    return {
        name: replace(
            member_at(name, places[name]),
            promotable=own.promotable and places[name].kind.has_data,
            priority=own.priority,
        )
        if name in places
        else own
        for name, own in members.items()
    }


def differences(inventory: Shard, record: Record) -> Iterator[str]:
    """Where this inventory is not the one that setup recorded, and which of the two this run goes by."""
    for name, own in places_of(inventory).items():
        place = record.places.get(name, own)
        if own.endpoint != place.endpoint:
            address = f"{place.endpoint.address}, port {place.endpoint.port}"
            yield f"This inventory has another address for {name}. Its peers keep the recorded one, {address}."
        if own.zone != place.zone:
            yield f"This inventory has another pgha_zone for {name}. It stays in the recorded one, {place.zone}."
    if record.policy is None:
        return
    own_policy, in_force = policy_of(inventory), policy_of(governed(inventory, record))
    for name in vars(own_policy):
        here, recorded, used = (_shown(getattr(each, name)) for each in (own_policy, record.policy, in_force))
        if here != recorded and name != "hooks":
            yield f"pgha_{name} is {here} in this inventory and {recorded} in the record. This run goes by {used}."
    for hook in sorted(set(own_policy.hooks) - set(record.policy.hooks)):
        yield f"pgha_{hook}_hook is not recorded, so other controllers may do without it."


def conflicts(inventory: Shard, record: Record) -> Iterator[str]:
    """The differences that fail `status`."""
    setup = inventory.command("setup")
    for name, own in places_of(inventory).items():
        place = record.places.get(name, own)
        if own.kind.has_data != place.kind.has_data:
            yield f"{name} has another pgha_witness than is recorded. Correct that."
        elif own.site != place.site:
            sites = f"{name} has pgha_site {own.site or 'unset'} here, and {place.site or 'none'} in the record"
            yield f"{sites}. Correct that{f', or run {setup}' if own.site else ''}."
        elif (own.kind, own.upstream) != (place.kind, place.upstream):
            yield f"{name} has another pgha_follower or pgha_upstream than is recorded. Correct that, or run {setup}."
    for hook in governed(inventory, record).lacking_hooks:
        yield f"The shard's hooks include {hook}, and this inventory lacks pgha_{hook}_hook. Set it here."


def describe_policy_change(before: Optional[Policy], after: Policy) -> str:
    if before is None:
        return "record the shard's policy, in format 2"
    changed = [name for name, value in vars(after).items() if value != getattr(before, name)]
    return ", ".join(
        f"change {'the hooks' if name == 'hooks' else f'pgha_{name}'} "
        f"from {_shown(getattr(before, name))} to {_shown(getattr(after, name))}"
        for name in changed
    )


def _shown(value: object) -> str:
    if value is None:
        return "that of pgha_acks"
    if isinstance(value, tuple):
        return listed(value) if value else "none"
    return str(value).lower() if isinstance(value, (bool, str)) else f"{value:g}"
