"""One member's host: its programs, files and server, all handled as the user who owns the data."""

from __future__ import annotations

import contextlib
import fcntl
import os
import pwd
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Optional, Union

from .._decisions.shard import Refusal
from .._postgres.session import Session
from .layout import HostOptions, find_layout

_START_SECONDS = 600


class Host:
    def __init__(self, options: HostOptions) -> None:
        self.options = options
        self.name = options.name
        self.layout = find_layout(options)
        self.data_dir, self.state_dir = self.layout.data_dir, self.layout.state_dir
        self.passfile = self.state_dir / "pgpass"
        try:
            self.owner = pwd.getpwnam(self.layout.os_user)
        except KeyError:
            raise Refusal(f"There is no user {self.layout.os_user}. Set pgha_os_user.") from None
        if os.getuid() not in (0, self.owner.pw_uid) or not self.owner.pw_uid:
            raise Refusal(
                f"Ansible must act here as root or as {self.layout.os_user}, who cannot be root. "
                "Set ansible_become: true, or pgha_os_user."
            )
        if self.state_dir.resolve().is_relative_to(self.data_dir):
            raise Refusal("pgha_state_dir must be outside the data directory.")

    @contextlib.contextmanager
    def _as(self, uid: int, gid: int) -> Iterator[None]:
        if os.getuid():
            yield
            return
        before = os.geteuid(), os.getegid()
        try:
            _switch(uid, gid)
            yield
        finally:
            _switch(*before)

    def as_owner(self) -> contextlib.AbstractContextManager[None]:
        """Root must not follow links that the database's user can plant."""
        return self._as(self.owner.pw_uid, self.owner.pw_gid)

    def as_root(self) -> contextlib.AbstractContextManager[None]:
        """Where Ansible has root; otherwise nothing changes."""
        return self._as(0, 0)

    def make_directory(self, path: Path) -> None:
        if path.is_dir() and os.access(path, os.W_OK, effective_ids=True):
            path.chmod(0o750 if path.stat().st_mode & 0o777 == 0o750 else 0o700)
            return
        try:
            path.mkdir(mode=0o700, parents=True)
        except (PermissionError, FileExistsError):
            with self.as_root():
                path.mkdir(parents=True, exist_ok=True)
                os.chown(path, self.owner.pw_uid, self.owner.pw_gid, follow_symlinks=False)
            path.chmod(0o700)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.make_directory(self.state_dir)
        with (self.state_dir / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refusal("Another run is working on this member. Run this again once it has ended.") from None
            yield

    def run(self, program: Union[str, Path], *arguments: object, root: bool = False, check: bool = True) -> str:
        """Without `root`, one of PostgreSQL's programs."""
        command = [str(program if root else self.layout.bin_dir / program), *map(str, arguments)]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        environment.update(LC_MESSAGES="C", LC_ALL="", LANGUAGE="", HOME=self.owner.pw_dir)
        drop = {} if root or os.getuid() else {"user": self.owner.pw_uid, "group": self.owner.pw_gid}
        with self.as_root():
            groups = os.getgrouplist(self.owner.pw_name, self.owner.pw_gid) if drop else None
            result = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                cwd="/",
                env=environment,
                user=drop.get("user"),
                group=drop.get("group"),
                extra_groups=groups,
                check=False,
            )
        if result.returncode and check:
            raise Refusal(f"{Path(command[0]).name} failed: {last_lines(result.stdout)}")
        return result.stdout

    def version(self) -> int:
        found = re.search(r"\) (\d+)(?:\.(\d+))?", self.run("pg_ctl", "--version"))
        return int(found[1]) * 10000 + int(found[2] or 0) if found else 0

    def control_data(self, data_dir: Optional[Path] = None) -> dict[str, str]:
        lines = self.run("pg_controldata", data_dir or self.data_dir).splitlines()
        return {label: value.strip() for label, _colon, value in (line.partition(":") for line in lines)}

    def running(self) -> bool:
        return "server is running" in self.run("pg_ctl", "status", "-D", self.data_dir, check=False)

    def connect(self) -> contextlib.closing[Session]:
        """As the superuser, over the server's socket."""
        port, socket_dir = (self.data_dir / "postmaster.pid").read_text().splitlines()[3:5]
        session = Session(
            5,
            host=socket_dir or "localhost",
            port=int(port),
            user=self.owner.pw_name,
            dbname="postgres",
            passfile=f"{self.owner.pw_dir}/.pgpass",
        )
        session.rows("SET synchronous_commit = local; SET search_path = pg_catalog")
        return contextlib.closing(session)

    def start(self) -> None:
        if self.layout.service:
            self.run("systemctl", "start", self.layout.service, root=True)
            return
        self.make_directory(self.state_dir)
        log = self.state_dir / "postgresql.log"
        options = shlex.join(self._server_options())
        output = self.run(
            "pg_ctl", "start", "-D", self.data_dir, "-l", log, "-t", _START_SECONDS, "-o", options, check=False
        )
        if "server started" not in output:
            raise Refusal(f"The server did not start: {last_lines(log.read_text(errors='replace') or output)}")

    def stop(self, mode: str = "fast") -> None:
        if self.layout.service and mode == "fast":
            self.run("systemctl", "stop", self.layout.service, root=True)
        if self.running():
            self.run("pg_ctl", "stop", "-D", self.data_dir, "-m", mode, "-t", _START_SECONDS)
        if self.layout.service and mode != "fast":
            self.run("systemctl", "stop", self.layout.service, root=True)

    def _server_options(self) -> list[str]:
        """Those it last ran with, less the directory, which may have been copied or moved since."""
        last = self.data_dir / "postmaster.opts"
        words = re.findall(r' "(.*?)"(?= "|$)', last.read_text().strip()) if last.exists() else []
        if "-D" in words:
            del words[words.index("-D") : words.index("-D") + 2]
        if self.layout.config_dir != self.data_dir and not any("config_file" in word for word in words):
            words += ["-c", f"config_file={self.layout.config_dir / 'postgresql.conf'}"]
        return words


def _switch(uid: int, gid: int) -> None:
    os.seteuid(0)
    os.setegid(gid)
    os.seteuid(uid)


def last_lines(text: str, count: int = 4) -> str:
    return " | ".join([line.strip() for line in text.splitlines() if line.strip()][-count:])


def write_durably(path: Path, text: str) -> None:
    """Whole or not at all. A file that exists keeps its mode; a new one is private."""
    path = path.resolve()
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with open(descriptor, "w", encoding="utf-8", errors="surrogateescape") as file:
        if path.exists():
            os.fchmod(descriptor, path.stat().st_mode & 0o777)
        file.write(text)
        file.flush()
        os.fsync(descriptor)
    os.replace(temporary, path)
    sync_directory(path.parent)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="surrogateescape") if path.exists() else ""


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
