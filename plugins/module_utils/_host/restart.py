"""Restarting a member in place, for settings that wait for it."""

from __future__ import annotations

import time
from collections.abc import Iterable

from .._decisions.shard import Endpoint, Refusal
from .._steps.member import MemberError
from .host import Host

_CHECKPOINT_SECONDS = 3600
_STREAM_SECONDS = 120
_STREAMS = "SELECT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')"


def restart_if_pending(host: Host, peers: Iterable[Endpoint], check_mode: bool) -> list[str]:
    """Returns the settings that were waiting."""
    if not host.running():
        return []
    with host.connect() as session:
        # A new session learns of them only by reading the files.
        session.rows("SELECT count(*) FROM pg_file_settings")
        pending = [name for (name,) in session.rows("SELECT name FROM pg_settings WHERE pending_restart")]
        if not pending or check_mode:
            return pending
        for peer in peers:
            if "accepting" not in host.run("pg_isready", "-h", peer.address, "-p", peer.port, check=False):
                raise Refusal(f"It was not restarted, because its peer at {peer.address}, port {peer.port}, is down.")
        streamed = session.value(_STREAMS)
        session.rows("CHECKPOINT", seconds=_CHECKPOINT_SECONDS)
    with host.locked():
        host.stop()
        host.start()
    if streamed:
        wait_for_stream(host)
    return pending


def wait_for_stream(host: Host) -> None:
    deadline = time.monotonic() + _STREAM_SECONDS
    while time.monotonic() < deadline:
        try:
            with host.connect() as session:
                if session.value(_STREAMS):
                    return
        except MemberError:
            pass
        time.sleep(0.1)
    raise Refusal(f"It has not streamed within {_STREAM_SECONDS} s of its start; its server log says why.")
