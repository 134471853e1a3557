"""A consumer that has read from a member that was promoted by hand is never reported as in order."""

import pytest

from lab.consumers import Consumers, insert, protect, states
from lab.marks import cases
from lab.network import until


def shard_with_consumers(lab, version, **variables):
    hosts = lab.shard(version=version, writers=False, **variables)
    consumers = Consumers(lab, hosts)
    consumers.mark(lab, hosts[0]) if version >= 17 else protect(lab)
    insert(hosts[0], 1)
    consumers.get(1)
    for replica in hosts[1:]:
        replica.catch_up_with(hosts[0])
    return hosts, consumers


def feed_from_a_second_primary(hosts, consumers):
    """The primary is down meanwhile, so that the consumers look for another."""
    p, a, _b = hosts
    p.kill()
    a.promote_by_hand()
    a.set(synchronized_standby_slots="") if a.version >= 17 else None
    insert(a, 666)
    until(lambda: 666 in consumers.subscriber.rows and 666 in consumers.reader.rows, "the second primary's row")


def assert_doubted(lab):
    run = lab.play("status").failed()
    assert states(run).keys() == {"reader", "sub"} and set(states(run).values()) <= {"unverified", "ahead"}
    return run


@cases(
    "case",
    [("failover", 15), ("failover", 17), ("rejoin", 15), ("rebuild", 18), ("heal", 15), ("retire", 15)],
    quick=[("rejoin", 15)],
)
def test_the_old_primary_goes_on(lab, case):
    playbook, version = case
    hosts, consumers = shard_with_consumers(lab, version, pgha_heal="rebuild")
    p, a, _b = hosts
    feed_from_a_second_primary(hosts, consumers)
    if playbook != "failover":
        a.kill()
    p.start()
    insert(p, 2)
    lab.play(playbook, **({"pgha_retire_members": a.name} if playbook == "retire" else {}))
    assert_doubted(lab)


@cases("playbook", ["start", "failover"], quick=[])
def test_its_commits_are_given_up(lab, playbook):
    """The deposed primary has nothing past the fork, which would otherwise settle the slots."""
    hosts, consumers = shard_with_consumers(lab, 15)
    p, a, b = hosts
    feed_from_a_second_primary(hosts, consumers)
    consumers.stop()
    lab.play(playbook, pgha_declare_primary=(p if playbook == "start" else b).name)
    lab.play("failover")
    lab.play("rebuild")
    assert_doubted(lab)


@cases("choice", ["db1", "db3"], quick=[])
def test_its_host_is_lost_after_a_run_has_seen_it(lab, choice):
    hosts, consumers = shard_with_consumers(lab, 15)
    feed_from_a_second_primary(hosts, consumers)
    consumers.stop()
    lab.play("failover").failed()
    hosts[1].power_off()
    lab.paste(lab.play("status").failed(), f"pgha_declare_primary={choice}")
    lab.play("failover")
    assert_doubted(lab)


@pytest.mark.soak
def test_consumers_that_followed_it_are_served_once_it_is_declared(lab):
    hosts, consumers = shard_with_consumers(lab, 15)
    hosts[0].sql("CHECKPOINT")
    hosts[1].catch_up_with(hosts[0])
    feed_from_a_second_primary(hosts, consumers)
    lab.paste(lab.play("failover").failed(), "pgha_declare_primary=db2")
    assert set(states(lab.play("rejoin").ok()).values()) == {"served"}
    insert(hosts[1], 2)
    consumers.get(1, 666, 2)


@pytest.mark.soak
def test_a_member_in_teardown_that_is_promoted_again_casts_doubt_again(lab):
    (p, a, _b), consumers = shard_with_consumers(lab, 15)
    consumers.stop()
    a.promote_by_hand()
    lab.play("failover")
    lab.paste(assert_doubted(lab), "pgha_release_slots")
    a.start()
    a.promote_by_hand()
    lab.play("failover")
    assert a.fenced and p.writable
    assert_doubted(lab)


@pytest.mark.soak
def test_consumers_that_stayed_with_the_primary_are_served_with_no_operator(lab):
    (p, a, _b), consumers = shard_with_consumers(lab, 15)
    consumers.stop()  # A first connection names no position.
    consumers.start()
    a.promote_by_hand()
    lab.play("failover")
    assert states(lab.play("rebuild").ok()) == {"reader": "served", "sub": "served"}
    insert(p, 2)
    consumers.get(1, 2)
    lab.play("failover").ok()
    assert not p.record["slots"]


@pytest.mark.soak
def test_a_release_lasts_through_the_rebuild(lab):
    (p, a, _b), consumers = shard_with_consumers(lab, 15)
    a.promote_by_hand()
    insert(p, 2)
    consumers.get(1, 2)
    consumers.stop()
    lab.play("failover")
    lab.paste(assert_doubted(lab), "pgha_release_slots")
    assert set(states(lab.play("rebuild").ok()).values()) == {"served"}


@cases("state", ["running", "stopped"], quick=[])
def test_they_have_read_past_the_fork_from_the_old_primary(lab, state):
    """The declared member's own branch goes further than they have."""
    (p, a, b), consumers = shard_with_consumers(lab, 15)
    b.kill()
    a.cut_from(p, consumers.subscriber)
    a.promote_by_hand()
    a.write_segments(1)
    if state == "stopped":
        a.stop()
    p.sql("SET synchronous_commit = local", "INSERT INTO items VALUES (666)")
    until(lambda: 666 in consumers.subscriber.rows, "the row that only the old primary has")
    consumers.reader.stop()
    a.heal()
    lab.play("start")
    lab.play("failover", pgha_declare_primary=a.name)
    lab.play("rebuild")
    stopped_or_served = "SELECT FROM pg_replication_slots WHERE slot_name = 'sub' AND (active OR plugin IS NULL)"
    until(lambda: lab.play("failover") and a.sql(stopped_or_served), "the subscriber to come over")
    assert states(lab.play("failover"))["sub"] in ("unverified", "ahead")
