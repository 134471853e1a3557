"""A consumer that is in order notices only a reconnect. One that is ahead is never silent."""

import contextlib
import re

import pytest

from lab.consumers import Consumers, Reader, SqlReader, insert, logical_slots, protect, states
from lab.marks import cases
from lab.network import until
from lab.programs import Debezium, Recvlogical

VERSIONS = [15, 16, 17, 18]
LISTENERS = "FROM pg_stat_activity WHERE application_name = 'pgha-listener'"
ITEMS = "CREATE TABLE items (id bigint PRIMARY KEY)"


def recorded(primary):
    return {slot["name"]: slot["state"] for slot in primary.record["slots"]}


def consumers_with_a_row(lab, hosts):
    consumers = Consumers(lab, hosts)
    protect(lab)
    insert(hosts[0], 1)
    consumers.get(1)
    return consumers


def commit_alone(primary, *standbys):
    primary.cut_from(*standbys)
    primary.sql("SET synchronous_commit = local", "INSERT INTO items VALUES (666)")


@cases("version", VERSIONS, quick=[15])
def test_debezium_goes_on_by_itself(lab, version):
    """No run follows the promotion, so the slot must have been there before it."""
    p, a, b = hosts = lab.shard(version=version, writers=False)
    p.sql(ITEMS)
    debezium = Debezium(lab, hosts)
    protect(lab)
    insert(p, 1)
    until(lambda: debezium.rows == {1}, "the first row")
    p.kill()
    lab.start(
        "failover", pgha_candidate="db2", pause_before="Hand over the logical slots that are safe"
    ).paused().kill()
    insert(a, 2)
    until(lambda: debezium.rows == {1, 2}, "the second row")
    assert states(lab.play("failover").ok()) == {"debezium": "served"}


@cases("version", VERSIONS, quick=[15])
def test_a_consumer_that_is_ahead_is_stopped_and_can_be_put_right(lab, version):
    p, a, b = hosts = lab.shard(version=version, writers=False)
    consumers = consumers_with_a_row(lab, hosts)
    commit_alone(p, a, b)
    consumers.get(1, 666)
    consumers.stop()
    p.power_off()
    winner = lab.primary_of(lab.play("failover").ok())
    insert(winner, 2)
    consumers.start()
    until(lambda: not logical_slots(winner) & {"reader", "sub"}, "both to be stopped, with no run")
    run = lab.play("status").failed()
    assert states(run) == {"reader": "ahead", "sub": "ahead"}
    assert re.search(r"slot sub is ahead, and is stopped: it has changes from 0/\w+ to 0/\w+", run.problems)
    fork, subscriber = re.search(r"back to (0/\w+),", run.problems)[1], consumers.subscriber
    subscriber.sql("ALTER SUBSCRIPTION sub DISABLE")
    until(lambda: not subscriber.sql("SELECT FROM pg_stat_subscription WHERE pid > 0"), "its worker to end")
    subscriber.sql(
        "DELETE FROM items WHERE id > 1",
        f"SELECT pg_replication_origin_advance((SELECT roname FROM pg_replication_origin), '{fork}')",
        "ALTER SUBSCRIPTION sub ENABLE",
    )
    lab.paste(run, "pgha_release_slots=sub").ok()
    until(lambda: subscriber.rows == {1, 2}, "the released subscriber")
    assert recorded(winner) == {"reader": "ahead"} and "reader" not in logical_slots(winner)
    # An operator may also accept what a consumer skips.
    lab.paste(run, "pgha_release_slots=reader").ok()
    winner.write_segments(1)
    insert(winner, 3)
    until(lambda: 3 in consumers.reader.rows, "the released reader")
    assert logical_slots(winner) == {"reader", "sub"}


