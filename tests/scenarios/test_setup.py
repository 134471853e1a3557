"""Building, adopting and extending shards."""

import pytest

from lab.by_hand import build_by_hand
from lab.lab import ADMIN_PASSWORD, REPLICATION_PASSWORD
from lab.network import run as run_here
from lab.network import until


def files(*hosts):
    return [(host.data / name).read_text() for host in hosts for name in ("postgresql.auto.conf", "pg_hba.conf")]


def started(*hosts):
    return [host.value("SELECT pg_postmaster_start_time()") for host in hosts]


def test_a_shard_is_built_from_nothing_and_no_password_shows(lab):
    a, p = lab.add_hosts(2, names=["10.77.0.11", "Ünïcode.db-" + "x" * 60])
    lab.hostvars[p.name]["pgha_priority"] = "101"
    lab.vars["pgha_admin_networks"].append(a.address)
    assert lab.play("setup", "--check", "--diff").ok().changed and not p.data.exists()
    typo = {"shared_preload_libraries": "pg_stat_statement"}
    assert "pg_stat_statement" in lab.play("setup", pgha_settings=typo).failed().problems
    lab.vars["pgha_settings"] = {**lab.vars["pgha_settings"], "shared_preload_libraries": "pg_stat_statements"}
    runs = [lab.play(playbook, "-vvvvv", "--diff").ok() for playbook in ("setup", "status")]
    runs.append(lab.play("failover", "-vvvvv", pgha_control_host=a.name).ok())
    assert [run.shard["primary"] for run in runs] == [p.name] * 3
    for text in (*(run.output for run in runs), p.log(), a.log(), *files(p, a)):
        assert "adm1n" not in text and "ica 'pass'" not in text
    lab.open_to_tests([p, a])
    with pytest.raises(Exception, match="rejects"):
        p.connect(user="pgha_admin", password=ADMIN_PASSWORD)
    with pytest.raises(Exception, match="rejects"):
        p.connect(user="pgha_replicator", password=REPLICATION_PASSWORD)


def test_a_hand_built_shard_is_adopted_under_load(lab):
    a, b, p = hosts = lab.add_hosts()
    build_by_hand(lab, p, a, b)
    lab.start_writers(hosts)
    before, since = files(*hosts), started(*hosts)
    preview = lab.play("setup", "--check", "--diff").ok()
    assert "+wal_receiver_timeout = 3000" in preview.output and "+host all pgha_admin 10.77.0.9/32" in preview.output
    assert files(*hosts) == before

    run = lab.play("setup", "-vv").ok()
    assert (run.verdict, run.shard["primary"]) == ("healthy", "db3") and "hand-made" not in run.output
    assert "db1 needs a restart for wal_log_hints" in run.output and started(*hosts) == since
    assert p.show("synchronous_standby_names") == 'ANY 1 ("pgha_db1", "pgha_db2")'
    assert p.slots == {"backup", "pgha_db1", "pgha_db2", "pghaself_db3"}
    assert (p.show("work_mem"), p.show("max_slot_wal_keep_size")) == ("7MB", "7GB")
    assert (p.data / "pg_hba.conf").read_text().endswith(before[-1])
    assert lab.play("setup").ok().changed == 0

    watcher = lab.watch()
    assert "needs a restart" not in lab.play("setup", pgha_allow_restart="yes").ok().output
    assert {host.show("wal_log_hints") for host in hosts} == {"on"}
    lab.assert_serves(p, a, b)
    p.kill()
    watcher.says("Promoted")
    lab.assert_serves(a if a.writable else b)


@pytest.mark.soak
def test_adopting_an_asynchronous_shard_takes_a_stated_durability(lab):
    p, a, b = hosts = lab.add_hosts()
    build_by_hand(lab, p, a, standby_list="")
    before = files(p, a)
    assert "db1 commits without waiting for a replica" in lab.play("setup").failed().shard["reason"]
    assert files(p, a) == before and not b.data.exists()
    lab.play("setup", pgha_durability="async").ok()
    lab.start_writers(hosts)
    assert "asks for 1 acknowledgements" in lab.play("failover").ok().problems
    assert p.show("synchronous_standby_names") == ""
    assert lab.play("setup").ok().verdict == "healthy"
    assert p.show("synchronous_standby_names") == 'ANY 1 ("pgha_db2", "pgha_db3")'
    lab.assert_serves(p, a, b)


def test_what_cannot_be_adopted_is_refused_before_anything_changes(lab):
    p, a, b = lab.add_hosts()
    build_by_hand(lab, p, a, b)
    before = files(p, a, b)

    def refusal():
        run = lab.play("setup").failed()
        assert (run.verdict, run.changed, files(p, a, b)) == ("refused", 0, before)
        return run.shard["reason"]

    (a.data / "postgresql-auto-failover.conf").touch()
    daemon = p.connect(application_name="repmgrd")
    b.stop()
    reason = refusal()
    assert (
        "db2: another failover tool manages it: pg_auto_failover" in reason and "db1: another failover tool" in reason
    )
    assert "db3 has data in /var/lib/postgresql/data and is not running" in reason
    (a.data / "postgresql-auto-failover.conf").unlink()
    daemon.close()
    b.start()
    b.sql("SELECT pg_promote()")
    assert "exactly one primary, and found db1, db3" in refusal()
    b.cut_from(lab.controller, action="reject")
    assert "db3: The host cannot be reached" in refusal()


