"""Acting on a member's host as the user who owns its data: directories, the lock, and programs."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Union

from .. import _jobs as jobs
from .._decisions.names import short_name
from .._decisions.shard import Refusal
from .._postgres import stored
from .files import last_lines, read_text, try_lock
from .layout import HostOptions, find_layout
from .setup.places import with_places
from .user import User

_LOCK_PATIENCE = 1.0
_RESERVE_BYTES = 1 << 20


class ProgramFailed(Refusal):
    def __init__(self, program: str, output: str) -> None:
        self.program, self.output = Path(program).name, output
        super().__init__(f"{self.program} failed: {last_lines(output)}")


class Account(User):
    def __init__(self, options: HostOptions) -> None:
        self.options = options = with_places(options)
        self.name = options.name
        self.layout = find_layout(options)
        super().__init__(self.layout.os_user, "pgha_os_user")
        self.data_dir, self.state_dir = self.layout.data_dir, self.layout.state_dir
        self.passfile, self.job_log = self.state_dir / "pgpass", self.state_dir / jobs.LOG
        self.staged_passfile = self.state_dir / f"pgpass{stored.STAGED_SUFFIX}"
        self.lock_file, self.lock_wanted = self.state_dir / jobs.LOCK, self.state_dir / "lock.wanted"
        self.guard_name = f"pgha-guard-{short_name(self.name)}"
        # Restarting a unit takes root, and root runs nothing that the server's user can write.
        self.guard_home = Path("/var/lib", self.guard_name) if self.layout.service else self.state_dir / "guard"
        self.checks_name = f"pgha-checks-{short_name(self.name)}"
        self.checks_home = self.state_dir / "checks" if os.getuid() else Path("/var/lib", self.checks_name)
        self._lock: tuple[int, ...] = ()
        if self.state_dir.resolve().is_relative_to(self.data_dir):
            raise Refusal("pgha_state_dir must be outside the data directory.")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.make_directory(self.state_dir)
        deadline = time.monotonic() + _LOCK_PATIENCE
        with self.lock_file.open("w") as lock:
            while not try_lock(lock):
                if time.monotonic() > deadline:
                    raise Refusal("Another run is working on this member. Run this again once it has ended.")
                self.lock_wanted.touch()  # A holder that is only standing by gives way.
                time.sleep(0.02)
            self.lock_wanted.unlink(missing_ok=True)
            self._keep_reserve()
            self._lock = (lock.fileno(),)
            try:
                yield
            finally:
                self._lock = ()

    def is_busy(self) -> bool:
        return jobs.is_locked(self.state_dir)

    def start_job(self, kind: str, work: Callable[[], dict[str, Any]]) -> jobs.Job:
        with self.locked():
            return jobs.start(self.state_dir, kind, work)

    def do_job(self, kind: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """One of the same kind, which a cancelled run has left, is followed instead."""
        job = jobs.running(self.state_dir, kind) or self.start_job(kind, lambda: {"changed": True, **work()})
        return jobs.follow(job, every_line=False)

    def _keep_reserve(self) -> None:
        """A full disk is a common reason to be here, and even deleting the data takes a progress file first."""
        reserve = self.state_dir / "reserve"
        if shutil.disk_usage(self.state_dir).free < 2 * _RESERVE_BYTES:
            reserve.unlink(missing_ok=True)
        elif not reserve.exists():
            reserve.write_bytes(os.urandom(_RESERVE_BYTES))

    def require(self, *programs: str) -> None:
        if missing := [name for name in programs if not (self.layout.bin_dir / name).exists()]:
            where = " On RHEL, pg_waldump is in postgresql-contrib." * ("pg_waldump" in missing)
            raise Refusal(f"{self.layout.bin_dir} lacks {', '.join(missing)}.{where} Install that, and run this again.")

    def run(self, program: str, *arguments: object, root: bool = False, check: bool = True) -> str:
        """Without `root`, one of PostgreSQL's programs."""
        result = self._spawn(program, arguments, root, {}, stdout=subprocess.PIPE)
        if result.returncode and check:
            raise ProgramFailed(program, result.stdout)
        return str(result.stdout)

    def run_long(self, program: str, *arguments: object, **environment: str) -> None:
        """Its output is the job's progress. It shares the lock, which so outlives a job that is killed."""
        self.log(f"running {Path(program).name}")
        with self.job_log.open("a") as log:
            result = self._spawn(program, arguments, False, environment, stdout=log, pass_fds=self._lock)
        if result.returncode:
            raise ProgramFailed(program, read_text(self.job_log))

    def log(self, text: str) -> None:
        with self.job_log.open("a") as log:
            print(text, file=log)

    def _spawn(
        self,
        program: Union[str, Path],
        arguments: tuple[object, ...],
        root: bool,
        extra: dict[str, str],
        **streams: Any,
    ) -> subprocess.CompletedProcess[str]:
        command = [str(program if root else self.layout.bin_dir / program), *map(str, arguments)]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        environment.update(extra, LC_MESSAGES="C", LC_ALL="", LANGUAGE="", HOME=self.owner.pw_dir)
        streams.update({} if root else self.credentials())
        with self.as_root():
            return subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                errors="replace",
                cwd="/",
                env=environment,
                check=False,
                **streams,
            )
