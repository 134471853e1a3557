"""Nothing stands in front of a failover. What would have is made to last for ever, so no test needs a clock."""

import socket

import pytest

from lab.marks import cases
from lab.network import CLIENT, until

FOR_EVER = "sleep 100000"
SLEEPER = FOR_EVER.replace(" ", "\0")


@cases("command", [f"{FOR_EVER}; exit 1", FOR_EVER, f"trap '' TERM; {FOR_EVER} | cat >%p"], quick=[FOR_EVER])
def test_a_restore_command_that_hangs_is_ended(lab, command):
    p, a, b = lab.shard()
    for host in (a, b):
        host.set(restore_command=command)
    started = a.value("SELECT pg_postmaster_start_time()")
    p.kill()
    until(lambda: a.processes(FOR_EVER) and b.processes(FOR_EVER), "the commands to hang")
    lab.play("failover", pgha_candidate="db2", pgha_timeout_seconds=30).ok()
    lab.assert_serves(a, b)
    assert (a.show("restore_command"), a.show("restart_after_crash")) == (command, "off")
    assert a.value("SELECT pg_postmaster_start_time()") == started


def hang_a_hook(lab):
    """Two watches, and a failover whose hook never ends. The next one's does."""
    log, hook = lab.root / "hooks", lab.root / "hook"
    hook.write_text(f"#!/bin/sh\ncat >>{log}\n[ $(wc -l <{log}) -gt 1 ] || exec {FOR_EVER}\n")
    hook.chmod(0o755)
    lab.vars.update(pgha_after_promote_hook=str(hook), pgha_hook_seconds=100000)
    p, *replicas = lab.shard(4, pgha_cooldown_seconds=0)
    watchers = [lab.watch(), lab.watch()]
    p.kill()
    until(lambda: lab.controller.processes(SLEEPER), "the hook to hang")
    return p, replicas, watchers, log


@pytest.mark.soak
def test_a_hook_that_hangs_does_not_keep_the_next_failover_waiting(lab):
    p, replicas, watchers, log = hang_a_hook(lab)
    first = lab.new_primary(*replicas)
    replicas.remove(first)
    first.kill()
    second = lab.new_primary(*replicas)
    lab.assert_serves(second)
    until(lambda: not second.record["hooks_due"], "the second hook")
    assert not lab.controller.processes(SLEEPER) and len(log.read_text().splitlines()) == 2
    assert f'"new_primary": {{"name": "{second.name}"' in log.read_text().splitlines()[1]


@pytest.mark.soak
def test_a_hook_that_hangs_locks_nobody_out(lab):
    p, replicas, watchers, log = hang_a_hook(lab)
    lab.play("pause", pgha_pause_reason="racks").ok()
    lab.play("rejoin").ok()
    lab.assert_serves(lab.new_primary(*replicas), p)
    assert lab.controller.processes(SLEEPER) and len(log.read_text().splitlines()) == 1


@pytest.mark.soak
def test_a_switchover_s_veto_that_hangs_does_not_keep_a_failover_waiting(lab):
    p, a, b = lab.shard()
    lab.start("switchover", pgha_candidate="db2", pgha_before_promote_hook=FOR_EVER, pgha_hook_seconds=100000)
    until(lambda: lab.controller.processes(SLEEPER), "the hook to hang")
    p.kill()
    lab.assert_serves(lab.primary_of(lab.play("failover").ok()))


@pytest.mark.soak
def test_writes_are_back_before_many_slots_are_handed_over(lab):
    lab.vars["pgha_settings"] = {**lab.vars["pgha_settings"], "max_replication_slots": 450}
    p, a, b = lab.shard(pgha_priority=99)
    p.sql("SELECT pg_create_logical_replication_slot('s' || n, 'pgoutput') FROM generate_series(1, 200) n")
    lab.play("setup", pgha_allow_restart=True).ok()
    names = ",".join(f"s{number}" for number in range(1, 201))
    p.sql("SELECT pg_replication_slot_advance('s' || n, pg_current_wal_lsn()) FROM generate_series(1, 200) n")
    logins = "SELECT sessions FROM pg_stat_database WHERE datname = 'postgres'"
    before = a.value(logins)
    lab.play("failover").ok()
    assert a.value(logins) - before < 100
    p.kill()
    run = lab.start("failover", pgha_candidate="db2", pause_before="Hand over the logical slots that are safe").paused()
    lab.assert_serves(a, b)
    assert {slot["state"] for slot in run.resume().ok().shard["slots"].values()} <= {"served", "unverified"}
    slots = lab.play("failover", pgha_release_slots=names).ok().shard["slots"]
    assert len(slots) == 200 and {slot["state"] for slot in slots.values()} == {"served"}


