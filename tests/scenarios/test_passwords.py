"""Changing the passwords of a shard that is in use."""

import re
import shlex

import pytest

from lab.hardening import SANE
from lab.marks import cases

NEW = {"pgha_admin_password": "new: admin", "pgha_replication_password": "new\\ replication"}


@pytest.mark.soak
def test_the_watch_with_the_new_passwords_takes_over_and_the_other_says_that_it_protects_nothing(lab):
    p, a, b = lab.shard()
    senders = p.sql("SELECT pid FROM pg_stat_replication ORDER BY pid")
    old = lab.watch()
    lab.vars.update(NEW)
    new = lab.start("watch").says("protects nothing")
    run = lab.play("setup", "-vvv", "--diff").ok()
    assert run.verdict == "healthy" and "new: admin" not in run.output and "new\\" not in run.output
    assert p.sql("SELECT pid FROM pg_stat_replication ORDER BY pid") == senders
    old.says("so this run protects nothing here")
    new.says("db1 is the primary.")
    assert lab.play("setup").ok().changed == 0
    p.kill()
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner, *({a, b} - {winner}))
    assert "Froze" not in old.output


@cases("role_changed", [True, False], quick=[True])
def test_a_failover_finds_the_right_password_wherever_setup_was_killed(lab, role_changed):
    p, a, b = lab.shard()
    password = NEW["pgha_replication_password"]
    lab.start("setup", pause_before="Configure the primaries", pgha_replication_password=password).paused().kill()
    if role_changed:
        p.sql("SET password_encryption = 'scram-sha-256'", f"ALTER ROLE pgha_replicator PASSWORD $${password}$$")
    p.kill()
    run = lab.play("failover").ok()
    winner = lab.primary_of(run)
    lab.assert_serves(winner, *({a, b} - {winner}))
    assert ("to the new replication password" in run.output) == role_changed


@pytest.mark.soak
def test_a_member_that_was_down_gets_the_new_password_when_it_rejoins(lab):
    p, a, b = lab.shard()
    b.stop()
    lab.vars.update(NEW)
    lab.play("setup").ok()
    lab.play("rejoin").ok()
    lab.assert_serves(p, a, b)


def secrets_of(*hosts):
    files = [
        {path.name: path.read_text() for path in host.path(f"{host.data_dir}.pgha").glob("pgpass*")} for host in hosts
    ]
    assert all(files)
    return files


def verifiers(host):
    return host.sql("SELECT rolname, rolpassword FROM pg_authid ORDER BY 1")


@pytest.mark.soak
def test_setup_from_a_stale_inventory_is_refused_and_the_command_that_it_names_goes_back(lab):
    p, a, b = lab.shard()
    p.sql("CREATE PUBLICATION everything FOR ALL TABLES", "CREATE ROLE reader LOGIN")
    p.sql("GRANT CONNECT ON DATABASE postgres TO reader")
    lab.play("setup", **NEW).ok()
    before = verifiers(p), secrets_of(p, a, b)
    run = lab.play("setup", "-vvv").failed()
    assert (verifiers(p), secrets_of(p, a, b)) == before and run.changed == 0
    assert run.verdict == "refused" and "pgha_admin_password and pgha_replication_password" in run.output
    assert "adm1n" not in run.output and "SCRAM-SHA-256$" not in run.output
    assert p.sql("SELECT tablename FROM pg_publication_tables") == [("ledger",)]
    assert p.sql("SELECT DISTINCT umoptions FROM pg_user_mappings", user="reader", options=SANE) == [(None,)]
    command = shlex.split(re.search(r"ansible-playbook -i \S+ pgha.shard.setup (.*old_passwords.*)", run.output)[1])
    assert lab.play("setup", *command).ok().verdict == "healthy"
    lab.assert_serves(p, a, b)


@cases("variable", list(NEW), quick=[])
def test_one_old_password_is_refused_after_more_changes_and_a_failover(lab, variable):
    p, _a, _b = lab.shard()
    lab.play("setup", **{variable: "in between"}).ok()
    original, lab.vars[variable] = lab.vars[variable], NEW[variable]
    lab.play("setup").ok()
    lab.fail_over(p, diverge=False)
    for old in (original, "in between"):
        run = lab.play("setup", **{variable: old}).failed()
        assert [name for name in NEW if f"{name} " in run.output] == [variable] and run.changed == 0


