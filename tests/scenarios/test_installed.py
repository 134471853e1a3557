"""The collection as users get it."""

import re
import sys

from lab.marks import cases
from lab.network import run
from lab.runs import PROJECT, TOOLS


@cases("source", ["tarball", "git"], quick=["tarball"])
def test_it_fails_over_once_installed(lab, source):
    checkout = lab.root / "checkout"
    checkout.mkdir()
    tracked = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=PROJECT).splitlines()
    run("cp", "--parents", *(name for name in tracked if (PROJECT / name).exists()), checkout, cwd=PROJECT)
    del lab.env["ANSIBLE_COLLECTIONS_PATH"]
    if source == "tarball":
        run(TOOLS / "ansible-galaxy", "collection", "build", checkout, cwd=lab.root, env=lab.env, input="")
        (what,) = lab.root.glob("pgha-shard-*.tar.gz")
    else:
        for command in (["init"], ["add", "."], ["-c", "user.name=lab", "-c", "user.email=lab", "commit", "-m", "all"]):
            run("git", *command, cwd=checkout)
        what = f"git+file://{checkout}"
    run(TOOLS / "ansible-galaxy", "collection", "install", "--offline", what, env=lab.env, input="")
    installed = lab.root / ".ansible/collections/ansible_collections/pgha/shard"
    assert (installed / "playbooks").is_dir() and not (installed / "tests").exists()
    lab.env, from_home = {**lab.env, "ANSIBLE_COLLECTIONS_PATH": str(PROJECT / ".build/collections")}, lab.env
    p, *_ = lab.shard()
    lab.env = from_home
    p.kill()
    lab.assert_serves(lab.primary_of(lab.play("failover").ok()))


def test_the_readme_can_be_followed_to_the_letter(lab):
    readme = (PROJECT / "README.md").read_text()
    text = re.search(r"(?s)```ini\n(.*?)```", readme)[1]
    p, *replicas = hosts = lab.add_hosts(systemd=True, names=[f"db{number}.example.com" for number in (1, 2, 3)])
    names, vault, inventory = lab.root / "hosts", lab.root / "group_vars/pgha/vault.yml", lab.root / "inventory.ini"
    names.write_text("127.0.0.1 localhost\n" + "".join(f"{host.address} {host.name}\n" for host in hosts))
    for machine in (lab.controller, *hosts):
        machine.run("mount", "--bind", names, "/etc/hosts")
    (lab.keys / "known_hosts").write_text(f"* {(lab.keys / 'host.pub').read_text()}")
    vault.parent.mkdir(parents=True)
    vault.write_text("vault_admin_password: one\nvault_replication_password: two\n")
    inventory.write_text(text.replace("192.0.2.0/24", lab.controller.address))
    login = {name: value for name, value in lab.vars.items() if name.startswith("ansible_ssh")}

    def play(playbook, **variables):
        assert f"ansible-playbook -i inventory.ini pgha.shard.{playbook} " in readme or variables
        return lab.start(playbook, inventory=inventory, **login, ansible_become_method="su", **variables)

    play("setup").ok()
    lab.open_to_tests(hosts)
    lab.start_writers(hosts)
    assert play("status").ok().verdict == "healthy"
    watcher = play("watch", pgha_watch_seconds=0).says(": Watch]")
    p.power_off()
    watcher.says("Settled")
    lab.assert_serves(lab.new_primary(*replicas))
    assert f"{p.name} is in teardown" in play("status").failed().problems
    p.power_on()
    p.run("mount", "--bind", names, "/etc/hosts")
    assert play("heal").ok().roles[p.name] == "teardown"
    play("rejoin").ok()
    assert play("switchover", pgha_candidate=p.name).ok().verdict == "switched_over"
    lab.assert_serves(p, *replicas)


def test_an_inventory_with_no_members_is_an_error(lab):
    assert "The inventory has no members" in lab.play("status").failed().output


def test_the_demo(lab):
    env = {**lab.env, "PYTHONPATH": str(PROJECT / "tests")}
    output = run(sys.executable, "-m", "demo", env=env, input="")
    assert "Lost: 0. Missed by the subscriber: 0." in output and "db1 is back as a replica (streaming)" in output
