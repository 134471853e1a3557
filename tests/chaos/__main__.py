"""Real servers under seeded faults that overlap, and an operator who does not always help. Run by `make chaos`."""

import argparse
import contextlib
import multiprocessing
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from lab.lab import Lab
from lab.network import enter_private_network

from .rounds import Chaos
from .shards import KINDS

_MUST_BE_NONE = ("commits lost unasked", "rows missed", "lost rows kept", "shards that broke down")


def _shard(name, progress, failovers, seconds, seed):
    enter_private_network()
    counts, deadline = Counter(), time.monotonic() + seconds
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, contextlib.closing(Lab(Path(root), Path(root))) as lab:
        try:
            chaos = Chaos(lab, KINDS[name], f"{seed} {name}", counts)
            while sum(progress.values()) < failovers and time.monotonic() < deadline:
                print(f"{name}, round {counts['rounds'] + 1}: {chaos.round()}", flush=True)
                progress[name] = counts["failovers"]
            for each in lab.runs:
                assert "fault in pgha.shard" not in each.output, each.output
        except Exception:
            events = lab.events()
            logs = [f"{host}: {line}" for host in lab.hosts for line in host.log().splitlines()[-8:]]
            print(name, traceback.format_exc(), *events[-40:], lab.runs[-1].output[-2000:], *logs, sep="\n", flush=True)
            counts["shards that broke down"] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
    parser.add_argument("failovers", nargs="?", type=int, default=500, help="in all; default: %(default)s")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--shard", action="append", choices=KINDS, help="only this kind; may be repeated")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="begin no round after so long")
    multiprocessing.set_start_method("fork")  # Otherwise a worker cannot find the functions of this file.
    options, totals = parser.parse_args(), Counter()
    names = options.shard or list(KINDS)
    with multiprocessing.Manager() as manager, ProcessPoolExecutor(len(names)) as pool:
        arguments = manager.dict(), options.failovers, options.minutes * 60, options.seed
        for shard in [pool.submit(_shard, name, *arguments) for name in names]:
            totals.update(shard.result())
    print(*(f"{count:8} {what}" for what, count in sorted(totals.items())), sep="\n")
    sys.exit(any(totals[bad] for bad in _MUST_BE_NONE))


if __name__ == "__main__":
    main()
