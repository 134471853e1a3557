"""One run of a user's command."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Optional


def can_run(program: str) -> bool:
    """A script also needs its interpreter, whose name is wrong if its lines end in CRLF."""
    if not (path := shutil.which(program)):
        return False
    with contextlib.suppress(PermissionError), Path(path).open("rb") as file:
        if (line := file.readline(256)).startswith(b"#!"):
            return b"\r" not in line and any(map(shutil.which, map(os.fsdecode, line[2:].split()[:1])))
    return True


class Command:
    def __init__(self, words: tuple[str, ...], document: dict[str, object]) -> None:
        self._output = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115  finish closes it.
        self._process: Optional[subprocess.Popen[bytes]] = None
        self._unstarted = ""
        with tempfile.TemporaryFile("w+") as given:
            print(json.dumps(document), file=given, flush=True)
            given.seek(0)
            try:
                self._process = subprocess.Popen(
                    words, stdin=given, stdout=self._output, stderr=self._output, start_new_session=True
                )
            except OSError as error:
                self._unstarted = f"could not be run ({words[0]}: {error.strerror})"

    def has_ended(self) -> bool:
        return self._process is None or self._process.poll() is not None

    def finish(self, if_killed: str) -> Optional[str]:
        """It is killed if it still runs. Returns how it failed, if it did."""
        with self._output as output:
            if self._process is None:
                return self._unstarted
            if not self.has_ended():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()
                return if_killed
            output.seek(0)
            said = "".join(output.read().strip().splitlines()[-1:])[:200]
        code = self._process.returncode
        return f"exited with {code} ({said or 'no output'})" if code else None
