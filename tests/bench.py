"""Seconds without writes, by fault. Run by `make bench`, as root, on a machine that does nothing else."""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lab.lab import Lab
from lab.network import enter_private_network

RUNS = 5
FAULTS = {"crash": "kill", "black hole": "cut_from", "freeze": "freeze"}


def measure(lab, playbook, fault):
    primary, *replicas = hosts = lab.shard(4, writers=False)
    lab.start_writers(hosts, pause=0.01)
    if playbook == "watch":
        lab.watch()
    time.sleep(1 + random.random())  # Any moment of the watch's tick.
    struck = time.monotonic()
    if fault:
        getattr(primary, fault)()
    if playbook != "watch":
        lab.play(playbook, "--limit", primary.name).ok()
    winner = lab.new_primary(*replicas)
    lab.wait_for_commits(winner)
    lab.ledger.stop()
    return lab.ledger.longest_gap(struck), len(lab.ledger.missing_from(winner.sql("SELECT id FROM ledger")))


def main():
    enter_private_network()
    cases = [(playbook, name) for playbook in ("watch", "failover") for name in FAULTS] + [("switchover", "none")]
    print("| playbook | fault | median, s | worst, s | commits lost |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as templates:
        for playbook, name in (case for case in cases if case[0] in (sys.argv[1:] or case)):
            results = []
            for _ in range(RUNS):
                with tempfile.TemporaryDirectory(dir="/var/tmp") as root:
                    lab = Lab(Path(root), Path(templates))
                    try:
                        results.append(measure(lab, playbook, FAULTS.get(name)))
                    finally:
                        lab.close()
            outages, losses = zip(*results)
            figures = f"{statistics.median(outages):.2f} | {max(outages):.2f} | {sum(losses)}"
            print(f"| `{playbook}` | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
