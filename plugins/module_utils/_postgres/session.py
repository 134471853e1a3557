"""A psycopg2 connection on which every wait has a deadline. No server-side timeout helps with a frozen server."""

from __future__ import annotations

import contextlib
import os
import selectors
import socket
import time
from collections.abc import Sequence
from typing import Any, Optional, Union

from .._decisions.member_state import Contact
from .._decisions.setup.drift import list_items
from .._steps.member import MemberError
from . import addresses, greeting, scram
from .driver import psycopg2, sql

READ_SECONDS = 2.0
WRITE_SECONDS = 5.0
_SETTINGS = {
    "role": "none",
    "search_path": "pg_catalog",
    "default_transaction_read_only": "off",
    "default_transaction_isolation": "read\\ committed",
    **dict.fromkeys(("statement_timeout", "lock_timeout", "idle_session_timeout"), "0"),
    "idle_in_transaction_session_timeout": "0",
    "tcp_keepalives_idle": "30",
    # Work that is left to go on in the server would end at a check of its client, or a warning that it cannot send.
    "client_connection_check_interval": "0",
    "client_min_messages": "error",
    **dict.fromkeys(("standard_conforming_strings", "array_nulls"), "on"),
    **dict.fromkeys(("transform_null_equals", "quote_all_identifiers", "exit_on_error", "jit"), "off"),
    "max_parallel_workers_per_gather": "0",
    "work_mem": "4MB",
    "datestyle": "ISO",
    "intervalstyle": "postgres",
    "extra_float_digits": "1",
    "bytea_output": "hex",
    "plpgsql.extra_errors": "none",
}
# As a login's options, which are in force before its first statement.
OPTIONS = " ".join(f"-c {name}={value}" for name, value in _SETTINGS.items())
_NOT_READY = "the database system is"
_NO_TLS = "does not support SSL"


class Blocked(MemberError):
    """The server has answered, and the login waits: for a lock on a catalog of that database, for one."""


class Unanswered(MemberError):
    """The login worked, and a statement has missed its deadline."""


