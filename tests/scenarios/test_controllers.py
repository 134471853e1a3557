"""Runs from AWX's runner, from a bastion's services, and through a control host; and their metrics."""

import json
import re
import shutil
import signal
import subprocess
import sys

import jinja2
import pytest
import yaml

from lab.network import run, until
from lab.runs import PROJECT, TOOLS

AWX = PROJECT / "examples/awx"
RESOURCES = yaml.safe_load((AWX / "resources.yml").read_text())
WATCHES = "SELECT FROM pg_stat_activity WHERE application_name ~ '^pgha-watch'"
# As AWX calls it.
_JOB = """
import os, sys, ansible_runner
base, playbook = sys.argv[1:]
cancelled = lambda: os.path.exists(f"{base}/cancel")
ansible_runner.run(private_data_dir=base, playbook=playbook, ident="job", quiet=True, cancel_callback=cancelled)
"""


class Job:
    """One of the example's templates, with its credential in place of the inventory's passwords."""

    def __init__(self, lab, name, hosts=None):
        (template,) = [each for each in RESOURCES["job_templates"] if each["name"] == f"pgha {name}"]
        self.base = lab.root / f"job{len(list(lab.root.glob('job*')))}"
        shutil.copytree(AWX, self.base / "project")
        inventory = json.loads(lab.inventory().read_text())
        inputs = {
            key: inventory["all"]["vars"].pop(f"pgha_{key}") for key in ("admin_password", "replication_password")
        }
        inventory["pgha"]["hosts"] = {host: lab.hostvars[host] for host in hosts or lab.hostvars}
        injectors = RESOURCES["credential_types"][0]["injectors"]["extra_vars"]
        extra = {key: jinja2.Template(text).render(inputs) for key, text in injectors.items()}
        extra.update(yaml.safe_load(template.get("extra_vars", "{}")), awx_user_name="alice")
        for path, content in (
            ("inventory/hosts.json", inventory),
            ("env/extravars", extra),
            ("env/settings", {"pexpect_timeout": 0.2}),
        ):
            (self.base / path).parent.mkdir(exist_ok=True)
            (self.base / path).write_text(json.dumps(content))
        command = lab.controller.command(sys.executable, "-c", _JOB, self.base, template["playbook"])
        self._process = subprocess.Popen(command, env=lab.env)

    @property
    def events(self):
        return [json.loads(path.read_text()) for path in self.base.glob("artifacts/job/job_events/*[0-9a-f].json")]

    def end(self):
        assert self._process.wait(300) == 0
        return (self.base / "artifacts/job/status").read_text()

    @property
    def artifacts(self):
        (stats,) = [event["event_data"] for event in self.events if event["event"] == "playbook_on_stats"]
        return stats["artifact_data"]["pgha"]["shards"]["orders"]


def test_awxs_runner_streams_a_watch_cancels_it_and_keeps_reports_as_artifacts(lab):
    p, a, b = lab.shard()
    watch = Job(lab, "watch")
    until(lambda: p.sql(WATCHES), "the watch")
    status, sliced = Job(lab, "status"), Job(lab, "failover", hosts=["db1", "db3"])
    assert (status.end(), status.artifacts["verdict"], status.artifacts["watchers"]) == ("successful", "healthy", 1)
    assert (sliced.end(), sliced.artifacts["verdict"]) == ("failed", "invalid")
    assert "record names db2" in sliced.artifacts["reason"] and p.record["rules"][0]["ackers"] == ["db2", "db3"]
    p.kill()
    winner = lab.new_primary(a, b)
    until(lambda: "Settled" in (watch.base / "artifacts/job/stdout").read_text(), "the event, while the job runs")
    assert winner.record["history"][-1]["by"].startswith("alice@")
    (watch.base / "cancel").touch()
    assert watch.end() == "canceled"
    until(lambda: not lab.controller.processes("ansible-playbook") and not winner.sql(WATCHES), "it to be gone")
    assert "adm1n" not in json.dumps(watch.events + status.events)
    lab.assert_serves(winner)


def test_the_watch_schedule_leaves_no_gap():
    (watch,) = [each for each in RESOURCES["job_templates"] if each["playbook"] == "watch.yml"]
    minutes = int(re.search(r"FREQ=MINUTELY;INTERVAL=(\d+)", watch["related"]["schedules"][0]["rrule"])[1])
    assert watch["allow_simultaneous"] and yaml.safe_load(watch["extra_vars"])["pgha_watch_seconds"] > 2 * 60 * minutes
    assert all((AWX / each["playbook"]).exists() for each in RESOURCES["job_templates"])


