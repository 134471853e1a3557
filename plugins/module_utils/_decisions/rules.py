"""Who should vote and acknowledge, and the standby list that says so."""

from __future__ import annotations

from collections.abc import Collection
from typing import Optional

from .names import standby_name
from .record import Durability, Record, Rule
from .shard import Shard

# No standby name has a hyphen. Standbys keep this list, so that a promoted one never acknowledges alone.
UNMEETABLE_LIST = 'ANY 1 ("pgha-nobody")'


def other_zones(shard: Shard, primary: str, names: Collection[str]) -> set[str]:
    home = shard.members[primary].zone
    return {name for name in names if home is None or shard.members[name].zone != home}


def plan_rule(shard: Shard, primary: str, present: Collection[str], acks: int, current: Optional[Rule] = None) -> Rule:
    """The rule for a primary with these working replicas. `current` is the rule it runs with now, if any."""
    remote = other_zones(shard, primary, present)
    # An asynchronous primary waits for none of its ackers, but its logical consumers do.
    ackers = remote if len(remote) >= acks > 0 else set(present)
    durability = Durability.SYNC if acks else Durability.ASYNC
    if len(ackers) < acks:
        if shard.request.allow_degraded:
            acks, durability = len(ackers), Durability.DEGRADED
        elif current and current.durability is Durability.DEGRADED:
            # The operator accepted so few copies, and no fewer.
            acks, durability = max(len(ackers), current.acks), Durability.DEGRADED
    if current and len(ackers) < max(acks, durability is Durability.ASYNC):
        ackers |= set(current.ackers)
    members = ackers | set(present)
    if current and not (durability is Durability.DEGRADED and not acks):
        # With one standby the primary has no vote; a second, even dead, gives it the casting one.
        members |= set([name for name in current.members if name not in members][: max(0, 2 - len(members))])
    return Rule(primary, tuple(sorted(members)), tuple(sorted(ackers)), acks, durability)


def alone(primary: str, members: tuple[str, ...], names_in_force: str) -> Rule:
    """For a primary that has run with a list that no record has. Only it can vouch for what it has acknowledged."""
    return Rule(primary, members, (), 1) if names_in_force else Rule(primary, members, (), 0, Durability.DEGRADED)


def unvouched_rules(record: Record, names_in_force: str) -> tuple[Rule, ...]:
    """What the record must gain, until it next settles, if someone has changed the primary's list."""
    own = [rule for rule in record.rules if rule.primary == record.primary]
    known = names_in_force in (UNMEETABLE_LIST, *(standby_list(rule, rule.primary) for rule in own))
    rule = alone(record.primary, record.target.members, names_in_force)
    return () if known or not record.acks or rule in record.rules else (rule,)


def standby_list(rule: Rule, member: str) -> str:
    """The synchronous_standby_names that a member should have."""
    if rule.durability is Durability.ASYNC or (member == rule.primary and not rule.acks):
        return ""
    if member != rule.primary or not rule.ackers:
        return UNMEETABLE_LIST
    names = ", ".join(f'"{standby_name(name)}"' for name in rule.ackers)
    return f"ANY {rule.acks} ({names})"
