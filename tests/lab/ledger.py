"""Writers on every member, who note each commit that was acknowledged without a warning."""

import contextlib
import itertools
import select
import threading
import time
from typing import NamedTuple

import psycopg2

_NOTICE_A_POWER_CUT = {"tcp_user_timeout": 2000, "keepalives_idle": 1, "keepalives_interval": 1}


class Commit(NamedTuple):
    id: int
    member: str
    sent: float
    acknowledged: float


class Ledger:
    def __init__(self, logins, pause):
        """`logins` has psycopg2's arguments for each member."""
        self.commits = []
        self._ids = itertools.count(time.time_ns())
        self._pause = pause
        self._stopping = threading.Event()
        self._writers = [threading.Thread(target=self._write, args=item, daemon=True) for item in logins.items()]
        for writer in self._writers:
            writer.start()

    def stop(self):
        self._stopping.set()
        for writer in self._writers:
            writer.join()

    def sent_to(self, member, after=0.0):
        return [commit for commit in self.commits if commit.member == member and commit.sent > after]

    def missing_from(self, rows):
        return {commit.id for commit in self.commits} - {row[0] for row in rows}

    def longest_gap(self, after=0.0):
        times = sorted(commit.acknowledged for commit in self.commits)
        return max(later - earlier for earlier, later in zip(times, times[1:]) if later > after)

    def _write(self, member, login):
        while not self._stopping.wait(self._pause):
            with (
                contextlib.suppress(psycopg2.Error, InterruptedError),
                contextlib.closing(psycopg2.connect(async_=True, **_NOTICE_A_POWER_CUT, **login)) as connection,
            ):
                self._finish(connection)
                self._commit_on(member, connection)

    def _commit_on(self, member, connection):
        cursor, standby = connection.cursor(), True
        while not self._stopping.wait(self._pause):
            if standby:
                cursor.execute("SELECT pg_is_in_recovery()")
                self._finish(connection)
                standby = cursor.fetchone()[0]
            if not standby:
                number, sent = next(self._ids), time.monotonic()
                del connection.notices[:]
                cursor.execute("INSERT INTO ledger VALUES (%s)", (number,))
                self._finish(connection)
                if not connection.notices:
                    self.commits.append(Commit(number, member, sent, time.monotonic()))

    def _finish(self, connection):
        while (state := connection.poll()) != psycopg2.extensions.POLL_OK:
            sockets = ([connection], []) if state == psycopg2.extensions.POLL_READ else ([], [connection])
            while not any(select.select(*sockets, [], 0.1)):
                if self._stopping.is_set():
                    raise InterruptedError