@cases("version", [17, 18], quick=[])
def test_the_consumer_of_a_synchronised_slot_cannot_get_ahead(lab, version):
    p, a, b = hosts = lab.shard(version=version, writers=False)
    consumers = Consumers(lab, hosts)
    consumers.mark(lab, p)
    insert(p, 1)
    consumers.get(1)
    commit_alone(p, a, b)
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'WaitForStandbyConfirmation'"
    until(lambda: p.value(waiting) == 2, "the senders to wait for the standbys")
    p.power_off()
    run = lab.play("failover").ok()
    assert states(run) == {"reader": "served", "sub": "served"}
    insert(lab.primary_of(run), 2)
    consumers.get(1, 2)


@pytest.mark.soak
def test_it_is_stopped_all_the_same_if_someone_has_let_it_get_ahead(lab):
    p, a, b = hosts = lab.shard(version=17, writers=False)
    consumers = Consumers(lab, hosts)
    consumers.mark(lab, p)
    p.sql("ALTER SYSTEM RESET synchronized_standby_slots")
    p.reload()
    commit_alone(p, a, b)
    consumers.get(666)
    p.power_off()
    winner = lab.primary_of(lab.play("failover").ok())
    until(lambda: not logical_slots(winner) & {"reader", "sub"}, "both to be stopped")
    assert states(lab.play("status").failed()) == {"reader": "ahead", "sub": "ahead"}


def test_what_cannot_be_checked_is_served_and_unverified_until_the_old_primary_is_read(lab):
    p, a, b = hosts = lab.shard(writers=False)
    p.sql(ITEMS)
    job, blind, plus_one = SqlReader(lab, hosts), Reader(lab, hosts, "blind"), Reader(lab, hosts, "plus_one")
    blind.resumes, plus_one.offset = False, 1
    protect(lab)
    readers = (job, blind, plus_one)
    insert(p, 1)
    until(lambda: all(reader.rows == {1} for reader in readers), "the first row")
    p.stop("immediate")
    p.power_off()
    winner = lab.primary_of(lab.play("failover").ok())
    insert(winner, 2)
    until(lambda: all(reader.rows == {1, 2} for reader in readers), "the second row")
    run = lab.play("status").failed()
    assert states(run) == {"job": "unverified", "blind": "unverified", "plus_one": "served"}
    assert "Once the host of db1 answers" in run.problems
    p.power_on()
    assert lab.follow_advice(run) == ["rejoin"]
    assert logical_slots(winner) == {"job", "blind", "plus_one"}
    until(lambda: not winner.sql(f"SELECT {LISTENERS}"), "the listener to leave")


@cases("saved", [True, False], quick=[])
def test_the_old_primary_tells_of_a_job_that_read_past_the_fork(lab, saved):
    p, a, b = hosts = lab.shard(writers=False)
    p.sql(ITEMS)
    job = SqlReader(lab, hosts)
    protect(lab)
    state = p.data / "pg_replslot/job/state"
    unmoved = state.read_bytes()
    commit_alone(p, a, b)
    goal = p.value("SELECT pg_current_wal_flush_lsn()")
    until(lambda: p.sql(f"SELECT FROM pg_replication_slots WHERE confirmed_flush_lsn >= '{goal}'"), "the job")
    p.sql("CHECKPOINT")
    p.kill()
    if not saved:
        state.write_bytes(unmoved)  # PostgreSQL saves a slot only now and then.
    run = lab.play("failover").ok()
    assert job.rows == {666} and states(run) == {"job": "ahead" if saved else "unverified"}
    assert saved or "The deposed primary has changes past that" in run.problems
    assert states(lab.paste(run, "pgha_release_slots=job").ok()) == {"job": "served"}
    insert(lab.primary_of(run), 2)
    until(lambda: 2 in job.rows, "the next row")


