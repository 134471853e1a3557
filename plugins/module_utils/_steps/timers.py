"""For how long things have been so. A run keeps this from one look to the next."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from .._decisions.condition import Condition, Elapsed, its_replicas, streams_broken
from .._decisions.failover.disputes import jammed
from .._decisions.failover.upkeep import ABSENCE_CONFIRMATION, overdue
from .._decisions.member_state import MemberState, MemberStates
from .._decisions.record import Record
from .._decisions.shard import Shard

# A primary must stay up this long to earn a new grace, so that a crash loop never does.
_GRACE_RENEWAL = 10.0
_LOOK_SECONDS = 0.5  # By so much, what a look has seen may be older than its end.
_SILENCE_CONFIRMATION = 0.2  # A primary that wakes from a stall has replies to read.


class Timers:
    def __init__(self) -> None:
        self._since: dict[Hashable, float] = {}
        self._primary = ""
        self._flushed = 0
        self._wal_moved = False
        self._highest: dict[Hashable, int] = {}
        self._jams: dict[tuple[str, int], float] = {}

    def held(self, key: Hashable, condition: bool, now: float) -> float:
        if not condition:
            self._since.pop(key, None)
            return 0
        return now - self._since.setdefault(key, now)

    def due(self, key: Hashable, seconds: float, now: float) -> bool:
        """True at first, and then at most once in so many seconds."""
        if key in self._since and now - self._since[key] < seconds:
            return False
        self._since[key] = now
        return True

    def has_grown(self, key: Hashable, value: int) -> bool:
        """Past all that it was before."""
        before = self._highest.get(key, value)
        self._highest[key] = max(before, value)
        return value > before

    def elapsed(self, shard: Shard, record: Record, seen: MemberStates, now: float) -> Elapsed:
        if record.primary != self._primary:
            self._primary, self._since, self._highest = record.primary, {}, {}
        primary, replicas = seen[record.primary], its_replicas(shard, record, seen)
        stalled = primary.writable and primary.waiting_on_wal and primary.lsn == self._flushed
        self._wal_moved = bool(self._flushed) and primary.lsn != self._flushed
        self._flushed = primary.lsn
        # A jammed standby keeps reconnecting, and looks well for a moment each time. Only its replay ends the jam.
        jams, stuck_at = jammed(record, seen), {(name, seen[name].replayed) for name in record.replicas}
        begun = {(name, seen[name].replayed): now for name in jams}
        self._jams = {key: since for key, since in {**begun, **self._jams}.items() if key in stuck_at}
        return Elapsed(
            jammed=max((now - since for (name, _at), since in self._jams.items() if name in jams), default=0),
            unreachable=self.held("unreachable", not primary.ok, now),
            streams_broken=self.held("broken", not primary.ok and streams_broken(shard, replicas), now),
            wal_stalled=self.held("stalled", stalled, now),
            in_grace=now - self._since.get("grace", now),
        )

    def may_hang(self, primary: MemberState) -> bool:
        """A busy primary always has someone waiting on WAL, but its position moves."""
        return primary.waiting_on_wal and not self._wal_moved

    def note(self, condition: Condition, now: float) -> None:
        if condition is Condition.RESTARTING:
            self._since.setdefault("grace", now)
        if self.held("alive", condition is Condition.ALIVE, now) > _GRACE_RENEWAL or condition is Condition.UNKNOWN:
            # With no replica to be reached either, it may be a power cut, after which all get the time to boot.
            self._since.pop("grace", None)

    def unproved(self, record: Record, seen: MemberStates, now: float) -> set[str]:
        """Standbys that may be lost, and have not replied since. A run that has just begun has seen no silence yet."""
        primary, names = seen[record.primary], set()
        for name in record.target.members:
            doubted = primary.commits_wait or not seen[name].ok
            seconds, sender = self.held(("doubted", name), doubted, now), primary.sender_to(name)
            if doubted and sender and sender.silence + _LOOK_SECONDS >= seconds:
                names.add(name)
        return names

    def gone(self, record: Record, seen: MemberStates, quiet: Collection[str], now: float) -> set[str]:
        """Those of the quiet that have been so for long enough. One whose link is silent has had its time already."""
        silent = overdue(record, seen)
        return {
            name
            for name in record.roster
            if self.held(("quiet", name), name in quiet, now)
            >= (_SILENCE_CONFIRMATION if name in silent else ABSENCE_CONFIRMATION)
        }
