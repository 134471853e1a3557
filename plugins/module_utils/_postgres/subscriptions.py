"""A primary's own subscriptions, over psycopg2."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Collection
from typing import Optional

from .._decisions.member_state import Contact
from .._decisions.names import ADMIN_ROLE
from .._decisions.record import Ballot
from .._steps.member import MemberError
from . import stored
from .driver import sql
from .promise import PromiseLock
from .session import WRITE_SECONDS, Session

DURABLE_COMMIT = ("on", "true", "yes", "1", "remote_apply")
_LOCK_NOT_AVAILABLE = "55P03"
_WAITS = f"lower(subsynccommit) = ANY ('{{{','.join(DURABLE_COMMIT)}}}')"
# Two databases can each have a subscription of one name.
SUBSCRIPTIONS = f"""
    SELECT json_object_agg(subname, waits)
    FROM (SELECT subname, bool_and({_WAITS}) AS waits FROM pg_subscription GROUP BY subname) each
"""
_NAMED = f"""
    SELECT s.oid::text, datname, subname, subsynccommit, {_WAITS}
    FROM pg_subscription s JOIN pg_database d ON d.oid = subdbid WHERE subname = ANY (%s)
"""


class PostgresSubscriptions:
    """What each had before is a comment on our role, which every standby has and no publication carries."""

    def __init__(self, lock: PromiseLock, connect_to: Callable[..., Session]) -> None:
        self._lock = lock
        self._connect_to = connect_to

    def make_synchronous(self, names: Collection[str]) -> dict[str, str]:
        hasty = [row for row in self._lock.session().rows(_NAMED, list(names)) if not row[-1]]
        known, present = self._originals(), {oid: own for oid, _database, _name, own, _waits in hasty}
        if not present.items() <= known.items():
            self._remember({**known, **present})
        failures = {}
        for _oid, database, name, _own, _waits in hasty:
            try:
                self._set(database, name, "on")
            except MemberError as error:
                if error.contact is not Contact.DENIED:
                    raise
                locked = error.code == _LOCK_NOT_AVAILABLE
                failures[name] = f"a transaction in {database} has it locked" if locked else str(error)
        return failures

    def restore(self, names: Collection[str]) -> list[str]:
        originals, restored = self._originals(), []
        for oid, database, name, present, _waits in self._lock.session().rows(_NAMED, list(names)):
            if (own := originals.pop(oid, None)) and present == "on":
                self._set(database, name, own)
                restored.append(name)
        if restored:
            self._remember(originals)
        return restored

    def restore_timeout(self, promise: Optional[Ballot]) -> None:
        with self._lock.unless_outbid(promise) as (session, member):
            if member.writable:
                session.alter_system("wal_receiver_timeout", stored.own_timeout(session.value(stored.FILE_SETTINGS)))
                session.reload()

    def _originals(self) -> dict[str, str]:
        comment = self._lock.session().value("SELECT shobj_description(%s::regrole, 'pg_authid')", ADMIN_ROLE)
        with contextlib.suppress(TypeError, ValueError, KeyError):  # Someone has put a comment of their own there.
            return dict(json.loads(comment)["subscriptions"])
        return {}

    def _remember(self, originals: dict[str, str]) -> None:
        comment = sql.Literal(json.dumps({"format": 1, "subscriptions": originals}))
        statement = sql.SQL("COMMENT ON ROLE {} IS {}").format(sql.Identifier(ADMIN_ROLE), comment)
        self._lock.session().rows(statement, seconds=WRITE_SECONDS)

    def _set(self, database: str, name: str, value: str) -> None:
        """A table's first copy can hold the subscription's lock for long. The next pass tries again."""
        statement = sql.SQL("SET lock_timeout = 300; ALTER SUBSCRIPTION {} SET (synchronous_commit = {})")
        with contextlib.closing(self._connect_to(database)) as session:
            session.rows(statement.format(sql.Identifier(name), sql.Literal(value)), seconds=WRITE_SECONDS)
