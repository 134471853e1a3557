"""Who should vote and acknowledge, and the standby list that says so."""

from __future__ import annotations

import re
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


def plan_rule(
    shard: Shard,
    primary: str,
    present: Collection[str],
    acks: int,
    current: Optional[Rule] = None,
    silent: Collection[str] = (),
) -> Rule:
    """The rule for a primary with these working replicas and witnesses.

    `current` is the rule that it runs with now, if any. The `silent` replicas only keep their votes.
    """
    replicas = set(present) & shard.neighbours(primary)
    apart = other_zones(shard, primary, replicas)
    # An asynchronous primary waits for none of its ackers, but its logical consumers do.
    ackers = apart if len(apart) >= acks > 0 else set(replicas)
    durability = Durability.SYNC if acks else Durability.ASYNC
    if (possible := max(len(ackers), _fewest_acks(shard, acks, current))) < acks:
        acks, durability = possible, Durability.DEGRADED
    if current and len(ackers) < max(acks, durability is Durability.ASYNC):
        ackers |= set(current.ackers)
    # With no replica there is nobody to fail over to, and the primary is its own quorum.
    if members := ackers | replicas | set(silent):
        members |= set(present) & shard.witnesses
        # With one standby the primary has no vote; a second, even dead, gives it the casting one.
        dead = [name for name in (current.members if current else ()) if name not in members | shard.witnesses]
        members |= set(dead[: max(0, 2 - len(members))])
    return Rule(primary, tuple(sorted(members)), tuple(sorted(ackers)), acks, durability)


def _fewest_acks(shard: Shard, acks: int, current: Optional[Rule]) -> int:
    """A shard that is degraded already may stay as it is."""
    accepted = current.acks if current and current.durability is Durability.DEGRADED else acks
    return 0 if shard.request.allow_degraded else min(shard.fewest_acks(acks), accepted)


def alone(primary: str, members: tuple[str, ...], names_in_force: str) -> Rule:
    """For a primary that has run with a list that no record has. Only it can vouch for what it has acknowledged."""
    return Rule(primary, members, (), 1) if names_in_force else Rule(primary, members, (), 0, Durability.DEGRADED)


def unvouched_rules(record: Record, names_in_force: str) -> tuple[Rule, ...]:
    """What the record must gain, until it next settles, if someone has changed the primary's list."""
    own = [rule for rule in record.rules if rule.primary == record.primary]
    known = names_in_force in (UNMEETABLE_LIST, *(standby_list(rule, rule.primary) for rule in own))
    rule = alone(record.primary, record.target.members, names_in_force)
    return () if known or not record.acks or rule in record.rules else (rule,)


def forced_rules(record: Record) -> tuple[Rule, ...]:
    """Force gives up the old rules' members. What they acknowledged may be on the primary alone, until it settles."""
    target = record.target
    return (alone(target.primary, target.members, UNMEETABLE_LIST), target) if target.acks else (target,)


def standby_list(rule: Rule, member: str) -> str:
    """The synchronous_standby_names that a member should have."""
    if rule.durability is Durability.ASYNC or (member == rule.primary and not rule.acks):
        return ""
    if member != rule.primary or not rule.ackers:
        return UNMEETABLE_LIST
    names = ", ".join(f'"{standby_name(name)}"' for name in rule.ackers)
    return f"ANY {rule.acks} ({names})"


def acks_in(names: str) -> int:
    """How many standbys a commit waits for under this synchronous_standby_names, whoever wrote it."""
    count = re.match(r"(?i)\s*(?:ANY\s+|FIRST\s+)?([0-9]+)\s*\(", names)
    return int(count[1]) if count else int(bool(names))
