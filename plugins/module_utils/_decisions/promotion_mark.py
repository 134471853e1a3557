"""The file that a promotion by hand leaves on a member.

Two standbys that are promoted at the same point take the same timeline, with the same history file. Once the one that
no run chose is a standby again, only this mark tells it from a replica.
"""

from __future__ import annotations

from .names import MARKER_PREFIX
from .record import Phase, Record

SETTING = "recovery_end_command"
MARK = "promoted"  # In the directory of the marker slot, which no backup, rewind or clone keeps.
ORDERED = "pg_stat_tmp/pgha.promoting"  # A run puts this there just before its own promotion.
_SLOT = f"pg_replslot/{MARKER_PREFIX}*"
REMOVE_MARK = f"rm -f {_SLOT}/{MARK} && sync {_SLOT}"
_LEAVE_MARK = (
    f"rm {ORDERED} 2>/dev/null || for slot in {_SLOT}; do test -d $slot && touch $slot/{MARK} && sync $slot; done; true"
)


def leaving_the_mark(command: str) -> str:
    """A recovery_end_command that leaves the mark, and then runs the one that the member had."""
    if command.startswith(_LEAVE_MARK):
        return command
    return f"{_LEAVE_MARK}; {command}" if command.strip() else _LEAVE_MARK


def accepts_promotion(record: Record, name: str) -> bool:
    """The shard goes on from this member, so its mark must go. It would keep the member out after a switchover."""
    return record.primary == name and record.phase is Phase.SETTLED
