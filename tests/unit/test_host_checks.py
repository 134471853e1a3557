"""The real checks that stand before a member's data is touched, on files of its own."""

from types import SimpleNamespace

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Ballot
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Refusal
from ansible_collections.pgha.shard.plugins.module_utils._host.repair import checks
from ansible_collections.pgha.shard.plugins.module_utils._host.repair.progress import (
    Progress,
    read_progress,
    write_progress,
)

from fixtures import record

OURS, LATER = Ballot(5, "ours"), Ballot(6, "later")


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "check_identity", lambda _host, _system_id: None)
    (tmp_path / "data/pg_replslot/pghaself_a").mkdir(parents=True)
    (tmp_path / "data/PG_VERSION").touch()
    host = SimpleNamespace(data_dir=tmp_path / "data", state_dir=tmp_path, promise=None, record=None, done=[])
    host.promise_on_disk, host.record_on_disk, host.running = lambda: host.promise, lambda: host.record, lambda: True
    host.stop_at_once, host.start = lambda: host.done.append("stop"), lambda: host.done.append("start")
    host.runs_as_primary, host.is_marked = lambda: False, lambda: True
    return host


def test_it_stops_the_member_and_keeps_earlier_runs_off(host):
    checks.stop_and_take_over(host, "1", OURS)
    assert host.done == ["stop"] and read_progress(host).ballot == OURS


@pytest.mark.parametrize("where", ["promise", "progress"])
def test_a_later_ballot_leaves_the_member_running(host, where):
    host.promise = LATER if where == "promise" else None
    write_progress(host, Progress("1", LATER if where == "progress" else None))
    with pytest.raises(Refusal, match="A later run"):
        checks.stop_and_take_over(host, "1", OURS)
    assert not host.done


def test_a_promise_that_rises_while_it_stops_has_it_started_again(host):
    host.stop_at_once = lambda: setattr(host, "promise", LATER)
    with pytest.raises(Refusal, match="A later run"):
        checks.stop_and_take_over(host, "1", OURS)
    assert host.done == ["start"]


def test_the_primary_is_never_touched(host):
    (host.data_dir / "pg_replslot/pghaself_a").rename(host.data_dir / "pg_replslot/pghaself_p")
    host.record = record(ballot=OURS)
    with pytest.raises(Refusal, match="never touched"):
        checks.stop_and_take_over(host, "1", OURS)
