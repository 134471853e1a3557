"""Someone else's server at a member's address gets no password, from any of the roles."""

import json
import shutil
import sys

import pytest

from lab.clients import WRITE_PORT
from lab.hardening import SANE
from lab.lab import ADMIN_PASSWORD
from lab.marks import cases
from lab.network import run, until
from lab.stranger import CLEAR, MD5, PLAIN_SCRAM, REJECT, SCRAM, TRUST, Stranger, make_certificate

# Debian's psycopg2 has a libpq without require_auth, and the wheel one with it.
PYTHONS = {"debian": "/usr/bin/python3", "wheel": sys.executable}
EXPOSED = "could get the replication password"
LOG_IN = """
import json, sys
from ansible_collections.pgha.shard.plugins.module_utils._postgres.session import MemberError, Session
try:
    session = Session(30, **json.load(sys.stdin))
    print("ok", session.value("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"), session.peer_address())
except MemberError as error:
    print(error.contact.value, error)
"""
# What it says without TLS, what it says with it, the login's options, and the words that describe it.
WAYS = [
    ([CLEAR], [], {}, "a password in clear"),
    ([MD5], [], {}, "an MD5 password"),
    ([TRUST], [], {}, "no password"),
    ([CLEAR], [], {"sslmode": "require"}, "a password in clear"),
    ([REJECT], [CLEAR], {}, "a password in clear"),
    ([REJECT], [MD5], {"sslmode": "require"}, "an MD5 password"),
    ([REJECT], [TRUST], {}, "no password"),
    ([REJECT], [CLEAR], {"sslmode": "allow"}, "a password in clear"),
    ([REJECT], [CLEAR], {"channel_binding": "disable"}, "a password in clear"),
    ([CLEAR], [REJECT], {}, "a password in clear"),
    ([CLEAR], [SCRAM], {"sslmode": "disable"}, "a password in clear"),
]


def log_in(lab, python, host, **options):
    login = {"host": host.address, "port": 5432, "user": "pgha_admin", "password": ADMIN_PASSWORD, "dbname": "postgres"}
    env = {"PYTHONPATH": lab.env["ANSIBLE_COLLECTIONS_PATH"], "PATH": lab.env["PATH"], "PYTHONDONTWRITEBYTECODE": "1"}
    command = lab.controller.command(PYTHONS[python], "-c", LOG_IN)
    return run(*command, input=json.dumps({**login, "options": SANE, **options}), env=env).strip()


def turn_tls_on(lab, host):
    for path, name in zip(make_certificate(lab.root), ("server.crt", "server.key")):
        shutil.chown(shutil.copy(path, host.data / name), "postgres")
    host.set(ssl="on")


@pytest.mark.parametrize("python", PYTHONS)
def test_a_login_tells_a_stranger_nothing_however_it_asks(lab, python):
    (host,) = lab.add_hosts(1)
    stranger = Stranger(lab, host)
    for stranger.plain, stranger.tls, options, words in WAYS:
        said = log_in(lab, python, host, **options)
        assert not stranger.secrets
        assert said.startswith("down ") and f"asks for {words}" in said, (stranger.plain, stranger.tls, options)
    # These begin as the real server does, so no look beforehand can tell.
    for stranger.plain, stranger.tls in [
        ([PLAIN_SCRAM, CLEAR], []),
        ([PLAIN_SCRAM + CLEAR, b""], []),
        ([PLAIN_SCRAM, TRUST], []),
        ([REJECT], [SCRAM, CLEAR]),
    ]:
        assert not log_in(lab, python, host).startswith("ok")
        assert not stranger.secrets


