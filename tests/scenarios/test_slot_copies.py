"""Every standby gets a copy of each logical slot, and status says whether it is ready."""

import contextlib
import itertools
import re

import pytest

from lab.consumers import Consumers, Subscriber, insert, logical_slots, protect, states
from lab.marks import cases
from lab.network import until

VERSIONS = [15, 16, 17, 18]
ENABLED = "SELECT subenabled FROM pg_subscription"


@cases("version", VERSIONS, quick=[])
def test_overlapping_transactions_ddl_and_rewritten_catalogs(lab, version):
    """All before the copies are made, and the standbys have recycled that WAL by then."""
    p, a, b = hosts = lab.shard(version=version, writers=False)
    consumers = Consumers(lab, hosts)
    consumers.subscriber.sql("ALTER TABLE items ADD note text")
    first, second = p.connect().cursor(), p.connect().cursor()
    first.execute("BEGIN; INSERT INTO items VALUES (1)")
    p.sql("CHECKPOINT")
    second.execute("BEGIN; INSERT INTO items VALUES (2)")
    first.execute("COMMIT")
    p.sql("CHECKPOINT")
    insert(p, 3)
    consumers.get(1, 3)
    consumers.stop()
    second.execute("COMMIT")
    p.sql("ALTER TABLE items ADD junk int, ADD note text", "ALTER TABLE items DROP junk")
    p.sql("INSERT INTO items VALUES (4, 'four')", "ALTER TABLE items ALTER note TYPE varchar(9)")
    p.sql("VACUUM FULL pg_class, pg_attribute, pg_type", "INSERT INTO items VALUES (5, 'five')")
    lab.play("setup", pgha_exclude_slots="*").ok()
    for standby in (a, b):
        standby.set(wal_keep_size=0)
    for _ in range(2):
        p.write_segments(2)
        p.sql("CHECKPOINT")
        b.catch_up_with(p)
        a.catch_up_with(p)
        lab.play("failover", pgha_exclude_slots="*").ok()
        for standby in (a, b):
            standby.sql("CHECKPOINT")
    needed = p.value("SELECT pg_walfile_name(min(restart_lsn)) FROM pg_replication_slots")
    assert not (a.data / "pg_wal" / needed).exists()
    run = lab.play("status").failed()
    assert not run.shard["can_fail_over"]
    protect(lab)
    winner = lab.fail_over(p, diverge=False)
    winner.sql("INSERT INTO items VALUES (6, 'six')")
    lab.watch()
    consumers.start()
    consumers.get(1, 2, 3, 4, 5, 6)
    assert consumers.subscriber.sql("SELECT note FROM items WHERE id > 3 ORDER BY id") == [
        ("four",),
        ("five",),
        ("six",),
    ]


@cases("version", VERSIONS, quick=[])
def test_readiness_is_shown_per_slot_and_member_and_steers_the_election(lab, version):
    p, a, b = hosts = lab.shard(version=version)
    consumers = Consumers(lab, hosts)
    p.sql("SELECT pg_create_logical_replication_slot('idle', 'test_decoding')", dbname="template1")
    insert(p, 1)
    assert ("pgha_allow_restart=true" in lab.play("status").failed().problems) == (version == 15)
    protect(lab)
    lab.assert_serves(p, a, b)
    a.set(hot_standby_feedback="off")
    run = lab.play("status").failed()
    for name in ("idle", "reader", "sub"):
        assert run.shard["slots"][name]["members"] == {"db2": "hot_standby_feedback is off", "db3": "ready"}
    assert re.search(r"idle +template1 +served +\d+ [kM]?B +db2 +hot_standby_feedback is off", run.output)
    if version < 17:
        lab.hostvars["db2"]["pgha_priority"] = 200
        assert lab.fail_over(p, diverge=False) is b
    lab.watch()
    primary = b if version < 17 else p
    until(lambda: a.show("hot_standby_feedback") == "on", "feedback to be put right")
    insert(primary, 2)
    consumers.get(1, 2)
    lab.runs[-1].kill()
    primary.sql("CREATE TABLE elsewhere AS SELECT 42", dbname="template1")
    changes = primary.sql("SELECT data FROM pg_logical_slot_get_changes('idle', NULL, NULL)", dbname="template1")
    assert any("elsewhere" in change for (change,) in changes)


@pytest.mark.soak
def test_excluded_and_dropped_slots_leave_no_copy_and_the_only_acker_is_not_restarted_unasked(lab):
    p, a = lab.shard(2)
    lab.vars["pgha_exclude_slots"] = ["scratch_*"]
    p.sql(*(f"SELECT pg_create_logical_replication_slot('{name}', 'pgoutput')" for name in ("scratch_1", "k" * 63)))
    assert "pgha_allow_stall=orders" in lab.play("setup", pgha_allow_restart=True).failed().problems
    protect(lab, pgha_allow_stall="orders")
    assert len(logical_slots(a)) == 1 and lab.play("failover").ok().changed == 0
    p.sql(f"SELECT pg_drop_replication_slot('{'k' * 63}')")
    assert lab.play("failover").ok().verdict == "healthy" and not logical_slots(a)


