"""What an operator sees, and what the collection leaves of Ansible's own configuration."""

import json
import re
import shlex

import pytest

from lab.runs import PROJECT


def lines(run):
    return [line for line in run.output.splitlines() if line.strip()]


def test_a_healthy_run_fits_a_terminal(lab):
    p, _a, _b = lab.shard()
    for playbook in ("status", "failover"):
        run = lab.play(playbook).ok()
        assert 'absent.conf"\n' not in "".join(line for line in p.log().splitlines(True) if "pgha_admin" in line)
        assert len(lines(run)) <= 25 and not re.search("Promote|Freeze|Claim|Fence", run.output)
    assert "interrupted" not in lab.play("pause", pgha_pause_reason="racks").ok().output


@pytest.mark.soak
def test_a_fleet_has_a_line_for_each_healthy_shard_and_trouble_last(lab):
    p, a, b = lab.shard(writers=False)
    lab.shard(name="users", writers=False)
    b.power_off()
    run = lab.play("status").failed()
    said = lines(run)
    (healthy,) = [line for line in said if line.startswith("users: ")]
    assert said.index(healthy) < said.index("orders: at risk.") < said.index("2 shards: 1 healthy, 1 at risk.")
    assert (
        "db4 " not in run.output.replace(healthy, "")
        and "db4 " in lab.play("status", "-v").output.split("TASK [pgha.shard._common : Report]")[1]
    )
    p.kill()
    run = lab.play("failover").failed()
    commands = [shlex.split(line)[1:] for line in lines(run) if line.lstrip().startswith("ansible-playbook ")]
    assert [words[2] for words in commands] == ["pgha.shard.start", "pgha.shard.failover", "pgha.shard.failover"]
    assert commands[1][-2:] == ["--limit", "db1"] and "pgha_accept_data_loss=orders" in commands[2]


def test_hosts_work_side_by_side_and_a_failure_is_red_on_its_own(lab):
    """Each host's Python waits until every other has been started too."""
    p, a, b = lab.shard(writers=False)
    meeting, python = lab.root / "meeting", lab.root / "python"
    meeting.mkdir()
    python.write_text(
        f"#!/bin/sh\necho $SSH_CONNECTION | (read -r _ _ own _; touch {meeting}/$own)\n"
        f'until [ $(ls {meeting} | wc -l) = 3 ]; do sleep 0.05; done\nexec /usr/bin/python3 "$@"\n'
    )
    python.chmod(0o755)
    lab.hostvars["db3"]["pgha_bin_dir"] = "/nowhere"
    run = lab.play("setup", ansible_python_interpreter=str(python)).failed()
    assert re.search(r"(?m)^failed: \[db3.*/nowhere has no pg_ctl", run.output)
    assert "See above for orders (failed on db3)" in run.output and "(healthy)" not in run.output


def test_the_user_s_ansible_cfg_is_obeyed(lab):
    lab.shard(writers=False)
    ours = lab.play("start", "-vvv").ok().output
    assert "ServerAliveInterval" in ours and " PUT " not in ours
    config = lab.root / "ansible.cfg"
    config.write_text("[ssh_connection]\npipelining = false\ncontrol_path = /run/ssh/mine-%%h\n")
    theirs = lab.play("start", "-vvv", env={"ANSIBLE_CONFIG": str(config)}).ok().output
    assert " PUT " in theirs and "/run/ssh/mine-%h" in theirs


@pytest.mark.soak
def test_a_user_s_templates_replace_ours(lab):
    lab.shard(writers=False)
    router, own = lab.add_router("haproxy", systemd=True), lab.root / "templates"
    own.mkdir()
    for name, old, new in (
        ("haproxy.cfg.j2", "timeout client 24d", "timeout client {{ idle_limit }}"),
        ("unit.service.j2", "Restart=always", "Restart=always\nNice={{ 3 if unit_kind == 'haproxy' else 0 }}"),
    ):
        (own / name).write_text((PROJECT / "roles/_common/templates" / name).read_text().replace(old, new))
    lab.vars.update(pgha_write_port=6432, pgha_templates_dir=str(own))
    assert "idle_limit" in lab.play("setup").failed().problems
    lab.other_hosts[router.name]["idle_limit"] = "7h"
    assert lab.play("setup").ok().verdict == "healthy"
    assert "timeout client 7h" in router.run("sh", "-c", "cat /var/lib/pgha-router-*/*/haproxy.cfg")
    assert router.run("ps", "-o", "ni=", "-C", "haproxy").split() == ["3"]
    pid = router.run("pidof", "haproxy")
    (own / "haproxy.cfg.j2").write_text((own / "haproxy.cfg.j2").read_text().replace("timeout client", "timeout clint"))
    assert re.search("HAProxy rejects.*clint", lab.play("setup").failed().problems)
    assert router.run("pidof", "haproxy") == pid
    (own / "haproxy.cfg.j2").rename(own / "haproxy.conf.j2")
    assert "haproxy.conf.j2, which replaces nothing" in lab.play("setup").failed().output


def test_a_role_in_the_user_s_own_play(lab):
    lab.shard(writers=False)
    playbook, password = lab.root / "own.yml", lab.vars["pgha_admin_password"]
    lab.vars["pgha_admin_password"] = "{{ of_the_play }}"

    def play(**keywords):
        own = {"hosts": "pgha", "gather_facts": False, "vars": {"of_the_play": password}, **keywords}
        playbook.write_text(json.dumps([{**own, "roles": ["pgha.shard.status"]}]))
        return lab.play(playbook)

    assert play().ok().verdict == "healthy"
    assert "covers no shard" in play(hosts="localhost").failed().output
    assert "Leave serial out" in play(serial=1).failed().output
    assert "Use linear" in play(strategy="free").failed().output
    lab.vars["pgha_admin_password"] = password
