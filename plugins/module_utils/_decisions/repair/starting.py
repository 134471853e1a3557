"""Which servers may be started while a member may have commits that the shard lacks."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ..failover.disputes import commits, explain_rivalry, rivals, silent_standbys
from ..lineage import Timelines
from ..member_state import MemberStates
from ..names import listed
from ..record import Phase, Record
from ..shard import Shard


def rivals_on_hosts(record: Record, seen: MemberStates, on_disk: Mapping[str, Timelines]) -> set[str]:
    """The rivals, also those that do not answer. `on_disk` has the history of each host that was examined."""
    if commits(seen[record.primary]) and not record.contested:
        return set()
    if record.phase is Phase.PROMOTE:
        return rivals(record, seen)  # The record does not name the shard's newest timeline yet.
    last = max(record.timelines[-1].number, record.abandoned_timeline)
    # A timeline that a run has recorded, or a standby has found in the archive, may be on any disk that was not read.
    unread = last + 1 if record.contested else max(seen[name].aims_at for name in record.serving)
    newest = {name: own[-1].number if own else 0 for name, own in on_disk.items()}
    return rivals(record, seen) | {name for name in silent_standbys(record, seen) if newest.get(name, unread) > last}


def safe_to_start(record: Record, seen: MemberStates, others: Collection[str], standbys: Iterable[str]) -> list[str]:
    """A standby would let a running primary commit, and a pass would then put its rivals, `others`, out."""
    return [name for name in standbys if name in others or not (others and seen[record.primary].writable)]


def why_not_started(shard: Shard, record: Record, seen: MemberStates, others: Collection[str]) -> str:
    held = f"Nothing was started that would let {record.primary} commit."
    if not (silent := [name for name in others if not seen[name].ok]):
        return f"{held} {explain_rivalry(shard, record, seen, others)}"
    return (
        f"{listed(silent)} cannot be reached, and may have acknowledged commits that the shard lacks, on a timeline "
        f"that no run began. {held} Its host must be up. To start it as a standby, and then choose between the two: "
        f"{shard.command('start')}. To give those commits up, and go on from {record.primary}: "
        f"{shard.starting_with(record.primary)}."
    )
