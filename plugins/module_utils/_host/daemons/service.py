"""A program that is to keep running: a systemd unit where one can be made, and a detached process otherwise."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import resource
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

from ..._decisions.shard import Refusal
from ..files import last_lines, put, read_text
from ..user import User
from .templates import Templates

UNITS = Path("/etc/systemd/system")
_STOP_SECONDS = 10.0
_OPEN_FILES = 65536


def uses_systemd() -> bool:
    return not os.getuid() and Path("/run/systemd/system").is_dir()


def unit_words(words: Sequence[object]) -> str:
    quoted = (json.dumps(str(word), ensure_ascii=False) for word in words)
    return " ".join(quoted).replace("%", "%%").replace("$", "$$")


@dataclass(frozen=True)
class Service:
    name: str
    command: tuple[str, ...]
    user: User
    log: Path  # Without systemd.
    kind: str  # Of its template.
    as_root: bool = False
    before: tuple[str, ...] = ()  # A command to run before each start.
    settings: tuple[str, ...] = ("RestartSec=1",)  # More lines for its unit.

    @property
    def unit(self) -> Path:
        return UNITS / f"{self.name}.service"

    def ensure(self, templates: Templates, inputs: Sequence[Path], check_mode: bool) -> bool:
        """Start it, or restart it if these files are not those it last started with. Returns whether it did."""
        digest = hashlib.sha256(repr([read_text(path) for path in inputs]).encode()).hexdigest()
        started_with = self.log.with_name(f"{self.log.name}.inputs")
        restart = bool(inputs) and read_text(started_with) != digest
        rewritten = uses_systemd() and put_unit(self.user, self.unit, self.unit_text(templates), check_mode)
        if self._runs() and not (restart or rewritten):
            return False
        if check_mode:
            return True
        if uses_systemd():
            systemctl(self.user, "enable", self.unit.name)
            systemctl(self.user, "restart", self.unit.name)
        else:
            self._end()
            self._detach()
        if inputs:
            put(started_with, digest, check_mode)
        return True

    def remove(self, check_mode: bool) -> None:
        if check_mode:
            return
        if not uses_systemd():
            self._end()
        elif self.unit.exists():
            systemctl(self.user, "disable", "--now", self.unit.name)
            put_unit(self.user, self.unit, None, check_mode)

    def pid(self) -> Optional[int]:
        """Found by its arguments, which name its own files. So there is no pid file to go stale."""
        wanted = _identity(self.command)
        with self.user.as_root():
            for process in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError):
                    words = os.fsdecode((process / "cmdline").read_bytes()).split("\0")[:-1]
                    if words and _identity(words) == wanted and (process / "root").samefile("/"):
                        return int(process.name)
        return None

    def signal(self, number: int) -> None:
        if pid := self.pid():
            with self.user.as_root(), contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def last_words(self) -> str:
        return f"see journalctl -u {self.name}" if uses_systemd() else last_lines(read_text(self.log), 2)

    def _runs(self) -> bool:
        if not uses_systemd():
            return self.pid() is not None
        return systemctl(self.user, "show", "--value", "--property=ActiveState", self.unit.name) in (
            "active",
            "activating",
        )

    def unit_text(self, templates: Templates) -> str:
        return templates.fill(
            self.kind,
            unit_name=self.name,
            unit_user=0 if self.as_root else self.user.owner.pw_uid,
            unit_before=f"ExecStartPre={unit_words(self.before)}\n" if self.before else "",
            unit_command=unit_words(self.command),
            unit_settings="".join(f"{line}\n" for line in self.settings),
        )

    def _end(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        while self.pid():
            if time.monotonic() > deadline:
                raise Refusal(f"{self.name} does not end.")
            self.signal(signal.SIGKILL)
            time.sleep(0.01)

    def _detach(self) -> None:
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES), hard))
        with self.log.open("a") as log, self.user.as_root():
            options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": "/"}
            options.update({} if self.as_root else self.user.credentials())
            if self.before:
                subprocess.run(self.before, check=True, **options)
            subprocess.Popen(self.command, start_new_session=True, **options)


def _identity(command: Sequence[str]) -> tuple[str, ...]:
    """python3 and python3.11 are one program."""
    return (Path(command[0]).name.rstrip("0123456789."), *command[1:])


def put_unit(user: User, path: Path, text: Optional[str], check_mode: bool) -> bool:
    """None removes it. Returns whether it differed."""
    with user.as_root():
        if read_text(path) == (text or ""):
            return False
        if check_mode:
            return True
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(exist_ok=True)
            put(path, text, check_mode)
            path.chmod(0o644)
    systemctl(user, "daemon-reload")
    return True


def systemctl(user: User, *arguments: str) -> str:
    with user.as_root():
        result = subprocess.run(["systemctl", *arguments], capture_output=True, text=True, check=False)
    if result.returncode:
        raise Refusal(f"systemctl {' '.join(arguments)} failed: {last_lines(result.stderr)}")
    return result.stdout.strip()