@pytest.mark.soak
def test_a_watch_through_a_control_host_speaks_at_once_and_ends_with_its_controller(lab):
    p, a, b = hosts = lab.shard()
    jump = lab.add_machine("jump")
    lab.vars["pgha_admin_networks"] = [jump.address]
    lab.vars["pgha_control_host"] = "jump"
    ssh_only = "table ip lab { chain out { type filter hook output priority 0; tcp dport 5432 drop; }; }"
    lab.controller.run("nft", "-f", "-", input=f"{ssh_only}\n")
    lab.play("setup").ok()
    assert lab.play("watch", pgha_watch_seconds=1).ok().verdict == "healthy"
    watcher = lab.watch()
    p.kill()
    watcher.says("Settled")
    lab.assert_serves(winner := lab.new_primary(a, b))
    jump.signal("sshd: root", signal.SIGKILL)
    next(host for host in hosts[1:] if host is not winner).kill()
    watcher.says("does not stream").kill()
    until(lambda: not winner.sql(WATCHES) and not list(jump.path("/tmp").glob("pgha-*")), "the watch to end")


def firing(lab, metrics):
    """The alerts that these metrics raise, if they stay as they are for 11 minutes."""
    samples = [line.rsplit(" ", 1) for line in metrics.splitlines() if not line.startswith("#")]
    series = [
        {"series": name, "values": "0+60x11" if "timestamp" in name else f"{value}+0x11"} for name, value in samples
    ]
    question = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "11m", "exp_samples": []}
    case = {"interval": "1m", "input_series": series, "promql_expr_test": [question]}
    path = lab.root / "alerts.json"
    path.write_text(json.dumps({"rule_files": [str(PROJECT / "examples/prometheus/alerts.yml")], "tests": [case]}))
    run("promtool", "check", "metrics", input=metrics)
    result = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True, check=False)
    found = set(re.findall(r'alertname="(\w+)"', result.stdout + result.stderr))
    assert bool(found) == bool(result.returncode), result
    return found


def test_each_alert_fires_on_the_metrics_that_status_writes(lab):
    p, a, b = lab.shard(name='a "shard"')
    metrics = lab.root / "pgha.prom"

    def alerts(**variables):
        lab.play("status", pgha_metrics_file=str(metrics), **variables)
        return firing(lab, metrics.read_text())

    assert alerts() == {"PghaNobodyIsWatching"}
    lab.watch()
    assert alerts() == set()
    assert alerts(pgha_admin_password="wrong") == {"PghaCannotAuthenticate", "PghaCannotFailOver"}
    p.sql("SELECT pg_create_logical_replication_slot('idle', 'test_decoding')")
    assert alerts() == {"PghaSlotNotReady", "PghaCannotFailOver"}
    assert firing(lab, "") == {"PghaStatusIsStale"}


@pytest.mark.soak
def test_two_bastions_watch_as_services(lab):
    p, a, b = lab.shard()
    bastions = [lab.add_machine(name, systemd=True) for name in ("ops1", "ops2")]
    lab.vars.update(pgha_admin_networks=["10.77.0.0/24"], pgha_heal="rejoin")
    lab.play("setup").ok()
    inventory, key = lab.root / "fleet 100%.json", shutil.copy(lab.keys / "user", lab.root / "key")
    shutil.chown(key, "postgres")
    inventory.write_text(lab.inventory().read_text().replace(str(lab.keys / "user"), str(key)))
    for bastion in bastions:
        bastion.open_up(TOOLS, sys.base_prefix)
    collections = shutil.copytree(lab.env["ANSIBLE_COLLECTIONS_PATH"], lab.root / "collections")
    lab.groups["pgha_bastions"] = {"hosts": dict.fromkeys(["ops1", "ops2"])}
    given = {
        "pgha_bastion_user": "postgres",
        "pgha_bastion_command": str(TOOLS / "ansible-playbook"),
        "pgha_bastion_environment": {"ANSIBLE_COLLECTIONS_PATH": str(collections)},
        "pgha_metrics_file": "/tmp/pgha.prom",
    }
    assert (
        "watch would not run" in lab.play("bastion", **given, pgha_bastion_arguments=["-i", "nowhere"]).failed().output
    )
    given["pgha_bastion_arguments"] = ["-i", str(inventory)]
    lab.play("bastion", **given).ok()
    assert lab.play("bastion", **given).ok().changed == 0
    until(lambda: len(a.sql(WATCHES)) == 2 and bastions[0].path("/tmp/pgha.prom").exists(), "both to watch")
    bastions[0].power_off()
    bastions[1].signal("pgha.shard.watch", signal.SIGKILL)
    p.kill()
    winner = lab.new_primary(a, b)
    lab.assert_serves(winner)
    until(lambda: p.answers() and p.streams_from(winner), "the timer's heal to bring it back")
    lab.play("bastion", "--limit", "ops2", **given, pgha_bastion_state="absent").ok()
    assert not bastions[1].processes("ansible-playbook")
