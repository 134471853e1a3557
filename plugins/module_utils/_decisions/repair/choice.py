"""Which members rejoin and rebuild work on."""

from __future__ import annotations

from collections.abc import Collection
from typing import Optional

from ..failover.election import voters
from ..failover.followers import is_fed
from ..lineage import can_follow, is_misled
from ..member_state import MemberState, MemberStates
from ..names import listed
from ..quorum import missing_for_quorum
from ..record import Record
from ..shard import Refusal, Shard


def ailing(shard: Shard, record: Record, seen: MemberStates) -> list[str]:
    """The selected members that are in teardown, do not stream, or must restart to replay. The primary is never one."""
    return [
        name
        for name in (shard.members if shard.request.declare_primary else shard.request.selected)
        if name in record.roster
        and name != record.primary
        and (name in record.kept_out or seen[name].outgrown or not is_fed(record, seen, name))
    ]


def needs_restart(member: MemberState, primary: MemberState) -> bool:
    return bool(member.outgrown) or is_misled(member, primary)


def needs_rewind(name: str, record: Record, seen: MemberStates, stuck: Collection[str]) -> bool:
    """Otherwise, starting and repointing it is all that rejoin can do."""
    diverged = seen[name].ok and not (seen[name].witness or can_follow(seen[name], seen[record.primary]))
    return name in record.kept_out or name in stuck or diverged


def why_no_rewind(shard: Shard, record: Record, name: str) -> Optional[str]:
    if record.is_witness(name):
        return f"It is a witness, and cannot simply be started. Run {shard.command('rebuild', limit=[name])}."
    if not any(entry.member == name and entry.needs_clone for entry in record.teardown):
        return None
    return (
        "It cannot be rewound: it has a history of its own, was left out by force, or is part way through a rebuild. "
        f"Run {shard.command('rebuild', limit=[name])}."
    )


def check_can_do_without(
    shard: Shard, record: Record, seen: MemberStates, names: Collection[str], playbook: str
) -> None:
    """They can be taken out of the rule, and that stops no write that goes through now. Raises Refusal."""
    if needed := missing_for_quorum(record.rules, voters(record, seen)):
        if shard.request.accept_data_loss:
            return
        forced = shard.command(
            "retire" if playbook == "retire" else "rebuild",
            f"pgha_accept_data_loss={shard.name}",
            limit={*shard.request.selected, *needed} - set(shard.request.retire_members),
        )
        raise Refusal(
            f"{listed(names)} must be taken out of the shard's record first, and that needs {listed(needed)}. Without "
            f"them, this run cannot prove that {record.primary}, at {seen[record.primary].position}, was not replaced. "
            f"If it was not: {forced}."
        )
    streaming = {name for name in record.target.members if seen[record.primary].sender_to(name)}
    fewest = shard.fewest_acks(record.target.acks)
    if len(streaming) >= fewest > len(streaming - set(names)) and not shard.request.allow_degraded:
        degraded = shard.command(playbook, f"pgha_allow_degraded={shard.name}", limit=shard.request.selected)
        raise Refusal(
            f"Without {listed(streaming & set(names))}, commits would wait. Keep another replica streaming, or "
            f"accept fewer copies meanwhile: {degraded}."
        )
