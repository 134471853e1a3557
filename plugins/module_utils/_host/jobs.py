"""Long work on a host, in a process that outlives the SSH connection and the run that started it."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Callable
from typing import Any

from .._decisions.shard import Refusal
from .._steps.member import MemberError
from .account import Busy
from .files import last_lines, read_text, try_lock, write_durably
from .host import Host


def is_running(host: Host) -> bool:
    if not host.lock_file.exists():
        return False
    with host.lock_file.open() as lock:
        return not try_lock(lock)


def start(host: Host, work: Callable[[], dict[str, Any]]) -> None:
    """The job holds the member's lock until it, and any copy that it runs, has ended. Raises Busy."""
    with host.locked():
        (host.state_dir / "job.json").unlink(missing_ok=True)
        host.job_log.write_text("")
        detach(lambda: write_durably(host.state_dir / "job.json", json.dumps(_outcome(work))))


def detach(work: Callable[[], None]) -> None:
    if os.fork():
        return
    try:
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nothing, stream)
        work()
    finally:
        os._exit(0)


def start_or_join(host: Host, work: Callable[[], dict[str, Any]]) -> None:
    """A job that a cancelled run left is most likely the same work, so it is waited for instead."""
    with contextlib.suppress(Busy):
        start(host, work)


def _outcome(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        return work()
    except (Refusal, MemberError, OSError) as error:
        return {"error": str(error)}
    except Exception as error:
        return {"error": f"This is a fault in pgha.shard; please report it: {error!r}"}


def wait(host: Host, seconds: float) -> dict[str, Any]:
    deadline = time.monotonic() + seconds
    while is_running(host):
        if time.monotonic() > deadline:
            return {"finished": False, "progress": last_lines(read_text(host.job_log), 1)}
        time.sleep(0.05)
    outcome = json.loads(read_text(host.state_dir / "job.json") or "null")
    if outcome is None:
        raise Refusal("The work on this host was killed before it ended. Run this again.")
    if "error" in outcome:
        raise Refusal(outcome["error"])
    return {"finished": True, **outcome}