class Session:
    def __init__(self, seconds: float = READ_SECONDS, slack: float = 0, **parameters: Any) -> None:
        """`slack` is added to every deadline but the short ones, which are for work that is left to go on."""
        self._heard, self._slack, seconds = False, slack, seconds + slack
        if addresses.is_name(host := parameters["host"]):
            try:
                parameters["hostaddr"] = ",".join(addresses.resolve(host))
            except OSError as error:
                raise MemberError(
                    Contact.DOWN, f"its name, {host}, cannot be resolved: {error.strerror or error}"
                ) from None
        deadline, errors = time.monotonic() + seconds, []
        for attempt in scram.attempts(parameters):
            try:
                self._log_in({**parameters, **attempt.options}, attempt, deadline, seconds)
                return
            except (psycopg2.Error, OSError) as error:
                errors.append(error)
            if time.monotonic() > deadline:
                break
        raise _why_connect_failed(parameters, errors, seconds)

    @property
    def open(self) -> bool:
        return not self.connection.closed

    def close(self) -> None:
        self.connection.close()

    def rows(self, query: Union[str, sql.Composable], *values: Any, seconds: float = READ_SECONDS) -> list[Any]:
        cursor = self._execute(query, values, seconds)
        return list(cursor.fetchall()) if cursor.description is not None else []

    def records(self, query: str) -> list[dict[str, Any]]:
        cursor = self._execute(query, (), READ_SECONDS)
        return [{column.name: value for column, value in zip(cursor.description, row)} for row in cursor.fetchall()]

    def value(self, query: Union[str, sql.Composable], *values: Any, seconds: float = READ_SECONDS) -> Any:
        return self.rows(query, *values, seconds=seconds)[0][0]

    def alter_system(self, name: str, *values: Optional[str]) -> None:
        """None resets it."""
        if "." in name:
            # Up to PostgreSQL 16, ALTER SYSTEM takes only custom settings that the session knows.
            self.rows("SELECT set_config(%s, '', false) WHERE current_setting(%s, true) IS NULL", name, name)
        template = "ALTER SYSTEM RESET {}" if None in values else "ALTER SYSTEM SET {} = {}"
        literals = sql.SQL(", ").join(map(sql.Literal, values))
        self.rows(sql.SQL(template).format(sql.Identifier(name), literals), seconds=WRITE_SECONDS)

    def set_as_in_file(self, name: str, value: str) -> None:
        self.alter_system(name, *list_items(name, value))

    def keep_out_of_logs(self) -> None:
        """For a superuser that is about to send a password's verifier."""
        self.rows(
            "SET log_statement = none; SET log_min_duration_statement = -1; SET log_min_duration_sample = -1; "
            "SET log_transaction_sample_rate = 0; SET log_min_error_statement = panic; "
            "SET pg_stat_statements.track_utility = off"
        )

    def run_program(self, command: str, seconds: float = WRITE_SECONDS) -> None:
        """In the server's shell, and its data directory."""
        self.rows(sql.SQL("COPY (SELECT WHERE false) TO PROGRAM {}").format(sql.Literal(command)), seconds=seconds)

    def reload(self) -> None:
        """Returns once this session has seen the reload, and so the postmaster has passed it on."""
        before = self.value("SELECT pg_conf_load_time()::text FROM pg_reload_conf()")
        deadline = time.monotonic() + READ_SECONDS + self._slack
        while self.value("SELECT pg_conf_load_time()::text") == before:
            if time.monotonic() > deadline:
                raise MemberError(Contact.HUNG, "it does not reload its configuration; see its server log")
            time.sleep(0.002)

    def wait_for_hangup(self, seconds: float) -> None:
        """An idle session hears nothing from its server but its end."""
        self._wait(selectors.EVENT_READ, seconds)

    def peer_address(self) -> Optional[str]:
        """None unless TCP is established."""
        with contextlib.suppress(OSError), socket.socket(fileno=os.dup(self.connection.fileno())) as duplicate:
            return None if duplicate.family == socket.AF_UNIX else str(duplicate.getpeername()[0])
        return None

    def _log_in(self, login: dict[str, Any], attempt: scram.Attempt, deadline: float, seconds: float) -> None:
        """Raises psycopg2.Error or OSError where another attempt may do better."""
        late = f"no answer within {seconds:g} s"
        if attempt.ask_first:
            greeting.ask(login, (deadline - time.monotonic()) / 2)
        hosts = ",".join([login["host"]] * (login.get("hostaddr", "").count(",") + 1))
        self.connection = psycopg2.connect(async_=True, client_encoding="UTF8", **{**login, "host": hosts})
        try:
            if not self._poll(deadline - time.monotonic(), attempt.screened):
                if self._heard:
                    raise Blocked(Contact.HUNG, late)
                raise MemberError(Contact.HUNG if self.peer_address() else Contact.SILENT, late)
        except BaseException as error:
            self.close()
            if isinstance(error, socket.timeout):
                raise MemberError(Contact.HUNG, late) from None
            raise

    def _execute(self, query: Union[str, sql.Composable], values: tuple[Any, ...], seconds: float) -> Any:
        seconds += self._slack if seconds >= READ_SECONDS else 0
        try:
            cursor = self.connection.cursor()
            cursor.execute(query, values or None)
            answered = self._poll(seconds)
        except psycopg2.Error as error:
            if error.pgcode and not error.pgcode.startswith("57P") and self.open:
                raise MemberError(Contact.DENIED, error.diag.message_primary or error.pgcode, error.pgcode) from None
            self.close()
            raise MemberError(Contact.DOWN, _brief(error)) from None
        if not answered:
            self.close()
            raise Unanswered(Contact.SILENT, f"no answer within {seconds:g} s")
        return cursor

    def _poll(self, seconds: float, screened: bool = False) -> bool:
        deadline, last_screened = time.monotonic() + seconds, None
        while (state := self.connection.poll()) != psycopg2.extensions.POLL_OK:
            # libpq opens a new socket for each of a name's addresses.
            if screened and state == psycopg2.extensions.POLL_READ and self._socket_id() != last_screened:
                last_screened = self._socket_id()
                scram.screen(self.connection, deadline)
                self._heard = True
                continue
            event = selectors.EVENT_READ if state == psycopg2.extensions.POLL_READ else selectors.EVENT_WRITE
            if not self._wait(event, deadline - time.monotonic()):
                return False
            self._heard |= event == selectors.EVENT_READ
        return True

    def _socket_id(self) -> int:
        return os.fstat(self.connection.fileno()).st_ino

    def _wait(self, event: int, seconds: float) -> bool:
        with selectors.PollSelector() as selector:
            selector.register(self.connection.fileno(), event)
            return bool(selector.select(seconds))


def connect(seconds: float = READ_SECONDS, **login: Any) -> Session:
    """To PostgreSQL, with our own settings in place of the server's, the database's and the role's."""
    session = Session(seconds, **login, options=OPTIONS)
    if login.get("replication") != "true" and session.connection.server_version >= 170000:
        session.rows("SET transaction_timeout = 0")
    return session


def _brief(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return " ".join(first_line.rpartition(" failed: ")[2].split())


def _why_connect_failed(parameters: dict[str, Any], errors: Sequence[Exception], seconds: float) -> MemberError:
    """Raises NoScram if that is why."""
    contact = greeting.ask(parameters, seconds)
    # libpq names the method, in any language, if a server leaves it halfway.
    if any(scram.METHOD in str(error) for error in errors):
        return greeting.NoScram()
    # A server without TLS says what is wrong to the attempt without it.
    cause = _brief(next((error for error in errors if _NO_TLS not in str(error)), errors[0]))
    # It may have become ready between the login and that question.
    return MemberError(Contact.STARTING if contact is Contact.DENIED and _NOT_READY in cause else contact, cause)
