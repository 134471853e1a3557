"""rehearse finds what status cannot see, and disturbs nothing."""

import signal

import pytest

from lab.archives import Archive
from lab.network import until


def test_it_passes_on_a_sound_shard_and_names_what_would_fail(lab):
    p, a, b = lab.shard()
    run = lab.play("rehearse").ok()
    assert (run.verdict, run.changed) == ("healthy", 0) and run.output.count("Rehearsing the freeze") == 2
    lab.assert_serves(p, a, b)
    a.cut_from(b, action="reject")
    with (b.data / "conf.d/own.conf").open("a") as config:
        config.write("shared_preload_libraries = 'gone'\n")
    lab.play("status").ok()
    problems = lab.play("rehearse", pgha_fence_hook="/nowhere/fence").failed().problems
    for finding in (
        "db2: It could not follow db3",
        "db3: It would not start again",
        "pgha_fence_hook names no program",
    ):
        assert finding in problems
    assert "db3: It would not start again" in lab.play("setup").problems
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_a_member_in_teardown_is_not_missed_and_a_hook_with_crlf_is_named(lab):
    p, a, b = lab.shard()
    lab.fail_over(p)
    hook = lab.root / "hook"
    hook.write_bytes(b"#!/bin/sh\r\nexit 0\r\n")
    hook.chmod(0o755)
    problems = lab.play("rehearse", pgha_fence_hook=str(hook)).failed().problems
    assert "pgha_fence_hook names no program" in problems and "could not follow" not in problems


@pytest.mark.soak
def test_the_only_acker_is_never_frozen(lab):
    p, a = lab.shard(2)
    run = lab.play("rehearse")
    assert "Rehearsing the freeze" not in run.output and 'changed to ""' not in a.log()


@pytest.mark.soak
def test_a_replica_that_cannot_be_frozen_is_named_and_thawed(lab):
    p, a, b = lab.shard()
    b.set(restore_command="sleep 5; exit 1")
    b.signal(": startup", signal.SIGSTOP)
    run = lab.start("rehearse").says("Rehearsing the freeze of db3").says("Repointed db3")
    b.signal(": startup", signal.SIGCONT)
    assert "db3 could not be frozen" in run.failed().problems
    lab.assert_serves(p, a, b)


@pytest.mark.soak
def test_the_archive_and_the_programs(lab):
    p, a, b = hosts = lab.shard(writers=False)
    archive = Archive(lab, hosts, "cp")
    lab.play("failover").ok()
    lab.play("rehearse").ok()
    archive.outage.touch()
    archive.write(p, 1)
    until(lambda: p.value("SELECT failed_count FROM pg_stat_archiver"), "the archiver to fail")
    b.set(restore_command="sleep 100000")
    lab.hostvars["db2"]["pgha_bin_dir"] = a.stall_program("pg_rewind")
    (a.root / "bin/pg_rewind").unlink()
    problems = lab.play("rehearse").failed().problems
    for finding in ("db1: Its archiver cannot store", "cannot fetch", "lacks pg_rewind", "db3: Its restore_command"):
        assert finding in problems


@pytest.mark.soak
def test_a_server_that_is_not_started_at_boot_and_a_host_that_ssh_does_not_reach(lab):
    p, a, b = lab.add_hosts(systemd=True)
    assert lab.play("setup").ok().verdict == "healthy"
    a.path("/etc/postgresql/15/main/start.conf").write_text("manual\n")
    lab.hostvars["db3"]["ansible_port"] = 23
    problems = lab.play("rehearse").failed().problems
    assert "db2: It would not start at boot" in problems and "db3: The host cannot be reached" in problems


@pytest.mark.soak
def test_what_only_a_start_would_show_is_named_and_nobody_is_frozen(lab):
    p, a, b = lab.shard()
    (a.data / "standby.signal").unlink()
    (b.data / "recovery.conf").touch()
    b.data.chmod(0o777)
    p.set(unix_socket_directories="/nowhere")
    run = lab.play("rehearse").failed()
    for finding in ("db2: It would start as a second primary", "recovery.conf", "mode 0700", "directory /nowhere"):
        assert finding in run.problems
    assert "Rehearsing the freeze" not in run.output


@pytest.mark.soak
def test_a_wrong_hba_line_is_named_even_where_the_server_gives_no_reason(lab):
    _p, a, _b = lab.shard(writers=False)
    with (a.data / "pg_hba.conf").open("a") as hba:
        hba.write("host all all 192.0.2.0/24 radius radiusports=none\n")
    assert a.sql("SELECT error FROM pg_hba_file_rules WHERE type IS NULL") == [(None,)]
    assert "pg_hba.conf, line" in lab.play("rehearse").failed().problems


@pytest.mark.soak
def test_a_restart_that_a_setting_prevents_is_undone(lab):
    p, a, b = lab.shard()
    p.set(unix_socket_directories="/nowhere")
    run = lab.play("setup", pgha_allow_restart=True).failed()
    assert "It runs again, with its earlier unix_socket_directories" in run.problems
    lab.assert_serves(p, a, b)
