"""Reading a member's part in the WAL archive. Nothing that is found here may fail a look."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, Optional

from .._codec import from_plain
from .._decisions.archive.backlog import first_owed
from .._decisions.archive.note import ArchiveNote, Archiving, Outcome
from .._decisions.lineage import Timelines
from .._decisions.segments import segment_number

NOTE = "pgha.archive"
SESSION = "pgha-archive"
# Its first line names the promotion, and the others are names of files that the archive lacks, or these words.
# No backup or rewind copies it. If it is lost, the work is done again.
JOURNAL = "pg_stat_tmp/pgha.archive"
OVERLAPPED, FINISHED = "overlapped", "finished"

# A part of the one query of a look.
ARCHIVING = f"""
CASE WHEN current_setting('archive_mode') <> 'off' THEN json_build_object(
  'oldest', (SELECT min(substr(name, 9) COLLATE "C") FROM pg_ls_dir('pg_wal') name WHERE name ~ '^[0-9A-F]{{24}}$'),
  'marks', CASE WHEN NOT standby THEN (
    SELECT json_build_array(
      min(name COLLATE "C") FILTER (WHERE name LIKE '%.ready'), max(name COLLATE "C") FILTER (WHERE name LIKE '%.done'))
    FROM pg_ls_dir('pg_wal/archive_status', true, false) name
    WHERE starts_with(name, (SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8))) AND strpos(name, '.') = 25
      AND length(name) <= 30) END,
  'catching_up', EXISTS (
    SELECT FROM pg_stat_get_activity(NULL)
    WHERE application_name = '{SESSION}' AND pg_get_userbyid(usesysid) = current_user),
  'journal', CASE WHEN NOT standby THEN encode(pg_read_binary_file('{JOURNAL}', 0, 1e7::int, true), 'escape') END) END
"""


def promotion_key(timelines: Timelines, segment_bytes: int) -> str:
    """It is known before the new timeline has its number."""
    return f"{timelines[-2].number}/{timelines[-1].began // segment_bytes}"


def read_note(text: Optional[str]) -> Archiving:
    if not text:
        return Archiving()
    try:
        fields = json.loads(text)
        if fields["format"] > ArchiveNote.format:
            return Archiving(newer_format=True)
        return Archiving(note=from_plain(ArchiveNote, fields))
    except (ArithmeticError, KeyError, RecursionError, TypeError, ValueError):
        return Archiving(damaged=True)


def read_archiving(row: Mapping[str, Any], timelines: Timelines) -> Archiving:
    size, live = row["segment_bytes"], row["archiving"]
    fields = {**vars(read_note((row["stored"] or {}).get(NOTE))), "segment_bytes": size}
    if live:
        owed = first_owed(filter(None, live["marks"] or ()), timelines[-1].number, size)
        key, *lines = (live["journal"] or "").split() or [""]
        finished = FINISHED in lines and len(timelines) > 1 and key == promotion_key(timelines, size)
        lacking = tuple(line for line in lines if line not in (OVERLAPPED, FINISHED))
        fields.update(
            on=True,
            readable=bool(row["restore_command"]),
            oldest=segment_number(live["oldest"] or "0" * 16, size),
            owed=owed or max(0, (row["flushed"] or 0) - 1) // size,
            catching_up=live["catching_up"],
            outcome=Outcome(lacking, OVERLAPPED in lines) if finished else None,
        )
    return Archiving(**fields)