def test_the_real_server_is_reached_on_the_terms_that_were_asked_for(lab):
    p, _a, b = lab.shard(writers=False)
    for python in PYTHONS:
        assert log_in(lab, python, p) == f"ok False {p.address}"
        assert log_in(lab, python, p, password="wrong").startswith("denied FATAL: password authentication failed")
        assert log_in(lab, python, p, sslmode="require").startswith("denied server does not support SSL")
    turn_tls_on(lab, p)
    b.stop()
    for python in PYTHONS:
        for mode, tls in {"disable": False, "allow": False, "prefer": True, "require": True}.items():
            assert log_in(lab, python, p, sslmode=mode) == f"ok {tls} {p.address}"
        assert log_in(lab, python, p, channel_binding="disable") == f"ok True {p.address}"
        assert log_in(lab, python, p, password="wrong").startswith("denied FATAL: password authentication failed")
        assert log_in(lab, python, b) == "down Connection refused"


@pytest.mark.soak
def test_a_stranger_in_the_place_of_the_primary_gets_nothing_and_holds_up_no_failover(lab):
    p, a, b = lab.shard(version=18)
    lab.add_router("haproxy")
    lab.vars.update(pgha_write_port=WRITE_PORT, pgha_guard=True)
    lab.play("setup").ok()
    p.kill()
    stranger = Stranger(lab, p)
    until(lambda: stranger.has_met(user="pgha_router"), "the router")
    until(lambda: stranger.has_met(user="pgha_replicator", replication="true"), "a WAL receiver")
    until(lambda: stranger.has_met(user="pgha_replicator", database="postgres"), "a guard")
    finished = lab.play("failover").wait()
    assert stranger.has_met(user="pgha_admin") and not stranger.secrets
    assert finished.verdict == "failed_over" and "asks for a password in clear" in finished.output
    winner = lab.primary_of(finished)
    lab.assert_serves(winner, *({a, b} - {winner}))


@pytest.mark.soak
def test_with_tls_a_receiver_of_15_tells_a_stranger_nothing(lab, monkeypatch):
    monkeypatch.setenv("HOME", "/var/lib/postgresql")  # libpq gives up TLS at a home directory that it cannot read.
    p, a, b = lab.shard()
    for host in (p, a, b):
        turn_tls_on(lab, host)
    lab.play("setup", pgha_replication_tls={"sslmode": "require"}).ok()
    lab.assert_serves(p, a, b)
    p.kill()
    stranger = Stranger(lab, p, tls=[CLEAR])
    until(lambda: stranger.has_met(application_name="pgha_db2"), "a WAL receiver")
    assert not stranger.secrets


def is_bound(host):
    return "channel_binding=require" in host.show("primary_conninfo")


def bind(lab, primary, *standbys):
    for host in (primary, *standbys):
        turn_tls_on(lab, host)
    primary.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_replication")
    encrypted = "SELECT FROM pg_stat_replication JOIN pg_stat_ssl USING (pid) WHERE ssl"
    until(lambda: len(primary.sql(encrypted)) == len(standbys), "TLS")
    assert lab.play("failover").ok().verdict == "healthy" and all(map(is_bound, standbys))


def test_a_receiver_of_15_that_happens_to_use_tls_tells_a_stranger_nothing(lab, monkeypatch):
    """As on Debian 12, whose servers have ssl on though the inventory says nothing of it."""
    monkeypatch.setenv("HOME", "/var/lib/postgresql")
    p, a, b = lab.shard()
    bind(lab, p, a, b)
    assert EXPOSED not in lab.play("status").ok().output
    p.kill()
    stranger = Stranger(lab, p, tls=[CLEAR])
    until(lambda: stranger.has_met(application_name="pgha_db2"), "a WAL receiver")
    winner = lab.primary_of(lab.play("failover").ok())
    (other,) = {a, b} - {winner}
    lab.assert_serves(winner, other)
    assert not stranger.secrets and is_bound(other)

    winner.set(ssl="off")
    winner.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_replication")
    lab.play("failover").ok()
    lab.assert_serves(winner, other)
    assert not is_bound(other) and EXPOSED in lab.play("status").wait().output


