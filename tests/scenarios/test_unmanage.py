"""Handing a shard back as plain streaming replication."""

from lab.by_hand import build_by_hand
from lab.clients import Pgbench, route
from lab.consumers import Reader
from lab.marks import cases
from lab.network import until

LEFT_OVER = """
    SELECT rolname::text FROM pg_roles WHERE rolname ~ '^pgha'
    UNION ALL SELECT nspname FROM pg_namespace WHERE nspname = 'pgha'
    UNION ALL SELECT fdwname FROM pg_foreign_data_wrapper
    UNION ALL SELECT name FROM pg_file_settings WHERE name ~ '^pgha' OR setting ~ 'pgha[-_]'
    UNION ALL SELECT user_name::text FROM pg_hba_file_rules WHERE user_name::text ~ 'pgha'
"""
SETTINGS = "SELECT name, setting FROM pg_file_settings WHERE name !~ '^primary_' ORDER BY 1, 2"


def assert_plain(lab, primary, *replicas):
    lab.assert_serves(primary, *replicas)
    for host in (primary, *replicas):
        assert host.sql(LEFT_OVER) == [] and not host.processes("program.pyz")
    replicas[0].pg_ctl("restart")
    lab.assert_serves(primary, *replicas)
    assert lab.play("unmanage").ok().changed == 0


def test_an_adopted_shard_gets_its_settings_back(lab):
    p, a, b = hosts = lab.add_hosts()
    build_by_hand(lab, p, a, b)
    before, started = [host.sql(SETTINGS) for host in hosts], p.value("SELECT pg_postmaster_start_time()")
    lab.start_writers(hosts)
    lab.play("setup", pgha_guard=True).ok()
    watcher = lab.watch()
    assert "role postgres exists already" in lab.play("unmanage", pgha_plain_user="postgres").failed().problems
    assert lab.play("unmanage", "--check").ok().changed and not p.record["leaving"]
    lab.start("unmanage", pause_before="Clear the standbys").paused().kill()
    watcher.says("It is being handed back")
    assert lab.play("unmanage").ok().verdict == "unmanaged"
    assert [host.sql(SETTINGS) for host in hosts] == before and [host.slots for host in hosts] == [
        {"backup"},
        set(),
        set(),
    ]
    assert p.value("SELECT pg_postmaster_start_time()") == started
    assert p.sql("SELECT application_name FROM pg_stat_replication WHERE sync_state = 'sync'") == [("old_a",)]
    assert_plain(lab, p, a, b)


@cases("version", [15, 18], quick=[])
def test_consumers_and_routers_go_on_and_the_shard_can_be_adopted_again(lab, version):
    p, a, b = hosts = lab.shard(version=version)
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)")
    reader = Reader(lab, hosts)
    (router,) = route(lab, hosts, "pgbouncer")
    lab.play("setup", pgha_allow_restart=True).ok()
    bench = Pgbench(lab, router)
    bench.commits_on(p)
    assert "Commits now wait for no replica" in lab.play("unmanage").ok().shard["outcomes"]["db1"]
    bench.commits_on(p)
    assert bench.finish(), bench.output
    p.sql("INSERT INTO items VALUES (1)")
    until(lambda: reader.rows == {1}, "the row")
    assert [{slot for slot in host.slots if "walreceiver" not in slot} for host in hosts] == [{"reader"}, set(), set()]
    assert_plain(lab, p, a, b)
    assert lab.play("setup", pgha_durability="sync", pgha_allow_restart=True).ok().verdict == "healthy"
    lab.play("switchover", pgha_candidate="db2").ok()
    Pgbench(lab, router).commits_on(a)
