"""Becoming whole again with nobody awake."""

import json

import pytest

from lab.marks import cases
from lab.network import until


def runs(host):
    return bool(host.processes("postgres: "))


def let_time_pass(host):
    """Until heal's wait is over."""
    path = host.path(f"{host.data_dir}.pgha/heal.json")
    attempts = json.loads(path.read_text())
    path.write_text(json.dumps({**attempts, "at": attempts["at"] - 3600}))


def heal_until_whole(lab):
    """A clone may outlast one run."""
    until(lambda: lab.play("heal").ok().verdict == "healthy", "heal to make it whole")


def test_it_starts_what_crashed_and_nothing_else(lab):
    p, a, b, c = lab.shard(4)
    idle = lab.play("heal").ok()
    assert idle.changed == 0 and "Examine the hosts" not in idle.output
    a.kill()
    b.stop()
    run = lab.play("heal").ok()
    assert "It was stopped cleanly" in run.shard["outcomes"]["db3"] and not runs(b)
    lab.assert_serves(p, a, c)
    a.kill()
    assert "heal backs off" in lab.play("heal").ok().shard["outcomes"]["db2"] and not runs(a)
    let_time_pass(a)
    lab.play("heal", pgha_heal=None).ok()
    assert not runs(a)


@cases("hold", ["pause", "stop"], quick=[])
def test_it_leaves_a_paused_or_stopped_shard_alone(lab, hold):
    p, a, _b = lab.shard()
    a.kill()
    lab.play(hold, pgha_pause_reason="work")
    assert lab.play("heal").changed == 0 and not runs(a) and runs(p) == (hold == "pause")


def test_teardown_takes_a_decision_which_can_be_made_in_advance(lab):
    p, a, b = lab.shard(pgha_heal="rejoin")
    winner = lab.fail_over(p)
    assert lab.play("heal", pgha_heal="start").ok().roles["db1"] == "teardown" and not runs(p)
    assert lab.play("heal", "--check").ok().roles["db1"] == "teardown" and not p.evidence
    heal_until_whole(lab)
    lab.assert_serves(winner, *{p, a, b} - {winner})
    assert lab.lost_xid in [
        each["xid"] for each in json.loads((p.evidence[0] / "report.json").read_text())["transactions"]
    ]


@pytest.mark.soak
def test_an_inventory_cannot_allow_more_than_is_recorded(lab):
    p, *_replicas = lab.shard()
    lab.fail_over(p)
    assert lab.play("heal", pgha_heal="rebuild").ok().roles["db1"] == "teardown" and not p.evidence


@pytest.mark.soak
def test_a_host_that_is_away_fails_nothing_and_is_taken_back_at_once(lab):
    p, a, b = lab.shard(pgha_heal="rejoin")
    lab.watch(pgha_watch_seconds=0)
    p.power_off()
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner)
    assert "cannot be reached" in lab.play("heal").ok().shard["outcomes"]["db1"]
    p.power_on()
    assert lab.play("heal").ok().verdict == "healthy"
    lab.assert_serves(winner, p)


@cases("trouble", ["wiped", "promoted", "left behind", "cannot be rewound"], quick=[])
def test_rebuild_is_allowed_to_clone(lab, trouble):
    p, a, b = hosts = lab.shard(pgha_heal="rebuild")
    patient, primary = a, p
    if trouble == "wiped":
        a.lose_disk()
    elif trouble == "promoted":
        a.promote_by_hand("nobody")
    elif trouble == "left behind":
        a.kill()
        until(lambda: not p.value("SELECT active FROM pg_replication_slots WHERE slot_name = 'pgha_db2'"), "its slot")
        p.sql("SELECT pg_drop_replication_slot('pgha_db2')")
    else:
        patient, primary = p, lab.fail_over(p)
    if trouble in ("left behind", "cannot be rewound"):
        primary.set(wal_keep_size=0)
        for _turn in range(2):
            primary.write_segments(3)
            lab.wait_for_commits(primary)
            primary.sql("CHECKPOINT")
    lab.play("heal", pgha_heal="rejoin")
    assert not any((each / "data").exists() for each in patient.evidence)
    if patient.path(f"{patient.data_dir}.pgha/heal.json").exists():
        let_time_pass(patient)
    heal_until_whole(lab)
    lab.assert_serves(primary, *set(hosts) - {primary})
    assert any((each / "data").exists() for each in patient.evidence) == (trouble != "wiped") and b.answers()


