"""Long work, in a process that outlives the SSH connection. A module is silent until it ends, so short calls follow it.

A job has a directory, and holds the lock in it until it, and any program that it runs, has ended.
"""

from __future__ import annotations

import json
import os
import secrets
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Optional

from ._decisions.shard import Refusal
from ._errors import result_of
from ._host.files import read_text, try_lock, write_durably

LOCK, LOG, _STATE = "lock", "job.log", "job.json"
_FOLLOW_SECONDS = 5.0


@dataclass(frozen=True)
class Job:
    directory: str
    kind: str
    id: str
    offset: int = 0  # How much of its log has been shown. The caller keeps it, since an answer can be lost.


def is_locked(directory: Path) -> bool:
    if not (directory / LOCK).exists():
        return False
    with (directory / LOCK).open() as lock:
        return not try_lock(lock)


def last(directory: Path) -> tuple[str, dict[str, Any]]:
    """The kind of the last job, and its result if it has one."""
    state = _read(directory)
    return state.get("kind", ""), state.get("result", {})


def running(directory: Path, kind: str) -> Optional[Job]:
    state = _read(directory)
    alive = state.get("kind") == kind and "result" not in state and is_locked(directory)
    return Job(str(directory), kind, state["id"]) if alive else None


def start(directory: Path, kind: str, work: Callable[[], dict[str, Any]]) -> Job:
    """The caller holds the lock, and the job inherits it."""
    state = {"kind": kind, "id": secrets.token_hex(6)}
    write_durably(directory / _STATE, json.dumps(state))
    (directory / LOG).write_text("")
    if os.fork():
        return Job(str(directory), kind, state["id"])
    try:
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nothing, stream)
        write_durably(directory / _STATE, json.dumps({**state, "result": result_of(work)}))
    finally:
        os._exit(0)


def follow(job: Job, every_line: bool) -> dict[str, Any]:
    """Its result, or else `job` for the next call. `events` has its new lines at once, or its last one in a while."""
    directory, deadline = Path(job.directory), time.monotonic() + _FOLLOW_SECONDS
    log = directory / LOG
    while (alive := is_locked(directory)) and time.monotonic() < deadline:
        os.utime(directory / LOCK)
        if every_line and log.stat().st_size > job.offset:
            break
        time.sleep(0.05)
    state = _read(directory)
    if state.get("id", job.id) != job.id:
        raise Refusal(f"Another run has begun work here since this one's {job.kind}. Run this again.")
    if not (alive or "result" in state):
        raise Refusal(f"The {job.kind} on this host was killed before it ended. Run this again.")
    with log.open("rb") as file:
        file.seek(job.offset)
        new = file.read()
    lines = [line for line in new.decode(errors="replace").splitlines() if line.strip()]
    if "result" in state and not alive:
        return {**state["result"], "events": lines if every_line else []}
    return {"job": asdict(replace(job, offset=job.offset + len(new))), "events": lines if every_line else lines[-1:]}


def unfollowed_for(directory: Path) -> float:
    return time.time() - (directory / LOCK).stat().st_mtime


def _read(directory: Path) -> dict[str, Any]:
    return dict(json.loads(read_text(directory / _STATE) or "{}"))
