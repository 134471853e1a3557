"""Every standby has a copy of each logical slot, and it serves after any change of primary."""

import contextlib
import itertools
import re

import pytest
from psycopg2.extensions import make_dsn

from lab.clients import login, route
from lab.consumers import Consumers, Reader, Subscriber, insert, logical_slots, protect, states
from lab.marks import cases
from lab.network import until

VERSIONS = [15, 16, 17, 18]
ENABLED = "SELECT subenabled FROM pg_subscription"


@cases("version", VERSIONS, quick=[])
def test_a_stopped_subscriber_gets_its_rows_from_a_member_that_was_not_promotable(lab, version):
    p, a = hosts = lab.shard(2, version, writers=False, pgha_durability="async", pgha_guard=False)
    lab.hostvars["db2"]["pgha_promotable"] = False
    consumers = Consumers(lab, hosts)
    insert(p, 1)
    consumers.get(1)
    protect(lab)
    consumers.stop()
    insert(p, 2)
    a.catch_up_with(p)
    p.power_off()
    lab.hostvars["db2"]["pgha_promotable"] = True
    watcher = lab.start("watch").says("Settled")
    insert(a, 3)
    consumers.start()
    consumers.get(1, 2, 3)
    assert "is lost" not in watcher.output


@cases("version", VERSIONS, quick=[])
def test_lagging_consumers_cross_a_failover_a_rejoin_and_a_failback(lab, version):
    p, a, b = hosts = lab.shard(version=version)
    lab.hostvars["db1"]["pgha_priority"] = 200
    consumers = Consumers(lab, hosts)
    consumers.stop()
    protect(lab)
    insert(p, 1)
    second = lab.fail_over(p)
    insert(second, 2)
    assert lab.play("rejoin").ok().shard["slots"]["sub"]["members"]["db1"] == "ready"
    insert(second, 3)
    assert lab.fail_over(second) is p
    insert(p, 4)
    lab.watch()
    consumers.start()
    consumers.get(1, 2, 3, 4)
    lab.assert_serves(p)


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


@cases("version", VERSIONS, quick=[])
def test_a_slot_with_no_ready_copy_stops_its_consumer_loudly(lab, version):
    p, a, b = hosts = lab.shard(version=version)
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)")
    reader = Reader(lab, hosts)
    reader.stop()
    insert(p, 1)
    p.write_segments(1)
    lab.play("failover").ok()
    assert "would lose the logical slots reader" in lab.play("switchover", pgha_candidate="db2").failed().output
    p.kill()
    for by_hand in ({"pgha_candidate": "db2"}, {"pgha_require_slots": True}):
        assert "pgha_give_up_slots=reader" in lab.play("failover", **by_hand).failed().shard["reason"]
    run = lab.play("failover").failed()
    assert run.verdict == "failed_over" and "slot reader: It was lost" in run.problems
    winner = lab.primary_of(run)
    lab.assert_serves(winner)
    reader.start()
    until(lambda: any(re.search("cannot (use|read from) .* slot", error) for error in reader.errors), "a loud error")
    assert "Slot reader was lost in a failover" in lab.play("failover").ok().problems
    winner.sql("SELECT pg_drop_replication_slot('reader')")
    assert "was lost" not in lab.play("failover").ok().problems


@cases("version", VERSIONS, quick=[15])
def test_a_switchover_hands_slots_over_exactly_there_and_back(lab, version):
    """This reader asks for 0/0, so it would see again whatever the new slot had not been advanced over."""
    p, a, b = hosts = lab.shard(version=version)
    p.sql('CREATE DATABASE "the shop"')
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)", dbname="the shop")
    reader = Reader(lab, hosts, database="the shop")
    reader.resumes = False
    protect(lab)
    for number, (old, new) in enumerate([(p, a), (a, p)]):
        run = lab.start("switchover", pgha_candidate=new.name, pause_before="Demote, and hand over").paused()
        old.sql(f"INSERT INTO items VALUES ({number})", dbname="the shop")
        until(lambda number=number: number in reader.rows, "the row")
        assert run.resume().ok().verdict == "switched_over" and not run.shard["problems"]
    p.sql("INSERT INTO items VALUES (2)", dbname="the shop")
    until(lambda: 2 in reader.rows, "the last row")
    assert (reader.rows, reader.repeats) == ({0, 1, 2}, 0)
    assert not a.sql("SELECT FROM pg_replication_slots WHERE slot_type = 'physical' AND catalog_xmin IS NOT NULL")


