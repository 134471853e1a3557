"""Two members and a witness, and a primary that goes on alone."""

import pytest

from lab.clients import leads_to, route
from lab.database import DATA_DIR
from lab.marks import cases
from lab.network import until


def pair(lab, **options):
    return lab.shard(2, witness=True, pgha_min_acks=0, **options)


def voters(host):
    record = host.record
    return record["rules"][-1]["members"] if record["phase"] == "settled" else None


@cases("version", [15, 18], quick=[15])
def test_a_pair_survives_the_loss_of_either(lab, version):
    p, a, w = pair(lab, version=version)
    status = lab.play("status", "-v").ok()
    assert status.roles == {"db1": "primary", "db2": "replica", "db3": "witness"}
    assert "Writes survive the loss of: the primary; any one replica." in status.output
    assert w.address not in status.output.partition("Clients find")[2].splitlines()[0]
    watcher = lab.watch()
    p.cut_from(a)
    watcher.says("db1 is the primary, and commits alone")
    lab.assert_serves(p)
    assert "db1 commits alone" in lab.play("status").failed().problems
    p.heal()
    until(lambda: voters(p) == ["db2", "db3"], "acknowledgements to come back")
    assert p.show("synchronous_standby_names") == 'ANY 1 ("pgha_db2")'
    p.power_off()
    lab.assert_serves(lab.new_primary(a))
    p.power_on()
    lab.play("rejoin").ok()
    assert lab.play("status").ok().verdict == "healthy"
    lab.assert_serves(a, p)


@cases("playbook", ["watch", "failover"], quick=[])
@cases("fault", ["kill", "power_off", "hang"], quick=[])
def test_writes_go_on_without_the_replica(lab, fault, playbook):
    p, a, _w = pair(lab)
    run = lab.watch() if playbook == "watch" else lab.start("failover", pause_before="Read the inventory").paused()
    getattr(a, fault)()
    (run if playbook == "watch" else run.resume()).says("and commits alone")
    lab.assert_serves(p)


def test_a_replica_that_missed_commits_never_takes_over_unasked(lab):
    p, a, _w = pair(lab)
    a.kill()
    lab.play("failover").ok()
    lab.wait_for_commits(p)
    p.kill()
    a.start()
    refused = lab.play("failover", pgha_candidate=a.name).failed()
    assert not a.writable
    assert refused.verdict == "refused" and "it was committing alone" in refused.shard["reason"]
    assert "pgha_declare_primary=db2" in refused.suggestions[-1]
    assert lab.follow_advice(refused)[0] == "start"
    lab.assert_serves(p, a)


@pytest.mark.soak
def test_a_primary_on_the_wrong_side_of_a_split_never_goes_on_alone(lab):
    p, a, w = pair(lab)
    lab.controller.cut_from(a, w)
    p.cut_from(a, w)
    until(lambda: not p.sql("SELECT FROM pg_stat_replication"), "the stream to end")
    assert lab.play("failover").failed().verdict == "no_ackers"
    assert p.show("synchronous_standby_names")


@pytest.mark.soak
def test_losing_the_witness_costs_nothing(lab):
    p, a, w = pair(lab)
    w.power_off()
    assert "db3 cannot be reached" in lab.play("failover").ok().problems and voters(p) == ["db2"]
    lab.assert_serves(p, a)
    p.kill()
    lab.assert_serves(lab.primary_of(lab.play("failover").ok()))
    w.power_on()
    lab.play("rejoin").ok()
    assert lab.play("status").ok().verdict == "healthy" and voters(a) == ["db1", "db3"]


@pytest.mark.soak
def test_a_witness_that_only_the_controller_cannot_reach_keeps_its_vote(lab):
    p, _a, w = pair(lab)
    lab.controller.cut_from(w)
    assert lab.play("failover").ok().changed == 0 and voters(p) == ["db2", "db3"]


@pytest.mark.soak
def test_a_witness_that_lost_its_disk_has_no_vote_until_it_is_admitted(lab):
    p, a, w = pair(lab)
    w.lose_disk()
    a.kill()
    lab.play("setup")
    assert lab.play("failover").failed().verdict == "no_ackers" and p.show("synchronous_standby_names")
    assert lab.follow_advice(lab.play("status"))
    lab.assert_serves(p, a)
    assert voters(p) == ["db2", "db3"]