def test_names_that_collide_and_versions_that_are_not_supported_are_refused(lab):
    one, other = lab.add_hosts(2, names=["db-1", "DB_1"])
    assert "DB_1, db-1 would all be called pgha_db_1" in lab.play("setup").failed().shard["reason"]
    lab.hostvars["db2"] = lab.hostvars.pop("DB_1")
    old = lab.root / "old"
    old.mkdir()
    (old / "pg_ctl").write_text("#!/bin/sh\necho 'pg_ctl (PostgreSQL) 14.23'\n")
    (old / "pg_ctl").chmod(0o755)
    reason = lab.play("setup", pgha_bin_dir=str(old)).failed().shard["reason"]
    assert "db2 has PostgreSQL 14; only 15 to 18 are supported" in reason
    assert not one.data.exists() and not other.data.exists()


@pytest.mark.soak
def test_a_member_is_added_and_settings_are_applied(lab):
    p, a, b = lab.shard()
    (c,) = lab.add_hosts(1)
    assert "db4 is not part of the shard" in lab.play("status").failed().problems
    lab.vars["pgha_settings"] = {**lab.vars["pgha_settings"], "search_path": "a, public", "cluster_name": "it's \\"}
    assert lab.play("setup").ok().verdict == "healthy"
    assert c.value("SELECT setting FROM pg_file_settings WHERE name = 'search_path'") == "a, public"
    assert c.show("cluster_name") == "it's \\"
    assert p.record["rules"][0]["ackers"] == ["db2", "db3", "db4"]
    assert lab.play("setup").ok().changed == 0
    lab.assert_serves(p, a, b, c)


def test_members_that_have_lost_their_records_are_admitted_again(lab):
    p, a, b = lab.shard()
    for host in (a, b):
        host.sql("SET pgha.promise = ''", "ALTER SYSTEM RESET pgha.promise")
    assert "db2 does not count" in lab.play("status").failed().problems
    assert lab.play("failover").ok().changed == 0
    assert lab.play("setup").ok().verdict == "healthy"
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_tls_is_verified_in_both_directions_of_use(lab):
    p, a = hosts = lab.add_hosts(2)
    key, certificate = lab.root / "server.key", lab.root / "server.crt"
    names = f"subjectAltName=IP:{p.address},IP:{a.address}"
    request = ("req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=lab", "-addext", names)
    run_here("openssl", *request, "-keyout", key, "-out", certificate)
    run_here("chown", "postgres", key)
    tls = {"sslmode": "verify-full", "sslrootcert": str(certificate)}
    settings = {**lab.vars["pgha_settings"], "ssl": True, "ssl_key_file": str(key), "ssl_cert_file": str(certificate)}
    lab.vars.update(pgha_admin_tls=tls, pgha_replication_tls=tls, pgha_settings=settings)
    lab.play("setup").ok()
    lab.open_to_tests(hosts)
    assert p.sql("SELECT ssl FROM pg_stat_ssl JOIN pg_stat_replication USING (pid)") == [(True,)]
    assert "no encryption" in lab.play("status", pgha_admin_tls={"sslmode": "disable"}).failed().output


def runs_under_systemd(host):
    main = host.run("systemctl", "show", "--value", "-p", "MainPID", "postgresql@15-main")
    return main.strip() == (host.data / "postmaster.pid").read_text().split()[0]


@pytest.mark.soak
def test_debians_layout_under_systemd(lab):
    """db1 is as the package leaves it, db2 has had its cluster dropped, and db3 has only lost its data."""
    p, a, b = hosts = lab.add_hosts(systemd=True)
    for host in (p, b):
        host.run("pg_createcluster", "15", "main", "-o", "listen_addresses=*", "-o", "work_mem=9MB", "--", "--no-sync")
    with p.path("/etc/postgresql/15/main/pg_hba.conf").open("a") as hba:
        hba.write("host shop app 192.0.2.0/24 scram-sha-256\n")
    p.run("systemctl", "start", "postgresql@15-main")
    assert "sysinit.target is not the unit" in lab.play("setup", pgha_service="sysinit.target").failed().output
    b.run("rm", "-r", b.data_dir)
    lab.play("setup", pgha_durability="sync", pgha_allow_restart=True).ok()
    lab.open_to_tests(hosts)
    lab.start_writers(hosts)
    for host in hosts:
        assert host.show("config_file") == "/etc/postgresql/15/main/postgresql.conf"
        until(lambda host=host: runs_under_systemd(host), "its unit to be active")
    assert a.value("SELECT count(*) FROM pg_hba_file_rules WHERE 'shop' = ANY (database)") == 1
    assert a.show("work_mem") == "9MB"
    assert lab.play("setup").ok().changed == 0
    p.power_off()
    winner = lab.primary_of(lab.play("failover").ok())
    lab.assert_serves(winner)
    p.power_on()
    until(p.answers, "systemd to start it")
    lab.play("rejoin").ok()
    lab.play("switchover", pgha_candidate="db1").ok()
    lab.play("rebuild", pgha_rebuild_members="db2").ok()
    lab.assert_serves(p, a, b)
    until(lambda: all(map(runs_under_systemd, hosts)), "their units to be active")
