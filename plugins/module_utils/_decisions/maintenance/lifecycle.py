"""What unmanage and start make of a shard's hosts. Neither can count on logging in from the controller."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Optional

from ..names import listed
from ..quorum import missing_for_quorum
from ..record import Record
from ..setup.plan import HostFacts, newest_on_hosts
from ..shard import Refusal, Shard


def plan_start(shard: Shard, facts: Mapping[str, HostFacts], failures: Mapping[str, str]) -> Record:
    """The record to start by. Raises Refusal."""
    record = newest_on_hosts(facts)
    causes = "".join(f" {name}: {failure}" for name, failure in failures.items())
    if record is None:
        raise Refusal(f"No member has a record.{causes} A new shard needs {shard.command('setup')}.")
    if absent := record.absent_from(shard):
        raise Refusal(f"The shard's record names {listed(absent)}, which this inventory lacks. Use the whole one.")
    if (truth := shard.request.declare_primary) and truth != record.primary:
        raise Refusal(
            f"Here pgha_declare_primary can name only the recorded primary, {record.primary}. "
            f"Run {shard.command('start')}, and then {shard.declaring(truth)}."
        )
    # Members that have lost their records cannot vote. But if all are standbys, none has replaced the primary.
    unrivalled = all(name in facts and facts[name].standby for name in record.replicas)
    needed = missing_for_quorum(record.rules, [name for name, host in facts.items() if host.record])
    if needed and not unrivalled:
        raise Refusal(
            f"Without {listed(needed)} it cannot be told whether {record.primary} is still the primary.{causes} "
            f"Mend that, then run {shard.command('start')}."
        )
    return record


def plan_unmanage(shard: Shard, facts: Mapping[str, HostFacts], failures: Mapping[str, str]) -> Optional[str]:
    """The primary, unless nothing is left to do. Raises Refusal."""
    record = newest_on_hosts(facts)
    away = {**{name: "It is not running." for name, host in facts.items() if not host.running}, **failures}
    away.update(dict.fromkeys(record.absent_from(shard), "It is not in the inventory.") if record else {})
    away.update(dict.fromkeys(record.kept_out, "It is in teardown.") if record else {})
    leaving = bool(record and record.leaving)
    # Once it has begun nothing else will act, so it must be able to finish with whoever is left.
    facts = {name: host for name, host in facts.items() if host.running and not host.witness}
    if away and not leaving:
        causes = " ".join(f"{name}: {cause}" for name, cause in away.items())
        raise Refusal(f"Every member must be up to be handed back. {causes} Rejoin or retire it first.")
    if record is None and not any(host.has_roles for host in facts.values() if not host.standby):
        return None
    primaries = [name for name, host in facts.items() if not host.standby]
    cure = "Start it, or promote a standby by hand" if leaving else f"See {shard.command('status')}"
    if len(primaries) != 1 or (record and not leaving and record.primary not in primaries):
        raise Refusal(f"It needs exactly the recorded primary, and found {listed(primaries)}. {cure}.")
    if record and record.slots:
        names = listed(entry.name for entry in record.slots)
        raise Refusal(
            f"The logical slots {names} are unverified, ahead or lost; see {shard.command('status')}. "
            "Resolve that first, with pgha_release_slots where the consumer is in order."
        )
    return primaries[0]


def can_be_met(standby_list: str, names: Collection[str]) -> bool:
    """Whether standbys of these names satisfy a synchronous_standby_names."""
    found = re.fullmatch(r"\s*(?:(?:any|first)\s+)?(\d+)\s*\((.*)\)\s*", standby_list.lower(), re.DOTALL)
    count, entries = (int(found[1]), found[2]) if found else (1, standby_list.lower())
    wanted = {entry.strip().strip('"') for entry in entries.split(",")}
    return not standby_list.strip() or sum("*" in wanted or name.lower() in wanted for name in names) >= count
