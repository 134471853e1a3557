"""A watch on a control host. A module says nothing until it ends, and does not end when its controller does.

So the watch runs detached, and short calls collect its events. It stops when those calls do.
"""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._host.files import try_lock, write_durably
from ._host.jobs import detach

Work = Callable[[Callable[[str], None], Callable[[], bool]], dict[str, Any]]
_COLLECT_SECONDS = 8.0
ABANDONED_SECONDS = 20.0


class Lost(Exception):
    pass


def start(work: Work) -> str:
    """Returns what `collect` takes."""
    job = Path(tempfile.mkdtemp(prefix="pgha-watch-"))
    (job / "collected").touch()

    def abandoned() -> bool:
        return time.time() - (job / "collected").stat().st_mtime > ABANDONED_SECONDS

    with (job / "events").open("a", buffering=1) as events:
        try_lock(events)  # Held until the job ends, however it does.

        def emit(line: str) -> None:
            events.write(f"{json.dumps(line)}\n")

        def run() -> None:
            write_durably(job / "result", json.dumps(work(emit, abandoned)))
            if abandoned():
                shutil.rmtree(job)

        detach(run)
    return f"0:{job}"


def collect(cursor: str) -> dict[str, Any]:
    """As soon as there are new events. The result has `job` unless the watch has ended."""
    offset, _colon, directory = cursor.partition(":")  # The caller keeps it, since an answer can be lost.
    job, deadline = Path(directory), time.monotonic() + _COLLECT_SECONDS
    try:
        with (job / "events").open() as events:
            events.seek(int(offset))
            while not (ended := try_lock(events)) and time.monotonic() < deadline:
                os.utime(job / "collected")
                if os.fstat(events.fileno()).st_size > events.tell():
                    break
                time.sleep(0.1)
            lines = [json.loads(line) for line in events.read().splitlines()]
            if not ended:
                return {"job": f"{events.tell()}:{directory}", "events": lines}
        result = json.loads((job / "result").read_text())
    except FileNotFoundError:
        raise Lost("The watch on the control host was killed, or gave this run up for dead. Start it again.") from None
    shutil.rmtree(job)
    return {**result, "events": lines}
