"""A member's server, as seen from its host."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Optional

from .._decisions.failover.capacity import CAPACITY
from .._decisions.lineage import Timelines, parse_history
from .._decisions.names import marker_name
from .._decisions.promotion_mark import MARK
from .._decisions.record import Ballot, Record
from .._decisions.setup.drift import list_items
from .._decisions.shard import Refusal
from .._postgres import stored
from .._postgres.control import OUTGROWN
from .._postgres.session import Session, connect
from . import auto_conf, processes
from .account import Account, ProgramFailed
from .files import read_text
from .server_log import ServerLog
from .setup.put_back import put_back

_LAUNCH_SECONDS = 10.0
STANDBY_STATES = ("in archive recovery", "shut down in recovery")
_WRONG_TIMELINE = "requested timeline"
_STALL_SECONDS = 30.0
_STOP_SECONDS = 600
_STREAMS_OR_DELAYS = """
    SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming'
    UNION ALL SELECT FROM pg_stat_activity WHERE wait_event = 'RecoveryApplyDelay'
"""


class Host(Account):
    def version(self) -> int:
        said = self.run("pg_ctl", "--version")
        if not (found := re.search(r"\) (\d+)(?:\.(\d+))?", said)):
            raise ProgramFailed("pg_ctl", said)
        return int(found[1]) * 10000 + int(found[2] or 0)

    def ping(self, address: str, port: int) -> str:
        """Whether a server there is "accepting" or "rejecting" connections, or gives "no response"."""
        said = self.run("pg_isready", "-h", address, "-p", port, check=False)
        if not (found := re.search(" - (accepting|rejecting|no response)", said)):
            raise ProgramFailed("pg_isready", said)
        return found[1]

    def control_data(self, data_dir: Optional[Path] = None) -> dict[str, str]:
        lines = self.run("pg_controldata", data_dir or self.data_dir).splitlines()
        # It prints whatever the bytes say, and succeeds.
        if any("CRC checksum does not match" in line for line in lines):
            raise ProgramFailed("pg_controldata", "the control file is damaged, or pgha_bin_dir is of another version")
        return {label: value.strip() for label, _colon, value in (line.partition(":") for line in lines)}

    def capacity_needed(self, data_dir: Optional[Path] = None) -> dict[str, int]:
        control = self.control_data(data_dir)
        return {name: int(control[label]) for name, label in CAPACITY.items()}

    def capacity_lacking(self, at_least: Optional[Mapping[str, int]] = None) -> dict[str, str]:
        """What its files must say, and do not, for it to start as a standby."""
        needed = {name: max(own, (at_least or {}).get(name, 0)) for name, own in self.capacity_needed().items()}
        return {name: str(least) for name, least in needed.items() if int(self.setting(name)) < least}

    def is_outgrown(self) -> bool:
        """It runs, and its replay waits for a restart with more capacity."""
        with self.connect() as session:
            return bool(session.value(f"SELECT {OUTGROWN}"))

    def is_marked(self) -> bool:
        """Otherwise it is new, half built or a restored copy."""
        return (self.data_dir / "pg_replslot" / marker_name(self.name)).exists()

    @property
    def promotion_mark(self) -> Path:
        return self.data_dir / "pg_replslot" / marker_name(self.name) / MARK

    def is_witness(self) -> bool:
        return (self.data_dir / stored.WITNESS).exists()

    def record_on_disk(self) -> Optional[Record]:
        return stored.unless_damaged(stored.load_record, auto_conf.read(self.data_dir).get(stored.RECORD))

    def promise_on_disk(self) -> Optional[Ballot]:
        return stored.unless_damaged(stored.load_promise, auto_conf.read(self.data_dir).get(stored.PROMISE))[0]

    def timelines_on_disk(self) -> Timelines:
        """Empty if its control file is lost or damaged."""
        with contextlib.suppress(ProgramFailed):
            number = timeline_of(self.control_data())
            return parse_history(number, read_text(self.data_dir / "pg_wal" / f"{number:08X}.history"))
        return ()

    def is_stopped_second_primary(self, own: Optional[Record]) -> bool:
        """It has run as a primary that no run made. The control file shows that only until it runs as a standby."""
        if own is None or self.name in (own.primary, *own.kept_out) or self.running() or self.is_witness():
            return False
        if self.promotion_mark.exists():
            return True
        with contextlib.suppress(ProgramFailed):
            return self.is_marked() and self.control_data()["Database cluster state"] not in STANDBY_STATES
        return False

    def setting(self, name: str) -> str:
        """As the files have it, whether or not the server runs."""
        return self.run("postgres", "-C", name, "-D", self.data_dir, *self._server_options()).splitlines()[-1]

    def running(self) -> bool:
        return self._postmaster() is not None

    def accepts_connections(self) -> bool:
        return self._pid_file()[7:8] == ["ready"]

    def runs_as_primary(self) -> bool:
        return (
            self.running()
            and not self.is_witness()
            and self.control_data()["Database cluster state"] == "in production"
        )

    def port(self) -> Optional[int]:
        """None unless it runs."""
        return next((int(line) for line in self._pid_file()[3:4] if line.isdigit() and self.running()), None)

    def connect(self) -> contextlib.closing[Session]:
        """As the superuser, over the server's socket."""
        login = {"user": self.owner.pw_name, "dbname": "postgres", "passfile": f"{self.owner.pw_dir}/.pgpass"}
        session = connect(5, host=self._pid_file()[4] or "localhost", port=self.port(), **login)
        session.rows("SET synchronous_commit = local")
        if not self.data_dir.samefile(session.value("SHOW data_directory")):
            raise Refusal("Another server has taken its socket. Give each its own port or unix_socket_directories.")
        return contextlib.closing(session)

    def check_service(self) -> None:
        """Stopping a unit that is not this member's own would stop other clusters."""
        if not self.layout.service:
            return
        if os.getuid():
            raise Refusal(f"Controlling {self.layout.service} takes root. Set ansible_become: true.")
        shown = self.run(
            "systemctl", "show", "--property=ActiveState,LoadState,MainPID", self.layout.service, root=True
        )
        unit = dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)
        runs_another = unit["ActiveState"] == "active" and unit.get("MainPID") != str(self._postmaster())
        if unit["LoadState"] != "loaded" or runs_another:
            raise Refusal(f"{self.layout.service} is not the unit of the server in {self.data_dir}. Set pgha_service.")

    def start(self, capacity: Optional[Mapping[str, int]] = None) -> None:
        """A standby gets at least that capacity, and what its WAL needs, also where it learns of more as it starts."""
        if not self.running():
            put_back(self.data_dir, Path(self.setting("hba_file")))
            self._disown_stale_locks()
        self._raise_capacity(capacity)
        uses_archive = True
        while True:
            try:
                return self.launch()
            except Refusal as cause:
                if uses_archive and _WRONG_TIMELINE in str(cause) and self._do_without_archive():
                    uses_archive = False
                elif self.running() or not self._raise_capacity(capacity):
                    raise

    def _do_without_archive(self) -> bool:
        """A standby aims at the archive's latest timeline, even a second primary's. A pass gives the archive back."""
        if self.running() or not ((self.data_dir / "standby.signal").exists() and self.setting("restore_command")):
            return False
        self.forget_later_timelines()
        return True

    def forget_later_timelines(self) -> None:
        """A stream brings back the history of those that are the shard's."""
        auto_conf.update(self.data_dir, self.suspended_restore())
        for history in self.later_histories():
            history.unlink()

    def later_histories(self, than: int = 0) -> list[Path]:
        """The history files of timelines past its own, and past that one."""
        last = max(than, timeline_of(self.control_data()))
        return [path for path in self.data_dir.glob("pg_wal/????????.history") if int(path.stem, 16) > last]

    def suspended_restore(self) -> dict[str, str]:
        """The setting that suspends its restore_command, if it has one in force."""
        if not (command := self.setting("restore_command")) or command.startswith(stored.SUSPENDED):
            return {}
        return {"restore_command": stored.suspend_restore(auto_conf.read(self.data_dir).get("restore_command"))}

    def _raise_capacity(self, capacity: Optional[Mapping[str, int]]) -> bool:
        """Returns whether that changed its files."""
        if self.running() or not (self.data_dir / "standby.signal").exists():
            return False
        own = auto_conf.read(self.data_dir)
        if raised := {name: least for name, least in self.capacity_lacking(capacity).items() if own.get(name) != least}:
            auto_conf.update(self.data_dir, raised)
        return bool(raised)

    def launch(self) -> None:
        for history in sorted(self.data_dir.glob("pg_wal/*.history"), reverse=True):
            # Stand-ins, of a promotion that a crash has cut short. A standby cannot follow them.
            if history.stat().st_size or self.running():
                break
            history.unlink()
        log = ServerLog(self)
        if self.layout.service:
            # A unit may wait without end for a standby that lacks the WAL to open.
            self.run("systemctl", "start", "--no-block", self.layout.service, root=True)
        elif not self.running():
            self.make_directory(self.state_dir)
            options = ("--log", self.state_dir / "postgresql.log", "--options", shlex.join(self._server_options()))
            self.run("pg_ctl", "start", "--no-wait", "-D", self.data_dir, *options)
        _wait(self.running, _LAUNCH_SECONDS)
        self._wait_while_it_recovers(self.accepts_connections, "start", log)

    def wait_for_stream(self) -> None:
        self._wait_while_it_recovers(self._streams, "stream", ServerLog(self))

    def ask_to_stop(self) -> None:
        if self.layout.service:
            self.run("systemctl", "stop", "--no-block", self.layout.service, root=True)
        self._signal(self._postmaster(), signal.SIGINT)

    def stop(self) -> None:
        postmaster = self._postmaster()
        self.ask_to_stop()
        self._wait_for_exit(postmaster, _STOP_SECONDS)

    def stop_at_once(self) -> None:
        """With no checkpoint, and so with nothing recycled or archived. It also ends a server that was suspended."""
        postmaster = self._postmaster()
        self._quit()
        self._wait_for_exit(postmaster, _STALL_SECONDS)

    @contextlib.contextmanager
    def stopped_if_stuck(self, seconds: float) -> Iterator[None]:
        """For the writes that come before a stop. A disk that hangs must not keep the server running."""
        timer = threading.Timer(seconds, self._quit)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _quit(self) -> None:
        """The postmaster writes its lock file before it tells the others, and on a disk that hangs it never would."""
        pids = (self._postmaster(), *self._children(""))
        for number in (signal.SIGQUIT, signal.SIGCONT):
            for pid in pids:
                self._signal(pid, number)

    def signal_children(self, title: str, number: int) -> None:
        for pid in self._children(title):
            self._signal(pid, number)

    def _streams(self) -> bool:
        with self.connect() as session:
            return bool(session.rows(_STREAMS_OR_DELAYS))

    def _wait_for_exit(self, postmaster: Optional[int], seconds: float) -> None:
        # A service manager may start another at once.
        if not _wait(lambda: postmaster is None or self._postmaster() != postmaster, seconds):
            raise Refusal(f"The server has not stopped within {seconds:g} s.")
        if self.layout.service:
            self.run("systemctl", "stop", self.layout.service, root=True)

    def _wait_while_it_recovers(self, done: Callable[[], bool], what: str, log: ServerLog) -> None:
        """For as long as it gets on."""
        seen: set[str] = set()
        while self.running():
            if _wait(lambda: not self.running() or done(), _STALL_SECONDS / 2) and self.running():
                return
            now = self._signs_of_recovery()
            if now <= seen:
                break
            seen |= now
        raise Refusal(f"The server does not {what}. {log.complaint(has_ended=not self.running()).rstrip('.')}.")

    def _signs_of_recovery(self) -> set[str]:
        """The files that it works on, the WAL that it has fetched, and titles, which may name a segment."""
        workers = {**self._children("startup"), **self._children("checkpointer")}
        fetched = (path.name for path in self.data_dir.glob("pg_wal/archive_status/*"))
        return {*fetched, *workers.values(), *(path for pid in workers for path in processes.open_files(pid))}

    def _pid_file(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            return [line.strip() for line in read_text(self.data_dir / "postmaster.pid").splitlines()]
        return []

    def _postmaster(self) -> Optional[int]:
        pid = next((int(line) for line in self._pid_file()[:1] if line.isdigit()), None)
        return pid if pid and processes.is_postmaster(pid, self.data_dir) else None

    def _children(self, title: str) -> dict[int, str]:
        return {pid: text for pid, text in processes.children(self._postmaster()).items() if title in text}

    def _disown_stale_locks(self) -> None:
        processes.disown(self.data_dir / "postmaster.pid", self.data_dir)
        for place in list_items("unix_socket_directories", self.setting("unix_socket_directories")):
            processes.disown(self.data_dir / place / f".s.PGSQL.{self.options.port}.lock", self.data_dir)

    @staticmethod
    def _signal(pid: Optional[int], number: int) -> None:
        if pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def _server_options(self) -> list[str]:
        """Those it last ran with, less the directory, which may have been copied or moved since."""
        last = self.data_dir / "postmaster.opts"
        words = re.findall(r' "(.*?)"(?= "|$)', last.read_text().strip()) if last.exists() else []
        if "-D" in words:
            del words[words.index("-D") : words.index("-D") + 2]
        if self.layout.config_dir != self.data_dir and not any("config_file" in word for word in words):
            words += ["-c", f"config_file={self.layout.config_dir / 'postgresql.conf'}"]
        return words


def timeline_of(control: Mapping[str, str]) -> int:
    return max(int(control["Latest checkpoint's TimeLineID"]), int(control["Min recovery ending loc's timeline"]))


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    started = time.monotonic()
    while not condition():
        waited = time.monotonic() - started
        if waited > seconds:
            return False
        time.sleep(min(0.2, 0.003 + waited / 20))
    return True
