"""Leaving Patroni and repmgr, on the real programs and under write load."""

import contextlib
import functools
import json
import signal

import psycopg2
import pytest

from bench.patroni import PatroniMinimums, ask
from bench.peer import HOME
from bench.repmgr import Repmgrd
from lab.balancer import CHECK_PORT, passing, start_balancer
from lab.clients import PASSWORD, USER, Pgbench, leads_to
from lab.database import DATA_DIR
from lab.network import until

pytestmark = pytest.mark.soak


class PatroniUnderSystemd(PatroniMinimums):
    """With a unit whose stop ends the server too, and an inventory that names no directory."""

    def stopped_hosts(self):
        add_hosts = functools.partial(self.lab.add_hosts, systemd=True)

        def add_in_its_own_place(_count, version):
            hosts = add_hosts(3, version)
            for host in hosts:
                host.data_dir = DATA_DIR
            return hosts

        self.lab.add_hosts = add_in_its_own_place
        return super().stopped_hosts()

    def start_at_boot(self, host):
        unit = f"[Service]\nUser=postgres\nExecStart={self.agent} {HOME}/patroni.yml\nRestart=always\n"
        host.path("/etc/systemd/system/patroni.service").write_text(f"{unit}[Install]\nWantedBy=multi-user.target\n")
        host.run("systemctl", "enable", "--now", "patroni")


def started_at(hosts):
    return [host.value("SELECT pg_postmaster_start_time()") for host in hosts]


def test_from_patroni(lab, workplace):
    tool = PatroniUnderSystemd(lab, workplace[1])
    p, a, b = hosts = tool.build()
    assert ask(p, "PATCH", "/config", {"postgresql": {"parameters": {"work_mem": "7MB"}}})
    p.sql(f"CREATE ROLE {USER} LOGIN SUPERUSER PASSWORD $${PASSWORD}$$")
    balancer, before = start_balancer(lab, hosts), started_at(hosts)
    lab.start_writers(hosts)
    lab.vars["pgha_health_port"] = CHECK_PORT
    until(lambda: all(leads_to(balancer, p) for _try in hosts), "the balancer to find the primary")
    load = Pgbench(lab, balancer)
    assert "Would adopt db1, db2, db3" in lab.play("setup", "--check").ok().output
    refused = lab.play("setup").failed()
    assert refused.changed == 0 and b"pause" not in ask(p, "GET", "/config")
    lab.start(
        "setup", pgha_take_over="patroni", pause_before="Stop Patroni, and leave the servers running"
    ).paused().kill()
    assert lab.paste(refused, "pgha_take_over=patroni").ok().verdict == "healthy"
    load.commits_on(p)
    assert load.finish(), load.output
    assert started_at(hosts) == before and a.show("work_mem") == "7MB"
    assert not {slot for host in hosts for slot in host.slots if not slot.startswith("pgha")}
    a.run("systemctl", "start", "patroni")
    assert not any(host.processes(tool.agent) for host in hosts)

    lab.vars["pgha_settings"] = {"max_connections": 55}
    assert "needs a restart for max_connections" in " ".join(lab.play("setup").ok().shard["notes"])
    lab.play("setup", pgha_allow_restart=True).ok()
    assert [host.show("max_connections") for host in hosts] == ["55"] * 3

    p.power_off()
    winner = lab.primary_of(lab.play("failover").ok())
    until(lambda: leads_to(balancer, winner), "the balancer to follow")
    p.power_on()
    until(lambda: p.answers() and passing([p], "/health"), "its units to start")
    assert passing(hosts, "/primary") == [winner]
    assert lab.play("rejoin").ok().verdict == "healthy"
    lab.assert_serves(winner, *{p, a, b} - {winner})


