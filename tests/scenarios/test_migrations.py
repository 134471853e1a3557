"""The manual's steps for leaving Patroni and repmgr, on the real programs and under write load."""

import signal

import pytest

from bench.patroni import PatroniMinimums, ask
from bench.repmgr import Repmgrd
from lab.network import until

pytestmark = pytest.mark.soak


def managed_by(kind, lab, workplace):
    tool = kind(lab, workplace[1])
    hosts = tool.build()
    lab.start_writers(hosts)
    assert "another failover tool manages it" in lab.play("setup").failed().shard["reason"]
    return tool, hosts


def stop_agents(tool, hosts):
    for host in hosts:
        host.signal(tool.agent, signal.SIGTERM)
        until(lambda host=host: not host.processes(tool.agent), "its agent to end")


def assert_ours(lab, hosts):
    assert lab.play("setup").ok().verdict == "healthy"
    lab.assert_serves(*hosts)
    winner = lab.fail_over(hosts[0], diverge=False)
    lab.play("rejoin").ok()
    lab.assert_serves(winner, *(set(hosts) - {winner}))


def test_from_patroni(lab, workplace):
    tool, hosts = managed_by(PatroniMinimums, lab, workplace)
    assert ask(hosts[0], "PATCH", "/config", {"pause": True})
    until(lambda: all(b'"pause": true' in (ask(host, "GET", "/patroni") or b"") for host in hosts), "the pause")
    stop_agents(tool, hosts)
    for host in hosts:
        (host.data / "patroni.dynamic.json").unlink()
    assert_ours(lab, hosts)
    for host in hosts:
        host.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name !~ '^pgha'")
    lab.play("status").ok()


def test_from_repmgr(lab, workplace):
    tool, hosts = managed_by(Repmgrd, lab, workplace)
    stop_agents(tool, hosts)
    for host in hosts:
        settings = host.data / "postgresql.conf"
        settings.write_text(settings.read_text().replace("shared_preload_libraries = 'repmgr'", ""))
    assert_ours(lab, hosts)