@pytest.mark.soak
def test_binding_gives_way_where_a_standby_can_no_longer_use_tls(lab, monkeypatch):
    monkeypatch.setenv("HOME", "/var/lib/postgresql")
    p, a = lab.shard(2)
    bind(lab, p, a)
    watcher = lab.watch()
    monkeypatch.setenv("HOME", "/root")
    a.kill()
    a.start()
    watcher.says("does without channel binding")
    lab.assert_serves(p, a)

    monkeypatch.setenv("HOME", "/var/lib/postgresql")
    a.kill()
    a.start()
    until(lambda: is_bound(a), "the binding")
    assert lab.play("setup", pgha_replication_tls={"sslmode": "disable"}).ok().shard["primary"] == p.name
    lab.assert_serves(p, a)
    assert not is_bound(a)


@pytest.mark.soak
def test_a_member_without_the_tls_that_is_required_is_refused_named_and_not_promoted(lab, monkeypatch):
    monkeypatch.setenv("HOME", "/var/lib/postgresql")
    p, a, b = lab.shard()
    for host in (p, b):
        turn_tls_on(lab, host)
    lab.vars["pgha_replication_tls"] = {"sslmode": "require"}
    refused = lab.play("setup").failed()
    assert "db2: the inventory requires TLS" in refused.output and not refused.changed
    turn_tls_on(lab, a)
    lab.play("setup").ok()
    a.set(ssl="off")
    assert "db2 has ssl = off, and db3 would not stream from it" in lab.play("status").failed().problems
    lab.hostvars[a.name]["pgha_priority"] = 200
    assert lab.fail_over(p) is b
    lab.assert_serves(b, a)


@cases("version", [15, 18], quick=[])
def test_a_clone_tells_a_stranger_nothing(lab, version):
    p, _a, b = lab.shard(version=version, writers=False)
    if version == 15:
        turn_tls_on(lab, p)
    lab.hostvars[b.name]["pgha_bin_dir"] = b.stall_program("pg_basebackup")
    rebuild = lab.start("rebuild", pgha_rebuild_members=b.name)
    until(lambda: b.processes("stalled-pg_basebackup"), "the clone")
    p.kill()
    stranger = Stranger(lab, p, tls=[CLEAR])
    b.run("touch", "/run/go")
    until(lambda: stranger.has_met(application_name="pg_basebackup"), "pg_basebackup")
    rebuild.failed()
    # The other replica's WAL receiver is what stays exposed on 15, where the inventory does not require TLS.
    assert {name for _user, name, _secret in stranger.secrets} <= ({"pgha_db2"} if version == 15 else set())


@pytest.mark.soak
def test_a_primary_whose_rules_ask_for_a_clear_password_stays_and_setup_mends_it(lab):
    p, a, b = lab.shard()
    hba = p.data / "pg_hba.conf"
    hba.write_text(f"host all pgha_admin all password\n{hba.read_text()}")
    p.reload()
    finished = lab.play("failover").wait()
    assert finished.verdict == "unseen" and "needs setup" in finished.output
    assert lab.play("setup").ok().verdict == "healthy"
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_members_whose_logins_do_not_require_scram_fail_over_and_setup_adds_that(lab):
    p, a, b = hosts = lab.shard(version=18)
    p.sql("DROP FOREIGN DATA WRAPPER pgha_past_passwords CASCADE")
    for host in hosts:
        files = dict(host.sql("SELECT name, setting FROM pg_file_settings WHERE name ~ 'conninfo'"))
        host.set(**{name: text.replace(" require_auth=scram-sha-256", "") for name, text in files.items()})
    lab.assert_serves(p, a, b)
    assert lab.play("status").ok().verdict == "healthy"
    winner = lab.fail_over(p)
    lab.play("rejoin").ok()
    assert lab.play("setup").ok().verdict == "healthy"
    replicas = set(hosts) - {winner}
    lab.assert_serves(winner, *replicas)
    assert all("require_auth=scram-sha-256" in host.show("primary_conninfo") for host in replicas)