def test_a_witness_is_added_rebuilt_and_retired(lab):
    p, a = lab.shard(2)
    lab.vars.update(pgha_min_acks="0", pgha_settings={**lab.vars["pgha_settings"], "work_mem": "9MB"})
    w = lab.add_witness()
    assert lab.play("setup").ok().verdict == "healthy" and voters(p) == ["db2", "db3"]
    assert "9MB" not in (w.data / "postgresql.auto.conf").read_text()
    w.lose_disk()
    assert lab.play("rebuild").ok().verdict == "healthy" and voters(p) == ["db2", "db3"]
    lab.play("retire", pgha_retire_members=w.name).ok()
    assert p.record["roster"] == ["db1", "db2"] and not w.processes("postgres: ")
    lab.assert_serves(p, a)


@pytest.mark.soak
def test_the_other_playbooks_know_a_witness(lab):
    p, a, w = pair(lab)
    assert lab.play("setup").ok().changed == 0
    lab.play("rehearse").ok()
    assert "it is a witness" in lab.play("switchover", pgha_candidate=w.name).failed().output
    assert "it is a witness" in lab.play("failover", pgha_declare_primary=w.name).failed().output
    lab.play("rebuild", pgha_rebuild_members=w.name).ok()
    lab.play("restart").ok()
    lab.assert_serves(a, p)
    lab.play("stop").ok()
    assert not w.processes("postgres: ")
    assert lab.play("start").ok().verdict == "healthy"
    lab.vars.update(pgha_admin_password="another", pgha_replication_password="one more")
    assert lab.play("setup").ok().verdict == "healthy"
    lab.play("unmanage").ok()
    assert lab.play("setup", pgha_durability="sync").ok().verdict == "healthy" and voters(a) == ["db1", "db3"]
    lab.assert_serves(a, p)


@pytest.mark.soak
def test_a_member_is_never_taken_for_the_other_kind(lab):
    p, a, w = pair(lab)
    lab.hostvars[a.name]["pgha_witness"] = "yes"
    lab.hostvars[w.name]["pgha_witness"] = "no"
    run = lab.play("setup").failed()
    assert run.changed == 0 and "db2 has another pgha_witness than is recorded" in run.shard["reason"]
    lab.play("rebuild", pgha_rebuild_members=w.name)
    assert (w.data / "pgha.witness").exists()
    lab.assert_serves(p, a)


@cases("systemd", [False, True], quick=[])
def test_one_host_carries_the_witnesses_of_many_shards(lab, systemd):
    shards = {name: lab.shard(2, name=name, writers=False, pgha_min_acks=0) for name in ("orders", "users")}
    host = lab.add_machine("small", systemd)
    for port, shard in enumerate(shards, 6001):
        own = {"pgha_shard": shard, "pgha_witness": True, "pgha_port": port, "pgha_min_acks": 0}
        own.update(pgha_bin_dir=str(host.bin), **({} if systemd else {"pgha_data_dir": f"{DATA_DIR}{port}"}))
        lab.hostvars[f"{shard}-witness"] = {"ansible_host": host.address, **own}
    lab.play("setup").ok()
    if systemd:
        host.power_off()
        host.power_on()
        until(lambda: host.run("ss", "-Hltn", "( sport = 6001 or sport = 6002 )").count("0.0.0.0:600") == 2, "the boot")
        lab.play("rebuild", pgha_rebuild_members="users-witness").ok()
    lab.play("status").ok()
    shards["orders"][0].kill()
    shards["users"][1].kill()
    assert [shard["primary"] for shard in lab.play("failover").ok().shards.values()] == ["db2", "db3"]
    for primary in (shards["orders"][1], shards["users"][0]):
        primary.sql("INSERT INTO ledger VALUES (1)")


@cases("lost", ["east", "west"], quick=[])
def test_two_zones_and_a_witness_survive_the_loss_of_either_zone(lab, lost):
    *copies, _w = lab.shard(4, zones=["east", "east", "west", "west"], witness=True)
    assert "Writes survive the loss of: the primary; zone east; zone west." in lab.play("status", "-v").ok().output
    dead, left = (copies[:2], copies[2:]) if lost == "east" else (copies[2:], copies[:2])
    lab.watch()
    for host in dead:
        host.power_off()
    winner = lab.new_primary(*left)
    lab.assert_serves(winner, *set(left) - {winner})


