"""What setup owns is taken away, or the inventory moves on; and the product's own advice is followed."""

import json

import pytest

from lab.hardening import SANE, harden_superuser
from lab.marks import cases
from lab.network import run as run_here
from lab.network import until
from lab.runs import TOOLS


def rewrite_hba(*hosts):
    """As a tool does that knows nothing of the collection."""
    for host in hosts:
        hba = host.data / "pg_hba.conf"
        hba.write_text(hba.read_text().partition("# END pgha.shard\n")[2])
        host.reload()


def test_a_watch_puts_pg_hba_back(lab):
    p, a, b = lab.shard()
    watcher = lab.watch()
    rewrite_hba(p, a, b)
    for host in (p, a, b):
        watcher.says(f"Put back on {host.name} what setup had given it: the collection's lines in pg_hba.conf")
    p.kill()
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner, *({a, b} - {winner}))


@pytest.mark.soak
def test_a_watch_says_so_where_it_cannot(lab):
    p, a, b = lab.shard()
    watcher = lab.watch()
    run_here("chown", "root", a.data / "pg_hba.conf")
    rewrite_hba(a)
    watcher.says("db2 has lost what setup gave it: the collection's lines in pg_hba.conf")


@pytest.mark.soak
def test_pg_hba_is_repaired_while_the_primary_is_dead(lab):
    p, a, b = lab.shard()
    rewrite_hba(p, a, b)
    p.kill()
    assert lab.follow_advice(lab.play("failover").failed())[:2] == ["setup", "failover"]
    winner = lab.new_primary(p, a, b)
    lab.assert_serves(winner, *({p, a, b} - {winner}))


@cases("victim", [0, 1], quick=[0])
def test_reset_all(lab, victim):
    hosts = lab.shard()
    host = hosts[victim]
    before = {name: host.show(name) for name in ("listen_addresses", "max_connections", "wal_level", "wal_keep_size")}
    host.sql("ALTER SYSTEM RESET ALL")
    host.reload()
    run = lab.play("status").failed()
    assert f"{host.name} has lost what setup gave it" in run.problems
    assert lab.play("failover").ok().verdict == "healthy"
    host.stop()
    host.start()
    assert {name: host.show(name) for name in before} == before
    lab.assert_serves(*hosts)


@pytest.mark.soak
def test_a_hook_that_was_due_when_every_record_was_reset_still_runs(lab):
    hosts, log = lab.shard(), lab.root / "events"
    lab.vars["pgha_after_promote_hook"] = "false"
    lab.play("switchover", pgha_candidate="db2", pgha_timeout_seconds=20)
    assert hosts[1].record["hooks_due"] == ["after_promote"]
    for host in hosts:
        host.sql("ALTER SYSTEM RESET ALL")
        host.reload()
    lab.vars["pgha_after_promote_hook"] = ["sh", "-c", f"cat >>{log}"]
    assert lab.play("setup").ok().verdict == "healthy"
    event = json.loads(log.read_text())
    assert (event["kind"], event["new_primary"]["name"]) == ("adoption", "db2")


@pytest.mark.soak
def test_rights_and_settings_that_were_taken_away(lab):
    p, a, b = lab.shard()
    p.sql("REVOKE pg_read_server_files FROM pgha_replicator", "ALTER ROLE pgha_replicator VALID UNTIL '2020-01-01'")
    a.set(wal_receiver_timeout="1h")
    run = lab.play("status").failed()
    assert "the rights of the collection's roles" in run.problems and "wal_receiver_timeout" in run.problems
    assert lab.play("failover").ok().verdict == "healthy" and a.show("wal_receiver_timeout") == "3s"
    p.sql("DROP OWNED BY pgha_router", "DROP ROLE pgha_router")
    assert lab.follow_advice(lab.play("failover").ok()) == ["setup"]


@pytest.mark.soak
@pytest.mark.parametrize(
    ("renamed", "variables"),
    [
        (["db1", "db3"], {}),
        (["db2"], {}),
        (["db1", "db2", "db3"], {"pgha_guard": True}),
    ],
)
def test_a_host_is_renamed(lab, renamed, variables):
    p, a, b = hosts = lab.shard(**variables)
    for name in renamed:
        lab.hostvars[f"{name}.example.com"] = lab.hostvars.pop(name)
    run = lab.play("status").failed()
    assert lab.follow_advice(run) == ["setup"] and set(p.record["roster"]) == set(lab.hostvars)
    lab.assert_serves(p, a, b)
    assert lab.play("setup").ok().changed == 0
    assert not {f"pgha{kind}_{name}" for name in renamed for kind in ("", "self")} & {s for h in hosts for s in h.slots}
    p.kill()
    lab.play("failover").ok()
    lab.assert_serves(lab.new_primary(a, b))