@pytest.mark.soak
def test_a_replica_that_is_only_cut_off_is_not_cloned(lab):
    p, a, _b = lab.shard(pgha_heal="rebuild")
    a.cut_from(p)
    until(lambda: not a.streams_from(p), "its stream to end")
    assert lab.play("heal").ok().roles["db2"] == "replica" and not a.evidence


@pytest.mark.soak
def test_a_disk_that_is_not_mounted_is_not_filled(lab):
    _p, a, _b = lab.shard(pgha_heal="rebuild")
    a.lose_disk()
    a.path("/etc/fstab").write_text(f"# data\nLABEL=data {a.data_dir} ext4 nofail 0 2\n")
    assert "is not mounted" in lab.play("heal").failed().problems and not any(a.data.iterdir())


@pytest.mark.soak
def test_evidence_never_fills_the_disk(lab):
    p, *_replicas = lab.shard(pgha_heal="rejoin")
    lab.fail_over(p)
    state_dir = f"{p.data_dir}.pgha"
    p.run("mv", state_dir, "/tmp/state")
    p.mount_disk(state_dir, 400)
    p.run("sh", "-c", f"cp -a /tmp/state/. {state_dir}; install -d -o postgres {state_dir}/evidence")
    p.run("fallocate", "-l", "200M", f"{state_dir}/evidence/old")
    run = lab.play("heal").failed()
    assert "so heal stops here" in run.problems and [each.name for each in p.evidence] == ["old"]
    lab.paste(run, "rejoin").ok()


@pytest.mark.soak
def test_only_so_many_clones_run_at_once(lab):
    shards = [lab.shard(name=name, writers=False, pgha_heal="rebuild") for name in ("orders", "users")]
    patients = [hosts[1] for hosts in shards]
    for host in patients:
        lab.hostvars[host.name]["pgha_bin_dir"] = host.stall_program("pg_basebackup")
        host.lose_disk()
    for _run in range(2):
        run = lab.play("heal", pgha_heal_clones=1).ok()
        assert [bool(host.processes("stalled-pg_basebackup")) for host in patients] == [True, False]
        assert "waits for others" in run.shards["users"]["outcomes"]["db5"]
    for host in patients:
        host.path("/run/go").touch()
    until(lambda: {each["verdict"] for each in lab.play("heal").ok().shards.values()} == {"healthy"}, "both clones")


@pytest.mark.soak
def test_a_crashed_primary_is_started_only_if_nothing_would_replace_it(lab):
    p, a, w = lab.shard(2, witness=True, pgha_min_acks=0)
    p.kill()
    assert lab.play("heal").failed().verdict == "dead" and not runs(p)
    p.start()
    a.kill()
    lab.play("failover").ok()
    p.kill()
    w.kill()
    assert lab.play("heal").ok().verdict == "healthy"
    lab.assert_serves(p, a)


@pytest.mark.soak
def test_it_brings_back_a_shard_and_its_guards_after_a_power_cut(lab):
    p, a, b = hosts = lab.shard(pgha_durability="async", pgha_guard_seconds=5)
    for host in hosts:
        host.power_off()
    for host in hosts:
        host.power_on()
    lab.play("heal").ok()
    until(lambda: lab.play("status").verdict == "healthy", "the guards to be heard")
    lab.wait_for_commits(p)
    assert a.streams_from(p) and b.streams_from(p)


@pytest.mark.soak
def test_a_directory_that_may_have_been_moved_is_not_cloned_into(lab):
    _p, a, _b = lab.shard(pgha_heal="rebuild")
    a.stop()
    lab.hostvars[a.name]["pgha_data_dir"] += "_old"
    assert "it may have been moved" in lab.play("heal").failed().problems
    lab.hostvars[a.name]["pgha_data_dir"] = a.data_dir
    a.run("mv", a.data_dir, f"{a.data_dir}.moving")
    run = lab.play("heal").failed()
    assert run.changed == 0 and not runs(a)
    assert lab.paste(run, "rebuild").ok().verdict == "healthy"
