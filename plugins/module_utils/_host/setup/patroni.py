"""A Patroni that runs on this host. It is asked through its own interpreter, with its own environment and user."""

from __future__ import annotations

import contextlib
import json
import os
import pwd
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

from ..._decisions.shard import Refusal
from ..files import last_lines

DYNAMIC_FILE = "patroni.dynamic.json"
_SECONDS = 60
_SHOW = """
import json, sys
from patroni.config import Config
config = Config(sys.argv[1] if sys.argv[1:] else "", validator=None)
json.dump(config.copy(), sys.stdout, default=str)
"""
_CTL = "from patroni.ctl import ctl; ctl()"


@dataclass(frozen=True)
class Process:
    pid: int
    uid: int
    python: str
    config_file: tuple[str, ...]  # Empty if it is configured by its environment.

    @property
    def unit(self) -> Optional[str]:
        """The systemd service that it is in."""
        found = re.findall(r"/([^/\n]+\.service)$", Path(f"/proc/{self.pid}/cgroup").read_text(), re.MULTILINE)
        return found[-1] if found else None

    @property
    def runs(self) -> bool:
        return self in _processes()

    def config(self) -> dict[str, Any]:
        """It has passwords in it."""
        return dict(json.loads(self._python(_SHOW, *self.config_file)))

    def ctl(self, *arguments: str) -> str:
        return self._python(_CTL, *(word for path in self.config_file for word in ("-c", path)), *arguments)

    def place(self, path: str) -> Path:
        return Path(f"/proc/{self.pid}/cwd").resolve() / path

    def _python(self, code: str, *arguments: str) -> str:
        pairs = os.fsdecode(Path(f"/proc/{self.pid}/environ").read_bytes()).split("\0")
        owner = pwd.getpwuid(self.uid)
        try:
            result = subprocess.run(
                [self.python, "-c", code, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                cwd=self.place("."),
                env=dict(pair.split("=", 1) for pair in pairs if "=" in pair),
                timeout=_SECONDS,
                check=False,
                user=self.uid,
                group=owner.pw_gid,
                extra_groups=os.getgrouplist(owner.pw_name, owner.pw_gid),
            )
        except subprocess.TimeoutExpired:
            raise Refusal(f"Patroni gave no answer within {_SECONDS} s. Check its DCS.") from None
        if result.returncode:
            # An error in its configuration quotes the line, which may be a password's.
            cause = last_lines(result.stderr, 1) if code is _CTL else "its configuration does not load"
            raise Refusal(f"Patroni could not be asked: {cause}")
        return result.stdout


def find(port: int) -> Optional[tuple[Process, dict[str, Any]]]:
    """The one whose server has this port, with its configuration. It takes root."""
    for process in _processes() if not os.geteuid() else ():
        try:
            config = process.config()
        except (Refusal, OSError, ValueError):
            continue  # It may be anyone's. If it is this server's, its session there stops the setup.
        server = config.get("postgresql") or {}
        own_port = re.search(r":(\d+)$", str(server.get("listen")))
        if int(own_port[1] if own_port else 5432) == port:
            # Anyone can name a process so, and must not get to choose the programs that the server's user runs.
            data_dir = process.place(server["data_dir"])
            if data_dir.is_dir() and data_dir.stat().st_uid == process.uid:
                return process, config
    return None


def _processes() -> Iterator[Process]:
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            python, *words = os.fsdecode((entry / "cmdline").read_bytes()).rstrip("\0").split("\0")
            start = next(
                (index for index, word in enumerate(words[:3]) if Path(word).name in ("patroni", "patroni.py")), None
            )
            # One in a container has another root, and is not this host's.
            if start is not None and "python" in Path(python).name and (entry / "root").samefile("/"):
                yield Process(int(entry.name), entry.stat().st_uid, python, tuple(words[start + 1 : start + 2]))