@pytest.mark.soak
def test_a_setup_that_was_overtaken_by_a_change_does_not_undo_it(lab):
    p, a, b = lab.shard()
    slow = lab.start("setup", pause_before="Configure the primaries").paused()
    lab.play("setup", **NEW).ok()
    before = verifiers(p), secrets_of(p, a, b)
    slow.resume().failed()
    assert (verifiers(p), secrets_of(p, a, b)) == before


@pytest.mark.soak
def test_a_password_that_was_changed_by_hand_stays_and_one_that_was_removed_is_repaired(lab):
    p, _a, _b = lab.shard()
    p.sql("ALTER ROLE pgha_admin PASSWORD NULL")
    lab.play("setup").ok()
    p.sql("ALTER ROLE pgha_admin PASSWORD 'by hand'")
    assert "pgha_allow_old_passwords=orders" in lab.play("setup").failed().output
    lab.play("setup", pgha_admin_password="by hand").ok()


@cases("playbook", ["rejoin", "rebuild", "restart", "unmanage"], quick=[])
def test_no_playbook_gives_a_member_an_old_replication_password(lab, playbook):
    p, a, b = lab.shard()
    current = {"pgha_replication_password": NEW["pgha_replication_password"]}
    lab.play("setup", **current).ok()
    if playbook in ("rejoin", "rebuild"):
        lab.fail_over(p)
    before = secrets_of(p, a, b)
    run = lab.play(playbook)
    assert secrets_of(p, a, b) == before
    if playbook != "restart":
        assert "pgha_replication_password" in run.failed().output
        lab.play(playbook, **current).ok()


@cases("playbook", ["rejoin", "rebuild"], quick=["rejoin"])
def test_a_host_module_stores_only_a_password_that_the_primary_takes(lab, playbook):
    p, a, b = lab.shard(writers=False)
    if playbook == "rejoin":
        primary, member = lab.fail_over(p), p
        run = lab.start("rejoin", pause_before="Save the evidence, and rewind").paused()
    else:
        primary, member, asked = p, b, {"pgha_rebuild_members": "db3", "pgha_rebuild_from": "db2"}
        run = lab.start("rebuild", pause_before="Set the old data aside, and clone", **asked).paused()
        a.sql("SELECT pg_wal_replay_pause()")  # As a source, it still takes the old one.
    primary.sql("SET password_encryption = 'scram-sha-256'", "ALTER ROLE pgha_replicator PASSWORD 'newer'")
    member.path(f"{member.data_dir}.pgha/pgpass").write_text("*:*:*:pgha_replicator:newer\n")
    before = secrets_of(member)
    assert "pgha_replication_password" in run.resume().failed().output
    assert secrets_of(member) == before


@cases("revoked", ["before", "after"], quick=[])
def test_the_roles_do_not_need_the_right_that_everyone_has_to_connect(lab, revoked):
    p, a, b = lab.shard()
    p.sql("REVOKE CONNECT ON DATABASE postgres FROM PUBLIC")
    if revoked == "before":
        p.sql("REVOKE CONNECT ON DATABASE postgres FROM pgha_replicator, pgha_router")
        lab.play("setup").ok()
        assert lab.play("setup").ok().changed == 0
    winner = lab.fail_over(p)
    lab.play("rejoin").ok()
    lab.assert_serves(winner, *({p, a, b} - {winner}))
    assert winner.value("SELECT has_database_privilege('pgha_router', 'postgres', 'CONNECT')")


def test_each_role_has_its_own_right_to_connect(lab):
    p, _a, _b = lab.shard(writers=False)
    p.sql("REVOKE CONNECT ON DATABASE postgres FROM PUBLIC")
    rights = "SELECT has_database_privilege(oid, 'postgres', 'CONNECT') FROM pg_roles WHERE rolname ~ '^pgha_'"
    assert p.sql(rights) == [(True,)] * 3