@pytest.mark.soak
def test_a_consumer_that_is_back_before_the_handover_sees_nothing_twice(lab):
    p, a, b = hosts = lab.shard(version=18)
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)")
    reader = Reader(lab, hosts)
    reader.resumes = False
    reader.stop()
    protect(lab)
    reader.start()
    a.set(sync_replication_slots="off")  # So that its copy lags.
    p.sql("INSERT INTO items VALUES (1)")
    until(lambda: reader.rows, "the row")
    # A shutdown waits for a consumer that confirms only commits.
    reader.stop()
    until(lambda: not p.sql("SELECT FROM pg_replication_slots WHERE slot_name = 'reader' AND active"))
    (p.data / "standby.signal").touch()
    p.pg_ctl("restart")
    reader.start()
    run = lab.start("failover", pgha_candidate="db2", pause_before="Hand over the logical slots that are safe").paused()
    # As far as a pass could have advanced them.
    a.sql(
        "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_flush_lsn()) FROM pg_replication_slots "
        "WHERE slot_name ~ '^pgha_' AND NOT active"
    )
    waits = "SELECT FROM pg_stat_activity WHERE wait_event = 'WaitForStandbyConfirmation'"
    until(lambda: reader.repeats or a.sql(waits), "the reader to be back")
    run.resume().ok()
    a.sql("INSERT INTO items VALUES (2)")
    until(lambda: 2 in reader.rows, "the next row")
    assert reader.repeats == 0


@cases("version", [15, 18], quick=[])
def test_a_subscriber_connects_through_haproxy(lab, version):
    p, a, b = hosts = lab.shard(version=version, writers=False)
    (router,) = route(lab, hosts, "haproxy")
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)", "CREATE PUBLICATION items FOR TABLE items")
    subscriber = Subscriber(lab, hosts)
    subscriber.sql(f"ALTER SUBSCRIPTION sub CONNECTION $${make_dsn(**login(router))}$$")
    protect(lab)
    insert(p, 1)
    until(lambda: subscriber.rows == {1}, "the first row")
    watcher = lab.watch()
    p.cut_from()
    watcher.says("Promoted")
    insert(winner := lab.new_primary(a, b), 2)
    until(lambda: subscriber.rows == {1, 2}, "the second row")
    assert winner.sql(f"SELECT FROM pg_stat_replication WHERE client_addr = '{router.address}'")


@cases("version", VERSIONS, quick=[])
def test_a_prepared_transaction_crosses_on_a_two_phase_slot(lab, version):
    p, a, b = hosts = lab.shard(version=version, writers=False)
    lab.vars["pgha_settings"] = {**lab.vars["pgha_settings"], "max_prepared_transactions": 5}
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)", "CREATE PUBLICATION items FOR TABLE items")
    subscriber = Subscriber(lab, hosts, "copy_data = false, two_phase = true")
    until(lambda: p.value("SELECT two_phase FROM pg_replication_slots WHERE slot_name = 'sub'"), "two_phase")
    protect(lab)
    p.sql("BEGIN", "INSERT INTO items VALUES (1)", "PREPARE TRANSACTION 'one'")
    until(lambda: subscriber.value("SELECT count(*) FROM pg_prepared_xacts"), "the prepared transaction")
    subscriber.stop()
    insert(p, 2)
    winner = lab.fail_over(p, diverge=False)
    winner.sql("COMMIT PREPARED 'one'")
    subscriber.start()
    until(lambda: subscriber.rows == {1, 2}, "both rows")
    assert winner.value("SELECT two_phase FROM pg_replication_slots WHERE slot_name = 'sub'")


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
@pytest.mark.parametrize("playbook", ["switchover", "failover"])
def test_a_slot_is_given_up_by_name(lab, playbook):
    p, a, b = lab.shard()
    p.sql("SELECT pg_create_logical_replication_slot('old', 'pgoutput')")
    lab.play("failover").ok()
    if playbook == "failover":
        p.kill()
    run = lab.play(playbook, pgha_candidate="db2", pgha_give_up_slots="old").ok()
    assert run.shard["slots"]["old"]["state"] == "lost" and "old" in a.slots - logical_slots(a)
    assert playbook == "failover" or not logical_slots(p)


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


@pytest.mark.soak
def test_a_forced_failover_stops_a_consumer_that_only_a_lost_acker_kept_up_with(lab):
    p, neighbour, acker = hosts = lab.shard(version=18, zones="aab", writers=False)
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)")
    reader = Reader(lab, hosts)
    reader.stop()
    protect(lab)
    reader.start()
    neighbour.cut_from(p)
    insert(p, 666)
    until(lambda: reader.rows, "the row")
    p.power_off()
    acker.power_off()
    lab.play("failover", pgha_accept_data_loss="orders", pgha_allow_degraded="orders").ok()
    lab.watch()
    until(lambda: [slot["state"] for slot in neighbour.record["slots"]] == ["ahead"], "it to be seen")


@pytest.mark.soak
@pytest.mark.parametrize(
    "task",
    [
        "Promote the chosen standby",
        "Hand over the logical slots that are safe",
        "Keep the copies of logical slots current",
    ],
)
def test_a_killed_failover_leaves_the_slots_to_the_next_run(lab, task):
    p, a, b = hosts = lab.shard()
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)")
    reader = Reader(lab, hosts)
    protect(lab)
    reader.stop()
    insert(p, 1)
    p.kill()
    lab.start("failover", pause_before=task).paused().kill()
    reader.start()
    lab.watch()
    until(lambda: reader.rows == {1}, "the row")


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
