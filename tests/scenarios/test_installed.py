"""The collection as users get it."""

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


def test_an_inventory_with_no_members_is_an_error(lab):
    assert "The inventory has no members" in lab.play("status").failed().output


def test_the_demo(lab):
    env = {**lab.env, "PYTHONPATH": str(PROJECT / "tests")}
    output = run(sys.executable, "-m", "demo", env=env, input="")
    assert "Lost: 0. Missed by the subscriber: 0." in output and "db1 is back as a replica (streaming)" in output
