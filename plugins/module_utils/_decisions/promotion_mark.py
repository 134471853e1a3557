"""The file that a promotion by hand leaves on a member.

Two standbys that are promoted at the same point take the same timeline, with the same history file. Once the one that
no run chose is a standby again, only this mark tells it from a replica.
"""

from __future__ import annotations

from typing import Optional

from .names import MARKER_PREFIX
from .record import Phase, Record

END_COMMAND = "recovery_end_command"
MARK = "promoted"  # In the directory of the marker slot, which no backup, rewind or clone keeps.
ORDERED = "pg_stat_tmp/pgha.promoting"  # A run puts this there just before its own promotion.
_SLOT = f"pg_replslot/{MARKER_PREFIX}*"
REMOVE_MARK = f"rm -f {_SLOT}/{MARK} && sync {_SLOT}"
_LEAVE_MARK = (
    f"rm {ORDERED} 2>/dev/null || for slot in {_SLOT}; do test -d $slot && touch $slot/{MARK} && sync $slot; done"
)
# These are stored. They say where the member's own command, which follows, comes from.
_FROM_AUTO_CONF, _FROM_OTHER_FILES = f"{_LEAVE_MARK}; : own; ", f"{_LEAVE_MARK}; : copied; "


def with_the_mark(in_auto_conf: Optional[str], in_other_files: str) -> str:
    """The recovery_end_command that leaves the mark, and then runs the member's own."""
    own = without_the_mark(in_auto_conf)
    return _FROM_OTHER_FILES + in_other_files if own is None else _FROM_AUTO_CONF + own


def without_the_mark(in_auto_conf: Optional[str]) -> Optional[str]:
    """What postgresql.auto.conf would have without the collection."""
    if in_auto_conf is None or in_auto_conf.startswith(_FROM_OTHER_FILES):
        return None
    return in_auto_conf.removeprefix(_FROM_AUTO_CONF)


def accepts_promotion(record: Record, name: str) -> bool:
    """The shard goes on from this member, so its mark must go. It would keep the member out after a switchover."""
    return record.primary == name and record.phase is Phase.SETTLED
