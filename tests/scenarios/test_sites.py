"""A second site, with a real delay between the two."""

import re

import pytest

from lab.clients import leads_to, route
from lab.consumers import Consumers, Reader, insert, states
from lab.marks import cases
from lab.network import until


def cut_between(near, far):
    for host in near:
        host.cut_from(*far)


def streams_to(primary, far):
    addresses = {address for (address,) in primary.sql("SELECT host(client_addr) FROM pg_stat_replication")}
    return [host for host in far if host.address in addresses]


def assert_follow(lab, primary, far):
    """By one stream."""
    until(lambda: len(streams_to(primary, far)) == 1, "one stream between the sites")
    (relay,) = streams_to(primary, far)
    for host in far:
        until(lambda host=host: host.streams_from(primary if host is relay else relay), f"{host.name} to stream")
        host.catch_up_with(primary)


@cases("version", [15, 18], quick=[15])
def test_a_switchover_swaps_the_sites(lab, version):
    p, a, m, n = lab.shard(4, version, far=2)
    assert_follow(lab, p, [m, n])
    status = lab.play("status", pgha_metrics_file=str(lab.root / "metrics")).ok()
    assert status.roles == {"db1": "primary", "db2": "replica", "db3": "remote", "db4": "remote"}
    assert list(status.shard["site_lag_seconds"]) == ["dr"] and re.search(r"Site dr is [\d.]+ s behind", status.output)
    assert 'pgha_site_lag_seconds{shard="orders",site="dr"}' in (lab.root / "metrics").read_text()
    assert p.show("synchronous_standby_names") == 'ANY 1 ("pgha_db2")'
    assert "takes over only as pgha_candidate" in lab.play("switchover", "--limit", "db1,db2").failed().output
    moved = lab.play("switchover", pgha_candidate="db4").ok()
    assert moved.verdict == "switched_over" and not moved.problems
    assert moved.roles == {"db1": "remote", "db2": "remote", "db3": "replica", "db4": "primary"}
    assert n.show("synchronous_standby_names") == 'ANY 1 ("pgha_db3")'
    lab.assert_serves(n, m)
    assert_follow(lab, n, [p, a])


@cases("version", [15, 18], quick=[15])
def test_a_lost_site_is_given_up_by_consent_and_comes_back_by_rewind(lab, version):
    p, a, m, n = lab.shard(4, version, far=2)
    cut_between([p, a], [m, n])
    p.sql("CREATE TABLE only_in_main ()")
    p.power_off()
    a.power_off()
    refused = lab.play("failover").failed()
    assert refused.verdict == "refused" and not m.writable and not m.frozen
    assert re.search(r"give up all that site main committed after .* s ago", refused.shard["reason"])
    moved = lab.paste(refused, "pgha_accept_data_loss").ok()
    assert moved.verdict == "failed_over" and "That gave up all that site main committed" in moved.shard["reason"]
    new = lab.primary_of(moved)
    lab.wait_for_commits(new)
    assert new.value("SELECT sync_state FROM pg_stat_replication") == "quorum"
    for host in (a, p):
        host.power_on()
        host.start()
    assert p.writable and lab.play("failover").ok().shard["primary"] == new.name
    assert p.fenced and a.frozen
    back = lab.play("rejoin").ok()
    assert back.verdict == "healthy" and p.evidence and "Cloned" not in back.output
    assert_follow(lab, new, [p, a])
    assert not p.sql("SELECT FROM pg_class WHERE relname = 'only_in_main'")


@pytest.mark.soak
def test_a_site_that_is_silent_holds_up_neither_commits_nor_a_failover(lab):
    p, a, b, m, n = lab.shard(5, far=2)
    watcher = lab.watch()
    for host in (m, n):
        host.cut_from()
    lab.assert_serves(p, a, b)
    assert lab.play("status").failed().shard["can_fail_over"]
    p.kill()
    new = lab.new_primary(a, b)
    lab.assert_serves(new)
    assert "nothing acknowledged was lost" in new.record["history"][-1]["why"]
    for host in (m, n):
        host.heal()
    assert_follow(lab, new, [m, n])
    (relay,) = streams_to(new, [m, n])
    relay.power_off()
    assert_follow(lab, new, [host for host in (m, n) if host is not relay])
    assert watcher.running


@pytest.mark.soak
def test_a_site_that_only_the_controller_has_lost_is_not_given_up(lab):
    p, a, m, n = lab.shard(4, far=2)
    lab.controller.cut_from(p, a)
    run = lab.play("failover", pgha_candidate="db3", pgha_accept_data_loss="orders")
    assert run.verdict == "unseen" and not m.writable
    lab.assert_serves(p, a)


@pytest.mark.soak
def test_a_site_that_was_only_cut_off_steps_down_at_first_contact(lab):
    p, a, m, n = hosts = lab.shard(4, far=2)
    (router,) = route(lab, hosts, "haproxy")
    for host in (p, a):
        host.cut_from(m, n, lab.controller, router)
    lab.play("failover", pgha_candidate="db3", pgha_accept_data_loss="orders").ok()
    until(lambda: leads_to(router, m), "the router to follow")
    lab.wait_for_commits(p)
    for host in (p, a):
        host.heal()
    until(lambda: not p.answers(), "its guard to stop it")
    assert lab.follow_advice(lab.play("failover").ok())
    assert_follow(lab, m, [p, a])