@pytest.mark.soak
def test_swapped_names_are_refused_before_anything_changes(lab):
    p, a, b = lab.shard(writers=False)
    before = p.record
    lab.hostvars["db2"], lab.hostvars["db3"] = lab.hostvars["db3"], lab.hostvars["db2"]
    run = lab.play("setup").failed()
    assert "db2 has the data of db3" in run.output and run.changed == 0 and p.record == before


def test_status_tells_one_truth_while_a_replica_is_down(lab):
    p, a, b = lab.shard(writers=False)
    b.kill()
    run = lab.play("status").failed()
    assert "could not fail over" in run.shard["reason"]
    assert not any("survive the loss of: the primary" in note for note in run.shard["notes"])
    assert lab.follow_advice(run) == ["rejoin"]


@pytest.mark.soak
def test_a_watch_says_that_commits_hang_and_how_to_go_on(lab):
    p, a = lab.shard(2)
    watcher = lab.watch()
    a.power_off()
    watcher.says("its commits wait")
    lab.paste(lab.play("status").failed(), "pgha_allow_degraded").ok()
    lab.wait_for_commits(p)


@pytest.mark.soak
def test_the_advice_works_with_a_vault(lab):
    p, a, b = lab.shard()
    secret, vault = lab.root / "vault password", lab.root / "vault.yml"
    secret.write_text("open sesame")
    vault.write_text(f"hidden: {lab.vars['pgha_admin_password']!r}".replace("\\'", "''").replace("\\\\", "\\"))
    run_here(TOOLS / "ansible-vault", "encrypt", "--vault-password-file", secret, vault, env=lab.env, input="")
    lab.vars["pgha_admin_password"] = "{{ hidden }}"
    options = ("--vault-password-file", secret, "-e", f"@{vault}")
    p.kill()
    assert lab.follow_advice(lab.play("status", *options).failed(), *options) == ["failover", "rejoin"]
    assert "open sesame" not in "".join(run.output for run in lab.runs)


@pytest.mark.soak
def test_the_superuser_s_own_settings_are_awkward_too(lab):
    p, a, b = hosts = lab.shard(writers=False, pgha_guard=True)
    for host in hosts:
        host.session_options = SANE
    harden_superuser(p)
    assert lab.play("setup").ok().changed == 0
    lab.fail_over(p)
    assert lab.follow_advice(lab.play("status").failed()) == ["rejoin"]
    for playbook in ("rehearse", "restart", "unmanage"):
        lab.play(playbook).ok()


@pytest.mark.soak
def test_a_long_home_directory(lab):
    lab.shard(writers=False)
    # The longest with which Ansible itself works.
    sockets = "/run/" + "h" * 74
    lab.play("start", env={"ANSIBLE_SSH_CONTROL_PATH_DIR": sockets}).ok()


@cases("variable", ["pgha_switchover_seconds=0", "pgha_timeout_seconds=nan", "pgha_grace_seconds=nan"], quick=[])
def test_numbers_that_make_no_sense_are_refused(lab, variable):
    p, a, b = lab.shard(writers=False)
    run = lab.play("switchover", "-e", variable, pgha_candidate="db2").failed()
    assert f"{variable.partition('=')[0]} is " in run.output and run.changed == 0 and p.writable


@pytest.mark.soak
def test_a_clone_joins_only_its_own_job(lab):
    p, a, b = lab.shard(writers=False)
    lab.play("rebuild", pgha_rebuild_members="db3").ok()
    b.run("setsid", "--fork", "sh", "-c", f"exec >/dev/null 2>&1; flock {b.data_dir}.pgha/lock sleep 100000")
    until(lambda: b.processes("sleep\0" + "100000"), "the lock")
    run = lab.play("rebuild", pgha_rebuild_members="db3").failed()
    assert "Another run is working on this member" in run.problems and "Cloned" not in run.output
