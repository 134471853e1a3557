"""The copies of logical slots serve after any change of primary, or their loss is loud."""

import re

import pytest
from psycopg2.extensions import make_dsn

from lab.clients import login, route
from lab.consumers import Consumers, Reader, Subscriber, insert, logical_slots, protect
from lab.marks import cases
from lab.network import until

VERSIONS = [15, 16, 17, 18]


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