@pytest.mark.soak
def test_a_dead_standby_does_not_stall_delivery(lab):
    p, a, b = hosts = lab.shard(version=18)
    consumers = Consumers(lab, hosts)
    consumers.mark(lab, p)
    lab.watch()
    b.kill()
    insert(p, 1)
    consumers.get(1)
    assert p.show("synchronized_standby_slots") == "pgha_db2"


@cases("version", [16, 17, 18], quick=[17])
def test_a_new_slot_is_protected_with_no_restart_and_no_harm_to_its_consumer(lab, version):
    p, a, b = hosts = lab.shard(version=version, writers=False)
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)", "CREATE PUBLICATION items FOR TABLE items")
    subscriber = Subscriber(lab, hosts, "copy_data = false, disable_on_error = true")
    sender = "SELECT active_pid FROM pg_replication_slots WHERE slot_name = 'sub' AND active"
    before = until(lambda: p.sql(sender), "the subscriber"), a.value("SELECT pg_postmaster_start_time()")
    watcher = lab.watch()
    note = "SELECT setting FROM pg_file_settings WHERE name = 'pgha.slots'"
    until(lambda: '"ready":["db2","db3"]' in str(a.sql(note)) or not subscriber.value(ENABLED), "the copies")
    assert (p.sql(sender), a.value("SELECT pg_postmaster_start_time()")) == before and subscriber.value(ENABLED)
    watcher.kill()
    assert lab.play("status").ok().verdict == "healthy"
    subscriber.stop()
    insert(p, 1)
    winner = lab.fail_over(p, diverge=False)
    insert(winner, 2)
    subscriber.start()
    until(lambda: subscriber.rows == {1, 2}, "both rows")


@cases("occasion", ["idle", "switchover"], quick=[])
def test_a_slot_is_marked_for_synchronisation_when_that_costs_nothing(lab, occasion):
    p, a, b = hosts = lab.shard(version=18, writers=False)
    consumers = Consumers(lab, hosts)
    protect(lab)
    assert not p.sql("SELECT FROM pg_replication_slots WHERE failover")
    if occasion == "idle":
        consumers.mark(lab, p)
    else:
        assert lab.play("switchover", pgha_candidate="db2").ok().verdict == "switched_over"
    primary = p if occasion == "idle" else a
    lab.watch()
    insert(primary, 1)
    consumers.get(1)
    ids = itertools.count(2)
    until(lambda: insert(primary, next(ids)) or logical_slots(b) == {"reader", "sub"}, "PostgreSQL to take over")


@pytest.mark.soak
def test_a_table_s_first_copy_raises_no_alarm(lab):
    p, a, b = hosts = lab.shard(writers=False)
    p.sql("CREATE TABLE items AS SELECT generate_series(1, 100)::int8 id", "CREATE PUBLICATION items FOR TABLE items")
    subscriber = Subscriber(lab, hosts, "enabled = false")
    protect(lab)
    subscriber.sql(
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END'",
        "CREATE TRIGGER slow BEFORE INSERT ON items FOR EACH ROW EXECUTE FUNCTION slow()",
        "ALTER TABLE items ENABLE ALWAYS TRIGGER slow",
    )
    with contextlib.closing(subscriber.connect()) as holder:
        holder.cursor().execute("SELECT pg_advisory_lock(1); ALTER SUBSCRIPTION sub ENABLE")
        until(lambda: subscriber.sql("SELECT FROM pg_stat_activity WHERE wait_event = 'advisory'"), "the copy")
        assert len(logical_slots(p)) == 2 and states(lab.play("failover").ok()) == {"sub": "served"}
        lab.play("status").ok()
        winner = lab.fail_over(p, diverge=False)
    insert(winner, 101)
    until(lambda: subscriber.rows == set(range(1, 102)), "every row")


@pytest.mark.soak
def test_a_standby_that_could_not_load_a_slot_s_plugin_is_named(lab):
    p, a, b = lab.shard(version=18, writers=False)
    p.sql("SELECT pg_create_logical_replication_slot('feed', 'test_decoding')")
    protect(lab)
    a.set(output_plugin_libraries="pgoutput")
    b.run(
        "mount",
        "--bind",
        "/dev/null",
        b.value("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'") + "/test_decoding.so",
    )
    problems = lab.play("status").failed().problems
    assert "db2 could not serve a slot with test_decoding: output_plugin_libraries lacks it" in problems
    assert "db3 could not serve a slot with test_decoding: could not load" in problems


@pytest.mark.soak
def test_pg_failover_slots_is_refused(lab):
    p, a, b = lab.shard(writers=False)
    a.set(shared_preload_libraries="pg_failover_slots")
    run = lab.play("setup").failed()
    assert "db2: pg_failover_slots drops the copies" in run.shard["reason"] and run.changed == 0


@pytest.mark.soak
def test_synchronisation_is_not_turned_on_where_it_would_stop_a_standby(lab):
    p, a, b = lab.shard(version=17, writers=False)
    for standby in (a, b):
        standby.set(wal_level="replica")
        standby.stop()
        standby.start()
    p.sql("SELECT pg_create_logical_replication_slot('new', 'pgoutput')")
    run = lab.play("failover").ok()
    assert a.show("sync_replication_slots") == b.show("sync_replication_slots") == "off"
    assert lab.follow_advice(run) == ["setup"] and a.show("sync_replication_slots") == "on"
