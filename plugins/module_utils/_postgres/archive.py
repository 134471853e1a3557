"""The member interface's part for the WAL archive."""

from __future__ import annotations

import contextlib
import json
import shlex
from collections.abc import Callable
from typing import Optional

from .._decisions.archive.backlog import Backlog, backlog, guess, name_in_archive
from .._decisions.archive.note import ArchiveNote
from .._decisions.member_state import Contact, MemberState
from .._decisions.record import Ballot, Timeline
from .._steps.member import MemberError
from . import archive_job, stored
from .archive_state import NOTE, SESSION, promotion_key
from .promise import PromiseLock
from .session import Session
from .timelines import fetch_command

_FETCH_SECONDS = 120
_HOLD_SECONDS = 1.0
_START_SECONDS = 0.05


class PostgresArchive:
    def __init__(self, lock: PromiseLock, connect_to: Callable[..., Session]) -> None:
        self._lock, self._connect_to = lock, connect_to

    def write_note(self, promise: Optional[Ballot], note: ArchiveNote) -> None:
        with self._lock.unless_outbid(promise) as (session, here):
            if not (here.archive.newer_format or (here.archive.note and here.archive.note.order > note.order)):
                session.alter_system(NOTE, stored.dump(note))

    def catch_up(self, owed: Backlog) -> None:
        with contextlib.closing(self._connect_to("", application_name=SESSION)) as session:
            size = session.value("SELECT pg_size_bytes(current_setting('wal_segment_size'))")
            _give_order(session, owed, size, _fetch(session))
            try:
                session.rows(archive_job.CATCH_UP, seconds=_START_SECONDS)
            except MemberError as error:
                if error.contact is not Contact.SILENT:
                    raise

    def hold_backlog(self, here: MemberState) -> None:
        """Ahead of a promotion, whose checkpoint would recycle it. Where this fails, the catching up does it."""
        mine = here.archive
        if not mine.on or mine.newer_format or (mine.note and mine.note.owed is None):
            return
        timelines = (*here.timelines, Timeline(here.position.timeline + 1, here.replayed))
        note = mine.note or guess(here, timelines)
        # On a session of its own, since a deadline that passes would close the one that has the lock.
        with contextlib.suppress(MemberError), contextlib.closing(self._connect_to("")) as session:
            if mine.note is None:
                session.alter_system(NOTE, stored.dump(note))
            _give_order(session, backlog(note, timelines, mine.segment_bytes), mine.segment_bytes, None)
            session.rows(archive_job.BEFORE_PROMOTION, seconds=_HOLD_SECONDS)


def _fetch(session: Session) -> Optional[list[str]]:
    """The shell line that fetches a file, in pieces between which its name goes."""
    command = fetch_command(session, "\0", archive_job.FETCHED)
    if not command:
        return None
    remove = f"rm -f {archive_job.FETCHED}"
    return f"{remove}; timeout -k 5 {_FETCH_SECONDS} sh -c {shlex.quote(command)} || {remove}".split("\0")


def _give_order(session: Session, owed: Backlog, segment_bytes: int, fetch: Optional[list[str]]) -> None:
    order = {
        "key": promotion_key(owed.timelines, segment_bytes),
        "timeline": f"{owed.timelines[-1].number:08X}",
        "start": name_in_archive(owed.timelines, owed.start, segment_bytes)[8:],
        "names": owed.names,
        "fetch": fetch,
    }
    session.rows("SELECT FROM set_config(%s, %s, false)", archive_job.ORDER, json.dumps(order, ensure_ascii=False))
