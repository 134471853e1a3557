"""The tutorial, followed to the letter from Debian hosts that have no PostgreSQL."""

import re
import shlex
import subprocess

import pytest

from lab import bare
from lab.manual import assert_shown, events_in, report_in
from lab.network import until
from lab.runs import PROJECT

PAGE = "docs/tutorial.md"


@pytest.mark.soak
def test_from_bare_hosts_through_a_failover_and_back(lab):
    page = (PROJECT / PAGE).read_text().replace("192.0.2.", "10.77.0.")
    hosts = lab.add_hosts(systemd=True)
    routers = [lab.add_machine(name, systemd=True) for name in ("lb1", "lb2")]
    for host in (*hosts, *routers):
        bare.strip(host)
    inventory, vault = lab.root / "inventory.ini", lab.root / "group_vars/pgha/vault.yml"
    vault.parent.mkdir(parents=True)
    inventory.write_text(re.search(r"(?s)```ini\n(.*?)```", page)[1])
    vault.write_text(re.search(r"(?s)```yaml\n(.*?)```", page)[1])
    login = {name: value for name, value in lab.vars.items() if name.startswith("ansible_") and "python" not in name}
    commands = iter(re.findall(r"(?m)^(?:\$|db1#) (.*)$", page))

    def play():
        _program, _option, _inventory, playbook, *more = shlex.split(next(commands))
        name = playbook.removeprefix("pgha.shard.")
        return lab.start(name, *more, inventory=inventory, **login, ansible_become_method="su")

    def as_application():
        psql, *words = shlex.split(next(commands))
        command = lab.controller.command(hosts[0].bin / psql, *words)
        return lambda: subprocess.run(command, env={"PGPASSWORD": "change-me"}, capture_output=True, text=True).stdout

    play().ok()
    play().ok()
    assert_shown(PAGE, "Build the shard", report_in(play().ok()))
    hosts[0].run("sh", "-c", next(commands))
    assert "INSERT 0 1" in as_application()()
    watcher = play().says(": Watch]")
    watching = "SELECT FROM pg_stat_activity WHERE application_name ~ '^pgha-watch'"
    until(lambda: "(1 row)" in hosts[0].as_postgres("psql", "-c", watching), "the watch")
    hosts[0].run("sh", "-c", next(commands))
    assert_shown(PAGE, "Lose the primary", events_in(watcher.says("db2 is the primary.")))
    select = as_application()
    until(lambda: "first order" in select(), "the application to find its row")
    assert_shown(PAGE, "Bring the old primary back", report_in(play().failed()))
    play().ok()
    assert play().ok().shard["primary"] == "db1"
    until(lambda: "first order" in select(), "the application to find it again")
    assert next(commands, None) is None
