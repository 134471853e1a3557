"""The HTTP health checks that load balancers make of each member."""

import contextlib
import socket

import pytest

from lab.balancer import CHECK_PORT, check, passing
from lab.network import until


def with_checks(lab, *arguments, **options):
    hosts = lab.shard(*arguments, **options)
    lab.vars["pgha_health_port"] = str(CHECK_PORT)
    assert lab.play("setup").ok().verdict == "healthy"
    return hosts


def test_the_checks_follow_the_record(lab):
    p, a, b = hosts = with_checks(lab)
    for path in ("/", "/primary", "/master", "/leader", "/read-write"):
        assert passing(hosts, path) == [p]
    assert passing(hosts, "/replica") == passing(hosts, "/sync") == passing(hosts, "/replica?lag=1GB") == [a, b]
    assert passing(hosts, "/read-only") == passing(hosts, "/health") == hosts and not passing(hosts, "/async")
    assert [check(p, "/", method) for method in ("HEAD", "OPTIONS", "POST")] == [200, 200, 405]
    assert "pgha-ch" in p.run("ps", "-o", "user:20", "-C", "python3")
    a.sql("SELECT pg_wal_replay_pause()")
    until(lambda: passing(hosts, "/replica?lag=1kB") == [b], "the lag to show")
    a.sql("SELECT pg_wal_replay_resume()")
    p.cut_from()
    winner = lab.primary_of(lab.play("failover").ok())
    assert p.writable and check(p, "/primary") == 503
    until(lambda: passing(hosts, "/primary") == [winner], "the new primary to pass")
    p.heal()
    lab.play("failover").ok()
    p.start()
    until(lambda: check(p, "/health") == 200, "the old primary to be seen running")
    assert check(p, "/read-only") == 503


@pytest.mark.soak
def test_a_primary_says_503_before_it_is_declared_dead(lab):
    p, a, b = with_checks(lab)
    for fault, lift in ((p.cut_from, p.heal), (p.hang, p.wake)):
        until(lambda: check(p, "/primary") == 200 and a.streams_from(p) and b.streams_from(p), "the shard to be well")
        fault()
        until(lambda: not (a.streams_from(p) or b.streams_from(p)), "the streams to break")
        assert check(p, "/primary") == 503
        lift()


@pytest.mark.soak
def test_slow_and_many_clients_hold_up_no_check(lab):
    p, *_replicas = with_checks(lab)
    with contextlib.ExitStack() as held:
        for number in range(800):
            client = held.enter_context(socket.create_connection((p.address, CHECK_PORT)))
            client.sendall([b"", b"GET /pri", b"GET / HTTP/1.1\r\n" + b"x: y\r\n" * 3000, b"\0\xff\n\n"][number % 4])
        assert check(p, "/primary") == 200
        for target in (b"//[", b"/replica?lag=%ff&&=", b"*"):
            with socket.create_connection((p.address, CHECK_PORT)) as client:
                client.sendall(b"GET " + target + b" HTTP/1.0\r\n\r\n")
                client.recv(100)
    assert check(p, "/primary") == 200
    assert "Traceback" not in next(p.path("/var/lib").glob("pgha-checks-*/log")).read_text()


@pytest.mark.soak
def test_a_primary_that_is_alone_passes(lab):
    p, a, w = with_checks(lab, 2, witness=True, pgha_min_acks=0)
    assert check(w, "/health") is None
    a.power_off()
    lab.play("failover").ok()
    w.power_off()
    lab.wait_for_commits(p, 40)
    assert check(p, "/primary") == 200


@pytest.mark.soak
def test_the_checks_are_kept_running_and_removed(lab):
    p, a, _b = hosts = with_checks(lab)
    assert lab.play("setup").ok().changed == 0
    a.reboot()
    until(lambda: "db2 answers no health checks" in lab.play("status").problems, "status to miss them")
    assert lab.play("heal").ok().verdict == "healthy" and check(a, "/replica") == 200
    p.run("setsid", "--fork", "sh", "-c", "exec python3 -m http.server 8009 -d /run/sshd </dev/null >/dev/null 2>&1")
    until(lambda: p.run("ss", "-Hltn", "sport = 8009"), "another program to take the port")
    lab.hostvars[p.name]["pgha_health_port"] = 8009
    assert "port 8009 (Address already in use)" in lab.play("setup").failed().problems and check(p, "/") == 200
    lab.hostvars[p.name]["pgha_health_port"] = None
    lab.play("setup").ok()
    assert check(p, "/") is None
    lab.play("unmanage").ok()
    assert not any(host.processes("pgha-checks") for host in hosts)
