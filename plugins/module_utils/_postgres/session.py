"""A psycopg2 connection on which every wait has a deadline. No server-side timeout helps with a frozen server."""

from __future__ import annotations

import contextlib
import os
import selectors
import socket
import struct
import time
from typing import Any, Optional, Union

from .._decisions.sighting import Contact
from .._steps.member import MemberError
from .driver import psycopg2, sql

READ_SECONDS = 2.0
WRITE_SECONDS = 5.0
_CANNOT_CONNECT_NOW = b"C57P03\0"


class Session:
    def __init__(self, seconds: float = READ_SECONDS, **parameters: Any) -> None:
        try:
            self.connection = psycopg2.connect(async_=True, client_encoding="UTF8", **parameters)
            answered = self._poll(seconds)
        except psycopg2.Error as error:
            raise MemberError(_why_connect_failed(parameters), _brief(error)) from None
        if not answered:
            contact = Contact.HUNG if self.peer_address() else Contact.SILENT
            self.close()
            raise MemberError(contact, f"no answer within {seconds:g} s")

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

    def run_program(self, command: str, seconds: float = WRITE_SECONDS) -> None:
        """In the server's shell, and its data directory."""
        self.rows(sql.SQL("COPY (SELECT WHERE false) TO PROGRAM {}").format(sql.Literal(command)), seconds=seconds)

    def reload(self) -> None:
        """Returns once this session has seen the reload, and so the postmaster has passed it on."""
        before = self.value("SELECT pg_conf_load_time()::text FROM pg_reload_conf()")
        deadline = time.monotonic() + READ_SECONDS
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

    def _execute(self, query: Union[str, sql.Composable], values: tuple[Any, ...], seconds: float) -> Any:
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
            raise MemberError(Contact.SILENT, f"no answer within {seconds:g} s")
        return cursor

    def _poll(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (state := self.connection.poll()) != psycopg2.extensions.POLL_OK:
            event = selectors.EVENT_READ if state == psycopg2.extensions.POLL_READ else selectors.EVENT_WRITE
            if not self._wait(event, deadline - time.monotonic()):
                return False
        return True

    def _wait(self, event: int, seconds: float) -> bool:
        with selectors.PollSelector() as selector:
            selector.register(self.connection.fileno(), event)
            return bool(selector.select(seconds))


def _brief(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return " ".join(first_line.rpartition(" failed: ")[2].split())


def _why_connect_failed(parameters: dict[str, Any]) -> Contact:
    """libpq's PQping, which psycopg2 lacks: a failed connection has no SQLSTATE, and its text is translated."""
    body = b"\0\3\0\0user\0" + parameters["user"].encode() + b"\0database\0postgres\0\0"
    try:
        with socket.create_connection((parameters["host"], parameters["port"]), READ_SECONDS) as server:
            server.sendall(struct.pack("!I", len(body) + 4) + body)
            answer = server.recv(1024)
    except socket.timeout:
        return Contact.SILENT
    except (OSError, UnicodeError):
        return Contact.DOWN
    return Contact.STARTING if _CANNOT_CONNECT_NOW in answer else Contact.DENIED if answer else Contact.DOWN