@cases("moment", ["before it came", "once served"], quick=[])
def test_a_consumer_that_goes_back_to_the_deposed_primary_is_stopped(lab, moment):
    p, a, b = hosts = lab.shard(writers=False)
    consumers = consumers_with_a_row(lab, hosts)
    consumers.stop()
    p.cut_from()
    winner = lab.primary_of(lab.play("failover").ok())
    if moment == "once served":
        consumers.subscriber.start()
        insert(winner, 2)
        until(lambda: 2 in consumers.subscriber.rows, "it to be served")
        assert states(lab.play("failover").ok())["sub"] == "served"
        consumers.subscriber.stop()
        until(lambda: not winner.sql("SELECT FROM pg_replication_slots WHERE slot_name = 'sub' AND active"))

    # The old primary is first in the subscriber's list, and only the subscriber reaches it.
    p.heal()
    p.cut_from(a, b, lab.controller)
    p.sql("SET synchronous_commit = local", "SELECT pg_switch_wal()", "INSERT INTO items VALUES (666)")
    consumers.subscriber.start()
    until(lambda: 666 in consumers.subscriber.rows, "the row that the shard lacks")
    insert(winner, 3)
    p.power_off()
    lab.watch()
    until(lambda: recorded(winner).get("sub") == "ahead", "it to be seen")
    assert "slot sub is ahead, and is stopped" in lab.play("status").failed().problems
    assert "sub" not in logical_slots(winner) and "sub" in winner.slots


@pytest.mark.soak
def test_a_session_that_takes_the_listener_s_name_has_no_effect(lab):
    p, a, b = hosts = lab.shard(writers=False)
    consumers = consumers_with_a_row(lab, hosts)
    with contextlib.closing(a.connect(application_name="pgha-listener")) as namesake:
        p.stop("immediate")
        p.power_off()
        lab.play("failover", pgha_candidate="db2").ok()
        lab.watch()
        insert(a, 2)
        consumers.get(1, 2)
        until(lambda: all(slot["checked"] for slot in a.record["slots"]), "both to be found in order")
        namesake.cursor().execute("SELECT")


@pytest.mark.soak
def test_consumers_may_reconnect_and_are_unverified_if_they_did_while_nothing_listened(lab):
    p, a, b = hosts = lab.shard(writers=False)
    consumers = consumers_with_a_row(lab, hosts)
    p.stop("immediate")
    p.power_off()
    winner = lab.primary_of(lab.play("failover").ok())
    disconnect = "SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE slot_type = 'logical'"
    for number in range(2, 21):
        insert(winner, number)
        consumers.get(*range(1, number + 1))
        winner.sql(disconnect)
    assert logical_slots(winner) >= {"reader", "sub"}
    winner.sql(f"SELECT pg_terminate_backend(pid, 5000) {LISTENERS}", disconnect)
    insert(winner, 21)
    consumers.get(*range(1, 22))
    with contextlib.closing(winner.connect(application_name="pgha-listener")):
        assert states(lab.play("failover").ok()) == {"reader": "unverified", "sub": "unverified"}
        assert winner.sql(f"SELECT {LISTENERS} AND usename = 'pgha_admin'")
    p.power_on()
    assert states(lab.play("failover").ok()) == {"reader": "served", "sub": "served"}


@cases("version", VERSIONS, quick=[])
def test_real_consumers_cross_three_failovers_and_a_switchover_under_load(lab, version):
    hosts = lab.shard(version=version, writers=False)
    primary = hosts[0]
    consumers = Consumers(lab, hosts)
    primary.sql("CREATE RULE copy AS ON INSERT TO ledger DO ALSO INSERT INTO items VALUES (NEW.id)")
    everyone = [consumers.subscriber, consumers.reader, SqlReader(lab, hosts), Debezium(lab, hosts)]
    everyone.append(Recvlogical(lab, hosts, consumers.subscriber))
    protect(lab)
    lab.start_writers(hosts)
    lab.watch()

    def all_catch_up():
        lab.wait_for_commits(primary, 10)
        rows = {row[0] for row in primary.sql("SELECT id FROM items")}
        until(lambda: all(rows <= consumer.rows for consumer in everyone), "every consumer to have every row")

    for playbook in ("rejoin", "rebuild", "rejoin"):
        all_catch_up()
        primary.kill()
        primary = lab.new_primary(*(set(hosts) - {primary}))
        all_catch_up()
        lab.play(playbook).ok()
    primary = lab.primary_of(lab.play("switchover", "--limit", primary.name).ok())
    all_catch_up()
    lab.assert_serves(primary)
