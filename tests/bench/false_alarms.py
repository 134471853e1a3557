"""A primary that is overloaded, stalls, loses packets and has a slow disk is not dead: `watch` must leave it alone."""

import argparse
import contextlib
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg2

from lab.network import enter_private_network, run

from .trial import MEMBERS, VERSION, fresh_lab

_LOSS_PERCENT = 5
_STALL_SECONDS, _BETWEEN_STALLS = 1, (10, 20)
_DISK_PAUSE_SECONDS = (0.5, 2)
_STORM_SECONDS, _STORM_CONNECTIONS, _STALLS_PER_STORM = 15, 100, 4  # The lab's max_connections is 40.
_CHECKPOINT_SECONDS = 5
_DISK_MEGABYTES, _WAL_MEGABYTES = 3000, 1500
_PROGRESS = """
SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint, checkpoints_timed + checkpoints_req FROM pg_stat_bgwriter
"""


def _client(primary, program, *arguments):
    return [primary.bin / program, "-h", primary.address, "-U", "postgres", *arguments, "postgres"]


def _start_load(lab, primary, seconds):
    pgbench = ("pgbench", "--no-vacuum", f"--time={seconds}")
    # Writers spend much of their time waiting for lost packets, so readers use up what they leave of the processor.
    commands = {
        "writers": _client(primary, *pgbench, "--client=16", "--jobs=2"),
        "readers": _client(primary, *pgbench, "--client=4", "--jobs=2", "--select-only"),
        "checkpoints": _client(primary, "psql", "-X", "-f", lab.root / "checkpoints.sql"),
    }
    (lab.root / "checkpoints.sql").write_text(f"CHECKPOINT \\watch {_CHECKPOINT_SECONDS}\n")
    processes = {}
    for name, command in commands.items():
        with (lab.root / f"{name}.log").open("w") as log:
            processes[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        lab.cleanup.callback(processes[name].wait)
        lab.cleanup.callback(processes[name].kill)
    return processes


def _lose_packets(receiver, senders):
    """At the receiver, because a sender's TCP is told of a local drop and does not take it for a loss."""
    addresses = ", ".join(sender.address for sender in senders)
    rule = f"ip saddr {{ {addresses} }} numgen random mod 100 < {_LOSS_PERCENT} counter drop"
    chain = f"chain in {{ type filter hook input priority 0; {rule}; }}"
    receiver.run("nft", "-f", "-", input=f"table ip loss {{ {chain}\n}}\n")


def _dropped(receiver):
    return int(re.search(r"counter packets (\d+)", receiver.run("nft", "list", "table", "ip", "loss"))[1])


def _stall(primary):
    # A primary that has just been fenced has no processes to signal.
    with contextlib.suppress(AssertionError):
        primary.hang()
        time.sleep(_STALL_SECONDS)
        primary.wake()


def _pause_disk(primary):
    """How long it lasted. Writes wait from the start of the freeze, which itself takes time."""
    wal, started = f"{primary.data_dir}/pg_wal", time.monotonic()
    try:
        primary.run("fsfreeze", "--freeze", wal)
        _sleep_until(started + random.uniform(*_DISK_PAUSE_SECONDS))
    finally:
        primary.run("fsfreeze", "--unfreeze", wal)
    return time.monotonic() - started


def _storm(primary):
    """How many connections were refused. They are a superuser's, so they take the reserved places too."""

    def is_refused(_):
        try:
            with contextlib.closing(primary.connect()):
                time.sleep(0.5)
        except psycopg2.OperationalError as error:
            return "too many clients" in str(error)
        return False

    refused, end = 0, time.monotonic() + _STORM_SECONDS
    with ThreadPoolExecutor(_STORM_CONNECTIONS) as pool:
        while time.monotonic() < end:
            refused += sum(pool.map(is_refused, range(_STORM_CONNECTIONS)))
            time.sleep(0.2)
    time.sleep(1)  # For its sessions to end, so that the checks can log in.
    return refused


def _torment(primary, stormy):
    """A stall, and a pause of the disk halfway to the next. Returns the results of the pause and the storm."""
    started, length = time.monotonic(), random.uniform(*_BETWEEN_STALLS)
    with ThreadPoolExecutor(1) as background:
        storm = background.submit(_storm, primary) if stormy else None
        _stall(primary)
        _sleep_until(started + length / 2)
        pause = _pause_disk(primary)
        _sleep_until(started + length)
    return pause, [storm.result()] if storm else []


def _sleep_until(moment):
    time.sleep(max(0, moment - time.monotonic()))


def _events(watcher):
    return re.findall(r"^\d{4}-\d\d-\d\dT[\d:.]+Z orders: .*$", watcher.output, re.MULTILINE)


def _alarms(replicas):
    """From the servers' own logs, so that the result does not rest on what the watch chooses to say."""
    logs = "".join(replica.log() for replica in replicas)
    return {
        "freezes of a replica": logs.count('parameter "primary_conninfo" changed to ""'),
        "failovers": logs.count("received promote request"),
    }


def _megabytes(directory):
    # Files vanish while du counts them.
    return int(run("du", "-sm", directory, check=False).split()[0])


def endure(lab, seconds, dead_after=None):
    """The counts, the watch's events, and the reasons why the run failed.

    With `dead_after`, false alarms are what is measured, and no failure. A failover still ends the run.
    """
    variables = {} if dead_after is None else {"pgha_dead_after_seconds": dead_after}
    primary, *replicas = hosts = lab.shard(MEMBERS, VERSION, writers=False, **variables)
    primary.move_to_own_disk("/pg_wal", _WAL_MEGABYTES)
    for host in hosts:
        host.set(autovacuum="on", max_wal_size="128MB", wal_keep_size="64MB")
    run(*_client(primary, "pgbench", "--initialize", "--scale=5"))
    for replica in replicas:
        replica.catch_up_with(primary)
    spare = seconds + 600  # The watch and the load must outlast the last stall.
    watcher = lab.watch(pgha_watch_seconds=spare)
    first = last = primary.sql(_PROGRESS)[0]
    load = _start_load(lab, primary, spare)
    others = [*replicas, lab.controller]
    _lose_packets(primary, others)
    for other in others:
        _lose_packets(other, [primary])

    started, pauses, storms, disk, failures = time.monotonic(), [], [], 0, []
    while not failures and time.monotonic() < started + seconds:
        # Not in the first round, when the load is still logging in.
        pause, storm = _torment(primary, stormy=len(pauses) % _STALLS_PER_STORM == 1)
        pauses.append(pause)
        storms += storm
        before = last
        with contextlib.suppress(psycopg2.Error):
            last = primary.sql(_PROGRESS)[0]
            # The one table that only grows.
            primary.sql("SET synchronous_commit = local", "TRUNCATE pgbench_history")
        disk = max(disk, _megabytes(lab.root))
        alarms = _alarms(replicas)
        if dead_after is not None and alarms["failovers"]:
            break
        checks = {
            "there was a false alarm": dead_after is None and any(alarms.values()),
            "the watch ended": not watcher.running,
            "the load ended": any(process.poll() is not None for process in load.values()),
            "the writers stood still": last[0] - before[0] < 10,
            f"the shard outgrew {_DISK_MEGABYTES} MB": disk > _DISK_MEGABYTES,
        }
        failures = [what for what, happened in checks.items() if happened]

    events = _events(watcher)
    counts = {
        "seconds": round(time.monotonic() - started),
        "write transactions": last[0] - first[0],
        "stalls": len(pauses),
        "slow-disk pauses": len(pauses),
        "longest pause, s": round(max(pauses), 1),
        "connection storms": len(storms),
        "connections refused": sum(storms),
        "checkpoints": last[1] - first[1],
        "packets dropped": sum(map(_dropped, [primary, *others])),
        "most disk used, MB": disk,
        "watch events": len(events),
        **_alarms(replicas),
    }
    return counts, events, failures


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.false_alarms", description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=30, help="default: %(default)s")
    parser.add_argument(
        "--dead-after",
        type=float,
        metavar="SECONDS",
        help="set pgha_dead_after_seconds, and count false alarms until the first failover instead of failing",
    )
    options = parser.parse_args()
    seconds = round(options.minutes * 60)
    if seconds < 1:
        parser.error("minutes must be positive")
    if options.dead_after is not None and options.dead_after < 1:
        parser.error("--dead-after must be at least 1")
    enter_private_network()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as templates, fresh_lab(Path(templates)) as lab:
        counts, events, failures = endure(lab, seconds, options.dead_after)
    print(*events, "| count | |\n|---|---|", *(f"| {name} | {count} |" for name, count in counts.items()), sep="\n")
    if counts["failovers"]:
        print(f"\nA failover ended the run after {counts['seconds']} of its {seconds} s.")
    if failures:
        sys.exit(f"Failed: {'; '.join(failures)}.")


if __name__ == "__main__":
    main()