def test_what_patroni_had_is_kept_or_named(lab, workplace):
    tool = PatroniMinimums(lab, workplace[1])
    p, a, b, c = hosts = tool.build()
    lab.start_writers(hosts)
    config = c.path(f"{HOME}/patroni.yml")
    config.write_text(json.dumps({**json.loads(config.read_text()), "tags": {"nofailover": True, "clonefrom": True}}))
    slots = {
        "feed": {"type": "logical", "database": "postgres", "plugin": "test_decoding"},
        "backup": {"type": "physical"},
    }
    assert ask(p, "PATCH", "/config", {"slots": slots, "postgresql": {"parameters": {"wal_level": "logical"}}})
    for host in reversed(hosts):
        until(lambda host=host: b"pending_restart" in ask(host, "GET", "/patroni"), "Patroni to see the change")
        assert ask(host, "POST", "/restart", {})

    def has_copies(host):
        with contextlib.suppress(psycopg2.OperationalError):  # Patroni restarts a replica to give it the slot.
            return {"feed", "backup"} <= host.slots

    until(lambda: all(map(has_copies, hosts)), "Patroni's copies")
    absent = lab.hostvars.pop(b.name)
    reason = lab.play("setup", pgha_take_over="patroni").failed().shard["reason"]
    assert "db4 has Patroni's tag nofailover" in reason and "Patroni's cluster also has db3" in reason
    lab.hostvars[b.name], lab.hostvars[c.name]["pgha_promotable"] = absent, False
    p.sql("SELECT pg_logical_emit_message(true, 'lab', 'before')")
    run = lab.play("setup", pgha_take_over="patroni").ok()
    assert all(text in run.shard["outcomes"]["db4"] for text in ("tags.clonefrom", "backup", "pgha_health_port: 8008"))
    assert "backup" in p.slots - a.slots
    lab.follow_advice(run)
    winner = lab.fail_over(p, diverge=False)
    until(
        lambda: winner.sql("SELECT FROM pg_logical_slot_peek_changes('feed', NULL, NULL) WHERE data ~ 'before'"), "it"
    )
    lab.play("rejoin").ok()
    assert "max_connections" not in (p.data / "postmaster.opts").read_text()


def test_a_member_whose_patroni_is_stopped_is_neither_left_to_it_nor_cloned(lab, workplace):
    tool = PatroniUnderSystemd(lab, workplace[1])
    p, _a, b = tool.build()
    assert ask(p, "PATCH", "/config", {"pause": True})
    until(lambda: b'"pause": true' in ask(b, "GET", "/patroni"), "the pause")
    b.path("/etc/systemd/system/patroni.service.d").mkdir()
    b.path("/etc/systemd/system/patroni.service.d/own.conf").write_text("[Service]\nKillMode=process\n")
    b.run("sh", "-c", "systemctl daemon-reload; systemctl stop patroni")
    for refusal in ("a server answers at this member's address", "It has Patroni's files"):
        run = lab.play("setup", pgha_take_over="patroni").failed()
        assert run.changed == 0 and refusal in run.shard["reason"] and "also has" not in run.shard["reason"]
        lab.hostvars[b.name].update(pgha_data_dir=DATA_DIR, pgha_bin_dir=str(b.bin))


def test_a_restart_that_does_not_apply_a_setting_fails(lab):
    _p, a, _b = lab.shard()
    a.pg_ctl("restart", "-o", "-c shared_buffers=17MB")
    assert (
        "db2: Its restart did not apply shared_buffers" in lab.play("setup", pgha_allow_restart=True).failed().problems
    )


def test_from_repmgr(lab, workplace):
    tool = Repmgrd(lab, workplace[1])
    hosts = tool.build()
    lab.start_writers(hosts)
    assert "another failover tool manages it" in lab.play("setup").failed().shard["reason"]
    for host in hosts:
        host.signal(tool.agent, signal.SIGTERM)
        until(lambda host=host: not host.processes(tool.agent), "its agent to end")
        settings = host.data / "postgresql.conf"
        settings.write_text(settings.read_text().replace("shared_preload_libraries = 'repmgr'", ""))
    assert lab.play("setup").ok().verdict == "healthy"
    winner = lab.fail_over(hosts[0], diverge=False)
    lab.play("rejoin").ok()
    lab.assert_serves(winner, *(set(hosts) - {winner}))
