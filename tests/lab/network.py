"""Machines in namespaces of their own, on a bridge that has no uplink."""

import contextlib
import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

CLIENT = "10.77.0.1"  # The tests themselves. No fault cuts them off, so they stand for every host's local clients.
SUBSCRIBER = "10.77.0.99"
_PATIENCE = int(os.environ.get("PGHA_LAB_PATIENCE", "120"))
_CLONE_NEWNS, _CLONE_NEWNET = 0x20000, 0x40000000


def run(*command, check=True, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert not (check and result.returncode), f"{command}: {result.stdout}{result.stderr}"
    return result.stdout


def until(condition, what="the condition", seconds=_PATIENCE):
    """The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    pause = 0.03
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause := min(0.3, pause * 1.4))
    return result


def enter_private_network():
    """Moves this thread, and all that it starts, off the machine's network and mounts."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNS | _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "the lab needs root")
    run("mount", "--make-rprivate", "/")
    bridge = f"link add lab address 02:00:00:00:00:01 type bridge\naddr add {CLIENT}/24 dev lab\nlink set lab up\n"
    run("ip", "-batch", "-", input=f"link set lo up\n{bridge}")


class Machine:
    """Ending its first process ends all of them, and its namespaces."""

    def __init__(self, number):
        self.address = f"10.77.0.{number}"
        self._number, self.link, self.bridge = number, f"host{number}", "lab"
        self._holder = None

    def boot(self, script):
        unshare = (
            "unshare",
            "--net",
            "--mount",
            "--pid",
            "--ipc",
            "--cgroup",
            "--fork",
            "--kill-child",
            "--mount-proc",
        )
        self._holder = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *unshare, "bash", "-ec", script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        first_line = self._holder.stdout.readline()
        assert first_line == b"up\n", first_line
        self.init = int(Path(f"/proc/{self._holder.pid}/task/{self._holder.pid}/children").read_text())
        link, mac = self.link, f"02:00:00:00:00:{self._number:02x}"
        pair = f"link add {link} type veth peer eth0 address {mac} netns {self.init}\n"
        run("ip", "-batch", "-", input=f"{pair}link set {link} master {self.bridge} up\n")
        inside = f"link set lo up\naddr add {self.address}/24 dev eth0\nlink set eth0 up\n"
        self.run("ip", "-batch", "-", input=inside)
        run("ip", "neigh", "flush", "dev", "lab")

    def power_off(self):
        if self._holder:
            # The link goes first, as in a power cut: nobody hears the connections close.
            run("ip", "link", "delete", self.link)
            os.kill(self.init, signal.SIGKILL)
            self._holder.communicate()
            self._holder = None

    def command(self, *command):
        return ["nsenter", "--target", str(self.init), "--net", "--mount", "--pid", "--ipc", *map(str, command)]

    def run(self, *command, **options):
        return run(*self.command(*command), **options)

    def processes(self, title):
        """The ids, as seen from here, of this machine's processes whose command line has the title."""
        here, found = os.readlink(f"/proc/{self.init}/ns/pid"), []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/pid") == here and title.encode() in (entry / "cmdline").read_bytes():
                    found.append(int(entry.name))
        return found

    def signal(self, title, number):
        found = self.processes(title)
        assert found, f"no process has {title!r}"
        for pid in found:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def cut_from(self, *others, action="drop"):
        """From everyone but the tests, unless others are named."""
        peers = (
            "{" + ", ".join(other.address for other in others) + "}"
            if others
            else f"!= {{{CLIENT}, {self.address}, 127.0.0.1}}"
        )
        action = "meta l4proto tcp reject with tcp reset" if action == "reject" else action
        outgoing = f"ip daddr {peers} drop" if action == "drop" else ""
        rules = (
            f"table ip lab {{ chain in {{ type filter hook input priority 0; ip saddr {peers} {action}; }}; "
            f"chain out {{ type filter hook output priority 0; {outgoing}\n}}\n}}\n"
        )
        self.run("nft", "-f", "-", input=rules)

    def heal(self):
        self.run("nft", "flush", "ruleset")
