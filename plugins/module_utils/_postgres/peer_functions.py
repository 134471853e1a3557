"""The two functions through which guards and routers see a member, and their side of the call."""

from __future__ import annotations

from typing import Any, Optional

from .._decisions.daemons.peer_state import Notice, PeerState
from .._decisions.member_state import Contact
from .._decisions.names import MARKER_PREFIX, REPLICATION_ROLE, ROUTER_ROLE, marker_name
from .._steps.member import MemberError
from . import stored
from .driver import sql
from .session import WRITE_SECONDS, Session, connect

SCHEMA = "pgha"
CONFIRM = f"""
DO $confirm$ BEGIN
    EXECUTE format('COPY (SELECT extract(epoch FROM clock_timestamp())) TO %L',
        current_setting('data_directory') || '/{stored.CONFIRMED}');
END $confirm$
"""
# From the file itself: SHOW lags behind it, and a typo in postgresql.conf hides it from pg_file_settings.
_VIEW = rf"""
SELECT json_build_object(
  'record', replace(replace(
    substring(file FROM '(?n)^{stored.RECORD} = ''(.*)''$'), '''''', ''''), E'\\\\\\\\', E'\\'),
  'system_id', (SELECT system_identifier::text FROM pg_control_system()),
  'markers', array(SELECT slot_name FROM pg_replication_slots WHERE starts_with(slot_name, '{MARKER_PREFIX}')),
  'followed', EXISTS (SELECT FROM pg_replication_slots WHERE starts_with(slot_name, 'pgha_') AND active),
  'standby', standby,
  'frozen', file !~ '(?n)^primary_conninfo = ''[^'']',
  'streaming', EXISTS (SELECT FROM pg_stat_wal_receiver
    WHERE status = 'streaming' AND last_msg_receipt_time > clock_timestamp()
      - greatest('2.5 s', current_setting('wal_receiver_timeout')::interval * 0.8)),
  'replayed', CASE WHEN standby THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END - '0/0',
  'now', extract(epoch FROM clock_timestamp()),
  'notice', pg_read_file('{stored.NOTICE}', 0, 100, true))
FROM pg_is_in_recovery() standby, encode(pg_read_binary_file('postgresql.auto.conf'), 'escape') file
"""
_FUNCTIONS = {
    "view": ("json", f"BEGIN RETURN ({_VIEW}); END", f"{REPLICATION_ROLE}, {ROUTER_ROLE}"),
    "confirm": ("void", f"BEGIN {CONFIRM}; END", REPLICATION_ROLE),
}
_INSTALLED = f"""
    SELECT proname, prosrc FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
    WHERE nspname = '{SCHEMA}' AND has_schema_privilege(to_regrole('{ROUTER_ROLE}'), n.oid, 'USAGE')
      AND has_schema_privilege(to_regrole('{REPLICATION_ROLE}'), n.oid, 'USAGE')
      AND has_function_privilege(to_regrole('{REPLICATION_ROLE}'), pg_proc.oid, 'EXECUTE')
"""
_FOREIGN_SCHEMA = f"""
    SELECT FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner WHERE nspname = '{SCHEMA}' AND NOT rolsuper
"""


def install(session: Session, check_mode: bool) -> bool:
    """On the primary, once the roles exist. Returns whether anything differed."""
    if session.rows(_FOREIGN_SCHEMA):
        raise MemberError(Contact.OK, f"The database postgres has a schema {SCHEMA} of someone else's. Rename it")
    if dict(session.rows(_INSTALLED)) == {name: body for name, (_type, body, _users) in _FUNCTIONS.items()}:
        return False
    statements = [
        sql.SQL(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}"),
        sql.SQL(f"GRANT USAGE ON SCHEMA {SCHEMA} TO {REPLICATION_ROLE}, {ROUTER_ROLE}"),
        *(
            sql.SQL(
                f"CREATE OR REPLACE FUNCTION {SCHEMA}.{name}() RETURNS {returns} LANGUAGE plpgsql SECURITY DEFINER "
                f"SET search_path = pg_catalog, pg_temp AS {{}}; REVOKE ALL ON FUNCTION {SCHEMA}.{name} FROM PUBLIC; "
                f"GRANT EXECUTE ON FUNCTION {SCHEMA}.{name} TO {users}"
            ).format(sql.Literal(body))
            for name, (returns, body, users) in _FUNCTIONS.items()
        ),
    ]
    if not check_mode:
        session.rows(sql.Composed(statements).join("; "), seconds=WRITE_SECONDS)
    return True


def give_notice(session: Session, notice: Notice, seconds: float) -> None:
    path = f"{session.value('SHOW data_directory')}/{stored.NOTICE}"
    words = sql.SQL(", ").join(map(sql.Literal, (notice.ballot, int(notice.pause), seconds)))
    session.rows(sql.SQL("COPY (SELECT {} + extract(epoch FROM now())) TO {}").format(words, sql.Literal(path)))


class PeerSession:
    """Keeps its session, so that a changed password or a full server does not blind it."""

    def __init__(self, member: str, system_id: str, login: dict[str, Any]) -> None:
        self._member, self.system_id, self._login = member, system_id, login
        self._session: Optional[Session] = None
        self.address = ""  # The IP address at which it last answered.

    def look(self, announce: str, confirm: bool = False) -> PeerState:
        """With `confirm`, the member notes the time first, so the view holds for a moment after that."""
        first = f"SELECT {SCHEMA}.confirm(); " if confirm else ""
        try:
            row = self._connect().value(f"SET application_name = %s; {first}SELECT {SCHEMA}.view()", announce)
            record = stored.load_record(row["record"])
        except MemberError as error:
            return PeerState(error.contact, str(error))
        except stored.UnreadableRecord as error:
            return PeerState(Contact.DENIED, f"it {error}")
        # A backup has no slots, so a restored copy has no marker and, as a primary, nobody streams from it.
        admitted = row["markers"] == [marker_name(self._member)] or (row["followed"] and not row["markers"])
        witness = bool(record and record.is_witness(self._member))
        system_id = record.system_id if record and witness else row["system_id"]
        record = record if admitted and system_id == self.system_id else None
        state = (row["standby"], row["frozen"], row["streaming"], row["replayed"] or 0)
        notice = _read_notice(row["notice"] or "", row["now"])
        return PeerState(Contact.OK, "", record, *state, notice, row["now"], witness)

    def socket(self) -> Optional[int]:
        """It becomes readable if the server ends."""
        return self._session.connection.fileno() if self._session and self._session.open else None

    def close(self) -> None:
        if self._session:
            self._session.close()

    def _connect(self) -> Session:
        if not (self._session and self._session.open):
            session = connect(**self._login)
            self._session, self.address = session, session.peer_address() or self.address
        return self._session


def _read_notice(text: str, now: float) -> Optional[Notice]:
    if not text.endswith("\n"):
        return None
    ballot, pause, until = text.split()
    return Notice(int(ballot), pause == "1") if now < float(until) else None
