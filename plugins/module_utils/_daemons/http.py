"""Just enough HTTP for health checks. No client can hold more than one small buffer, or that for long."""

from __future__ import annotations

import asyncio
import contextlib
import errno
from collections.abc import Callable
from http import HTTPStatus

_CLIENTS, _SECONDS, _REQUEST_BYTES = 512, 2.0, 8192
_METHODS = ("GET", "HEAD", "OPTIONS")
_PORT_RETRY = 0.02

Responder = Callable[[str], tuple[int, str]]


async def serve(port: int, respond: Responder, on_listening: Callable[[], None]) -> None:
    """`respond` gives the status and JSON for a target. It waits for the port, which Patroni may still have."""
    clients: dict[asyncio.StreamWriter, None] = {}

    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(clients) >= _CLIENTS:
            # The oldest goes, since a check that is in earnest has long been answered.
            oldest = next(iter(clients))
            del clients[oldest]
            oldest.transport.abort()
        clients[writer] = None
        with contextlib.suppress(OSError, ValueError, asyncio.TimeoutError):
            writer.write(_reply(await asyncio.wait_for(_read_request(reader), _SECONDS), respond))
        clients.pop(writer, None)
        writer.close()

    while True:
        try:
            server = await asyncio.start_server(attend, None, port, limit=_REQUEST_BYTES, backlog=_CLIENTS)
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            await asyncio.sleep(_PORT_RETRY)
    on_listening()
    await server.serve_forever()


async def _read_request(reader: asyncio.StreamReader) -> list[str]:
    """The words of its first line. The headers are read too, or closing would reset the connection."""
    first = line = await reader.readline()
    size = len(first)
    while line.strip():
        line = await reader.readline()
        if (size := size + len(line)) > _REQUEST_BYTES:
            raise ValueError("the request is too long")
    return first.decode("latin-1").split()


def _reply(words: list[str], respond: Responder) -> bytes:
    if len(words) < 2:
        raise ValueError("it is no request")
    status, body = respond(words[1]) if words[0] in _METHODS else (HTTPStatus.METHOD_NOT_ALLOWED.value, "{}")
    length = 0 if words[0] == "OPTIONS" else len(body)
    head = f"HTTP/1.0 {status} {HTTPStatus(status).phrase}\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {length}\r\n\r\n{'' if words[0] in _METHODS[1:] else body}".encode()