@pytest.mark.soak
def test_min_acks_serves_a_larger_shard(lab):
    p, a, b = lab.shard(pgha_acks=2, pgha_min_acks=1)
    watcher = lab.watch()
    b.kill()
    watcher.says("acknowledged by db2.")
    lab.assert_serves(p, a)
    a.kill()
    assert lab.play("failover").failed().verdict == "no_ackers"
    for host in (a, b):
        host.start()
    until(lambda: p.show("synchronous_standby_names").startswith("ANY 2"), "both to acknowledge again")


@pytest.mark.soak
def test_a_pair_with_no_witness_goes_on_after_the_loss_of_its_primary(lab):
    p, a = lab.shard(2, pgha_min_acks=0)
    p.kill()
    lab.assert_serves(lab.primary_of(lab.play("failover").ok()))
    assert lab.play("rejoin").ok().verdict == "healthy"
    lab.assert_serves(a, p)


@pytest.mark.soak
def test_an_inventory_cannot_lower_the_recorded_acknowledgements(lab):
    p, a, _w = lab.shard(2, witness=True)
    a.kill()
    run = lab.play("failover", pgha_min_acks=0).failed()
    assert run.verdict == "no_ackers" and "pgha_min_acks is 0 in this inventory" in run.output
    lab.paste(run, "pgha_allow_degraded").ok()
    lab.assert_serves(p)


@pytest.mark.soak
def test_an_asynchronous_pair_with_a_witness_fails_over_by_itself(lab):
    p, a, w = lab.shard(2, witness=True, pgha_durability="async", pgha_guard_seconds=5)
    lab.play("status").ok()
    watcher = lab.watch()
    for away in (a, w):
        away.kill()
        watcher.says("db2 does not stream" if away is a else "Stop counting on db3")
        lab.wait_for_commits(p, 100)
        away.start()
        until(lambda: voters(p) == ["db2", "db3"] and a.streams_from(p), "the shard to be whole")
    assert [event["kind"] for event in p.record["history"]] == ["adoption"]
    p.cut_from()
    lab.wait_for_commits(lab.new_primary(a))
    assert max(commit.acknowledged for commit in lab.ledger.sent_to(p.name)) < lab.ledger.sent_to(a.name)[0].sent


@pytest.mark.soak
def test_a_router_follows_a_pair(lab):
    p, a, w = hosts = pair(lab)
    (router,) = route(lab, hosts, "haproxy")
    lab.watch()
    p.power_off()
    until(lambda: leads_to(router, a), "the router to follow")
    assert not w.sql("SELECT FROM pg_stat_activity WHERE usename = 'app'")


@cases("truth", ["db1", "db2"], quick=[])
def test_a_promotion_by_hand_beside_a_primary_that_was_alone_names_both_losses(lab, truth):
    p, a, _w = pair(lab)
    p.cut_from(a)
    lab.watch().says("and commits alone").kill()
    lab.wait_for_commits(p)
    p.kill()
    p.heal()
    a.promote_by_hand()
    refused = lab.play("failover").failed()
    assert "Each may have acknowledged commits that the other lacks" in refused.shard["reason"]
    if truth == p.name:
        lab.follow_advice(lab.paste(refused, "pgha_declare_primary=db1"))
        assert (a.evidence[0] / "data").exists()
        assert not {commit.id for commit in lab.ledger.sent_to(p.name)[:-5]} - {id for (id,) in p.sql("TABLE ledger")}
    else:
        run = lab.paste(refused, "pgha_declare_primary=db2").ok()
        assert "the commits that db1 acknowledged alone" in run.output and "rebuild --limit db1" in run.problems


@pytest.mark.soak
def test_the_advice_cures_a_primary_that_was_reset_while_alone(lab):
    p, a, _w = pair(lab)
    a.kill()
    lab.play("failover").ok()
    p.sql("ALTER SYSTEM RESET ALL")
    p.reload()
    lab.follow_advice(lab.play("status"))
    lab.assert_serves(p, a)


@pytest.mark.soak
def test_a_witness_on_a_member_s_host_is_refused(lab):
    p, _a = lab.shard(2)
    lab.hostvars["beside"] = {
        **lab.hostvars[p.name],
        "pgha_witness": True,
        "pgha_port": 6001,
        "pgha_data_dir": "/tmp/w",
    }
    run = lab.play("setup").failed()
    assert run.changed == 0 and "The witness beside is on the host of db1" in run.shard["reason"]
