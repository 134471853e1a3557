"""From hosts with no PostgreSQL to a shard that applications reach at one address."""

import signal
from types import SimpleNamespace

import psycopg2
import pytest

from lab import bare
from lab.clients import PASSWORD, USER, leads_to, login, route
from lab.marks import cases
from lab.network import until

VIP = "10.77.0.200"


def holders(routers):
    return [router for router in routers if VIP in router.run("ip", "-4", "address")]


def vip_leads_to(primary):
    return leads_to(SimpleNamespace(address=VIP, value=primary.value), primary)


@pytest.mark.soak
def test_install_takes_no_version_that_it_cannot_get(lab):
    (host,) = lab.add_hosts(1, systemd=True)
    bare.strip(host)
    assert "db1: pgha_version is 14, and must be from 15" in lab.play("install", pgha_version="14").failed().output
    assert "did you mean pgha_version" in lab.play("install", pgha_verison=15).failed().output
    assert "only in PostgreSQL's own repository" in lab.play("install", pgha_version=17).failed().output
    assert not list(host.path("/etc/apt/sources.list.d").iterdir())
    assert lab.play("install", "--check").ok().changed and not host.path("/usr/lib/postgresql/15").exists()
    lab.play("install").ok()
    assert host.path("/usr/lib/postgresql/15/bin/postgres").exists() and not host.run("pg_lsclusters", "--no-header")


@cases("fault", ["power_off", "proxy", "cut"], quick=["proxy"])
def test_the_address_goes_to_the_router_that_works(lab, fault):
    p, a = hosts = lab.shard(2)
    lab.vars["pgha_vip"] = f"{VIP}/24"
    routers = route(lab, hosts, "haproxy", "pgbouncer")
    assert vip_leads_to(p) and not lab.play("setup").ok().changed
    (holder,) = holders(routers)
    (other,) = set(routers) - {holder}
    if fault == "power_off":
        holder.power_off()
    elif fault == "proxy":
        holder.signal(f"sbin/{lab.router_vars[holder.name]['pgha_router']}", signal.SIGKILL)
    else:
        holder.cut_from(p, a)
    until(lambda: holders([other]) and vip_leads_to(p), "the other router to take the address")


@pytest.mark.soak
def test_the_address_is_checked_reported_and_given_up(lab):
    p, _a = hosts = lab.shard(2)
    routers = route(lab, hosts, "haproxy", "haproxy")
    for wrong, complaint in (("192.0.2.1", "in none of its networks"), (p.address, "already has"), ("::1", "IPv4")):
        assert complaint in lab.play("setup", pgha_vip=wrong).failed().output
    lab.vars["pgha_vip"] = VIP
    assert f"of {VIP}" in lab.play("setup", "-v").ok().output
    routers[0].signal("keepalived", signal.SIGTERM)
    until(lambda: "its keepalived does not run" in lab.play("status").problems, "status to notice")
    assert lab.follow_advice(lab.play("status")) == ["setup"]
    del lab.vars["pgha_vip"]
    lab.play("setup").ok()
    assert not holders(routers) and not any(router.processes("keepalived") for router in routers)


@cases("version", [15, 18], quick=[15])
def test_pgha_hba_is_checked_kept_and_left_behind(lab, version):
    p, a = hosts = lab.shard(2, version)
    p.sql("SET password_encryption = 'scram-sha-256'", f"CREATE ROLE {USER} LOGIN PASSWORD $${PASSWORD}$$")
    before = (p.data / "pg_hba.conf").read_text()
    assert "host all all nowhere/99 md5" in lab.play("setup", pgha_hba="host all all nowhere/99 md5").failed().output
    secret = lab.play("setup", "-v", pgha_hba=["host all all all ldap ldapbindpasswd=hush"]).failed()
    assert "has a secret" in secret.output and "hush" not in secret.output
    assert (p.data / "pg_hba.conf").read_text() == before
    lab.vars["pgha_hba"] = f"host postgres,shop {USER} 10.77.0.0/24 reject\nlocal all all scram-sha-256"
    lab.vars["pgha_hba"] += "\nhostssl all +reporting 192.0.2.0/24 scram-sha-256"
    assert lab.play("setup").ok().verdict == "healthy"
    assert not lab.play("setup").ok().changed
    for host in hosts:
        with pytest.raises(psycopg2.OperationalError, match="rejects"):
            host.connect(**login(host, 5432))
    lab.play("unmanage").ok()
    assert f"shop {USER}" in (a.data / "pg_hba.conf").read_text()
