"""A shard that subscribes to another server keeps every row."""

import contextlib
import os
import signal

import pytest

from lab.consumers import Outsider, insert
from lab.marks import cases
from lab.network import until

COMMIT = "SELECT subsynccommit FROM pg_subscription WHERE subname = 'feed'"


def subscribe(lab, hosts, options=""):
    publisher = Outsider(lab, hosts)
    publisher.sql("CREATE PUBLICATION items FOR TABLE items")
    source = f"host={publisher.address} user=postgres"
    hosts[0].sql(
        "CREATE TABLE items (id bigint PRIMARY KEY)",
        f"CREATE SUBSCRIPTION feed CONNECTION '{source}' PUBLICATION items WITH (copy_data = false {options})",
    )
    return publisher


def gets(host, *ids):
    until(lambda: host.sql(f"SELECT FROM items WHERE id = {ids[-1]}"), f"row {ids[-1]}")
    assert {row[0] for row in host.sql("SELECT id FROM items")} == set(ids)


@cases("version", [15, 16, 17, 18], quick=[15])
def test_a_primary_that_reaches_only_its_publisher_takes_no_row_away(lab, version):
    p, a, b = hosts = lab.shard(version=version, writers=False)
    publisher = subscribe(lab, hosts)
    publisher.set(wal_sender_timeout="5s")
    lab.play("failover").ok()
    insert(publisher, 1)
    gets(p, 1)
    p.cut_from(a, b, lab.controller)
    insert(publisher, *range(2, 12))
    goal = publisher.value("SELECT pg_current_wal_flush_lsn()")
    confirmed = f"SELECT FROM pg_replication_slots WHERE confirmed_flush_lsn >= '{goal}'"
    waits = "SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    until(lambda: publisher.sql(confirmed) or p.sql(waits), "the primary to apply")
    winner = lab.primary_of(lab.play("failover").ok())
    insert(publisher, 12)
    gets(winner, *range(1, 13))


@pytest.mark.soak
def test_a_primary_that_reboots_while_it_is_cut_off_confirms_nothing(lab):
    p, a, b = hosts = lab.add_hosts(systemd=True)
    lab.play("setup").ok()
    lab.open_to_tests(hosts)
    publisher = subscribe(lab, hosts)
    publisher.set(wal_sender_timeout="5s")
    assert "has no guard" in " ".join(lab.play("failover").ok().shard["notes"])
    assert lab.play("setup").ok().verdict == lab.play("status").ok().verdict == "healthy"
    insert(publisher, 1)
    gets(p, 1)
    for other in (a, b, lab.controller):
        other.cut_from(p)
    insert(publisher, 2)
    until(lambda: p.sql("SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'"), "the primary to apply")
    p.power_off()
    p.power_on()
    until(p.answers, "the old primary to boot")
    assert not p.writable
    winner = lab.primary_of(lab.play("failover").ok())
    insert(publisher, 3)
    gets(winner, 1, 2, 3)


@pytest.mark.soak
def test_the_primary_has_its_own_receiver_timeout_and_every_standby_ours(lab):
    p, a, b = hosts = lab.shard(writers=False)
    publisher = subscribe(lab, hosts)
    for host in hosts:
        with (host.data / "conf.d/own.conf").open("a") as config:
            config.write("wal_receiver_timeout = '7min'\n")
        host.reload()

    def check(primary):
        assert [host.show("wal_receiver_timeout") for host in hosts] == [
            "7min" if h is primary else "3s" for h in hosts
        ]

    lab.play("failover").ok()
    # To its subscriber, a publisher that decodes a large transaction is as silent as one that is suspended.
    worker = "SELECT pid FROM pg_stat_subscription WHERE last_msg_receipt_time < now() - interval '{} s'"
    before = until(lambda: p.sql(worker.format(0)), "the worker")
    (sender,) = publisher.processes("walsender")
    os.kill(sender, signal.SIGSTOP)
    until(lambda: p.sql(worker.format(5)) or p.sql(worker.format(0)) != before, "five seconds of silence")
    os.kill(sender, signal.SIGCONT)
    assert p.sql(worker.format(0)) == before
    check(p)
    lab.play("switchover", pgha_candidate="db2").ok()
    check(a)
    winner = lab.fail_over(a)
    assert lab.play("rejoin").ok().verdict == "healthy"
    check(winner)
    insert(publisher, 1)
    gets(winner, 1)


@pytest.mark.soak
def test_a_subscription_that_is_locked_is_named(lab):
    p, a, b = hosts = lab.shard(writers=False, pgha_guard=False)
    subscribe(lab, hosts)
    with contextlib.closing(p.connect()) as session:
        session.cursor().execute("BEGIN; COMMENT ON SUBSCRIPTION feed IS 'mine'")
        assert "feed: a transaction in postgres has it locked" in lab.play("failover").ok().output
    assert lab.play("failover").ok().verdict == "healthy" and p.value(COMMIT) == "on"


@pytest.mark.soak
def test_a_watch_secures_a_new_subscription_and_a_waiver_or_unmanage_undoes_that(lab):
    p, a, b = hosts = lab.shard(writers=False, pgha_guard=False)
    watcher = lab.watch()
    subscribe(lab, hosts, ", synchronous_commit = local")
    watcher.says("Made the subscriptions feed wait").kill()
    assert p.value(COMMIT) == "on"
    assert lab.play("setup", pgha_waive="subscription:feed").ok().verdict == "healthy" and p.value(COMMIT) == "local"
    assert lab.play("failover", pgha_waive="subscription:feed").ok().changed == 0
    run = lab.play("status").failed()
    assert "subscription:feed" in run.problems and lab.follow_advice(run) == ["failover"]
    lab.play("switchover", pgha_candidate="db2").ok()
    lab.play("unmanage").ok()
    assert a.value(COMMIT) == "local" and {host.show("wal_receiver_timeout") for host in hosts} == {"1min"}
