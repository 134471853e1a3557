"""Every change to a member takes its lock and checks its promise, in the session that makes the change."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Optional

from .._decisions.member_state import Contact, MemberState
from .._decisions.record import Ballot
from .._steps.member import MemberError, Outbid
from . import stored
from .session import READ_SECONDS, Session

_LOCK = 0x70676861  # "pgha"
_LOCK_PATIENCE = 0.2
# An advisory lock binds one database, and a run may have had to log in to another. So it then looks for other holders.
_TAKE = """
    SELECT CASE WHEN NOT pg_try_advisory_lock(%s) THEN false WHEN EXISTS (
        SELECT FROM pg_lock_status()
        WHERE locktype = 'advisory' AND classid = 0 AND objid = %s AND objsubid = 1 AND pid <> pg_backend_pid()
          AND granted AND pid IN (SELECT pid FROM pg_stat_get_activity(NULL) WHERE pg_get_userbyid(usesysid) = user)
    ) THEN NOT pg_advisory_unlock(%s) ELSE true END
"""
_EVICT = """
    SELECT pg_terminate_backend(pid) FROM pg_locks
    WHERE locktype = 'advisory' AND classid = 0 AND objid = %s AND objsubid = 1 AND pid <> pg_backend_pid()
      AND (database = (SELECT oid FROM pg_database WHERE datname = current_database())
        OR pid IN (SELECT pid FROM pg_stat_activity WHERE usename = user))
"""


def check_witness_promise(member: MemberState, ballot: Ballot, old_marker: Optional[str] = None) -> None:
    """A witness has no WAL by which to show that it was not wiped after the run's claim."""
    if member.witness and member.promise != ballot and not old_marker:
        raise MemberError(Contact.OK, "it has changed since it was checked")


class PromiseLock:
    def __init__(self, session: Callable[[], Session], look: Callable[[], MemberState]) -> None:
        self.session = session
        self.look = look

    @contextlib.contextmanager
    def _locked(self, ballot: Ballot) -> Iterator[Session]:
        """A holder that has stalled is ended: whatever it does next fails, for it needs this same session."""
        session = self.session()
        started = time.monotonic()
        while not session.value(_TAKE, _LOCK, _LOCK, _LOCK):
            waited = time.monotonic() - started
            if waited > READ_SECONDS:
                raise MemberError(Contact.HUNG, "another session holds its lock, and does not end")
            if waited > _LOCK_PATIENCE:
                self._check_promise(session.value(stored.FILE_SETTINGS), ballot)
                session.rows(_EVICT, _LOCK)
            time.sleep(0.01)
        try:
            yield session
        finally:
            with contextlib.suppress(MemberError):  # A session that has ended holds no lock.
                session.rows("SELECT pg_advisory_unlock(%s)", _LOCK)

    @contextlib.contextmanager
    def unless_outbid(self, ballot: Optional[Ballot]) -> Iterator[tuple[Session, MemberState]]:
        ballot = ballot or Ballot(0, "")
        with self._locked(ballot) as session:
            member = self.look()
            if member.promise and member.promise > ballot:
                raise Outbid(Contact.OK, f"it has promised run {member.promise.run}")
            yield session, member

    @contextlib.contextmanager
    def holding(self, ballot: Ballot, or_unadmitted: bool = False) -> Iterator[tuple[Session, dict[str, str]]]:
        with self._locked(ballot) as session:
            files = session.value(stored.FILE_SETTINGS)
            claimed = self._check_promise(files, ballot) == ballot
            if not claimed and (not or_unadmitted or self.look().admitted):
                raise MemberError(Contact.OK, "it is not claimed by this run")
            yield session, files

    @staticmethod
    def _check_promise(files: dict[str, str], ballot: Ballot) -> Optional[Ballot]:
        promise, _at = stored.unless_damaged(stored.load_promise, files.get(stored.PROMISE))
        if promise and promise > ballot:
            raise Outbid(Contact.OK, f"it has promised run {promise.run}")
        return promise