@pytest.mark.soak
def test_the_guard_asks_the_other_site_before_it_lets_a_primary_start(lab):
    p, a, _m, _n = lab.shard(4, far=2)
    for host in (p, a):
        host.power_off()
    lab.play("failover", pgha_candidate="db3", pgha_accept_data_loss="orders").ok()
    for host in (a, p):
        host.power_on()
    a.start()  # It confirms the old primary at once, and the other site's answer takes longer.
    p.run("/usr/bin/python3", f"{p.data_dir}.pgha/guard/program.pyz", "gate")
    assert (p.data / "standby.signal").exists()


@pytest.mark.soak
def test_a_new_run_does_not_fail_over_within_a_site_that_was_given_up(lab):
    p, a, b, m, _n = lab.shard(5, far=2, pgha_guard=False)
    for host in (p, a, b):
        host.power_off()
    lab.play("failover", pgha_candidate="db4", pgha_accept_data_loss="orders").ok()
    for host in (p, a, b):
        host.power_on()
    for host in (a, b):
        host.start()
    assert lab.play("failover", pgha_grace_seconds=0).ok().shard["primary"] == m.name
    assert a.frozen and b.frozen and not (a.writable or b.writable)


@pytest.mark.soak
def test_a_member_that_followed_a_later_primary_of_the_old_site_keeps_its_data(lab):
    p, a, b, m, n = lab.shard(5, far=2)
    cut_between([a, b, p], [m, n])
    p.kill()
    assert lab.play("failover", pgha_candidate="db2").shard["primary"] == "db2"
    lab.wait_for_commits(a)
    lab.controller.cut_from(p, a, b)
    lab.play("failover", pgha_candidate="db4", pgha_accept_data_loss="orders").ok()
    for host in (lab.controller, p, a, b):
        host.heal()
    lab.play("failover")
    refused = lab.play("rejoin", "--limit", "db3").failed()
    assert "db3: It cannot be rewound: its timeline, 2," in refused.problems and not b.evidence
    assert "Its old data is in" in lab.paste(refused, "rebuild --limit db3").output


@pytest.mark.soak
def test_a_dead_primary_can_be_replaced_from_afar_with_no_loss(lab):
    p, a, m, n = lab.shard(4, far=2)
    p.power_off()
    run = lab.play("failover", pgha_candidate="db3").ok()
    assert "nothing acknowledged was lost" in run.shard["reason"]
    lab.assert_serves(m, n, a)


@pytest.mark.soak
def test_sites_are_added_to_a_live_shard_and_a_lone_member_needs_consent(lab):
    p, a, m = lab.shard(3)
    lab.hostvars["db3"]["pgha_site"] = "dr"
    assert "pgha_site is set on some members, and not on db1, db2" in lab.play("setup").failed().output
    lab.vars["pgha_site"] = "main"
    assert lab.play("setup").ok().roles["db3"] == "remote"
    assert "this inventory has no pgha_site" in lab.play("setup", pgha_site="").failed().output
    m.sql("SELECT pg_wal_replay_pause()")
    until(lambda: lab.play("status").shard["site_lag_seconds"]["dr"] > 2, "the lag to show")
    m.sql("SELECT pg_wal_replay_resume()")
    refused = lab.play("switchover", pgha_candidate="db3").failed()
    assert lab.paste(refused, "pgha_allow_degraded").ok().shard["primary"] == "db3"
    lab.assert_serves(m)
    assert lab.play("switchover", pgha_candidate="db1").ok().shard["problems"] == []
    lab.assert_serves(p, a, m)


@cases("version", [15, 16, 18], quick=[])
def test_logical_slots_cross_to_the_other_site_and_back(lab, version):
    p, a, m, n = hosts = lab.shard(4, version, far=2)
    lab.vars["pgha_allow_stall"] = "orders"
    consumers = Consumers(lab, hosts)
    consumers.mark(lab, p)
    insert(p, 1)
    consumers.get(1)
    consumers.stop()
    insert(p, 2)
    lab.play("switchover", pgha_candidate="db4").ok()
    insert(n, 3)
    consumers.start()
    consumers.get(1, 2, 3)
    lab.watch()
    until(lambda: lab.play("status").succeeded, "the copies")
    consumers.stop()
    insert(n, 4)
    for host in (p, a):
        host.catch_up_with(n)
    m.power_off()
    n.power_off()
    lab.play("failover", pgha_candidate="db1", pgha_accept_data_loss="orders").ok()
    insert(p, 5)
    consumers.start()
    consumers.get(1, 2, 3, 4, 5)


@pytest.mark.soak
def test_a_slot_that_did_not_cross_is_reported_lost(lab):
    p, a, m, n = hosts = lab.shard(4, far=2)
    p.sql("CREATE TABLE items (id bigint PRIMARY KEY)")
    Reader(lab, hosts).stop()
    lab.play("failover").ok()
    p.power_off()
    a.power_off()
    run = lab.play("failover", pgha_candidate="db3", pgha_accept_data_loss="orders").failed()
    assert run.verdict == "failed_over" and states(run) == {"reader": "lost"}
    lab.wait_for_commits(m)
