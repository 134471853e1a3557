"""The ports that the daemons listen on."""

from __future__ import annotations

import errno
import os
import socket

from ..._decisions.shard import Refusal


def check_free(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server(("" if address == "*" else address, port), family=family).close()
    except OSError as error:
        cure = "Stop what has it, or choose another" if error.errno == errno.EADDRINUSE else "See pgha_router_listen"
        raise Refusal(
            f"it cannot listen on {address}, port {port} ({os.strerror(error.errno or 0)}). {cure}."
        ) from None
