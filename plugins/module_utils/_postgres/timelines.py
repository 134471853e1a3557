"""Promoting to a timeline number that nobody has used.

PostgreSQL takes the first number that has no history file, but the freeze has hidden the archive from it. So the
archive is asked here, and an empty file stands in for each number that is taken. It would follow a real one.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable

from .._decisions.promotion_mark import ORDERED
from .._steps.member import MemberError
from . import stored
from .driver import sql
from .session import WRITE_SECONDS, Session

_ARCHIVE_SECONDS = 2.0  # An archive that is down must not keep writes stopped.
_PROBE = "pg_stat_tmp/pgha.history"
_RESTORE_COMMANDS = "SELECT setting FROM pg_file_settings WHERE lower(name) = 'restore_command' ORDER BY seqno DESC"


def promote_past(session: Session, own: int, taken: int, connect: Callable[[], Session]) -> None:
    """It only asks for the promotion: pg_promote's own wait rounds up to 100 ms."""
    taken = last_in_archive(session, max(own, taken), connect)
    stand_ins = (f"pg_wal/{number:08X}.history" for number in range(own + 1, taken + 1))
    touch = sql.Literal(" ".join(("touch", ORDERED, *stand_ins)))
    # In one message: a standby that restarted with these files would not start.
    statements = sql.SQL("COPY (SELECT WHERE false) TO PROGRAM {}; SELECT pg_promote(wait => false)")
    session.rows(statements.format(touch), seconds=WRITE_SECONDS)


def last_in_archive(session: Session, taken: int, connect: Callable[[], Session]) -> int:
    """As PostgreSQL looks for it: the last of the numbers that follow this one with no gap."""
    if command := fetch_command(session, "\0", _PROBE):
        with contextlib.suppress(MemberError), contextlib.closing(connect()) as prober:
            while True:
                fetch = command.replace("\0", f"{taken + 1:08X}.history")
                prober.run_program(f"rm -f {_PROBE}; {fetch}", _ARCHIVE_SECONDS)
                prober.rows("SELECT pg_stat_file(%s)", _PROBE)
                taken += 1
    return taken


def fetch_command(session: Session, name: str, path: str) -> str:
    """Its restore_command, even if that is suspended, filled in. Empty if it has none."""
    commands = (
        stored.resume_restore(text) if text.startswith(stored.SUSPENDED) else text
        for (text,) in session.rows(_RESTORE_COMMANDS)
    )
    command = next((text for text in commands if text is not None), "")
    values = {"%f": name, "%p": path, "%r": "0" * 24, "%%": "%"}
    return re.sub("%[fpr%]", lambda found: values[found[0]], command)