def shard_with_names(lab):
    """Returns its members, and the file in which every machine looks their names up."""
    hosts = lab.add_hosts()
    names, resolver = lab.root / "hosts", lab.root / "resolv.conf"
    names.write_text("127.0.0.1 localhost\n" + "".join(f"{host.address} {host.name}\n" for host in hosts))
    resolver.write_text(f"nameserver {CLIENT}\noptions timeout:30 attempts:5\n")
    for machine in (lab.controller, *hosts):
        machine.run("mount", "--bind", names, "/etc/hosts")
        machine.run("mount", "--bind", resolver, "/etc/resolv.conf")
    for host in hosts:
        lab.hostvars[host.name]["pgha_address"] = host.name
    lab.play("setup").ok()
    lab.open_to_tests(hosts)
    lab.start_writers(hosts)
    return hosts, names


@pytest.mark.soak
def test_a_primary_whose_name_has_moved_is_followed(lab):
    (p, a, b), names = shard_with_names(lab)
    moved = f"{p.address.rpartition('.')[0]}.99"
    p.run("ip", "address", "add", f"{moved}/24", "dev", "eth0")
    names.write_text(names.read_text().replace(p.address, moved))
    for host in (a, b):
        host.cut_from(p, action="reject")
    until(lambda: not (a.streams_from(p) or b.streams_from(p)), "the streams to end")
    lab.play("failover").ok()
    lab.wait_for_commits(p)


@pytest.mark.soak
def test_a_failover_asks_no_name_server(lab):
    (p, a, b), names = shard_with_names(lab)
    lab.watch()
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind((CLIENT, 53))
        names.write_text("127.0.0.1 localhost\n")
        p.kill()
        winner = lab.new_primary(a, b)
        lab.assert_serves(winner, *({a, b} - {winner}))


def test_a_primary_that_dies_with_a_catalog_locked(lab):
    p, a, b = lab.shard()
    p.sql("SELECT 1")
    holder = p.connect()
    holder.cursor().execute("BEGIN; LOCK pg_class; SELECT pg_switch_wal()")
    locked = "SELECT FROM pg_locks WHERE relation = 1259 AND mode = 'AccessExclusiveLock'"
    until(lambda: all(host.sql(locked, dbname="template1") for host in (a, b)), "the standbys to take the lock")
    p.kill()
    lab.play("failover", pgha_candidate="db2").ok()
    lab.assert_serves(a, b)


@cases("damaged", ["global/pg_filenode.map", "base/5/pg_filenode.map"], quick=[])
def test_a_primary_that_rejects_every_login_can_be_replaced(lab, damaged):
    p, a, b = lab.shard()
    (p.data / damaged).write_bytes(b"x" * 512)
    (p.data / damaged).with_name("pg_internal.init").unlink(missing_ok=True)
    until(lambda: not p.answers(), "it to turn logins away")
    run = lab.play("failover")
    assert run.succeeded is damaged.startswith("base") and not a.frozen
    lab.assert_serves(lab.primary_of(lab.paste(run, "pgha_candidate").ok()))


@cases(
    "mistake",
    [{"pgha_priorty": 1}, {"pgha_grace_seconds": "nan"}, {"pgha_zone": "{{ nowhere }}"}, {"pgha_acks": 2}],
    quick=[{"pgha_priorty": 1}],
)
def test_a_wrong_variable_leaves_the_shard_protected(lab, mistake):
    p, a, b = lab.shard()
    lab.hostvars["db3"].update(mistake)
    watcher = lab.watch()
    assert "WARNING" in watcher.output and next(iter(mistake)) in watcher.output
    p.kill()
    lab.assert_serves(lab.new_primary(a, b))
    assert next(iter(mistake)) in lab.play("status").failed().output


@pytest.mark.soak
def test_a_veto_that_cannot_be_read_is_not_skipped(lab):
    p, a, b = lab.shard(writers=False)
    p.kill()
    run = lab.play("failover", pgha_before_promote_hook="check 'unclosed").failed()
    assert run.verdict == "invalid" and "pgha_before_promote_hook" in run.output and not (a.frozen or b.frozen)


@pytest.mark.soak
def test_a_registered_variable_leaves_the_shard_protected(lab):
    p, a, b = lab.shard()
    playbook = lab.root / "mine.yml"
    playbook.write_text(
        "- {hosts: pgha, gather_facts: false, tasks: [{debug: {msg: hello}, register: pgha_state}]}\n"
        "- import_playbook: pgha.shard.failover\n"
    )
    p.kill()
    run = lab.play(playbook).ok()
    assert "pgha_state is not a variable" in run.output
    lab.assert_serves(lab.primary_of(run))


@pytest.mark.soak
def test_a_watch_says_at_once_which_shard_it_cannot_protect(lab):
    lab.shard(writers=False)
    lab.hostvars["lost"] = {"pgha_shard": "users", "pgha_port": "many"}
    assert "users is not protected by this run" in lab.watch().output


def test_a_failover_starts_the_replica_that_it_needs(lab):
    p, a, b = lab.shard()
    b.kill()
    p.power_off()
    run = lab.play("failover", pgha_priority="high").ok()
    assert run.verdict == "failed_over"
    lab.assert_serves(lab.primary_of(run), *({a, b} - {lab.primary_of(run)}))
