"""Keeping a login to SCRAM, in which the password is not sent and the server proves that it knows it.

Left to itself, libpq sends the password in clear to any server that asks. From 16 on, require_auth forbids that. In an
older one channel_binding does, but only over TLS; without TLS, the server's requests are screened here.
"""

from __future__ import annotations

import contextlib
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .driver import psycopg2
from .greeting import SCRAM_REQUESTS, NoScram, needs_scram, read_message, request_in, ssl_mode, tls_attempts

METHOD = "scram-sha-256"
REQUIRED = {"require_auth": METHOD}
BOUND = {"channel_binding": "require"}


@dataclass(frozen=True)
class Attempt:
    options: Mapping[str, str]
    screened: bool = False
    ask_first: bool = False  # Nothing guards the connection itself.


def attempts(login: Mapping[str, Any]) -> list[Attempt]:
    """To be made in turn, until one succeeds."""
    if not needs_scram(login):
        return [Attempt({})]
    version = psycopg2.extensions.libpq_version()
    if version >= 160000:
        return [Attempt(REQUIRED)]
    no_gss = {"gssencmode": "disable"} if version >= 120000 else {}
    tls = {**no_gss, "sslmode": ssl_mode(login) if tls_attempts(login) == (True,) else "require"}
    encrypted = Attempt({**tls, **BOUND}) if version >= 130000 and may_bind(login) else Attempt(tls, ask_first=True)
    plain = Attempt({**no_gss, "sslmode": "disable"}, screened=True)
    return [encrypted if uses_tls else plain for uses_tls in tls_attempts(login)]


def may_bind(login: Mapping[str, Any]) -> bool:
    """Users turn it off for a proxy that ends TLS."""
    return login.get("channel_binding") != "disable"


def screen(connection: Any, deadline: float) -> None:
    """Takes a connection without TLS, that has sent its first packet, through the login. Raises NoScram and OSError.

    Peeking would not do, as libpq could read more than was seen. So its socket is swapped for one of a pair, and it
    gets the real one back only when the server has proved itself. After an error it finds the pair closed.
    """
    descriptor = connection.fileno()
    ours, theirs = socket.socketpair()
    with ours, theirs, socket.socket(fileno=os.dup(descriptor)) as server:
        ours.setblocking(False)
        theirs.setblocking(False)
        os.dup2(theirs.fileno(), descriptor, inheritable=False)
        for expected in SCRAM_REQUESTS:
            message = read_message(server, deadline)
            if (request := request_in(message)) not in (None, expected):
                raise NoScram(request)
            ours.sendall(message)
            if request is None or connection.poll() != psycopg2.extensions.POLL_READ:
                return
            with contextlib.suppress(BlockingIOError):
                server.sendall(ours.recv(65536))
        os.dup2(server.fileno(), descriptor, inheritable=False)
