"""What the guard and the router's agent share."""

from __future__ import annotations

import contextlib
import os
import select
import sys
import threading
import time
import traceback
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from typing import Optional


def home() -> Path:
    return Path(sys.argv[0]).parent


def now() -> float:
    """It goes on while the machine is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def log(text: str) -> None:
    with contextlib.suppress(OSError):  # A full disk is no reason to stop.
        os.write(1, f"{datetime.now(timezone.utc).isoformat(timespec='milliseconds')[:-6]}Z {text}\n".encode())


class Bell:
    """Ends one thread's pause early."""

    def __init__(self) -> None:
        self._reader, self._writer = os.pipe2(os.O_NONBLOCK)

    def ring(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.write(self._writer, b".")

    def wait(self, seconds: float, socket: Optional[int]) -> None:
        """Also ends if the socket becomes readable."""
        poller = select.poll()
        for source in filter(None, (self._reader, socket)):
            poller.register(source, select.POLLIN)
        poller.poll(seconds * 1000)
        with contextlib.suppress(BlockingIOError):
            os.read(self._reader, 1024)


def repeat(work: Callable[[], None]) -> None:
    """In the background. A fault ends the process: one that went on half blind would act on what it does not see."""

    def run() -> None:
        try:
            while True:
                work()
        finally:
            traceback.print_exc()
            os._exit(1)

    threading.Thread(target=run, daemon=True).start()
